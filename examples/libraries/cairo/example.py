"""Draw a disc, measure it, and write the picture as a PNG through a callback."""

import io
import math

from structbind_cairo import api as cairo

SIDE, RADIUS = 32, 12


def draw_disc() -> bytes:
    png = io.BytesIO()

    def write(data: bytes) -> cairo.Status:
        png.write(data)
        return cairo.STATUS_SUCCESS

    with cairo.image_surface_create(cairo.FORMAT_A8, SIDE, SIDE) as surface:
        with cairo.Context.create(surface) as pen:
            pen.arc(SIDE / 2, SIDE / 2, RADIUS, 0, math.tau)
            assert pen.fill_extents() == (4, 4, 28, 28)
            assert pen.in_fill(SIDE / 2, SIDE / 2) and not pen.in_fill(5, 5)
            pen.fill()
        surface.write_to_png_stream(write)
    return png.getvalue()


if __name__ == "__main__":
    picture = draw_disc()
    assert picture.startswith(b"\x89PNG") and picture[-8:-4] == b"IEND"
    assert picture[16:24] == SIDE.to_bytes(4, "big") * 2
    print(f"cairo {cairo.version_string()} drew a disc in {len(picture)} bytes")
