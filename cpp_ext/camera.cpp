#include "camera.h"

#include <array>
#include <cstdlib>
#include <optional>
#include <span>
#include <vector>

// GCC unrolls short loops before it can vectorise them.
#if defined(__GNUC__) && !defined(__clang__)
#define THICKSIAM_KEEP_LOOP _Pragma("GCC unroll 1")
#else
#define THICKSIAM_KEEP_LOOP
#endif

namespace thicksiam {
namespace {

constexpr int kSide = kLandmarkSide, kInner = kSide - 2, kGridColumns = 4;
constexpr int kReach = 12;  // the largest shift that is found, in pixels a frame
constexpr int kFewestVotes = 3, kEnoughVotes = 7, kMostFailures = 5;
constexpr double kLargestResidual = 0.2;  // as a share of a patch's variance
constexpr double kAgreement = 0.15;       // in pixels; four such votes are enough
constexpr double kLostDoubt = 4;

// Green alone: it is the sharpest plane, and the same one in BGR and RGB.
bool read_green(const Frame& frame, int64_t left, int64_t top, int side, float* out) {
    if (left < 0 || top < 0 || left + side > frame.width || top + side > frame.height) return false;
    frame.visit([&](auto* pixels) {
        for (int y = 0; y < side; ++y) {
            auto* row = pixels + (top + y) * frame.row_stride + left * frame.column_stride +
                        frame.plane_offsets[1];
            const int64_t stride = frame.column_stride;
            for (int x = 0; x < side; ++x) out[y * side + x] = float(row[x * stride]);
        }
    });
    return true;
}

// The mean of term(index) over a patch's inner pixels, summed by columns so that it vectorises.
template <class Term>
float inner_mean(Term term) {
    float sums[kInner] = {};
    for (int y = 1; y <= kInner; ++y) {
        THICKSIAM_KEEP_LOOP
        for (int x = 0; x < kInner; ++x) sums[x] += term(y * kSide + x + 1);
    }
    float quarters[4];
    for (int x = 0; x < 4; ++x)
        quarters[x] = (sums[x] + sums[x + 4]) + (sums[x + 8] + sums[x + 12]);
    return ((quarters[0] + quarters[1]) + (quarters[2] + quarters[3])) / (kInner * kInner);
}

// Reads a patch and scales it to zero mean and unit variance; false if it is flat or lacks data.
bool read_patch(const Frame& frame, int64_t left, int64_t top, Landmark& patch) {
    float* pixels = patch.pixels;
    if (!read_green(frame, left, top, kSide, pixels)) return false;
    const float level = patch.level = inner_mean([=](int i) { return pixels[i]; });
    // The mean distance comes first, so that no range of values overflows when it is squared.
    const float distance = inner_mean([=](int i) { return std::abs(pixels[i] - level); });
    if (!(distance > 1e-5f * std::abs(level) && std::isfinite(distance))) return false;
    for (float& value : patch.pixels) value = (value - level) * (1 / distance);
    const float deviation = std::sqrt(inner_mean([=](int i) { return pixels[i] * pixels[i]; }));
    for (float& value : patch.pixels) value *= 1 / deviation;
    patch.contrast = distance * deviation;
    return std::isfinite(patch.contrast);
}

struct Gradients {
    float x[kSide * kSide], y[kSide * kSide];
    double xx, xy, yy;

