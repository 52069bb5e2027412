"""Run an event loop in which a timer writes to a pipe and a stream reads from it."""

import os

import structbind as sb
import structbind_uv as uv

loop, timer, pipe = uv.uv_loop_t(), uv.uv_timer_t(), uv.uv_pipe_t()
reading_end, writing_end = os.pipe()
words = [b"one ", b"two\0", b"three"]
room = sb.Pointer[sb.c_char](64)
received = bytearray()


def close(handle: sb.Struct) -> None:
    # Every kind of handle starts with a uv_handle_t, so C casts here too.
    uv.uv_close(sb.Pointer[uv.uv_handle_t].wrap(handle), None)


def on_tick(handle: sb.Pointer[uv.uv_timer_t]) -> None:
    if words:
        os.write(writing_end, words.pop(0))
    else:
        os.close(writing_end)
        close(timer)


def on_allocate(handle: object, suggested: int, buffer: sb.Pointer[uv.uv_buf_t]) -> None:
    buffer[0] = uv.uv_buf_init(room, len(room))


def on_read(stream: object, count: int, buffer: sb.Pointer[uv.uv_buf_t]) -> None:
    if count == uv.UV_EOF:
        close(pipe)
    else:
        assert count >= 0, uv.uv_strerror(count)
        received.extend(bytes(buffer[0].base[:count]))


assert uv.uv_loop_init(loop) == 0
assert uv.uv_timer_init(loop, timer) == 0
assert uv.uv_timer_start(timer, on_tick, 1, 1) == 0
assert uv.uv_pipe_init(loop, pipe, 0) == 0
assert uv.uv_pipe_open(pipe, reading_end) == 0
assert uv.uv_read_start(sb.Pointer[uv.uv_stream_t].wrap(pipe), on_allocate, on_read) == 0
uv.uv_run(loop, uv.UV_RUN_DEFAULT)
assert uv.uv_loop_close(loop) == 0

assert received == b"one two\0three"
print(f"libuv {uv.uv_version_string()} carried {len(received)} bytes through its loop")
