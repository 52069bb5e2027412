"""Encrypt a message, notice a forgery, and hash in pieces."""

import hashlib

import structbind_sodium as na

MESSAGE = b"meet at noon"
assert na.sodium_init() >= 0

key, nonce = bytearray(na.crypto_secretbox_KEYBYTES), bytearray(na.crypto_secretbox_NONCEBYTES)
na.crypto_secretbox_keygen(key)
na.randombytes_buf(nonce, len(nonce))
box = bytearray(na.crypto_secretbox_MACBYTES + len(MESSAGE))
assert na.crypto_secretbox_easy(box, MESSAGE, len(MESSAGE), nonce, key) == 0

plain = bytearray(len(MESSAGE))
assert na.crypto_secretbox_open_easy(plain, box, len(box), nonce, key) == 0 and plain == MESSAGE
box[-1] ^= 1
assert na.crypto_secretbox_open_easy(plain, box, len(box), nonce, key) == -1

try:
    na.crypto_secretbox_easy(box, MESSAGE, len(MESSAGE), nonce, b"too short a key")
except ValueError as error:
    assert "32" in str(error)
else:
    raise AssertionError("C read past the end of the key")

state = na.crypto_generichash_state()  # libsodium needs this aligned to 64 bytes, and it is.
digest = bytearray(na.crypto_generichash_BYTES)
na.crypto_generichash_init(state, None, 0, len(digest))
for piece in MESSAGE[:4], MESSAGE[4:]:
    na.crypto_generichash_update(state, piece, len(piece))
na.crypto_generichash_final(state, digest, len(digest))
assert digest == hashlib.blake2b(MESSAGE, digest_size=len(digest)).digest()

print(f"libsodium {na.sodium_version_string()} opened its box, and refused a forged one")
