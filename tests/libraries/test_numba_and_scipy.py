"""Functions pass between structbind, numba and scipy with no Python in between."""

import math
import sys

import numpy
import pytest

import structbind as sb

SOURCE = """
double cube(double x) { return x * x * x; }
double product(int n, double *values) { return n == 2 ? values[0] * values[1] : 0; }
"""
Unary = sb.Function[[sb.float64], sb.float64]
Product = sb.Function[[sb.c_int, sb.Ref[sb.float64]], sb.float64]

# The two are pinned only for the Pythons that they have wheels for.
pytestmark = [pytest.mark.optional] if sys.version_info >= (3, 15) else []


@pytest.fixture(scope="module")
def library(build_c):
    return sb.Library(build_c(SOURCE))


@pytest.fixture
def numba():
    return pytest.importorskip("numba")


def test_numba_calls_ours(library, numba):
    cube = sb.as_ctypes(Unary.from_address(library.address("cube")))
    product = sb.as_ctypes(Product.from_address(library.address("product")))
    assert numba.njit(lambda a: cube(product(2, a.ctypes)))(numpy.array([2.0, 1.5])) == 27


def test_scipy_calls_ours(library):
    scipy = pytest.importorskip("scipy")
    cube = scipy.LowLevelCallable(sb.as_ctypes(Unary.from_address(library.address("cube"))))
    product = scipy.LowLevelCallable(sb.as_ctypes(Product.from_address(library.address("product"))))
    assert math.isclose(scipy.integrate.quad(cube, 0, 2)[0], 4)
    assert math.isclose(scipy.integrate.nquad(product, [(0, 2), (0, 3)])[0], 9)


def test_a_numba_cfunc_stays_native(numba):
    last = numba.cfunc("float64(int32, CPointer(float64))")(lambda n, values: values[n - 1])
    assert (Product(last).address, Product(last)(2, [1, 5])) == (last.address, 5)
    for other in (Unary, sb.Function[[sb.c_int, sb.Ref[sb.float32]], sb.float64]):
        with pytest.raises(TypeError, match="c_double"):
            other(last)
