"""Whatever a plugin exports that has behaviour is documented."""

import inspect

import pytest
from public_surface import MODULES, exported

import structbind as sb

DECORATED = (property, classmethod, staticmethod)


def with_behaviour(module):
    for name, value in exported(module).items():
        if inspect.isroutine(value) or isinstance(value, sb.Function):
            yield name, value
        elif inspect.isclass(value) and value.__module__.startswith(module):
            methods = {
                f"{name}.{key}": getattr(value, key)
                for key, member in vars(value).items()
                if key[0] != "_" and (inspect.isfunction(member) or isinstance(member, DECORATED))
            }
            if methods:
                yield from {name: value, **methods}.items()


@pytest.mark.parametrize("module", MODULES[3:])
def test_each_function_and_each_class_with_methods_has_a_docstring(module):
    found = dict(with_behaviour(module))
    assert found
    assert [name for name, value in found.items() if not value.__doc__] == []
