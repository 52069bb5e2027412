"""The library of boxes, declared. Each test must leave none of its objects alive."""

import gc
from pathlib import Path

import pytest
from box_library import declare

import structbind as sb


@pytest.fixture(scope="session")
def box_library(build_c):
    return sb.Library(build_c(Path(__file__).with_name("boxes.c").read_text()))


@pytest.fixture(scope="session")
def declarations(box_library):
    # A form of a function that has a check cannot take the short way.
    return {"short": declare(box_library), "full": declare(box_library, lambda *arguments: None)}


def without_leaks(names):
    before = names.alive()
    yield names
    if names.alive() != before:
        gc.collect()
    assert names.alive() == before


@pytest.fixture(params=["short", "full"])
def c(request, declarations):
    """The declarations, once for each way that a call can take."""
    yield from without_leaks(declarations[request.param])


@pytest.fixture
def plain(declarations):
    """The declarations with no check."""
    yield from without_leaks(declarations["short"])
