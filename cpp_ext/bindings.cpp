// The Python face of the extension. thicksiam_rt/_core.pyi documents it.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "peak.h"

using namespace thicksiam;
using namespace nb::literals;

namespace {

using Planes = Array<const float, nb::shape<3, -1, -1>>;
using Square = Array<const float, nb::ndim<2>>;
using Motion = std::array<double, 3>;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

int checked_size(const Planes& planes, int side) {
    const size_t size = planes.shape(1);
    require(planes.shape(2) == size && size <= kMaxCropSize && side > 0 && size_t(side) <= size,
            "a crop must be square, and no smaller than side");
    return int(size);
}

void bind_crops(nb::module_& module) {
    module.def(
        "crop",
        [](const Pixels& frame, double x, double y, double step_x, double step_y, int size) {
            require(size > 0 && size <= kMaxCropSize, "size must be 1 to 1024");
            const Frame source = view(frame, false);
            return filled({3, size_t(size), size_t(size)}, [&](float* out) {
                crop(source, {{x, y}, {step_x, step_y}}, size, 3, out);
            });
        },
        "frame"_a.noconvert(), "x"_a, "y"_a, "step_x"_a, "step_y"_a, "size"_a);
    module.def(
        "measure_tone",
        [](const Planes& planes, int side) {
            const Tone tone = measure_tone(planes.data(), checked_size(planes, side), side);
            return std::pair{tone.level, tone.contrast};
        },
        "planes"_a, "side"_a);
    module.def(
        "normalise",
        [](const Planes& planes, int side, double contrast, const std::optional<Square>& past) {
            const size_t size = checked_size(planes, side);
            require(!past || (past->shape(0) == size && past->shape(1) == size),
                    "past must be as large as the crop");
            return filled({past ? 4u : 3u, size, size}, [&](float* out) {
                std::copy_n(planes.data(), planes.size(), out);
                if (past) std::copy_n(past->data(), past->size(), out + planes.size());
                normalise(out, int(size), side, contrast, past.has_value());
            });
        },
        "planes"_a, "side"_a, "contrast"_a, "past"_a = nb::none());
    module.def(
        "upsample",
        [](const Square& scores, int factor) {
            const size_t cells = scores.shape(0), side = cells * factor;
            require(cells > 0 && scores.shape(1) == cells && factor > 0 && side <= 4096,
                    "scores must be square, and at most 4096 wide when upsampled");
            return filled({side, side},
                          [&](float* out) { upsample(scores.data(), int(cells), factor, out); });
        },
        "scores"_a, "factor"_a);
}

void bind_camera(nb::module_& module) {
    module.def(
        "pick_landmarks",
        [](const Pixels& frame) {
            const Frame source = view(frame, false);
            return filled({kLandmarks, kLandmarkColumns}, [&](float* out) {
                pick_landmarks(source, reinterpret_cast<Landmark*>(out));
            });
        },
        "frame"_a.noconvert());
    module.def(
        "follow_landmarks",
        [](const Pixels& frame, const Landmarks& landmarks) {
            const CameraMotion motion = follow_landmarks(
                view(frame, false), reinterpret_cast<const Landmark*>(landmarks.data()));
            return Motion{motion.shift.x, motion.shift.y, motion.doubt};
        },
        "frame"_a.noconvert(), "landmarks"_a.noconvert(), Unlocked());
}

void bind_choices(nb::module_& module) {
    nb::class_<Geometry>(module, "Geometry")
        .def(nb::init<int, int, int, double, bool, double, int, int>(), "template_size"_a,
             "search_size"_a, "stride"_a, "context"_a, "square"_a, "min_side"_a, "planes"_a,
             "outputs"_a)
        .def("step", [](const Geometry& geometry, double width, double height) {
            const Pair step = geometry.step({width, height});
            return std::pair{step.x, step.y};
        });
    nb::enum_<Filter>(module, "Filter")
        .value("none", Filter::kNone)
        .value("kf", Filter::kCentre)
        .value("rkf", Filter::kRemoulded)
        .value("adaptive", Filter::kAdaptive);
    nb::class_<Settings>(module, "Settings")
        .def(nb::init<int, double, double, double, int, double, Filter, int, double, int, double,
                      double>(),
             "scales"_a, "scale_step"_a, "scale_penalty"_a, "scale_rate"_a, "upsampling"_a,
             "window_weight"_a, "filter"_a, "convergence_frames"_a, "size_weight"_a,
             "refresh_frames"_a, "patience"_a, "fps"_a);
}

struct BoundLoop : Loop {
    bool rgb;

    BoundLoop(const Geometry& g, const Settings& s, bool rgb) : Loop{g, s}, rgb(rgb) {
        require(g.template_size > 0 && g.search_size >= g.template_size && g.search_size <= 512 &&
                    g.stride > 0 && g.stride <= 16 && (g.planes == 3 || g.planes == 4),
                "the model's geometry is out of range");
        require(s.scales > 0 && s.scales <= 9 && s.upsampling > 1 && s.upsampling <= 32 &&
                    g.cells(g.search_size) * s.upsampling <= 4096,
                "settings.scales must be 1 to 9, and settings.upsampling 2 to 32");
        require(s.adaptive() ? g.outputs == kShapePlanes && s.scales == 1 : g.outputs > 0,
                "settings.filter 'adaptive' needs one scale and a model that predicts shape");
    }

