// The steps of the tracking loop for one target. Python calls the network between them.
#pragma once

#include <vector>

#include "camera.h"
#include "geometry.h"
#include "settings.h"
#include "target.h"

namespace thicksiam {

// Two snapshots of the ground around one target.
using Ground = float[2][kSnapshotSide * kSnapshotSide];

struct Loop {
    Geometry geometry;
    Settings settings;

    // The sizes of the windows that it may search, smallest first.
    std::vector<int> windows() const;

    void start(Target& target, const Frame& frame, Pair corner, Pair size) const;

    // Moves on a frame, and returns the size of the window to search; zero if there is none.
    int predict(Target& target, CameraMotion camera) const;

    // One network input for each scale.
    void crop_search(const Target& target, const Frame& frame, const Ground& ground, int window,
                     float* out) const;

    // Takes one response for each scale.
    void correct(Target& target, Pair frame_size, const float* responses, int window) const;

    bool template_is_due(const Target& target) const;

    void crop_template(Target& target, const Frame& frame, const Ground& ground, float* out) const;

    // Takes a snapshot of the ground when the target has moved on from the last one.
    void remember(Target& target, const Frame& frame, Ground& ground) const;
};

}  // namespace thicksiam
