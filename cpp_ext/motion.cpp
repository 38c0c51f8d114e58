#include "motion.h"

namespace thicksiam {
namespace {

// Lengths are in crop pixels and times in frames.
constexpr double kStartSpeed = 15;  // a second
constexpr double kStartError = 0.6;
constexpr double kLeastAcceleration = 0.004;
constexpr double kSpeedChange = 0.015;  // as a share of the speed
constexpr double kTurnRadius = 40;
constexpr double kLagGain = 0.05;
constexpr double kLagRate = 0.2;
constexpr double kJitterRate = 0.1;
constexpr double kErrorGain = 1.5;

constexpr double kLeastSpread = 0.9;
constexpr double kAlongSpread = 0.2;  // for each pixel coasted
constexpr double kAcrossSpread = 0.12;
constexpr double kWander = 0.02;
constexpr double kJoltChance = 0.01;
constexpr double kFirstJoltChance = 0.05;
constexpr double kFirstJolt = 5;
constexpr double kGlimpseTrust = 0.2;
constexpr double kOutlier = 3;
constexpr double kFitError = 2;
constexpr double kJolt = 3;
constexpr double kStaysVisible = 0.9;
constexpr double kReappears = 0.1;
constexpr double kSeenScore = 0.5;

constexpr double kFootprintGap = 1.5;
constexpr double kFootprintFrames = 4;
constexpr double kTrailLength = 18;
constexpr double kTrailSkip = 2.5;
constexpr double kCoastAfter = 2;

constexpr double kLongAbsence = 4;
constexpr double kKnownSpeed = 2;  // times its own uncertainty
constexpr double kProbationTravel = 4;
constexpr double kLongestProbation = 40;
constexpr double kLeastProgress = 0.2;
constexpr double kMostRejections = 3;

double unit_of(Pair step) { return std::sqrt(step.x * step.y); }

void leave_footprint(Target& target, Pair seen, double weight) {
    const Footprint print{target.frame, seen - target.camera, weight};
    Footprint &newest = target.trail[0], &before = target.trail[1];
    const double gap = ((newest.place - before.place) / target.window.step).length();
    const bool apart = gap >= kFootprintGap || newest.frame - before.frame >= kFootprintFrames;
    if (apart || before.weight == 0 || print.frame - newest.frame > kFootprintFrames) {
        std::copy_backward(target.trail, target.trail + kFootprints - 1, target.trail + kFootprints);
        newest = print;
        return;
    }
    const double share = weight / (newest.weight + weight);
    newest = {newest.frame + share * (print.frame - newest.frame),
              newest.place + (print.place - newest.place) * share, newest.weight + weight};
}

// Puts the filter on a line through the trail. The newest stretch is left out: a target that is
// going out of sight seems to slow down, since only its rear shows.
void coast(Target& target) {
    double weights = 0, frames = 0, squares = 0;
    Pair places, products;
    int count = 0;
    for (const Footprint& print : target.trail) {
        if (print.weight == 0) break;
        const double back = ((print.place - target.trail[0].place) / target.window.step).length();
        if (back > kTrailLength && count >= 2) break;
        const double weight = print.weight * (back < kTrailSkip ? 0.02 : 1);
        const double frame = print.frame - target.frame;
        weights += weight, frames += weight * frame, squares += weight * frame * frame;
        places = places + print.place * weight;
        products = products + print.place * (weight * frame);
        ++count;
    }
    const double variance = squares - frames * frames / weights;
    target.drift = std::sqrt(std::max(target.x.rate_variance, target.y.rate_variance));
    if (count < 3 || !(variance > 1e-9)) return;
    target.drift = std::min(target.drift, kFitError / std::sqrt(variance));
    const Pair rate = (products - places * (frames / weights)) * (1 / variance);
    const Pair now = (places - rate * frames) * (1 / weights) + target.camera;
    target.x.value = now.x, target.x.rate = rate.x;
    target.y.value = now.y, target.y.rate = rate.y;
}

// A believed sighting far outside the filter's spread shows that the spread was wrong. At the
// start the likely cause is speed; later it is a jolt, which says nothing of speed.
void admit(Kalman& filter, double seen, double error, bool first) {
    const double excess = square((seen - filter.value) / kOutlier) - filter.value_variance - square(error);
    if (excess <= 0) return;
    const double variance = square(kOutlier) * excess;
    filter.predict(0, {variance, first ? variance : 0, first ? variance : 0});
}

void resume_coasting(Target& target) {
    const Probation& probation = target.probation;
    const double frames = target.frame - probation.frame;
    const Pair now = probation.coasted + probation.rate * frames + target.camera;
    const double spread = square(target.drift * (probation.hidden + frames)) + target.window.step.dot(target.window.step);
    target.x = {now.x, probation.rate.x, spread, 0, square(target.drift)};
    target.y = {now.y, probation.rate.y, spread, 0, square(target.drift)};
    target.hidden = probation.hidden + frames;
    const auto old = std::find_if(target.trail, target.trail + kFootprints,
                                  [&](const Footprint& print) { return print.frame < probation.frame; });
    std::fill(std::copy(old, target.trail + kFootprints, target.trail), target.trail + kFootprints, Footprint{});
    target.probation = {}, target.lag = {}, target.streak = 0, target.report.score = 0;
}

// What comes out of cover must move as the target did: a parked, oncoming or crossing vehicle does
// not. A target that really did stop or turn is believed on a later try.
bool passes_probation(Target& target, Pair seen) {
    Probation& probation = target.probation;
    const Pair step = target.window.step, place = seen - target.camera;
    if (probation.frame == 0) {
        const double speed = target.rate().length();
        if (target.hidden >= kLongAbsence && speed > kKnownSpeed * target.drift && (target.rate() / step).length() * kLongestProbation > kProbationTravel &&
            target.rejections < kMostRejections)
            probation = {target.frame, target.hidden, target.expected() - target.camera, target.rate(), place};
        return true;
    }
    const Pair due = probation.rate * (target.frame - probation.frame) / step;
    if (due.length() < kProbationTravel) return true;
    if (((place - probation.found) / step).dot(due) < kLeastProgress * due.dot(due)) {
        ++target.rejections;
        return false;
    }
    probation = {}, target.rejections = 0;
    return true;
}

}  // namespace

void start_motion(Target& target, const Settings& settings, Pair step) {
    const double unit = unit_of(step);
    target.drift = kStartSpeed * std::sqrt(unit) / settings.fps;
    target.x = {target.centre().x, 0, square(kStartError * unit), 0, square(target.drift)};
    target.y = {target.centre().y, 0, square(kStartError * unit), 0, square(target.drift)};
    target.clarity = 1;
}

void predict_motion(Target& target, const Settings&, Pair step, CameraMotion camera) {
    const double unit = unit_of(step), speed = target.rate().length();
    const double variance = square(kLeastAcceleration * unit) + square(kSpeedChange * speed) +
                            square(std::min(speed * speed / (kTurnRadius * unit), 0.3 * speed)) +
                            kLagGain * target.lag.dot(target.lag);
    const ProcessNoise noise{variance / 4 + square(camera.doubt), variance / 2, variance};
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
        const double coasted = speed * target.hidden + kTrailSkip;
        const double wander = settled + square((kWander + target.drift / unit) * target.hidden);
        steady.along = std::sqrt(wander + square(kAlongSpread * coasted));
        steady.across = std::sqrt(wander + square(kAcrossSpread * coasted));
        if (speed > 1e-6) steady.heading = rate * (1 / speed);
        steady.chance = kReappears;
    }
    if (target.hidden > 0) {
        const double spread = std::sqrt(settled + square(target.drift / unit));
        prior.glimpsed = {kGlimpseTrust * target.report.score, steady.centre + target.glimpse / step, spread, spread};
    }
    return prior;
}

