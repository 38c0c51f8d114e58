#include "motion.h"

#include "coasting.h"

namespace thicksiam {
namespace {

// Lengths are in crop pixels and times in frames.

// The filter. Its noise grows with the speed, and with any lag behind the sightings.
constexpr double kStartSpeed = 15;  // a second
constexpr double kStartError = 0.6;
constexpr double kLeastAcceleration = 0.004;
constexpr double kSpeedChange = 0.015;  // as a share of the speed
constexpr double kTurnRadius = 40;
constexpr double kLagGain = 0.05;
constexpr double kLagRate = 0.2;
constexpr double kJitterRate = 0.1;
constexpr double kErrorGain = 1.5;  // on the network's own error, which is a Laplace scale
constexpr double kOutlier = 3;      // standard deviations

// The prior.
constexpr double kLeastSpread = 0.9;
constexpr double kAlongSpread = 0.1;  // for each pixel coasted
constexpr double kAcrossSpread = 0.11;
constexpr double kCoastAfter = 2;
constexpr double kCoastStart = 2.5;  // the course is already this old when coasting starts
constexpr double kWander = 0.02;
constexpr double kJoltChance = 0.01;
constexpr double kFirstJoltChance = 0.05;
constexpr double kFirstJolt = 5;
constexpr double kGlimpseTrust = 0.2;  // well under one: consecutive frames repeat their mistakes
constexpr double kJolt = 3;
constexpr double kStaysVisible = 0.9;
constexpr double kReappears = 0.2;
constexpr double kSeenScore = 0.5;

// What earns the smallest window.
constexpr double kSteadyFrames = 5;
constexpr double kSteadyScore = 0.9;
constexpr double kSteadyError = 0.6;

double unit_of(Pair step) { return std::sqrt(step.x * step.y); }

// A believed sighting far outside the filter's spread shows that the spread was wrong. At the
// start the likely cause is speed; later it is a jolt, which says nothing of speed.
void admit(Kalman& filter, double seen, double error, bool first) {
    const double excess =
        square((seen - filter.value) / kOutlier) - filter.value_variance - square(error);
    if (excess <= 0) return;
    const double variance = square(kOutlier) * excess;
    filter.predict(0, {variance, first ? variance : 0, first ? variance : 0});
}

}  // namespace

void start_motion(Target& target, const Settings& settings, Pair step) {
    const double unit = unit_of(step);
    target.drift = kStartSpeed * std::sqrt(unit) / settings.fps;
    target.x = {target.centre().x, 0, square(kStartError * unit), 0, square(target.drift)};
    target.y = {target.centre().y, 0, square(kStartError * unit), 0, square(target.drift)};
    target.clarity = 1;
}

void predict_motion(Target& target, Pair step, CameraMotion camera) {
    const double unit = unit_of(step), speed = target.rate().length();
    const double variance = square(kLeastAcceleration * unit) + square(kSpeedChange * speed) +
                            square(std::min(speed * speed / (kTurnRadius * unit), 0.3 * speed)) +
                            kLagGain * target.lag.dot(target.lag);
    const ProcessNoise noise{variance / 4 + square(camera.doubt), variance / 2, variance};
    if (target.hidden >= kCoastAfter) steer(target);
    target.x.predict(1, noise), target.y.predict(1, noise);
    target.x.value += camera.shift.x, target.y.value += camera.shift.y;
    target.camera = target.camera + camera.shift;
}

Prior expect(const Target& target) {
    const Pair step = target.window.step, rate = target.rate() / step;
    const double unit = unit_of(step), speed = rate.length();
    const double settled = square(kLeastSpread) + target.jitter / square(unit);
    Prior prior;
    Guess& steady = prior.steady;
    steady.centre = (target.expected() - target.window.centre) / step;
    if (target.hidden < kCoastAfter) {
        const double filter = std::max(target.x.value_variance, target.y.value_variance);
        steady.along = steady.across = std::sqrt(settled + filter / square(unit));
        steady.chance = target.hidden == 0 ? kStaysVisible : kReappears;
        const bool first = target.frame == 1;
        const double jolt = std::max(kJolt * steady.along, first ? kFirstJolt : 0);
        prior.jolted = {first ? kFirstJoltChance : kJoltChance, steady.centre, jolt, jolt};
    } else {
        const double coasted = speed * target.hidden + kCoastStart;
        const double wander = settled + square((kWander + target.drift / unit) * target.hidden);
        steady.along = std::sqrt(wander + square(kAlongSpread * coasted));
        steady.across = std::sqrt(wander + square(kAcrossSpread * coasted));
        if (speed > 1e-6) steady.heading = rate * (1 / speed);
        steady.chance = kReappears;
    }
    if (target.hidden > 0) {
        const double spread = std::sqrt(settled + square(target.drift / unit));
        prior.glimpsed = {kGlimpseTrust * target.report.score,
                          steady.centre + target.glimpse / step, spread, spread};
    }
    return prior;
}

bool is_steady(const Target& target) {
    const double error = target.jitter + std::max(target.x.value_variance, target.y.value_variance);
    return target.hidden == 0 && target.streak > kSteadyFrames &&
           target.report.score > kSteadyScore &&
           error < square(kSteadyError * std::min(target.window.step.x, target.window.step.y));
}

bool correct_motion(Target& target, const Sighting& sighting) {
    const Pair seen = target.window.centre + sighting.offset * target.window.step;
    target.report.score = sighting.score;
    if (!(sighting.score > kSeenScore)) {
        target.lag = target.lag * (1 - kLagRate);
        if (++target.hidden == kCoastAfter) start_coasting(target);
        target.glimpse = seen - target.expected();
        return false;
    }
    if (!passes_probation(target, seen)) {
        start_coasting(target);
        return false;
    }
    const Pair error = target.window.step * (kErrorGain * sighting.centre_error / sighting.score);
    if (target.centre_error == 0) target.centre_error = sighting.centre_error;
    target.clarity =
        std::min(1.0, square(target.centre_error / sighting.centre_error)) * sighting.score;
    target.centre_error += 0.05 * (sighting.centre_error - target.centre_error);
    if (target.hidden == 0 && target.frame > 2) {
        const Pair surprise = (seen - target.expected()) * target.clarity;
        target.lag = target.lag + (surprise - target.lag) * kLagRate;
        target.jitter += kJitterRate * (surprise.dot(surprise) / 2 - target.jitter);
    }
    admit(target.x, seen.x, error.x, target.frame == 1),
        admit(target.y, seen.y, error.y, target.frame == 1);
    target.x.correct(seen.x, square(error.x)), target.y.correct(seen.y, square(error.y));
    leave_footprint(target, seen, 1 / error.dot(error));
    target.hidden = 0, ++target.streak;
    return true;
}

}  // namespace thicksiam
