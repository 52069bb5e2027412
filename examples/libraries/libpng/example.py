"""Decode a picture row by row, and catch the error that a damaged copy causes."""

import io
import struct
import zlib

import structbind as sb
from structbind_png import api as png

ROWS = [bytes(range(16 * row, 16 * row + 16)) for row in range(8)]


def encode(rows: list[bytes]) -> bytes:
    """A grey picture, made without libpng."""
    chunks = [
        b"IHDR" + struct.pack(">IIB4x", len(rows[0]), len(rows), 8),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows)),
        b"IEND",
    ]
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def decode(data: bytes) -> list[bytes]:
    file = io.BytesIO(data)

    def read(reader: png.Reader, into: sb.Pointer[sb.c_uchar]) -> None:
        if file.readinto(into) < len(into):
            raise EOFError("the picture is cut short")

    with png.create_read_struct(png.LIBPNG_VER_STRING) as reader:
        info = reader.create_info_struct()
        reader.set_read_fn(read)
        reader.guarded_read_info(info)
        return [reader.guarded_read_row(info) for _ in range(reader.get_image_height(info))]


encoded = encode(ROWS)
assert decode(encoded) == ROWS
try:
    decode(encoded[:19] + b"\x11" + encoded[20:])  # This changes the width, and not its checksum.
except png.Error as error:
    assert "IHDR: CRC error" in str(error)
else:
    raise AssertionError("the damage went unnoticed")

print(f"libpng {png.LIBPNG_VER_STRING} read {len(ROWS)} rows, and its error was caught")
