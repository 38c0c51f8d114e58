#include "coasting.h"

namespace thicksiam {
namespace {

// Lengths are in crop pixels and times in frames.
constexpr double kFootprintGap = 1.5;
constexpr double kFootprintFrames = 4;
constexpr double kTrailLength = 18;
constexpr double kTrailSkip = 2.5;
constexpr double kFitError = 2;  // times the least-squares figure, whose errors are not independent

constexpr double kLongAbsence = 4;
constexpr double kKnownSpeed = 2;  // times its own uncertainty
constexpr double kProbationTravel = 4;
constexpr double kLongestProbation = 40;
constexpr double kLeastProgress = 0.2;
constexpr double kMostRejections = 3;

// Puts the filter on a line through the trail. The newest stretch is left out: a target that is
// going out of sight seems to slow down, since only its rear shows.
void follow_trail(Target& target) {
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

void resume_coasting(Target& target) {
    const Probation& probation = target.probation;
    const double frames = target.frame - probation.frame;
    const Pair now = probation.coasted + probation.rate * frames + target.camera;
    const double spread = square(target.drift * (probation.hidden + frames)) +
                          target.window.step.dot(target.window.step);
    target.x = {now.x, probation.rate.x, spread, 0, square(target.drift)};
    target.y = {now.y, probation.rate.y, spread, 0, square(target.drift)};
    target.hidden = probation.hidden + frames;
    const auto old =
        std::find_if(target.trail, target.trail + kFootprints,
                     [&](const Footprint& print) { return print.frame < probation.frame; });
    std::fill(std::copy(old, target.trail + kFootprints, target.trail), target.trail + kFootprints,
              Footprint{});
    target.probation = {}, target.lag = {}, target.report.score = 0;
}

void start_probation(Target& target, Pair place) {
    const Pair coasted = target.expected() - target.camera;
    // With no known course, the way from where it hid to where it shows stands in for one.
    const bool known = target.rate().length() > kKnownSpeed * target.drift;
    const Pair course = target.rate() + (place - coasted) * (known ? 0 : 1 / target.hidden);
    if ((course / target.window.step).length() * kLongestProbation > kProbationTravel)
        target.probation = {target.frame, target.hidden, coasted, target.rate(), place, course};
}

}  // namespace

void leave_footprint(Target& target, Pair seen, double weight) {
    const Footprint print{target.frame, seen - target.camera, weight};
    Footprint &newest = target.trail[0], &before = target.trail[1];
    const double gap = ((newest.place - before.place) / target.window.step).length();
    const bool apart = gap >= kFootprintGap || newest.frame - before.frame >= kFootprintFrames;
    if (apart || before.weight == 0 || print.frame - newest.frame > kFootprintFrames) {
        std::copy_backward(target.trail, target.trail + kFootprints - 1,
                           target.trail + kFootprints);
        newest = print;
        return;
    }
    const double share = weight / (newest.weight + weight);
    newest = {newest.frame + share * (print.frame - newest.frame),
              newest.place + (print.place - newest.place) * share, newest.weight + weight};
}

void start_coasting(Target& target) {
    target.probation.frame > 0 ? resume_coasting(target) : follow_trail(target);
    target.streak = 0;
}

bool passes_probation(Target& target, Pair seen) {
    Probation& probation = target.probation;
    const Pair step = target.window.step, place = seen - target.camera;
    if (probation.frame == 0) {
        if (target.hidden >= kLongAbsence && target.rejections < kMostRejections)
            start_probation(target, place);
        else if (target.streak > kLongestProbation)
            target.rejections = 0;
        return true;
    }
    const Pair due = probation.course * (target.frame - probation.frame) / step;
    if (due.length() < kProbationTravel) return true;
    if (((place - probation.found) / step).dot(due) < kLeastProgress * due.dot(due)) {
        ++target.rejections;
        return false;
    }
    probation = {}, target.rejections = 0;
    return true;
}

}  // namespace thicksiam
