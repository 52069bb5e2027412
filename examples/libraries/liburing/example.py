"""Read the blocks of a file with one system call. Most of this API is inline functions."""

import errno
import os
import sys
import tempfile

from structbind_uring import api as uring

BLOCK, COUNT = 4096, 4

try:
    ring = uring.Ring.queue_init(COUNT, 0)
except uring.Error as error:
    if -error.status not in (errno.ENOSYS, errno.EPERM):
        raise
    print(f"liburing stops here, since this system forbids io_uring: {error}")
    sys.exit()

content = os.urandom(BLOCK * COUNT)
blocks = [bytearray(BLOCK) for _ in range(COUNT)]  # The kernel fills these, some time later.
with ring, tempfile.TemporaryFile(buffering=0) as file:
    file.write(content)
    for index, block in enumerate(blocks):
        request = ring.get_sqe()
        uring.prep_read(request, file.fileno(), block, index * BLOCK)
        uring.sqe_set_data64(request, index)
    ring.submit()

    sizes = {}
    for _ in blocks:
        completion = ring.wait_cqe()
        sizes[completion.user_data] = completion.res
        ring.cqe_seen(completion)

assert sizes == dict.fromkeys(range(COUNT), BLOCK) and b"".join(blocks) == content
print(f"liburing read {COUNT} blocks with one submission")
