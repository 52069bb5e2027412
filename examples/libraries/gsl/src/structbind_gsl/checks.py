"""GSL's status codes, as exceptions."""

import structbind_gsl as gsl


class Error(Exception):
    """GSL refused a call, or did not converge."""


def status(code: int, *arguments: object) -> None:
    if code != gsl.GSL_SUCCESS:
        raise Error(gsl.gsl_strerror(code))
