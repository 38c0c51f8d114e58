// NumPy arrays as the extension's own types. Every size is checked here, so that no call from
// Python can reach memory outside its arguments.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <vector>

#include "loop.h"

namespace thicksiam {

namespace nb = nanobind;

template <class T, class... Shape>
using Array = nb::ndarray<T, Shape..., nb::c_contig, nb::device::cpu>;
using Pixels = nb::ndarray<nb::ro, nb::device::cpu>;
using Floats = nb::ndarray<nb::numpy, float>;

constexpr int kTargetColumns = sizeof(Target) / sizeof(double);
constexpr int kLandmarkColumns = sizeof(Landmark) / sizeof(float);
using Targets = Array<double, nb::shape<-1, kTargetColumns>>;
using Grounds = Array<float, nb::shape<-1, 2, kSnapshotSide, kSnapshotSide>>;
using Landmarks = Array<const float, nb::shape<kLandmarks, kLandmarkColumns>>;
using Rows = std::vector<size_t>;

inline void require(bool holds, const char* message) {
    if (!holds) throw nb::value_error(message);
}

inline Pixel pixel_type(nb::dlpack::dtype type) {
    if (type == nb::dtype<uint8_t>()) return Pixel::kUint8;
    if (type == nb::dtype<uint16_t>()) return Pixel::kUint16;
    if (type == nb::dtype<int16_t>()) return Pixel::kInt16;
    if (type == nb::dtype<float>()) return Pixel::kFloat32;
    if (type == nb::dtype<double>()) return Pixel::kFloat64;
    throw nb::type_error("frame must hold uint8, uint16, int16, float32 or float64");
}

inline Frame view(const Pixels& pixels, bool rgb) {
    require((pixels.ndim() == 2 || pixels.ndim() == 3) && pixels.size() > 0,
            "frame must have two or three axes, none of them empty");
    const int64_t plane = pixels.ndim() == 3 && pixels.shape(2) >= 3 ? pixels.stride(2) : 0;
    return {pixels.data(),
            pixel_type(pixels.dtype()),
            int64_t(pixels.shape(0)),
            int64_t(pixels.shape(1)),
            pixels.stride(0),
            pixels.stride(1),
            {rgb ? 2 * plane : 0, plane, rgb ? 0 : 2 * plane}};
}

inline Target& target_at(const Targets& targets, size_t row) {
    require(row < targets.shape(0), "no target in that row");
    return reinterpret_cast<Target*>(targets.data())[row];
}

inline Ground& ground_at(const Grounds& grounds, size_t row) {
    require(row < grounds.shape(0), "no ground in that row");
    return reinterpret_cast<Ground*>(grounds.data())[row];
}

// A new array, which `fill` writes while other Python threads run.
template <class Fill>
Floats filled(std::initializer_list<size_t> shape, Fill fill) {
    size_t count = 1;
    for (size_t extent : shape) count *= extent;
    std::unique_ptr<float[]> values(new float[count]);
    {
        nb::gil_scoped_release released;
        fill(values.get());
    }
    nb::capsule owner(values.get(),
                      [](void* data) noexcept { delete[] static_cast<float*>(data); });
    return Floats(values.release(), shape, owner);
}

}  // namespace thicksiam