    size_t checked(int window) const {
        require(window >= geometry.template_size && window <= kMaxCropSize &&
                    geometry.cells(window) * settings.upsampling <= 4096,
                "window is out of range");
        return size_t(window);
    }
};

void bind_loop(nb::module_& module) {
    nb::class_<BoundLoop>(module, "Loop")
        .def(nb::init<const Geometry&, const Settings&, bool>(), "geometry"_a, "settings"_a,
             "rgb"_a)
        .def("windows", [](const BoundLoop& loop) { return loop.windows(); })
        .def(
            "start",
            [](const BoundLoop& loop, const Pixels& frame, const Targets& targets,
               std::array<double, 4> box) {
                loop.start(target_at(targets, 0), view(frame, loop.rgb), {box[0], box[1]},
                           {box[2], box[3]});
            },
            "frame"_a.noconvert(), "targets"_a.noconvert(), "box"_a, Unlocked())
        .def(
            "predict",
            [](const BoundLoop& loop, const Targets& targets, Motion camera) {
                std::map<int, Rows> by_window;
                for (size_t row = 0; row < targets.shape(0); ++row)
                    if (int window = loop.predict(target_at(targets, row),
                                                  {{camera[0], camera[1]}, camera[2]}))
                        by_window[window].push_back(row);
                return by_window;
            },
            "targets"_a.noconvert(), "camera"_a, Unlocked())
        .def(
            "crop_search",
            [](const BoundLoop& loop, const Pixels& frame, const Targets& targets,
               const Grounds& grounds, const Rows& rows, int window) {
                const Frame source = view(frame, loop.rgb);
                const size_t size = loop.checked(window), scales = loop.settings.scales;
                const size_t planes = loop.geometry.planes;
                return filled({rows.size() * scales, planes, size, size}, [&](float* out) {
                    for (size_t row : rows) {
                        loop.crop_search(target_at(targets, row), source, ground_at(grounds, row),
                                         window, out);
                        out += scales * planes * size * size;
                    }
                });
            },
            "frame"_a.noconvert(), "targets"_a.noconvert(), "grounds"_a.noconvert(), "rows"_a,
            "window"_a)
        .def(
            "correct",
            [](const BoundLoop& loop, const Pixels& frame, const Targets& targets, const Rows& rows,
               int window, const Array<const float, nb::ndim<4>>& responses) {
                const size_t cells = loop.geometry.cells(int(loop.checked(window)));
                const size_t each = cells * cells * loop.geometry.outputs * loop.settings.scales;
                require(responses.size() == rows.size() * each,
                        "the model's response does not fit its geometry");
                const Pair frame_size = view(frame, loop.rgb).size();
                for (size_t i = 0; i < rows.size(); ++i)
                    loop.correct(target_at(targets, rows[i]), frame_size,
                                 responses.data() + i * each, window);
            },
            "frame"_a.noconvert(), "targets"_a.noconvert(), "rows"_a, "window"_a, "responses"_a,
            Unlocked())
        .def(
            "templates_due",
            [](const BoundLoop& loop, const Targets& targets) {
                Rows rows;
                for (size_t row = 0; row < targets.shape(0); ++row)
                    if (loop.template_is_due(target_at(targets, row))) rows.push_back(row);
                return rows;
            },
            "targets"_a.noconvert())
        .def(
            "crop_templates",
            [](const BoundLoop& loop, const Pixels& frame, const Targets& targets,
               const Grounds& grounds, const Rows& rows) {
                const Frame source = view(frame, loop.rgb);
                const size_t size = loop.geometry.template_size, planes = loop.geometry.planes;
                return filled({rows.size(), planes, size, size}, [&](float* out) {
                    for (size_t row : rows) {
                        loop.crop_template(target_at(targets, row), source, ground_at(grounds, row),
                                           out);
                        out += planes * size * size;
                    }
                });
            },
            "frame"_a.noconvert(), "targets"_a.noconvert(), "grounds"_a.noconvert(), "rows"_a)
        .def(
            "remember",
            [](const BoundLoop& loop, const Pixels& frame, const Targets& targets,
               const Grounds& grounds) {
                const Frame source = view(frame, loop.rgb);
                for (size_t row = 0; row < targets.shape(0); ++row)
                    loop.remember(target_at(targets, row), source, ground_at(grounds, row));
            },
            "frame"_a.noconvert(), "targets"_a.noconvert(), "grounds"_a.noconvert(), Unlocked());
}

}  // namespace

NB_MODULE(_core, module) {
    // A program may exit while it holds a tracker, and a library must not print then.
    nb::set_leak_warnings(false);
    module.attr("TARGET_COLUMNS") = kTargetColumns;
    module.attr("REPORT_COLUMNS") = sizeof(Report) / sizeof(double);
    module.attr("SNAPSHOT_SIDE") = kSnapshotSide;
    bind_crops(module);
    bind_camera(module);
    bind_choices(module);
    bind_loop(module);
}
