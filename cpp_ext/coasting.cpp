#include "coasting.h"

namespace thicksiam {
namespace {

// Lengths are in crop pixels and times in frames.
constexpr double kFootprintGap = 1.5;
constexpr double kFootprintFrames = 4;
constexpr double kTrailLength = 24;
constexpr double kUsualRadius = 100;     // of a bend; tighter ones need more evidence
constexpr double kStraightening = 0.02;  // of a coasted turn, for each pixel
constexpr double kTrailSkip = 4;
constexpr double kFitError = 2;  // times the least-squares figure, whose errors are not independent

constexpr double kLongAbsence = 4;
constexpr double kKnownSpeed = 2;  // times its own uncertainty
constexpr double kProbationTravel = 4;
constexpr double kLongestProbation = 40;
constexpr double kLeastProgress = 0.2;
constexpr double kMostRejections = 3;

// Puts the filter on a curve through the trail. The newest stretch counts for little: a target that
// is going out of sight seems to slow down, since only its rear shows.
void follow_trail(Target& target) {
    Footprint prints[kFootprints];
    int count = 0;
    for (const Footprint& print : target.trail) {
        const double back = ((print.place - target.trail[0].place) / target.window.step).length();
        if (print.weight == 0 || (back > kTrailLength && count >= 2)) break;
        prints[count++] = {print.frame - target.frame, print.place,
                           print.weight * (back < kTrailSkip ? 0.02 : 1)};
    }
    // Least squares on orthogonal polynomials of time, so that each term is fitted by itself.
    const auto sum = [&](auto term) {
        decltype(term(prints[0]) * 1.0) total{};
        for (int i = 0; i < count; ++i) total = total + term(prints[i]) * prints[i].weight;
        return total;
    };
    const double weights = sum([](auto&) { return 1.0; });
    const double middle = sum([](auto& print) { return print.frame; }) / weights;
    const double spread = sum([&](auto& print) { return square(print.frame - middle); });
    target.drift = std::sqrt(std::max(target.x.rate_variance, target.y.rate_variance));
    target.turn = 0;
    if (count < 3 || !(spread > 1e-9)) return;
    target.drift = std::min(target.drift, kFitError / std::sqrt(spread));
    Pair rate =
        sum([&](auto& print) { return print.place * (print.frame - middle); }) * (1 / spread);
    Pair now = sum([](auto& print) { return print.place; }) * (1 / weights) - rate * middle;

    if (const double speed = rate.length(); count > 4 && speed > kKnownSpeed * target.drift) {
        const double skew =
            sum([&](auto& print) { return std::pow(print.frame - middle, 3); }) / spread;
        const auto bow = [&](double frame) {
            return (frame - middle) * (frame - middle - skew) - spread / weights;
        };
        const Pair side = Pair{-rate.y, rate.x} * (1 / speed);
        const double usual_bend =
            square(speed) / (2 * kUsualRadius * (side * target.window.step).length());
        const double bend =
            sum([&](auto& print) { return print.place.dot(side) * bow(print.frame); }) /
            (sum([&](auto& print) { return square(bow(print.frame)); }) +
             square(kFitError / usual_bend));
        now = now + side * (bend * bow(0));
        rate = rate + side * (bend * (-2 * middle - skew));
        target.turn = 2 * bend / speed;
    }
    now = now + target.camera;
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

void steer(Target& target) {
    const Pair rate = target.rate();
    const double cos = std::cos(target.turn), sin = std::sin(target.turn);
    target.x.rate = cos * rate.x - sin * rate.y, target.y.rate = sin * rate.x + cos * rate.y;
    target.turn *= std::exp(-kStraightening * (rate / target.window.step).length());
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