    explicit Gradients(const float* pixels) {
        for (int i = kSide; i < kSide * (kSide - 1); ++i) {
            x[i] = 0.5f * (pixels[i + 1] - pixels[i - 1]);
            y[i] = 0.5f * (pixels[i + kSide] - pixels[i - kSide]);
        }
        xx = inner_mean([&](int i) { return x[i] * x[i]; });
        xy = inner_mean([&](int i) { return x[i] * y[i]; });
        yy = inner_mean([&](int i) { return y[i] * y[i]; });
    }
};

// One Lucas-Kanade step from a whole-pixel guess; nothing if the patch is not within a pixel.
std::optional<Pair> refine(const Frame& frame, const Landmark& before, Pair guess) {
    Landmark now;
    if (!read_patch(frame, int64_t(bounded(before.left + guess.x, -1.0, 1e9)),
                    int64_t(bounded(before.top + guess.y, -1.0, 1e9)), now))
        return {};
    float mean[kSide * kSide], change[kSide * kSide];
    for (int i = 0; i < kSide * kSide; ++i) {
        mean[i] = 0.5f * (before.pixels[i] + now.pixels[i]);
        change[i] = before.pixels[i] - now.pixels[i];
    }
    const Gradients g(mean);
    const Pair pull{inner_mean([&](int i) { return g.x[i] * change[i]; }),
                    inner_mean([&](int i) { return g.y[i] * change[i]; })};
    const Pair move = Pair{g.yy * pull.x - g.xy * pull.y, g.xx * pull.y - g.xy * pull.x} *
                      (1 / (g.xx * g.yy - g.xy * g.xy));
    const double residual =
        inner_mean([&](int i) { return change[i] * change[i]; }) - move.dot(pull);
    if (std::abs(move.x) < 0.8 && std::abs(move.y) < 0.8 && residual < kLargestResidual)
        return guess + move;
    return {};
}

// The whole-pixel shift with the least absolute difference, on bytes so that it is quick.
Pair search(const Frame& frame, const Landmark& before) {
    constexpr int kArea = kSide + 2 * kReach;
    const int64_t left = int64_t(bounded(before.left - kReach, -1.f, 1e9f));
    const int64_t top = int64_t(bounded(before.top - kReach, -1.f, 1e9f));
    float area[kArea * kArea];
    if (!read_green(frame, left, top, kArea, area)) return {};
    const auto to_byte = [](float value) { return uint8_t(bounded(128 + 32 * value, 0.f, 255.f)); };
    uint8_t around[kArea * kArea], patch[kSide * kSide];
    const float gain = 1 / before.contrast, level = before.level;
    for (int i = 0; i < kArea * kArea; ++i) around[i] = to_byte((area[i] - level) * gain);
    for (int i = 0; i < kSide * kSide; ++i) patch[i] = to_byte(before.pixels[i]);
    Pair best;
    int least = INT32_MAX;
    for (int dy = 0; dy <= 2 * kReach; ++dy) {
        for (int dx = 0; dx <= 2 * kReach; ++dx) {
            int cost = 0;
            for (int y = 1; y <= kInner && cost < least; ++y) {
                const uint8_t *a = patch + y * kSide + 1, *b = around + (y + dy) * kArea + dx + 1;
                THICKSIAM_KEEP_LOOP
                for (int x = 0; x < kInner; ++x) cost += std::abs(a[x] - b[x]);
            }
            if (cost < least) least = cost, best = {double(dx - kReach), double(dy - kReach)};
        }
    }
    return best;
}

template <class Value>
double median(const Pair* votes, int count, Value value) {
    std::vector<double> values(count);
    for (int i = 0; i < count; ++i) values[i] = value(votes[i]);
    std::sort(values.begin(), values.end());
    return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

}  // namespace

void pick_landmarks(const Frame& frame, Landmark* landmarks) {
    constexpr int kGridRows = kLandmarks / kGridColumns;
    const Pair room = frame.size() - Pair{kSide + 2 * kReach, kSide + 2 * kReach};
    std::fill_n(landmarks, kLandmarks, Landmark{});
    if (room.x < 0 || room.y < 0) return;
    for (int i = 0; i < kLandmarks; ++i) {
        // A slanted grid, so that no straight road or shore runs through a whole row.
        const int column = i % kGridColumns, row = i / kGridColumns;
        const Pair share{
            (column * kGridRows + row + 1.0) / (kLandmarks + 1),
            (row * kGridColumns + (column * 3 + 1) % kGridColumns + 1.0) / (kLandmarks + 1)};
        const int64_t left = kReach + int64_t(room.x * share.x);
        const int64_t top = kReach + int64_t(room.y * share.y);
        landmarks[i].left = float(left), landmarks[i].top = float(top);
        frame.visit([&](auto* pixels) {
            for (int64_t y = top; y < top + kSide; ++y)
                for (int64_t x : {left, left + kSide - 1})
                    prefetch(pixels + y * frame.row_stride + x * frame.column_stride);
        });
    }
    for (Landmark& landmark : std::span(landmarks, kLandmarks)) {
        if (!read_patch(frame, int64_t(landmark.left), int64_t(landmark.top), landmark)) continue;
        const Gradients g(landmark.pixels);
        const double energy = g.xx + g.yy;
        const double weakest = (energy - Pair{g.xx - g.yy, 2 * g.xy}.length()) / 2;
        // An edge pins one axis only, and white noise has an energy of one.
        if (weakest > 0.05 * energy && energy < 0.8)
            landmark.strength = float(std::sqrt(weakest)) * landmark.contrast;
    }
}

CameraMotion follow_landmarks(const Frame& frame, const Landmark* landmarks) {
    std::array<float, kLandmarks> strengths;
    for (int i = 0; i < kLandmarks; ++i) strengths[i] = bounded(landmarks[i].strength, 0.f, 1e38f);
    Pair votes[kLandmarks], guess;
    int count = 0, failures = 0;
    while (count < kEnoughVotes && failures < kMostFailures) {
        const auto strongest = std::max_element(strengths.begin(), strengths.end());
        if (*strongest == 0) break;
        *strongest = 0;
        const Landmark& landmark = landmarks[strongest - strengths.begin()];
        auto vote = refine(frame, landmark, guess);
        if (!vote) vote = refine(frame, landmark, search(frame, landmark));
        if (vote) {
            votes[count++] = *vote;
            const auto agrees = [&](Pair other) { return (other - *vote).length() < kAgreement; };
            if (count == kFewestVotes + 1 && std::all_of(votes, votes + count, agrees)) break;
            guess = {std::round(vote->x), std::round(vote->y)};
        } else {
            ++failures;
        }
    }
    // Open water gives no votes, and neither does a jolt out of reach; only the second fails often.
    if (count < kFewestVotes) return {{}, failures == kMostFailures ? kLostDoubt : 0};
    const Pair shift{median(votes, count, [](Pair vote) { return vote.x; }),
                     median(votes, count, [](Pair vote) { return vote.y; })};
    const double spread = median(votes, count, [&](Pair vote) { return (vote - shift).length(); });
    return {shift, std::min(spread, kLostDoubt)};
}

}  // namespace thicksiam
