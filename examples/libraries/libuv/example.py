"""Run an event loop in which a timer writes to a pipe and a stream reads from it."""

import os

import structbind as sb
from structbind_uv import api as uv

reading_end, writing_end = os.pipe()
words = [b"one ", b"two\0", b"three"]
room = sb.Pointer[sb.c_char](64)  # libuv asks the program for the memory that it reads into.
received = bytearray()


def on_tick(timer: uv.Timer) -> None:
    if words:
        os.write(writing_end, words.pop(0))
    else:
        os.close(writing_end)
        uv.timer_stop(timer)


def on_allocate(handle: uv.Handle, suggested: int, buffer: uv.Buf) -> None:
    buffer.base, buffer.len = room, 64


def on_read(stream: uv.Stream, count: int, buffer: uv.Buf) -> None:
    received.extend(bytes(room[: max(count, 0)]))  # At the end, libuv stops reading by itself.


with uv.Loop.new() as loop:
    uv.timer_start(loop.new_timer(), on_tick, timeout=1, repeat=1)
    uv.read_start(loop.new_pipe(reading_end), on_allocate, on_read)
    loop.run(uv.RUN_DEFAULT)

assert received == b"one two\0three"
print(f"libuv {uv.version_string()} carried {len(received)} bytes through its loop")
