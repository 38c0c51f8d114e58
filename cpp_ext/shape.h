// The size and the angle of the box.
#pragma once

#include "peak.h"
#include "target.h"

namespace thicksiam {

// The box's size after a sighting. It follows how the network's own size has changed since the
// start, so that it keeps the margin that the caller drew.
Pair follow_shape(Target& target, const Sighting& sighting);

// Sets the report's angle, length and breadth from its box and the target's tilt.
void orient(Target& target);

}  // namespace thicksiam
