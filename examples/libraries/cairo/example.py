"""Draw a disc, measure it in the pixels, and write the picture as a PNG through a callback."""

import io
import math

import structbind as sb
import structbind_cairo as cairo

SIDE, RADIUS = 100, 40


def write(file: sb.VoidPtr, data: sb.Pointer[sb.c_uchar], length: int) -> cairo.cairo_status_t:
    sb.Handle.resolve(file).write(data)
    return cairo.CAIRO_STATUS_SUCCESS


with cairo.cairo_image_surface_create(cairo.CAIRO_FORMAT_A8, SIDE, SIDE) as surface:
    with cairo.cairo_create(surface) as pen:
        cairo.cairo_arc(pen, SIDE / 2, SIDE / 2, RADIUS, 0, math.tau)
        cairo.cairo_fill(pen)
        assert cairo.cairo_status(pen) == cairo.CAIRO_STATUS_SUCCESS

    cairo.cairo_surface_flush(surface)
    size = SIDE * cairo.cairo_image_surface_get_stride(surface)
    area = sum(cairo.cairo_image_surface_get_data(surface).sized(size)) / 255

    png = io.BytesIO()
    writer = cairo.cairo_write_func_t(write)
    status = cairo.cairo_surface_write_to_png_stream(surface, writer, sb.Handle(png))
    assert status == cairo.CAIRO_STATUS_SUCCESS, cairo.cairo_status_to_string(status)

assert math.isclose(area, math.pi * RADIUS**2, rel_tol=0.01)
assert png.getvalue().startswith(b"\x89PNG") and png.getvalue()[-8:-4] == b"IEND"
print(f"cairo {cairo.cairo_version_string()} drew a disc of {area:.0f} pixels")
