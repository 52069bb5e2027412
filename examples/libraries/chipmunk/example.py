"""Drop a ball on the ground, and hear of the collision in a callback."""

import math

from structbind_chipmunk import api as cp

HEIGHT, RADIUS, GRAVITY, STEP = 10.0, 0.5, 9.81, 1 / 600
steps = 0
impacts: list[float] = []


def on_contact(body: cp.Body, arbiter: cp.Arbiter) -> None:
    impacts.append(steps * STEP)


# The space keeps its bodies and shapes alive, and they are freed after it.
with cp.Space.new() as space:
    space.set_gravity(cp.Vect(x=0, y=-GRAVITY))
    ground = cp.Body.new_static()
    space.add_body(ground)
    space.add_shape(ground.segment_shape_new(cp.Vect(x=-5), cp.Vect(x=5), 0))

    ball = cp.Body.new(1, cp.moment_for_circle(1, 0, RADIUS, cp.Vect()))
    ball.set_position(cp.Vect(y=HEIGHT))
    space.add_body(ball)
    space.add_shape(ball.circle_shape_new(RADIUS, cp.Vect()))

    while steps * STEP < 3:
        space.step(STEP)
        steps += 1
        ball.each_arbiter(on_contact)
    assert cp.cpvdist(ball.get_position(), cp.Vect(y=RADIUS)) < 0.1  # An inline function.

assert math.isclose(impacts[0], math.sqrt(2 * (HEIGHT - RADIUS) / GRAVITY), abs_tol=0.01)
print(f"Chipmunk {cp.VERSION_MAJOR} landed the ball after {impacts[0]:.2f} seconds")
