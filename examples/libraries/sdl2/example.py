"""Open a window, draw a square, and run an event loop until it is told to quit."""

import os

from structbind_sdl2 import api as sdl

# This needs no screen. Name another driver, such as x11, to see the window.
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
sdl.init(sdl.INIT_VIDEO)

WIDTH, HEIGHT, CENTRE = 64, 48, sdl.WINDOWPOS_CENTERED
flags = sdl.WINDOW_SHOWN | sdl.WINDOW_BORDERLESS
with sdl.create_window("structbind", CENTRE, CENTRE, WIDTH, HEIGHT, flags) as window:
    renderer = window.create_renderer(-1, sdl.RENDERER_SOFTWARE)  # It ends with its window.
    square = sdl.Rect(x=8, y=8, w=10, h=10)
    assert sdl.point_in_rect(sdl.Point(x=9, y=17), square)  # An inline function.
    renderer.set_render_draw_color(0, 0, 0, 255)
    renderer.render_clear()
    renderer.set_render_draw_color(255, 128, 0, 255)
    renderer.render_fill_rect(square)

    whole = sdl.Rect(w=WIDTH, h=HEIGHT)
    pixels = renderer.render_read_pixels(whole, sdl.PIXELFORMAT_RGB24, pitch=3 * WIDTH)
    orange = pixels.count(bytes([255, 128, 0]))
    renderer.render_present()

    sdl.push_event(sdl.Event(user=sdl.UserEvent(type=sdl.USEREVENT, code=7)))
    sdl.push_event(sdl.Event(type=sdl.QUIT))
    codes = []
    while (event := sdl.wait_event()).type != sdl.QUIT:
        if event.type == sdl.USEREVENT:
            codes.append(event.user.code)
sdl.quit()

assert (orange, codes) == (100, [7])
version = sdl.get_version()
print(f"SDL {version.major}.{version.minor} drew {orange} orange pixels, and delivered the events")
