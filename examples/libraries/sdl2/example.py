"""Open a window, draw a square, and run an event loop until it is told to quit."""

import os

import structbind as sb
import structbind_sdl2 as sdl

# This needs no screen. Name another driver, such as x11, to see the window.
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
assert sdl.SDL_Init(sdl.SDL_INIT_VIDEO) == 0, sdl.SDL_GetError()

centre = sdl.SDL_WINDOWPOS_CENTERED
flags = sdl.SDL_WINDOW_SHOWN | sdl.SDL_WINDOW_BORDERLESS
with (
    sdl.SDL_CreateWindow("structbind", centre, centre, 64, 48, flags) as window,
    sdl.SDL_CreateRenderer(window, -1, sdl.SDL_RENDERER_SOFTWARE) as renderer,
):
    square = sdl.SDL_Rect(x=8, y=8, w=10, h=10)
    assert sdl.SDL_PointInRect(sdl.SDL_Point(x=9, y=17), square)  # An inline function.
    sdl.SDL_SetRenderDrawColor(renderer, 0, 0, 0, 255)
    sdl.SDL_RenderClear(renderer)
    sdl.SDL_SetRenderDrawColor(renderer, 255, 128, 0, 255)
    sdl.SDL_RenderFillRect(renderer, square)

    pixels = sb.Pointer[sb.uint32](64 * 48)
    assert sdl.SDL_RenderReadPixels(renderer, None, sdl.SDL_PIXELFORMAT_ARGB8888, pixels, 256) == 0
    orange = list(pixels).count(0xFFFF8000)
    sdl.SDL_RenderPresent(renderer)

    sdl.SDL_PushEvent(sdl.SDL_Event(user=sdl.SDL_UserEvent(type=sdl.SDL_USEREVENT, code=7)))
    sdl.SDL_PushEvent(sdl.SDL_Event(type=sdl.SDL_QUIT))
    event, codes = sdl.SDL_Event(), []
    while sdl.SDL_WaitEvent(event) and event.type != sdl.SDL_QUIT:
        if event.type == sdl.SDL_USEREVENT:
            codes.append(event.user.code)
sdl.SDL_Quit()

assert (orange, codes) == (100, [7])
version = sdl.SDL_version()
sdl.SDL_VERSION(version)  # A macro, whose types a note gives.
print(f"SDL {version.major}.{version.minor} drew {orange} orange pixels, and delivered the events")
