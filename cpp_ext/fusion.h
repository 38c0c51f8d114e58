// The paper's Remoulded Kalman Filter and N-frame convergence.
#pragma once

#include "settings.h"
#include "target.h"

namespace thicksiam {

void start_fusion(Target& target);

// Takes the network's box for the target's current frame, and places the target.
void fuse(Target& target, const Settings& settings, Pair centre, Pair size);

}  // namespace thicksiam
