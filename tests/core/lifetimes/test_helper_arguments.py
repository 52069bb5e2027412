"""Which object a deallocator or a message function is given, where that could be the wrong one."""

from typing import Annotated

import pytest

import structbind as sb

pytestmark = pytest.mark.forked

# No node's memory is reused, so a wrong argument shows as a wrong number.
SOURCE = r"""
typedef struct { int is_freed; } Node;
static Node nodes[8], *next = nodes;
Node *node_new(Node *parent) { (void)parent; return next++; }
int is_freed(int index) { return nodes[index].is_freed; }
void node_free(Node *node) { node->is_freed = 1; }
void unlink_from(Node *parent, Node *node) { (void)parent; node_free(node); }
const char *describe(Node *node) { return node->is_freed ? "read after it was freed" : "busy"; }
int finish(Node *node) { node_free(node); return 5; }
int refuse(Node *node) { (void)node; return 5; }
"""


class Node(sb.Opaque): ...


def declare_maker(library, free):
    @library.function
    def node_new(parent: sb.Mut[Node] = None) -> Annotated[sb.Pointer[Node], sb.Owned(free)]: ...

    return node_new


def test_of_two_parameters_of_its_type_the_object_goes_to_the_consumed_one(library):
    @library.function
    def node_new(parent: sb.Mut[Node] = None) -> sb.Pointer[Node]: ...
    @library.function
    def is_freed(index: sb.c_int) -> sb.c_int: ...
    @library.function
    def unlink_from(parent: sb.Mut[Node], node: Annotated[sb.Mut[Node], sb.Consumed()]) -> None: ...

    root = node_new()
    declare_maker(library, unlink_from)(root).close()
    assert [is_freed(0), is_freed(1)] == [0, 1]


def test_a_message_function_is_not_given_what_the_call_has_freed(library):
    @library.function
    def node_free(node: sb.Mut[Node]) -> None: ...
    @library.function
    def describe(node: sb.Mut[Node]) -> sb.CString: ...

    Status = Annotated[sb.c_int, sb.Fails("!= 0", message=describe)]

    @library.function
    def finish(node: Annotated[sb.Mut[Node], sb.Consumed()]) -> Status: ...
    @library.function
    def refuse(node: Annotated[sb.Mut[Node], sb.Consumed(unless_failed=True)]) -> Status: ...

    node = declare_maker(library, node_free)()
    for function, message in (refuse, "busy"), (finish, None):
        with pytest.raises(sb.CallError) as caught:
            function(node)
        assert (caught.value.status, caught.value.message) == (5, message)
