#include "loop.h"

#include <span>

#include "fusion.h"
#include "motion.h"
#include "shape.h"

namespace thicksiam {
namespace {

// How many cells a window reaches from its middle. Few sizes, since each is a batch of its own.
constexpr int kReaches[] = {1, 2, 4, 7, 15};
constexpr double kSpreadsSearched = 2.8;
constexpr double kLostSpread = 30;  // in crop pixels; beyond it any look-alike would do
constexpr double kClearEnough = 0.3;
constexpr double kContrastRate = 0.15;
constexpr double kSnapshotTravel = 4;  // in crop pixels
constexpr double kSnapshotFrames = 8;
constexpr double kLargestDoubt = 2;  // in crop pixels; a snapshot misplaced by more shows no motion

bool inside(Pair point, Pair frame_size) {
    return point.x >= 0 && point.y >= 0 && point.x <= frame_size.x && point.y <= frame_size.y;
}

// At the frame's own scale a whole-pixel centre copies pixels, where any other would blur them.
Placement sharp(Pair centre, Pair step) {
    if (step.x == 1) centre.x = std::round(centre.x);
    if (step.y == 1) centre.y = std::round(centre.y);
    return {centre, step};
}

double scale_factor(const Settings& settings, int scale) {
    return std::pow(settings.scale_step, scale - settings.scales / 2);
}

// The same ground in the older snapshot, if that can still be placed.
void crop_past(const Target& target, const Ground& ground, Placement at, int size, float* out) {
    const int older = target.newest_snapshot == 0;
    const Snapshot& snapshot = target.snapshots[older];
    if (!(snapshot.at.step.x > 0 &&
          snapshot.doubt < kLargestDoubt * std::max(at.step.x, at.step.y))) {
        std::fill_n(out, size * size, kNoData);
        return;
    }
    const Frame view{
        ground[older], Pixel::kFloat32, kSnapshotSide, kSnapshotSide, kSnapshotSide, 1, {}};
    const Pair middle = view.size() * 0.5;
    crop(view,
         {middle + (at.centre - snapshot.at.centre) / snapshot.at.step, at.step / snapshot.at.step},
         size, 1, out);
}

void crop_input(const Geometry& geometry, const Target& target, const Frame& frame,
                const Ground& ground, Placement at, int size, float* out) {
    crop(frame, at, size, 3, out);
    if (geometry.planes == 4) crop_past(target, ground, at, size, out + 3 * size * size);
}

// Keeps a box usable: never vanishing or vast, and never further out than just past the edge.
void confine(Target& target, Pair centre, Pair size, Pair frame_size, double overhang) {
    size = {bounded(size.x, std::min(target.first_size.x, 1.0),
                    std::max(target.first_size.x, frame_size.x)),
            bounded(size.y, std::min(target.first_size.y, 1.0),
                    std::max(target.first_size.y, frame_size.y))};
    const Pair margin = size * overhang;
    target.place({bounded(centre.x, -margin.x, frame_size.x + margin.x),
                  bounded(centre.y, -margin.y, frame_size.y + margin.y)},
                 size);
    orient(target);
}

}  // namespace

std::vector<int> Loop::windows() const {
    if (!settings.adaptive()) return {geometry.search_size};
    std::vector<int> sizes;
    for (int reach : kReaches) sizes.push_back(geometry.window(reach));
    return sizes;
}

void Loop::start(Target& target, const Frame& frame, Pair corner, Pair size) const {
    target = {};
    target.report = {corner.x, corner.y, size.x, size.y, 1, kTracking};
    target.first_size = size;
    orient(target);
    const int side = geometry.template_size;
    std::vector<float> planes(3 * size_t(side) * side);
    crop(frame, {target.centre(), geometry.step(size)}, side, 3, planes.data());
    target.contrast = measure_tone(planes.data(), side, side).contrast;
    settings.adaptive() ? start_motion(target, settings, geometry.step(size))
                        : start_fusion(target);
}

int Loop::predict(Target& target, CameraMotion camera) const {
    ++target.frame;
    const Pair step = geometry.step(target.size());
    if (!settings.adaptive()) {
        target.window = {target.centre(), step};
        return geometry.search_size;
    }
    if (target.given_up) return 0;
    predict_motion(target, step, camera);
    for (Snapshot& snapshot : target.snapshots) {
        snapshot.at.centre = snapshot.at.centre + camera.shift;
        snapshot.doubt += camera.doubt;
    }
    target.window = sharp(target.expected(), step);
    const Prior prior = expect(target);
    // The first search is wide whatever the stated frame rate, since callers rarely state it.
    const double spread = target.frame == 1 ? prior.jolted.along : prior.steady.along;
    if (target.hidden > settings.patience * settings.fps ||
        (target.hidden > 10 && spread > kLostSpread)) {
        target.given_up = 1;
        target.report.state = kLost, target.report.score = 0, target.report.velocity = {};
        return 0;
    }
    if (is_steady(target)) return geometry.window(kReaches[0]);
    int reach = 0;
    for (int cells : std::span(kReaches).subspan(1))
        if ((reach = cells) * geometry.stride >= kSpreadsSearched * spread) break;
    return geometry.window(reach);
}

void Loop::crop_search(const Target& target, const Frame& frame, const Ground& ground, int window,
                       float* out) const {
    for (int scale = 0; scale < settings.scales;
         ++scale, out += geometry.planes * window * window) {
        const Placement at{target.window.centre,
                           target.window.step * scale_factor(settings, scale)};
        crop_input(geometry, target, frame, ground, at, window, out);
        normalise(out, window, geometry.template_size, target.contrast, geometry.planes == 4);
    }
}

void Loop::correct(Target& target, Pair frame_size, const float* responses, int window) const {
    const Response response{responses, geometry.outputs, geometry.cells(window), geometry.stride};
    if (settings.adaptive()) {
        const Sighting sighting = likeliest_peak(response, expect(target));
        const bool seen = correct_motion(target, sighting);
        const Pair size = seen ? follow_shape(target, sighting) : target.size();
        target.report.state = seen                                    ? kTracking
                              : inside(target.expected(), frame_size) ? kOccluded
                                                                      : kLost;
        target.report.velocity = target.rate();
        confine(target, target.expected(), size, frame_size, 0.5);
    } else {
        const Sighting sighting = windowed_peak(response, settings.scales, settings.upsampling,
                                                settings.scale_penalty, settings.window_weight);
        const double factor = scale_factor(settings, sighting.scale);
        target.report.score = sighting.score;
        fuse(target, settings, target.window.centre + sighting.offset * target.window.step * factor,
             target.size() * (1 + settings.scale_rate * (factor - 1)));
        confine(target, target.centre(), target.size(), frame_size, 0);
    }
}

bool Loop::template_is_due(const Target& target) const {
    return settings.refresh_frames > 0 && std::fmod(target.frame, settings.refresh_frames) == 0 &&
           target.report.state == kTracking && target.streak > 2 && target.probation.frame == 0 &&
           target.clarity > kClearEnough;
}

void Loop::crop_template(Target& target, const Frame& frame, const Ground& ground,
                         float* out) const {
    const int side = geometry.template_size;
    crop_input(geometry, target, frame, ground, {target.centre(), geometry.step(target.size())},
               side, out);
    target.contrast += kContrastRate * (measure_tone(out, side, side).contrast - target.contrast);
    normalise(out, side, side, target.contrast, geometry.planes == 4);
}

void Loop::remember(Target& target, const Frame& frame, Ground& ground) const {
    if (geometry.planes != 4 || target.given_up) return;
    const Pair step = geometry.step(target.size()), velocity = target.report.velocity;
    const double period =
        bounded(kSnapshotTravel / (velocity / step).length(), 1.0, kSnapshotFrames);
    const int newest = target.newest_snapshot != 0;
    if (target.frame > 0 && target.frame - target.snapshots[newest].frame < period) return;
    // It is read one to two periods from now, so it is taken where the target will be by then.
    const Placement at = sharp(target.centre() + velocity * (1.5 * period + 0.5), step);
    target.newest_snapshot = !newest;
    target.snapshots[!newest] = {at, target.frame, 0};
    crop(frame, at, kSnapshotSide, 1, ground[!newest]);
    if (target.frame == 0) {
        target.snapshots[newest] = target.snapshots[!newest];
        std::copy(std::begin(ground[!newest]), std::end(ground[!newest]), ground[newest]);
    }
}

}  // namespace thicksiam
