"""Read the blocks of a file with one system call. Most of this API is inline functions."""

import errno
import os
import sys
import tempfile

import structbind as sb
import structbind_uring as uring

BLOCK, COUNT = 4096, 4

ring = uring.io_uring()
status = uring.io_uring_queue_init(COUNT, ring, 0)
if -status in (errno.ENOSYS, errno.EPERM):
    print(f"liburing stops here, since this system forbids io_uring: {os.strerror(-status)}")
    sys.exit()
assert status == 0, os.strerror(-status)

content = os.urandom(BLOCK * COUNT)
# The kernel writes to these after the calls that name them have returned, so they must stay alive.
blocks = [bytearray(BLOCK) for _ in range(COUNT)]
with tempfile.TemporaryFile(buffering=0) as file:
    file.write(content)
    for index, block in enumerate(blocks):
        request = uring.io_uring_get_sqe(ring)
        uring.io_uring_prep_read(request, file.fileno(), block, BLOCK, index * BLOCK)
        uring.io_uring_sqe_set_data64(request, index)
    assert uring.io_uring_submit(ring) == COUNT

    sizes = {}
    completion = sb.Pointer[sb.Pointer[uring.io_uring_cqe]]()
    for _ in blocks:
        assert uring.io_uring_wait_cqe(ring, completion) == 0
        sizes[uring.io_uring_cqe_get_data64(completion[0])] = completion[0][0].res
        uring.io_uring_cqe_seen(ring, completion[0])
uring.io_uring_queue_exit(ring)

assert sizes == dict.fromkeys(range(COUNT), BLOCK) and b"".join(blocks) == content
print(f"liburing read {COUNT} blocks with one submission")
