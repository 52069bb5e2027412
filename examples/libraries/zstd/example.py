"""Compress in one call, and decompress as a stream."""

import structbind_zstd as zstd
from structbind_zstd.checks import Error


def compress(data: bytes) -> bytes:
    room = bytearray(zstd.ZSTD_COMPRESSBOUND(len(data)))  # A macro.
    size = zstd.ZSTD_compress(room, len(room), data, len(data), zstd.ZSTD_CLEVEL_DEFAULT)
    return bytes(room[:size])


def decompress(frame: bytes) -> bytes:
    data, chunk = bytearray(), bytearray(4096)
    source = zstd.ZSTD_inBuffer(src=frame)  # Assigning the pointer also sets its size.
    with zstd.ZSTD_createDCtx() as context:
        while True:
            sink = zstd.ZSTD_outBuffer(dst=chunk)
            expected = zstd.ZSTD_decompressStream(context, sink, source)
            data += chunk[: sink.pos]
            if expected == 0:
                return bytes(data)
            if source.pos == source.size and sink.pos < sink.size:
                raise Error("the frame is cut short")


text = b"".join(b"line %d\n" % number for number in range(10_000))
packed = compress(text)
assert int.from_bytes(packed[:4], "little") == zstd.ZSTD_MAGICNUMBER
assert zstd.ZSTD_getFrameContentSize(packed, len(packed)) == len(text) > 4 * len(packed)
assert decompress(packed) == text

try:
    decompress(b"this is no frame")
except Error as error:
    assert str(error) == "Unknown frame descriptor"
else:
    raise AssertionError("nonsense was decompressed")

print(f"Zstandard {zstd.ZSTD_VERSION_STRING} packed {len(text)} bytes into {len(packed)}")
