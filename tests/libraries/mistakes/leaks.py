"""Runs inside a recipe's process, and says whether repeating something uses up memory."""

import ctypes
import gc
import sys

ROUNDS = 10_000


class MallocCounts(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def in_use():
    """The bytes that glibc has handed out, and the blocks that Python has."""
    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = MallocCounts
    counts = mallinfo2().counts
    return counts[4] + counts[7], sys.getallocatedblocks()


def assert_flat(one_round):
    for _ in range(200):
        one_round()
    bytes_before, blocks_before = in_use()
    for _ in range(ROUNDS):
        one_round()
    bytes_after, blocks_after = in_use()
    # The smallest block that malloc gives is 32 bytes, so one in each round would show.
    assert bytes_after - bytes_before < 8 * ROUNDS, (bytes_before, bytes_after)
    assert blocks_after - blocks_before < ROUNDS / 4, (blocks_before, blocks_after)
