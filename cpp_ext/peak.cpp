#include "peak.h"

#include <numbers>
#include <vector>

namespace thicksiam {
namespace {

constexpr double kPi = std::numbers::pi;
constexpr float kLargestLogit = 6;  // surer than this, the network cannot outvote the prior
constexpr float kLeastLogit = -12;

void cubic_weights(float t, float* weights) {
    constexpr float a = -0.75f;
    const auto inner = [](float d) { return ((a + 2) * d - (a + 3)) * d * d + 1; };
    const auto outer = [](float d) { return ((a * d - 5 * a) * d + 8 * a) * d - 4 * a; };
    weights[0] = outer(t + 1), weights[1] = inner(t), weights[2] = inner(1 - t);
    weights[3] = outer(2 - t);
}

// Upsamples `rows` rows of `width` values to `rows * factor` rows.
void upsample_rows(const float* in, int rows, int width, int factor, float* out) {
    for (int y = 0; y < rows * factor; ++y, out += width) {
        const float source = (y + 0.5f) / factor - 0.5f;
        const int base = int(std::floor(source));
        float w[4];
        cubic_weights(source - base, w);
        const float* r[4];
        for (int k = 0; k < 4; ++k)
            r[k] = in + size_t(std::clamp(base - 1 + k, 0, rows - 1)) * width;
        for (int x = 0; x < width; ++x)
            out[x] = w[0] * r[0][x] + w[1] * r[1][x] + w[2] * r[2][x] + w[3] * r[3][x];
    }
}

void transpose(const float* in, int rows, int columns, float* out) {
    for (int y = 0; y < rows; ++y)
        for (int x = 0; x < columns; ++x) out[x * rows + y] = in[y * columns + x];
}

// Folds a square map by columns, which vectorises, and then along the one row left.
template <class Fold>
float fold(const float* map, int side, Fold combine) {
    std::vector<float> row(map, map + side);
    for (int y = 1; y < side; ++y)
        for (int x = 0; x < side; ++x) row[x] = combine(row[x], map[y * side + x]);
    for (int x = 1; x < side; ++x) row[0] = combine(row[0], row[x]);
    return row[0];
}

constexpr auto kLarger = [](float a, float b) { return a > b ? a : b; };

double density(const Guess& guess, Pair point) {
    if (guess.chance == 0) return 0;
    const Pair d = point - guess.centre;
    const double along = d.dot(guess.heading) / guess.along;
    const double across = d.dot({-guess.heading.y, guess.heading.x}) / guess.across;
    return guess.chance * std::exp(-(along * along + across * across) / 2) /
           (2 * kPi * guess.along * guess.across);
}

}  // namespace

void upsample(const float* scores, int cells, int factor, float* out) {
    const int side = cells * factor;
    std::vector<float> turned(size_t(cells) * side), wide(size_t(cells) * side);
    transpose(scores, cells, cells, turned.data());
    upsample_rows(turned.data(), cells, cells, factor, wide.data());
    transpose(wide.data(), side, cells, turned.data());
    upsample_rows(turned.data(), cells, side, factor, out);
}

Sighting windowed_peak(Response response, int scales, int factor, double scale_penalty,
                       double window_weight) {
    const int side = response.cells * factor, area = side * side;
    thread_local std::vector<float> map, candidate;
    map.resize(area), candidate.resize(area);
    Sighting sighting;
    double best = 0, top = 0;
    for (int scale = 0; scale < scales; ++scale) {
        upsample(
            response.values + size_t(scale) * response.planes * response.cells * response.cells,
            response.cells, factor, candidate.data());
        const double peak = fold(candidate.data(), side, kLarger);
        // On the magnitude: multiplying a negative peak by the penalty would raise it.
        const double penalised =
            peak - (scale != scales / 2) * (1 - scale_penalty) * std::abs(peak);
        if (scale == 0 || penalised > best || (penalised == best && scale == scales / 2)) {
            best = penalised, top = peak, sighting.scale = scale;
            map.swap(candidate);
        }
    }
    const float lowest = fold(map.data(), side, [](float a, float b) { return a < b ? a : b; });
    for (float& value : map) value -= lowest;
    const double total = fold(map.data(), side, std::plus<float>());
    std::vector<float> hann(side);
    for (int i = 0; i < side; ++i)
        hann[i] = float(1 - std::cos(2 * kPi * i / (side - 1))) / (side - 1);
    const float gain = total > 1e-6 ? float((1 - window_weight) / total) : 0.f;
    for (int y = 0; y < side; ++y) {
        const float row_weight = float(window_weight) * hann[y];
        for (int x = 0; x < side; ++x)
            map[y * side + x] = map[y * side + x] * gain + row_weight * hann[x];
    }
    const auto at =
        std::find(map.begin(), map.end(), fold(map.data(), side, kLarger)) - map.begin();
    const double middle = (side - 1) / 2.0;
    if (at < area)
        sighting.offset =
            Pair{at % side - middle, at / side - middle} * (double(response.stride) / factor);
    sighting.score = bounded(1 / (1 + std::exp(-top)), 0.0, 1.0);
    return sighting;
}

Sighting likeliest_peak(Response response, const Prior& prior) {
    const int cells = response.cells;
    const auto place = [&](int cell) {
        const double middle = (cells - 1) / 2.0;
        return Pair{cell % cells - middle, cell / cells - middle} * response.stride +
               Pair{response.at(kOffsetX, cell), response.at(kOffsetY, cell)};
    };
    thread_local std::vector<double> masses;
    masses.assign(size_t(cells) * cells, 0);
    double total = 0;
    int best = 0;
    for (int cell = 0; cell < cells * cells; ++cell) {
        const float logit = response.at(kScore, cell);
        if (!(logit > kLeastLogit)) continue;
        const Pair at = place(cell);
        const double expected =
            density(prior.steady, at) + density(prior.jolted, at) + density(prior.glimpsed, at);
        const double mass =
            std::exp(std::min(logit, kLargestLogit)) * expected * square(response.stride);
        total += masses[cell] = bounded(mass, 0.0, 1e30);
        if (masses[cell] > masses[best]) best = cell;
    }
    // Neighbouring cells that point at the same place are one sighting.
    double mass = 0, planes[kShapePlanes] = {};
    Pair offset;
    for (int cell = 0; cell < cells * cells; ++cell) {
        if (masses[cell] <= 1e-3 * masses[best]) continue;
        if ((place(cell) - place(best)).length() > response.stride) continue;
        mass += masses[cell];
        offset = offset + place(cell) * masses[cell];
        for (int plane = kLogWidth; plane < kShapePlanes; ++plane)
            planes[plane] += masses[cell] * response.at(plane, cell);
    }
    if (mass == 0) return {};
    const auto length = [&](Plane plane) {
        return std::exp(bounded(planes[plane] / mass, -6.0, 6.0));
    };
    Sighting sighting;
    sighting.offset = offset * (1 / mass);
    const double absent = 1 - prior.steady.chance - prior.jolted.chance - prior.glimpsed.chance;
    sighting.score = bounded(mass / (total + absent), 0.0, 1.0);
    sighting.size = {length(kLogWidth), length(kLogHeight)};
    sighting.tilt = bounded(planes[kTilt] / mass, -0.999, 0.999);
    sighting.centre_error = length(kLogCentreError);
    sighting.size_error = length(kLogSizeError);
    return sighting;
}

}  // namespace thicksiam
