// From a response to one sighting of the target.
#pragma once

#include "frame.h"

namespace thicksiam {

// The planes of a response that has a shape head. Lengths are in crop pixels.
enum Plane {
    kScore,    // log of the likelihood ratio: the target is in this cell, or is absent
    kOffsetX,  // from the cell's centre to the target's
    kOffsetY,
    kLogWidth,  // of the upright box
    kLogHeight,
    kTilt,  // correlation of x and y over the target's pixels
    kLogCentreError,
    kLogSizeError,
    kShapePlanes,
};

struct Response {
    const float* values;
    int planes, cells, stride;

    float at(int plane, int cell) const { return values[size_t(plane) * cells * cells + cell]; }
};

// What the network saw, in crop pixels from the middle of the window.
struct Sighting {
    Pair offset;
    double score = 0;  // 0..1
    int scale = 0;     // which of the searched scales
    Pair size;
    double tilt = 0, centre_error = 0, size_error = 0;
};

// Bicubic, as OpenCV's resize does it. `out` holds (cells * factor) squared values.
void upsample(const float* scores, int cells, int factor, float* out);

// The paper's peak: the best of `scales` consecutive score maps after a penalty on all but the
// middle one, upsampled and blended with a cosine window.
Sighting windowed_peak(Response response, int scales, int factor, double scale_penalty,
                       double window_weight);

// One place where the target may show, in crop pixels from the middle of the window.
struct Guess {
    double chance = 0;
    Pair centre;
    double along = 1, across = 1;  // standard deviations
    Pair heading{1, 0};            // of unit length
};

// What is left of the guesses' chances is the chance that the target does not show.
struct Prior {
    Guess steady;    // it moves on as before
    Guess jolted;    // or does what the motion model cannot foresee
    Guess glimpsed;  // or is what the last frame showed too faintly to be believed
};

// The cell that is likeliest given the prior. Its score is the posterior probability that the
// target shows there, rather than in another cell or not at all.
Sighting likeliest_peak(Response response, const Prior& prior);

}  // namespace thicksiam
