"""A random program that mixes every lifetime contract.

The ledger notes what ends twice, early or after its parent. The machine adds what the manual says
of each step: which handles are closed, and which calls are refused.
"""

import contextlib
import gc
import random

from lifetimes.ledger import CLOSED, CONSUMED, Box, Holder, Object, PausedCall

import structbind as sb

# The manual promises that garbage is gone after this many.
MOST_COLLECTIONS = 2


class NothingSuits(Exception):
    """The step has nothing to work on, and ends."""


class Life:
    """What the manual says of one owner or borrowed object. It holds nothing of structbind's."""

    def __init__(self, number, parents=(), deallocator=None):
        self.number, self.parents, self.deallocator = number, list(parents), deallocator
        self.closed = False
        self.uses = 0  # Its exports and running calls.

    def lineage(self):
        found, waiting = set(), [self]
        while waiting:
            if (life := waiting.pop()) not in found:
                found.add(life)
                waiting += life.parents
        return found

    def numbers(self):
        return {life.number for life in self.lineage()}

    def is_open(self):
        return not any(life.closed for life in self.lineage())


class Handle:
    """A variable of the program. `kind` is "pointer", "number", "box" or "loose"."""

    def __init__(self, value, kind, life):
        self.value, self.kind, self.life = value, kind, life
        self.view_closed = False

    def is_open(self):
        return not self.view_closed and self.life.is_open()


@contextlib.contextmanager
def raising(error):
    """As pytest.raises, which a child interpreter would take long to import. None is no error."""
    try:
        yield
    except Exception as raised:
        if error is None or not isinstance(raised, error):
            raise
    else:
        assert error is None, f"{error.__name__} was not raised"


