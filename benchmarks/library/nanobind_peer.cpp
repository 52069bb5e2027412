// The library as a nanobind extension. Only the functions that are called with keywords or
// defaults name their arguments, because nanobind dispatches the others faster.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

extern "C" {
#include "library.h"
}

namespace nb = nanobind;
using namespace nb::literals;
using NoGil = nb::call_guard<nb::gil_scoped_release>;
using Doubles = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;

// The library's callbacks have no user data, so the running call leaves its callable here.
static nb::handle running;

template <typename Result, typename... Arguments> static Result call_back(Arguments... arguments) {
    nb::gil_scoped_acquire gil;
    return nb::cast<Result>(running(std::move(arguments)...));
}

void bind_forms(nb::module_ m);

NB_MODULE(nanobind_peer, m) {
    bind_forms(m.def_submodule("forms"));
    nb::class_<Clock>(m, "Clock")
        .def(nb::init<>())
        .def_rw("engineClockFrequency", &Clock::engineClockFrequency);
    nb::class_<Point>(m, "Point")
        .def(nb::init<double, double>(), "x"_a, "y"_a)
        .def_rw("x", &Point::x)
        .def_rw("y", &Point::y);
    nb::class_<Colour>(m, "Colour")
        .def(nb::init<uint8_t, uint8_t, uint8_t, uint8_t>(), "r"_a, "g"_a, "b"_a, "a"_a);
    nb::class_<Matrix>(m, "Matrix").def(nb::init<>()).def_prop_ro("cells", [](Matrix &matrix) {
        return nb::ndarray<nb::numpy, float>(matrix.cells, {16});
    });

    m.def("add", add, NoGil());
    m.def("held_add", add);
    m.def("mix", mix, NoGil());
    m.def("ten", ten, NoGil());
    m.def("named_add", add, "a"_a, "b"_a, NoGil());
    m.def("clamp", clamp, "value"_a, "low"_a = 0, "high"_a = 255, NoGil());
    m.def("engine_clock", engine_clock, NoGil());
    m.def("held_engine_clock", engine_clock);
    m.def("current_clock", current_clock, nb::rv_policy::reference, NoGil());
    m.def("first_letter", first_letter, NoGil());
    m.def("version", version, NoGil());
    m.def("add_points", add_points, NoGil());
    m.def("brightness", brightness, NoGil());
    m.def("transpose", transpose, NoGil());
    m.def("last_byte", [](const nb::bytes &data, size_t size) {
        const char *start = data.c_str();
        nb::gil_scoped_release released;
        return last_byte(start, size);
    });
    m.def("last_value", [](const Doubles &values, size_t count) {
        nb::gil_scoped_release released;
        return last_value(values.data(), count);
    });
    m.def("repeat", [](nb::handle step, int count) {
        running = step;
        nb::gil_scoped_release released;
        return repeat(call_back<int, int, int>, count);
    });
    m.def("visit", [](nb::handle visitor, int count) {
        running = visitor;
        nb::gil_scoped_release released;
        return visit(call_back<double, Point>, count);
    });
}
