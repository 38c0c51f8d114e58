#include "shape.h"

#include <numbers>

namespace thicksiam {
namespace {

constexpr double kSettlingWeight = 4;  // clear sightings that define the network's first size
constexpr double kSizeChange = 0.006;  // expected in a frame, as a share
constexpr double kSizeChangeByTravel = 0.02;
constexpr double kAreaTrust = 0.8;
constexpr double kLargestGrowth = 2.5;  // as a logarithm

}  // namespace

Pair follow_shape(Target& target, const Sighting& sighting) {
    const Pair size = sighting.size * target.window.step;
    const Pair seen{std::log(size.x), std::log(size.y)};
    const bool settling = target.shape_weight < kSettlingWeight;
    target.shape_weight += target.clarity;
    const double travel = (target.rate() / target.window.step).length();
    const double change = kSizeChange + kSizeChangeByTravel * travel;
    const double rate = settling ? target.clarity / std::max(target.shape_weight, 1e-9)
                                 : target.clarity * change / (change + sighting.size_error);
    target.seen_size = target.seen_size + (seen - target.seen_size) * rate;
    target.tilt += std::max(rate, 0.2 * target.clarity) * (sighting.tilt - target.tilt);
    if (settling) target.first_seen_size = target.seen_size;

    const Pair growth = target.seen_size - target.first_seen_size;
    const double area = kAreaTrust * (growth.x + growth.y) / 2;
    const double aspect = (growth.x - growth.y) / 2;
    const auto factor = [](double log) {
        return std::exp(bounded(log, -kLargestGrowth, kLargestGrowth));
    };
    return target.first_size * Pair{factor(area + aspect), factor(area - aspect)};
}

void orient(Target& target) {
    Report& report = target.report;
    const double w = report.width, h = report.height;
    // The axes of an ellipse with the box's proportions and the target's tilt.
    const double difference = w * w - h * h, cross = 2 * target.tilt * w * h;
    const double angle = std::atan2(cross, difference) / 2;
    const double split = std::hypot(difference, cross) / (w * w + h * h);
    const double thinness = std::sqrt(bounded((1 - split) / (1 + split), 1e-12, 1.0));
    // The rectangle of that form whose upright bounds are as large as the box.
    const double turned = std::abs(std::cos(angle)) + std::abs(std::sin(angle));
    report.length = (w + h) / (turned * (1 + thinness));
    report.breadth = report.length * thinness;
    report.angle = angle * 180 / std::numbers::pi;
}

}  // namespace thicksiam
