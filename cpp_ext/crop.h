// Sub-pixel crop and resize, and the normalisation that makes a crop a network input.
#pragma once

#include "frame.h"

namespace thicksiam {

constexpr int kMaxCropSize = 1024;

// Where a crop lies: its centre in the frame, and the frame pixels for each of its own.
struct Placement {
    Pair centre, step;
};

// Writes size x size planes: blue, green and red, or with `planes` = 1 their mean.
// Enlarging is bilinear and shrinking averages over the area. Outside the frame is kNoData.
void crop(const Frame& frame, Placement at, int size, int planes, float* out);

struct Tone {
    double level, contrast;
};

// Mean and deviation of the central side x side pixels of three planes.
Tone measure_tone(const float* planes, int size, int side);

// In place: removes the level of the central pixels and divides by `contrast`. With `change`, a
// fourth plane that holds the same ground as it looked earlier becomes what changed since.
void normalise(float* planes, int size, int side, double contrast, bool change);

}  // namespace thicksiam
