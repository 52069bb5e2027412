"""A stack that is deep enough for libclang, which recurses once for each operator or cast."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

# Python on Windows refuses 256 MiB or more.
STACK_BYTES = 255 * 2**20


def on_a_deep_stack(work: Callable[[], T]) -> T:
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    # Otherwise libclang parses on a thread of its own, with 8 MiB.
    os.environ["LIBCLANG_NOTHREADS"] = "1"
    usual = threading.stack_size(STACK_BYTES)
    try:
        # A daemon, so that Ctrl-C does not wait for the parser.
        threading.Thread(target=run, daemon=True).start()
    finally:
        threading.stack_size(usual)
    return outcome.result()
