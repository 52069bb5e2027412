"""Encode a picture, decode it row by row, and catch the error that a damaged copy causes."""

import io

import structbind as sb
import structbind_png as png
from structbind_png.checks import Error

WIDTH, HEIGHT = 16, 8
PIXELS = bytes(range(WIDTH * HEIGHT))


def encode(pixels: bytes) -> bytes:
    """libpng's simplified API returns its errors, so it needs no guard."""
    image = png.png_image(
        version=png.PNG_IMAGE_VERSION, width=WIDTH, height=HEIGHT, format=png.PNG_FORMAT_GRAY
    )
    room = bytearray(png.PNG_IMAGE_PNG_SIZE_MAX(image))
    size = sb.Pointer[sb.size_t]([len(room)])
    assert png.png_image_write_to_memory(image, room, size, 0, pixels, 0, None), image.message
    return bytes(room[: size[0]])


def decode(data: bytes) -> bytes:
    file = io.BytesIO(data)

    def read(reader: object, into: sb.Pointer[sb.c_uchar], length: int) -> None:
        if file.readinto(into) < length:
            raise EOFError("the picture is cut short")

    reader = png.png_create_read_struct(png.PNG_LIBPNG_VER_STRING, None, None, None)
    info = png.png_create_info_struct(reader)
    source = png.png_rw_ptr(read)
    try:
        png.png_set_read_fn(reader, None, source)
        png.guarded_read_info(reader, info)
        height = png.png_get_image_height(reader, info)
        rows = [bytearray(png.png_get_rowbytes(reader, info)) for _ in range(height)]
        for row in rows:
            png.guarded_read_row(reader, row)
        return b"".join(rows)
    finally:
        readers = sb.Pointer[png.png_structp]([reader])
        png.png_destroy_read_struct(readers, sb.Pointer[png.png_infop]([info]), None)


encoded = encode(PIXELS)
assert decode(encoded) == PIXELS
try:
    decode(encoded[:19] + b"\x11" + encoded[20:])  # This changes the width, and not its checksum.
except Error as error:
    assert str(error) == "IHDR: CRC error"
else:
    raise AssertionError("the damage went unnoticed")

print(f"libpng {png.PNG_LIBPNG_VER_STRING} read {WIDTH}x{HEIGHT} pixels, and its error was caught")
