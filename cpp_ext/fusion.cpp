#include "fusion.h"

namespace thicksiam {
namespace {

// The paper's P, Q and R.
constexpr double kStartVariance = 0.1, kProcessVariance = 1e-5, kObservedVariance = 1e-3;

Kalman at_rest(double value) { return {value, 0, kStartVariance, 0, kStartVariance}; }

double filtered(Kalman& filter, double dt, double observed) {
    filter.predict(dt, {kProcessVariance, 0, kProcessVariance});
    filter.correct(observed, kObservedVariance);
    return filter.value;
}

}  // namespace

void start_fusion(Target& target) {
    target.x = at_rest(target.centre().x), target.y = at_rest(target.centre().y);
    target.width = at_rest(target.size().x), target.height = at_rest(target.size().y);
    target.size_total = target.size();
}

void fuse(Target& target, const Settings& settings, Pair centre, Pair size) {
    const double dt = 1 / settings.fps;
    const Pair smooth_centre{filtered(target.x, dt, centre.x), filtered(target.y, dt, centre.y)};
    const Pair smooth_size{filtered(target.width, dt, size.x), filtered(target.height, dt, size.y)};
    target.report.velocity = target.rate() * dt;
    // The paper counts the frame of the first box as frame 1.
    const bool converged = target.frame + 1 > settings.convergence_frames;
    if (converged && settings.filter != Filter::kNone) centre = smooth_centre;
    if (settings.filter == Filter::kRemoulded) {
        const Pair latest = converged ? smooth_size : size;
        size = latest * settings.size_weight +
               target.size_total * ((1 - settings.size_weight) / target.frame);
        target.size_total = target.size_total + latest;
    }
    target.place(centre, size);
}

}  // namespace thicksiam
