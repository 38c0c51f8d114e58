// The adaptive filter: where to expect a target, whether to believe a sighting, and how to coast.
#pragma once

#include "camera.h"
#include "peak.h"
#include "settings.h"
#include "target.h"

namespace thicksiam {

// `step` is the frame pixels for each crop pixel: the unit in which large and small targets are
// alike.
void start_motion(Target& target, const Settings& settings, Pair step);

void predict_motion(Target& target, Pair step, CameraMotion camera);

// In the crop pixels of the target's window.
Prior expect(const Target& target);

// Whether the target has been so close to each prediction that the smallest window will do.
bool is_steady(const Target& target);

// Corrects the filter by the sighting, or coasts; returns whether the target is seen.
bool correct_motion(Target& target, const Sighting& sighting);

}  // namespace thicksiam
