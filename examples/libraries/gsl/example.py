"""Integrate a Python function, and find the first zero of a Bessel function."""

import math

import structbind_gsl
from structbind_gsl import api as gsl

gsl.set_error_handler_off()  # GSL's own handler aborts the process.

sine = gsl.Function(function=lambda x, parameters: math.sin(x))
with gsl.IntegrationWorkspace.alloc(100) as workspace:
    area, estimated_error = gsl.integration_qags(sine, 0, math.pi, 0, 1e-10, 100, workspace)
assert math.isclose(area, 2) and estimated_error < 1e-10

bessel = gsl.Function(function=lambda x, parameters: gsl.sf_bessel_j0(x))
brent = structbind_gsl.gsl_root_fsolver_brent[0]  # An exported variable.
with gsl.Solver.alloc(brent[0]) as solver:
    try:
        solver.set(bessel, 0, 1)
    except gsl.Error as error:
        assert "invalid argument" in str(error)
    else:
        raise AssertionError("an interval without a zero was accepted")

    solver.set(bessel, 2, 3)
    while solver.x_upper - solver.x_lower > 1e-12:
        solver.iterate()
    zero = solver.root
assert math.isclose(zero, 2.404825557695773)

print(f"GSL found the area {area:.6f} and the zero {zero:.6f}")
