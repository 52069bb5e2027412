"""Drop a ball on the ground, and hear of the collision in a callback."""

import math

import structbind as sb
import structbind_chipmunk as cp

HEIGHT, RADIUS, GRAVITY, STEP = 10.0, 0.5, 9.81, 1 / 600
steps = 0
impacts: list[float] = []


def on_contact(arbiter: sb.Pointer[cp.cpArbiter], space: object, data: object) -> int:
    impacts.append(steps * STEP)
    return cp.cpTrue


# The space keeps its bodies and shapes alive, and they are freed after it.
with cp.cpSpaceNew() as space:
    cp.cpSpaceSetGravity(space, cp.cpv(0, -GRAVITY))  # cpv is an inline function.
    earth = cp.cpSpaceGetStaticBody(space)
    cp.cpSpaceAddShape(space, cp.cpSegmentShapeNew(earth, cp.cpv(-5, 0), cp.cpv(5, 0), 0))

    moment = cp.cpMomentForCircle(1, 0, RADIUS, cp.cpvzero())
    ball = cp.cpSpaceAddBody(space, cp.cpBodyNew(1, moment))
    cp.cpBodySetPosition(ball, cp.cpv(0, HEIGHT))
    cp.cpSpaceAddShape(space, cp.cpCircleShapeNew(ball, RADIUS, cp.cpvzero()))

    begin = cp.cpCollisionBeginFunc(on_contact)
    cp.cpSpaceAddDefaultCollisionHandler(space)[0].beginFunc = begin
    while steps * STEP < 3:
        cp.cpSpaceStep(space, STEP)
        steps += 1
    assert cp.cpvdist(cp.cpBodyGetPosition(ball), cp.cpv(0, RADIUS)) < 0.1

assert math.isclose(impacts[0], math.sqrt(2 * (HEIGHT - RADIUS) / GRAVITY), abs_tol=0.01)
print(f"Chipmunk {cp.cpVersionString[0]} landed the ball after {impacts[0]:.2f} seconds")
