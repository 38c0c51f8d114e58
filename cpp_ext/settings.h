// The choices of the tracking loop. The fields are described in thicksiam_rt/settings.py.
#pragma once

namespace thicksiam {

enum class Filter { kNone, kCentre, kRemoulded, kAdaptive };

struct Settings {
    int scales;
    double scale_step, scale_penalty, scale_rate;
    int upsampling;
    double window_weight;
    Filter filter;
    int convergence_frames;
    double size_weight;
    int refresh_frames;
    double patience, fps;

    bool adaptive() const { return filter == Filter::kAdaptive; }
};

}  // namespace thicksiam
