"""Resize a terminal, ask for its size, and count the bytes that wait in a pipe."""

import errno
import os

import structbind as sb
import structbind_ioctl as c

controller, terminal = os.openpty()
c.ioctl(controller, c.TIOCSWINSZ, sb.pointer(c.winsize(ws_row=30, ws_col=100)))
size = c.winsize()
c.ioctl(terminal, c.TIOCGWINSZ, sb.pointer(size))
assert (size.ws_col, size.ws_row) == tuple(os.get_terminal_size(terminal)) == (100, 30)

reading_end, writing_end = os.pipe()
os.write(writing_end, b"waiting")
waiting = sb.Pointer[sb.c_int]()
c.ioctl(reading_end, c.FIONREAD, waiting)
assert waiting[0] == 7

try:
    c.ioctl(reading_end, c.TIOCGWINSZ, sb.pointer(size))
except OSError as error:
    assert error.errno == errno.ENOTTY
else:
    raise AssertionError("a pipe had a window size")

print(f"ioctl made a terminal of {size.ws_col} columns and {size.ws_row} rows")
