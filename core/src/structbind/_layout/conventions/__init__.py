"""Where each argument travels in a call: one module for each calling convention.

Each has `check(ctype, target)`, which raises LayoutError for a type that it cannot pass by value,
and `plan(arguments, result, fixed, target)`. `fixed` is the number of arguments before C's `...`,
or None if there is none. The frame that a plan refers to is drawn in the convention's C file.

These modules are imported with the first function, perhaps on a thread with a small stack. So they
define no NamedTuple or dataclass: making one runs Python's parser, which needs a large stack.
"""
