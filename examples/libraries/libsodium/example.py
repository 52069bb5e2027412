"""Encrypt a message, notice a forgery, and hash in pieces."""

import hashlib

from structbind_sodium import api as na

MESSAGE = b"meet at noon"
na.init()

key, nonce = na.secretbox_keygen(), na.randombytes_buf(na.secretbox_NONCEBYTES)
box = na.secretbox_easy(MESSAGE, nonce, key)
assert na.secretbox_open_easy(box, nonce, key) == MESSAGE

try:
    na.secretbox_open_easy(box[:-1] + bytes([box[-1] ^ 1]), nonce, key)
except na.Error:
    pass
else:
    raise AssertionError("a forged box was opened")

try:
    na.secretbox_easy(MESSAGE, nonce, b"too short a key")
except ValueError as error:
    assert "32" in str(error)
else:
    raise AssertionError("C read past the end of the key")

state = na.generichash_init()  # It is aligned to 64 bytes, as it must be.
for piece in MESSAGE[:4], MESSAGE[4:]:
    na.generichash_update(state, piece)
digest = na.generichash_final(state)
assert digest == hashlib.blake2b(MESSAGE, digest_size=32).digest()

print(f"libsodium {na.version_string()} opened its box, and refused a forged one")