class Machine:
    def __init__(self, c, seed):
        self.c, self.random = c, random.Random(seed)
        self.handles, self.holders, self.exports, self.calls, self.lives = [], [], [], [], []
        self.history = []

    def run(self, steps):
        names = [name for name in dir(self) if name.startswith("step_")]
        # Each program favours other steps, so that rare states are reached too.
        weights = [self.random.choice([0, 1, 1, 2, 6]) for _ in names]
        weights[names.index("step_make")] += 4
        for name in self.random.choices(names, weights, k=steps):
            self.history.append(name.removeprefix("step_"))
            with contextlib.suppress(NothingSuits):
                getattr(self, name)()
            self.check()

    def check(self):
        assert self.c.faults() == ""
        for handle in self.handles:
            use = {"number": self.c.use_number, "box": self.c.use_box}.get(handle.kind, self.c.use)
            if handle.kind in ("pointer", "number"):
                with raising(None if handle.is_open() else sb.ClosedError):
                    use(handle.value)
            elif handle.is_open():
                use(handle.value)
        for _, life in self.exports:
            assert self.c.references(life.number), f"{life.number} ended under an export"
        for holder, life in self.holders:
            if life.is_open():
                self.c.use(holder.target)
        assert self.c.faults() == ""

    def stop_using(self):
        while self.calls:
            self.step_end_call()
        while self.exports:
            self.step_end_export()

    def pick(self, *kinds, where=lambda handle: True):
        """One of the open handles."""
        kinds = kinds or ("pointer",)
        chosen = [h for h in self.handles if h.kind in kinds and h.is_open() and where(h)]
        handle = self.take_from(chosen)
        self.history[-1] += f" {handle.life.number}"
        return handle

    def take_from(self, items):
        if not items:
            raise NothingSuits
        return items.pop(self.random.randrange(len(items)))

    def add(self, value, parents=(), deallocator=None, kind=None):
        kind = kind or ("number" if isinstance(value, int) else "pointer")
        number = (
            int(value)
            if kind == "number"
            else (value.content if kind == "box" else value[0].number)
        )
        self.history[-1] += f" -> {number}"
        self.lives.append(Life(number, parents, deallocator))
        self.handles.append(Handle(value, kind, self.lives[-1]))
        return self.lives[-1]

    def is_in_use(self, life):
        return any(each.uses and life in each.lineage() for each in self.lives)

    def is_only_owner(self, handle):
        return handle.life.deallocator and self.c.references(handle.life.number) == 1

    def consume(self, life, action):
        """Gives whether C was reached."""
        if self.is_in_use(life):
            with raising(BufferError):
                action()
            return False
        self.c.announce(life.number, CONSUMED)
        action()
        life.closed = True
        return True

    def fails(self):
        status = self.random.random() < 0.25
        return status, raising(sb.CallError if status else None)

    def step_make(self):
        self.add(
            self.random.choice([self.c.make, self.c.make, self.c.make_number])(), (), "release"
        )

    def step_make_child(self):
        c, parent = self.c, self.pick("pointer", "number")
        makers = [c.make, c.make_with, c.make_under, c.make_number]
        make = c.make_from_number if parent.kind == "number" else self.random.choice(makers)
        self.add(make(parent.value), [parent.life], "with" if make is c.make_with else "release")

    def step_make_in_output(self):
        parent, out, (status, outcome) = self.pick(), sb.Pointer[sb.Pointer[Object]](), self.fails()
        with outcome:
            self.c.make_in(parent.value, out, status)
            self.add(out[0], [parent.life], "release")

    def step_borrow(self):
        whole = self.pick("pointer", "box")
        lenders = [self.c.part_of_box] if whole.kind == "box" else [self.c.part, self.c.part_number]
        self.add(self.random.choice(lenders)(whole.value), [whole.life])

    def step_take_pointer_with_no_contract(self):
        whole = self.pick()
        self.add(self.c.loose_part(whole.value), [whole.life], kind="loose")

    def step_take_reference(self):
        first = self.pick(where=lambda handle: handle.life.deallocator == "release")
        number = first.life.number
        # Without an argument, any owner of the object may be the one whose parents it gets.
        by_number = self.c.references(number) == 1 and self.random.random() < 0.5
        value = self.c.look_up(number) if by_number else self.c.retain(first.value)
        self.add(value, first.life.parents, "release")

    def step_fill(self):
        parent, box = self.pick(), Box()
        self.c.fill(box, parent.value)
        self.add(box, [parent.life], "clear", "box")

    def step_fill_again(self):
        box = self.pick("box")
        if self.consume(box.life, lambda: self.c.fill(box.value)):
            self.handles.remove(box)
            self.add(box.value, (), "clear", "box")

    def step_close(self):
        handle = self.pick("pointer", "number", "box")
        if handle.life.deallocator:
            self.c.announce(handle.life.number, CLOSED)
            handle.life.closed = True
        elif handle.kind != "number":
            handle.view_closed = True
        sb.close(handle.value)

    def step_free_by_hand(self):
        c, handle = self.c, self.pick("pointer", "number", "box")
        life, value = handle.life, handle.value
        frees = (
            [c.release_number, c.commit_number]
            if handle.kind == "number"
            else [c.release, c.commit]
        )
        if life.deallocator is None:
            with raising(TypeError):
                frees[1](value)
        elif life.deallocator == "release":
            self.consume(life, lambda: self.random.choice(frees)(value))
        else:
            parent = life.parents[0].number if life.parents else 0
            free = c.clear_by_number if handle.kind == "box" else c.release_with_number
            self.consume(life, lambda: free(value, parent))

    def step_adopt(self):
        part = self.pick(where=self.is_only_owner)
        whole = self.pick(where=lambda handle: part.life.number not in handle.life.numbers())
        with raising(BufferError if part.life.uses else None):
            self.c.adopt(whole.value, part.value)
            part.life.deallocator = None
            part.life.parents.append(whole.life)

    def step_resize(self):
        old = self.pick(where=self.is_only_owner)
        has_children = any(old.life in life.parents for life in self.lives)
        try:
            assert not self.c.resize(old.value, False)
        except BufferError:
            assert has_children or old.life.uses
            return
        assert not self.is_in_use(old.life)
        if self.random.random() < 0.7:
            self.c.announce(old.life.number, CONSUMED)
            self.add(self.c.resize(old.value, True), old.life.parents, "release")
            old.life.closed = True

    def step_keep(self):
        keeper = self.pick("pointer", "number")
        if keeper.kind == "number":
            self.c.keep_in_number(keeper.value, self.pick().value)
            return
        kept = self.pick("pointer", "number", "loose")
        (self.c.keep_number if kept.kind == "number" else self.c.keep)(keeper.value, kept.value)

    def step_keep_until(self):
        keeper, kept, (status, outcome) = self.pick(), self.pick(), self.fails()
        with outcome:
            self.random.choice([self.c.replace, self.c.watch])(
                keeper.value, kept.value, status=status
            )

    def step_keep_function(self):
        """The function refers to a handle, which may close a cycle."""
        keeper, value = self.pick(), self.pick("pointer", "number", "box").value
        self.random.choice([self.c.set_hook, self.c.set_once])(
            keeper.value, lambda: [value].clear()
        )

    def step_fire(self):
        self.c.fire(self.pick().value)

    def step_store_in_field(self):
        handle = self.pick()
        holder = self.take_from(self.holders)[0] if self.random.random() < 0.3 else Holder()
        holder.target = handle.value
        self.holders.append((holder, handle.life))

    def step_export(self):
        handle = self.pick()
        self.exports.append((memoryview(handle.value), handle.life))
        handle.life.uses += 1

    def step_end_export(self):
        export, life = self.take_from(self.exports)
        export.release()
        life.uses -= 1

    def step_start_call(self):
        """Another thread stays in C with the handle, until step_end_call."""
        handle = self.pick("pointer", "number", "box", where=lambda _: len(self.calls) < 3)
        use = {"number": self.c.use_number, "box": self.c.use_box}.get(handle.kind, self.c.use)
        self.calls.append((PausedCall(lambda hook: use(handle.value, hook)), handle.life))
        handle.life.uses += 1

    def step_end_call(self):
        call, life = self.take_from(self.calls)
        call.resume()
        life.uses -= 1

    def step_drop(self):
        self.take_from(self.holders if self.random.random() < 0.2 else self.handles)

    def step_drop_into_cycle(self):
        cycle = []
        cycle.append(cycle)
        for items in self.handles, self.handles, self.holders:
            cycle.append(self.take_from(items))

    def step_collect(self):
        gc.collect(self.random.choice([0, 1, 2]))


def run_to_the_end(c, seed, steps):
    """Afterwards nothing may be left. Give the seed and the steps if anything is wrong."""
    c.reset()
    machine = Machine(c, seed)
    try:
        try:
            machine.run(steps)
        finally:
            machine.stop_using()
        machine.handles.clear()
        machine.holders.clear()
        for _ in range(MOST_COLLECTIONS):
            gc.collect()
        assert c.faults() == ""
        assert c.living() == 0, "some objects were never freed"
    except BaseException as error:
        error.add_note(f"seed {seed}: {c.faults()}\n{'; '.join(machine.history)}")
        raise
