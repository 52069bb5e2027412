"""Integrate a Python function, and find the first zero of a Bessel function."""

import math

import structbind as sb
import structbind_gsl as gsl
from structbind_gsl.checks import Error

gsl.gsl_set_error_handler_off()  # GSL's own handler aborts the process.

sine = gsl.gsl_function(function=lambda x, parameters: math.sin(x))
area, estimated_error = sb.Pointer[sb.float64](), sb.Pointer[sb.float64]()
with gsl.gsl_integration_workspace_alloc(100) as workspace:
    gsl.gsl_integration_qags(sine, 0, math.pi, 0, 1e-10, 100, workspace, area, estimated_error)
assert math.isclose(area[0], 2)

bessel = gsl.gsl_function(function=lambda x, parameters: gsl.gsl_sf_bessel_J0(x))
with gsl.gsl_root_fsolver_alloc(gsl.gsl_root_fsolver_brent[0]) as solver:  # An exported variable.
    try:
        gsl.gsl_root_fsolver_set(solver, bessel, 0, 1)
    except Error as error:
        assert "invalid argument" in str(error)
    else:
        raise AssertionError("an interval without a zero was accepted")

    gsl.gsl_root_fsolver_set(solver, bessel, 2, 3)
    while gsl.gsl_root_fsolver_x_upper(solver) - gsl.gsl_root_fsolver_x_lower(solver) > 1e-12:
        gsl.gsl_root_fsolver_iterate(solver)
    zero = gsl.gsl_root_fsolver_root(solver)
assert math.isclose(zero, 2.404825557695773)

print(f"GSL found the area {area[0]:.6f} and the zero {zero:.6f}")
