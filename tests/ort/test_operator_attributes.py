"""A node's attribute that its operator does not know fails the load."""

import pytest
from ort_models import F, load, model, node, op, parsed, run


@op()
def scale(x, *, factor: float = 1.0, **ignored):
    return x * F(factor)


@op()
class Scale:
    def __init__(self, info):
        self.factor = info.attribute("factor", float, 1.0)

    def compute(self, ctx):
        ctx.set_output(0, ctx.input(0) * F(self.factor))


@pytest.mark.parametrize("operator", [scale, Scale])
@pytest.mark.parametrize("value", [2.0, "text", [1, 2]])
def test_a_misspelt_attribute_names_its_node_and_the_known_ones(operator, value, tmp_path):
    nodes = node(outputs=["a"], factor=2.0), node(inputs=["a"], facter=value)
    (tmp_path / "model.onnx").write_bytes(model(*nodes))
    for source in (model(*nodes), tmp_path / "model.onnx"):
        with pytest.raises(
            Exception, match="'node of y' has the attribute 'facter'.* knows 'factor'"
        ):
            load(operator, source)


def test_it_is_found_in_a_subgraph_and_in_a_function():
    branch = """g (float[n] x, bool c) => (float[n] y) { y = If (c) <
        then_branch = a () => (float[n] p) { p = test.Op <facter = 2.0> (x) },
        else_branch = b () => (float[n] q) { q = Neg(x) }> }"""
    function = """g (float[n] x) => (float[n] y) { y = local.F <by = 2.0> (x) }
        <domain: "local", opset_import: ["test" : 1]>
        F <by> (p) => (q) { q = test.Op <facter: float = @by> (p) }"""
    for text in (branch, function):
        with pytest.raises(Exception, match="has the attribute 'facter'"):
            load(scale, parsed(text, domains=["test", "local"]))


def test_each_node_is_judged_by_its_own_attributes():
    @op()
    class Modal(Scale):
        def __init__(self, info):
            scales = info.attribute("scales", bool, False)
            self.factor = info.attribute("factor", float) if scales else 1

    nodes = node(outputs=["a"], scales=1, factor=2.0), node(inputs=["a"])
    assert run(load(Modal, model(*nodes))) == [2, 4, 6]
    with pytest.raises(Exception, match="has the attribute 'factor'"):
        load(Modal, model(node(factor=2.0)))


def test_shapes_a_copied_info_and_the_tools_own_names_count_as_known():
    @op()
    class Later(Scale):
        def __init__(self, info):
            self.info, self.factor = info.copy(), 1

    sized = op(shapes=lambda x, *, size: (size,))(lambda x: x)
    for operator, attributes in [(sized, {"size": 3}), (Later, {"any": 1}), (scale, {"__tag": 1})]:
        assert run(load(operator, model(node(**attributes)))) == [1, 2, 3]
