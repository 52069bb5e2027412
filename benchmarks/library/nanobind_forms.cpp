// The library's objects as a Python API, written by hand for speed. No argument is named, a failure
// sets the exception without a C++ throw, and short outputs stay on the stack.

#include <nanobind/nanobind.h>

#include <memory>

extern "C" {
#include "library.h"
}

namespace nb = nanobind;

template <typename Function, typename... Arguments>
static auto without_gil(Function function, Arguments... arguments) {
    nb::gil_scoped_release released;
    return function(arguments...);
}

struct OwnedStore {
    Store *store;
    explicit OwnedStore(Store *store) : store(store) {
    }
    OwnedStore(const OwnedStore &) = delete;
    ~OwnedStore() {
        without_gil(store_free, store);
    }
};

// It holds its store itself, which is faster than nb::keep_alive.
struct BorrowedShelf {
    Shelf *shelf;
    nb::object store;
};

template <typename Element, size_t few> struct Room {
    Element on_stack[few];
    std::unique_ptr<Element[]> on_heap;
    Element *data;
    explicit Room(size_t count)
        : on_heap(count > few ? new Element[count] : nullptr),
          data(count > few ? on_heap.get() : on_stack) {
    }
};

static nb::handle store_type, error_type, function_name, status_name, message_name;

static nb::object fail(const char *function, int status) {
    nb::str message(without_gil(explain, status));
    nb::object error = error_type(
        nb::steal(PyUnicode_FromFormat("%s failed with %d: %U", function, status, message.ptr())));
    nb::setattr(error, function_name, nb::str(function));
    nb::setattr(error, status_name, nb::int_(status));
    nb::setattr(error, message_name, message);
    PyErr_SetObject(error_type.ptr(), error.ptr());
    return {};
}

static nb::object own(Store *store) {
    nb::object owner = nb::inst_alloc(store_type);
    new (nb::inst_ptr<OwnedStore>(owner)) OwnedStore(store);
    nb::inst_mark_ready(owner);
    return owner;
}

struct Visit {
    nb::handle callable;
    bool failed;
};

static int visit_key(int key, void *user) {
    Visit *visit = static_cast<Visit *>(user);
    if (visit->failed) {
        return 0;
    }
    nb::gil_scoped_acquire gil;
    try {
        return nb::cast<int>(visit->callable(key));
    } catch (nb::python_error &error) {
        error.restore();
    } catch (nb::cast_error &) {
        PyErr_SetString(PyExc_TypeError, "the callable must give an int");
    }
    visit->failed = true;
    return 0;
}

static nb::object list_keys(OwnedStore &self) {
    uint32_t count = 0;
    if (int status = without_gil(store_keys, self.store, &count, nullptr); status < 0) {
        return fail("store_keys", status);
    }
    Room<int, 64> keys(count);
    if (int status = without_gil(store_keys, self.store, &count, keys.data); status < 0) {
        return fail("store_keys", status);
    }
    nb::object list = nb::steal(PyList_New(count));
    for (uint32_t i = 0; list.is_valid() && i < count; i++) {
        PyList_SET_ITEM(list.ptr(), i, nb::int_(keys.data[i]).release().ptr());
    }
    return list;
}

void bind_forms(nb::module_ m) {
    error_type = PyErr_NewException("forms.Error", PyExc_RuntimeError, nullptr);
    function_name = PyUnicode_InternFromString("function");
    status_name = PyUnicode_InternFromString("status");
    message_name = PyUnicode_InternFromString("message");
    m.attr("Error") = error_type;

    m.def("divide", [](int dividend, int divisor) {
        int remainder, quotient = without_gil(divide, dividend, divisor, &remainder);
        return nb::make_tuple(quotient, remainder);
    });
    m.def("last_byte",
          [](const nb::bytes &data) { return without_gil(last_byte, data.c_str(), data.size()); });

    nb::class_<BorrowedShelf>(m, "Shelf");
    nb::class_<OwnedStore> store(m, "Store");
    store_type = store;
    store.def_static("new", [](int size) {
        Store *made = without_gil(store_new, size);
        return made ? own(made) : fail("store_new", -1);
    });
    store.def_static("open", [](int size) {
        Store *made;
        int status = without_gil(store_open, &made, size);
        return status < 0 ? fail("store_open", status) : own(made);
    });
    store.def("size", [](OwnedStore &self) { return without_gil(store_size, self.store); });
    store.def("find", [](OwnedStore &self, int key) -> nb::object {
        double value;
        int status = without_gil(store_find, self.store, key, &value);
        return status < 0 ? fail("store_find", status) : nb::float_(value);
    });
    store.def("centre", [](OwnedStore &self) {
        Point centre;
        int status = without_gil(store_centre, self.store, &centre);
        return status < 0 ? fail("store_centre", status) : nb::cast(std::move(centre));
    });
    store.def("read", [](OwnedStore &self, int capacity) -> nb::object {
        Room<char, 1024> data(capacity);
        int count = without_gil(store_read, self.store, data.data, capacity);
        return count < 0 ? fail("store_read", count) : nb::bytes(data.data, count);
    });
    store.def("name", [](OwnedStore &self) -> nb::object {
        char name[64];
        int status = without_gil(store_name, self.store, name, sizeof(name));
        return status < 0 ? fail("store_name", status) : nb::str(name);
    });
    store.def("keys", list_keys);
    store.def("shelf", [](nb::pointer_and_handle<OwnedStore> self) {
        return BorrowedShelf{without_gil(store_shelf, self.p->store), nb::borrow(self.h)};
    });
    store.def("each", [](OwnedStore &self, nb::handle callable) {
        Visit visit = {callable, false};
        int sum = without_gil(store_each, self.store, visit_key, &visit);
        return visit.failed ? nb::object() : nb::int_(sum);
    });
}
