// Carrying a hidden target on, and making sure that what is picked up is the same one.
#pragma once

#include "target.h"

namespace thicksiam {

// Adds a sighting, in the frame's pixels, to the trail.
void leave_footprint(Target& target, Pair seen, double weight);

// Sets the filter on its course. During a probation, that is the course from before the pick-up.
void start_coasting(Target& target);

// Turns a coasting target by one frame of the bend that it was on.
void steer(Target& target);

// What comes out of cover must move as the target did: a parked, oncoming or crossing vehicle does
// not. A target that really did stop or turn is believed on a later try.
bool passes_probation(Target& target, Pair seen);

}  // namespace thicksiam
