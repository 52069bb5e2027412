"""The C++ that is compiled in place of a C++ source: the source, and a guard on each function."""

from __future__ import annotations

from collections.abc import Sequence

from structbind._tools.generate import model
from structbind._tools.generate.writing.shim import SIGNATURE, shim_symbol

_GUARDS = """\
#include <exception>
#ifdef __GLIBCXX__
#include <cxxabi.h>
#endif

/* Python sets this to a callback. What that raises is raised when the running call returns. */
extern "C" void (*structbind_raise)(const char *function, const char *message);

namespace structbind_guards {
namespace {

/* This gives a function's type without `noexcept`. */
template <class R, class... A> R (*plain(R (*)(A...)))(A...);

template <class F, F function, const char *name> struct guard;
template <class R, class... A, R (*function)(A...), const char *name>
struct guard<R (*)(A...), function, name> {
    static R call(A... arguments) {
        try {
            return function(arguments...);
        } catch (const std::exception &error) {
            structbind_raise(name, error.what());
#ifdef __GLIBCXX__
        } catch (abi::__forced_unwind &) {
            throw; /* The thread is being ended, and stopping that would abort the process. */
#endif
        } catch (...) {
            structbind_raise(name, "it is no std::exception");
        }
        return R();
    }
};

}
}
"""

_ENTRY = """
static const char structbind_name_{name}[] = "{name}";
extern "C" void *const {symbol} = (void *)&structbind_guards::guard<
    decltype(structbind_guards::plain(&{qualified})), &{qualified}, structbind_name_{name}>::call;
"""


def text(source: str, include: str, functions: Sequence[model.Function]) -> str:
    """`include` is the path of the file `source` from the package."""
    entries = (
        _ENTRY.format(name=f.c_name, symbol=shim_symbol(f), qualified=f.in_cplusplus.name)
        for f in functions
        if f.in_cplusplus and f.in_cplusplus.source == source
    )
    return f'{SIGNATURE} */\n#include "{include}"\n\n{_GUARDS}{"".join(entries)}'
