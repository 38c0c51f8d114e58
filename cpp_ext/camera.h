// How far the ground moved in the picture between two frames, from a fixed number of patches.
#pragma once

#include "frame.h"

namespace thicksiam {

constexpr int kLandmarks = 12;
constexpr int kLandmarkSide = 18;  // 16 pixels, and a ring for their gradients

struct Landmark {
    float left, top;
    float strength;  // how well it pins down both axes; zero if it does not
    float level, contrast;
    float pixels[kLandmarkSide * kLandmarkSide];
};

struct CameraMotion {
    Pair shift;
    double doubt = 0;  // how far off the shift may be, in pixels
};

void pick_landmarks(const Frame& frame, Landmark* landmarks);

// Finds the previous frame's landmarks again. Without enough of them the shift is zero.
CameraMotion follow_landmarks(const Frame& frame, const Landmark* landmarks);

}  // namespace thicksiam
