"""An operator lives while anything can still run it, and a cycle through it is collected."""

import gc
import sysconfig
import weakref

import numpy as np
import onnxruntime
import pytest
from ort_models import load, model, op, options_with, run

import structbind as sb
import structbind_onnxruntime as sbo


@pytest.fixture(autouse=True, scope="module")
def quick_collections():
    """Keep what other tests have left out of these tests' many collections."""
    gc.freeze()
    yield
    gc.unfreeze()


class Closure:
    factor = 2

    def __init__(self):
        self.session = load(op()(lambda x: x * self.factor))


class Method:
    __slots__ = ("__weakref__", "options", "session")

    def __init__(self):
        self.options = options_with(self.forward)
        self.session = load(self.options)

    @op()
    def forward(self, x):
        return x * 2


class ClassForm:
    def __init__(self):
        owner = self

        @op()
        class Double:
            def __init__(self, info):
                self.owner, self.info = owner, info.copy()

            def compute(self, ctx):
                ctx.set_output(0, ctx.input(0) * 2)

        self.session = load(Double)


class Subclass(onnxruntime.InferenceSession):
    def __init__(self):
        super().__init__(model(), sess_options=options_with(op()(self.forward)))
        self.session = self

    def forward(self, x):
        return x * 2


class Crowded(Closure):
    """Two options, a binding, a compiler, an operator that no node uses, and much else."""

    def __init__(self):
        self.vocabulary = [[number] for number in range(60_000)]
        super().__init__()
        options = options_with(op()(lambda x: x), op("Unused", shapes=lambda x: self)(abs))
        self.sessions = [load(options), load(options)]
        self.binding = self.session.io_binding()
        self.compiler = onnxruntime.ModelCompiler(options, model())


class Nested:
    def __init__(self):
        self.settings = {"options": (options_with(op()(lambda x: x * len(vars(self)))),)}
        self.session = load(self.settings["options"][0])


FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
# That collector adds a reference to each dead object, which then looks like one from outside.
NOT_FREE_THREADED = [
    pytest.mark.optional,
    pytest.mark.skipif(FREE_THREADED, reason="a stated limit"),
]


@pytest.mark.parametrize(
    "kind",
    [Closure, Method, ClassForm, Subclass, Crowded, pytest.param(Nested, marks=NOT_FREE_THREADED)],
)
def test_a_model_object_works_after_a_collection_and_is_freed_by_the_next(kind):
    owner = kind()
    gc.collect()
    assert run(owner.session) == [2, 4, 6]
    references = weakref.ref(owner), weakref.ref(owner.session._sess)
    del owner
    gc.collect()
    assert [reference() for reference in references] == [None, None]


@pytest.mark.parametrize(
    ("part", "session_from"),
    [
        (lambda owner: owner.session, lambda session: session),
        (lambda owner: owner.options, load),
        (lambda owner: vars(owner.session), lambda state: load(state["_sess_options_initial"])),
        (lambda owner: np.array([owner.options], object), lambda array: load(array[0])),
    ],
)
def test_any_part_that_can_run_the_operator_keeps_the_model(part, session_from):
    owner = Method()
    held, reference = part(owner), weakref.ref(owner)
    del owner
    for generation in (0, 1, 2):
        gc.collect(generation)
    assert reference() is not None and run(session_from(held)) == [2, 4, 6]
    del held
    gc.collect()
    assert reference() is None


@pytest.mark.optional
@pytest.mark.skipif(FREE_THREADED, reason="that collector has no generations")
def test_a_young_collection_leaves_an_old_model_whole():
    owner = Closure.__new__(Closure)
    owner.itself = owner
    gc.collect()
    gc.disable()
    try:
        owner.__init__()
        reference = weakref.ref(owner)
        del owner
        gc.collect(0)
        revived = reference()
    finally:
        gc.enable()
    assert run(revived.session) == [2, 4, 6]


def test_a_finaliser_may_run_the_session_and_revive_the_model():
    results, revived = [], []

    class Farewell(Closure):
        def __del__(self):
            results.append(run(self.session))
            revived.append(self)

    Farewell()
    gc.collect()
    gc.collect()
    assert results == [[2, 4, 6]] and run(revived[0].session) == [2, 4, 6]


def test_a_copied_info_ends_when_its_session_is_collected():
    copies = []

    def make():
        @op()
        class Cyclic:
            def __init__(self, info):
                copies.append(info.copy())

            def compute(self, ctx): ...

        Cyclic.session = load(Cyclic)

    make()
    gc.collect()
    with pytest.raises(sb.ClosedError, match="is gone"):
        copies[0].node_name


def test_options_that_outlive_a_collected_session_keep_their_operators():
    options = onnxruntime.SessionOptions()
    sbo.register(options, op()(lambda x: -x))
    cycle = [load(options)]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert run(load(options)) == [-1, -2, -3]


class Sharing:
    def __init__(self, shared):
        self.shared, self.options = shared, options_with(op()(lambda x: x * len(self.shared)))
        self.session = load(self.options)


def test_models_that_share_an_object_are_each_freed_by_one_collection():
    shared = [[[number] for number in range(300)] for _ in range(2)]
    owners = [Sharing(shared) for _ in range(6)]
    references = list(map(weakref.ref, owners))
    gc.collect()
    del owners[::2]
    gc.collect()
    assert [reference() is None for reference in references] == [True, False] * 3
    assert [run(owner.session) for owner in owners] == [[2, 4, 6]] * 3
    # Now each operator leads to every model, and is searched from in turn.
    shared.append(owners)
    del shared, owners
    gc.collect()
    assert [reference() for reference in references] == [None] * 6


def test_options_that_a_finaliser_saves_from_a_cycle_of_models_keep_their_operator():
    saved = []

    class Saver(Sharing):
        def __del__(self):
            saved.append(self.options)

    shared = []
    shared += [Sharing(shared), Saver(shared), Sharing(shared)]
    del shared
    gc.collect()
    gc.collect()
    assert run(load(saved.pop())) == [3, 6, 9]


def test_a_cycle_through_options_that_made_no_session_is_freed():
    class Unloaded:
        def __init__(self):
            self.options = options_with(op()(lambda x: x * len(vars(self))))

    options, reference = Unloaded().options, weakref.ref(Unloaded())
    gc.collect()
    assert reference() is None and run(load(options)) == [1, 2, 3]