bool correct_motion(Target& target, const Sighting& sighting) {
    const Pair seen = target.window.centre + sighting.offset * target.window.step;
    target.report.score = sighting.score;
    if (!(sighting.score > kSeenScore)) {
        target.lag = target.lag * (1 - kLagRate);
        if (++target.hidden == kCoastAfter) {
            target.streak = 0;
            target.probation.frame > 0 ? resume_coasting(target) : coast(target);
        }
        target.glimpse = seen - target.expected();
        return false;
    }
    if (!passes_probation(target, seen)) {
        resume_coasting(target);
        return false;
    }
    const Pair error = target.window.step * (kErrorGain * sighting.centre_error / sighting.score);
    if (target.centre_error == 0) target.centre_error = sighting.centre_error;
    target.clarity = std::min(1.0, square(target.centre_error / sighting.centre_error)) * sighting.score;
    target.centre_error += 0.05 * (sighting.centre_error - target.centre_error);
    if (target.hidden == 0 && target.frame > 2) {
        const Pair surprise = (seen - target.expected()) * target.clarity;
        target.lag = target.lag + (surprise - target.lag) * kLagRate;
        target.jitter += kJitterRate * (surprise.dot(surprise) / 2 - target.jitter);
    }
    admit(target.x, seen.x, error.x, target.frame == 1), admit(target.y, seen.y, error.y, target.frame == 1);
    target.x.correct(seen.x, square(error.x)), target.y.correct(seen.y, square(error.y));
    leave_footprint(target, seen, 1 / error.dot(error));
    target.hidden = 0, ++target.streak;
    return true;
}

}  // namespace thicksiam
