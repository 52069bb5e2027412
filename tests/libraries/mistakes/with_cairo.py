"""Five ordinary mistakes, the exceptions to the recipe's patterns, and many rounds."""

import structbind_cairo as c
from example import draw_disc
from leaks import assert_flat
from pytest import raises
from structbind_cairo import api as cairo

import structbind as sb

surface = cairo.image_surface_create(cairo.FORMAT_A8, 8, 4)
pen = cairo.Context.create(surface)
target = pen.get_target()

with raises(sb.NullPointerError):
    cairo.Context.create(None)
with raises(TypeError):
    pen.show_glyphs([cairo.Glyph()], 1000)
with raises(ValueError):
    c.cairo_show_glyphs(pen, [cairo.Glyph()], 1000)

surface.destroy()
with raises(sb.ClosedError):
    surface.image_get_width()
with raises(sb.ClosedError):
    surface.destroy()
sb.close(surface)
pen.paint()  # cairo counts references, so the children live on.
sb.close(pen)
assert (target.image_get_width(), target.get_reference_count()) == (8, 1)

target.finish()
assert target.status() == cairo.STATUS_SUCCESS
assert cairo.image_surface_create(cairo.FORMAT_A8, -1, 1).status() == cairo.STATUS_INVALID_SIZE
with raises(cairo.Error, match="pattern type"):
    cairo.Pattern.create_mesh().get_rgba()

mesh = cairo.Pattern.create_mesh()
mesh.mesh_begin_patch()
mesh.mesh_move_to(0, 0)
mesh.mesh_line_to(1, 0)
mesh.mesh_end_patch()
assert_flat(lambda: (draw_disc(), mesh.mesh_get_path(0)))
