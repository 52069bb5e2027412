"""Resize a terminal, ask for its size, and count the bytes that wait in a pipe."""

import errno
import os

from structbind_ioctl import api as ioctl

controller, terminal = os.openpty()
ioctl.set_window_size(controller, ioctl.Winsize(ws_row=30, ws_col=100))
_, size = ioctl.get_window_size(terminal)
assert (size.ws_col, size.ws_row) == tuple(os.get_terminal_size(terminal)) == (100, 30)

reading_end, writing_end = os.pipe()
os.write(writing_end, b"waiting")
_, waiting = ioctl.get_bytes_waiting(reading_end)
assert waiting == 7

try:
    ioctl.get_window_size(reading_end)
except OSError as error:
    assert error.errno == errno.ENOTTY
else:
    raise AssertionError("a pipe had a window size")

print(f"ioctl made a terminal of {size.ws_col} columns and {size.ws_row} rows")
