/* The steps by which a call carries out its contracts. Only calls.h includes this header. */
#ifndef STRUCTBIND_CALLS_CONTRACTS_H
#define STRUCTBIND_CALLS_CONTRACTS_H

/* What a call has made ready for a value that C hands over: the result, what it stores in an
 * output, or a struct that it fills. */
typedef struct {
    Parameter *value;  /* The result, an output's target, or the struct's parameter. */
    Parameter *output; /* The parameter, or NULL for the result. */
    Py_ssize_t index;  /* That parameter's, or their count for the result. */
    PyObject *free, *retain;
    Parent parent; /* What sb.Owned(parent=) found. Its block is pinned. */
    char *slots;   /* An output's memory, which has `count` elements. */
    Py_ssize_t count;
    Hold *previous, one; /* What each slot held before the call. */
    Block *made;         /* The block of its first value, pinned; or NULL. */
    Number scratch;      /* The slot, if the output has no memory of its own. */
} Handover;

typedef struct Steps {
    void *address;
    char *arguments; /* A copy of the frame as C got it, if the signature reads_arguments. */
    Handover *handovers;
    PyObject **outputs;
    Taken *consumed;
    PyObject *replaced; /* What keep_after let go of, while `check` may still raise; or NULL. */
    bool may_fail;      /* Whether C takes what is consumed depends on the outcome. */
    bool failed;
} Steps;

/* A value that is borrowed from a new owner is taken in a second round, once that owner exists. */
typedef enum { FIRST_ROUND, SECOND_ROUND } Round;

static inline Round round_of(const Parameter *value) {
    return value->names_new_owner && value->borrowed_from != NO_INDEX ? SECOND_ROUND : FIRST_ROUND;
}

static inline Handover *handover_of(const Call *call, const Parameter *parameter) {
    return parameter->handover == NO_INDEX ? NULL : &call->steps->handovers[parameter->handover];
}

/* An argument as something that can be depended on. Its block is borrowed, and may be NULL. */
static inline Parent argument_as_parent(const Call *call, Py_ssize_t index) {
    const Parameter *parameter = call->signature->parameters[index];
    PyObject *value = call->args[index];
    if (parameter->loan == NO_INDEX) {
        Block *handle = block_of_id(value);
        return (Parent){handle, handle ? handle->data : NULL, NULL};
    }
    const Hold *hold = hold_of(call, parameter);
    Codec *type = parameter->codec->kind == KIND_POINTER ? parameter->codec->element : NULL;
    if (type && value && is_view(value) && element_of((View *)value)->kind != KIND_VOID) {
        type = element_of((View *)value);
    }
    return (Parent){hold->start ? hold->block : NULL, hold->start,
                    hold->start ? (PyObject *)type : NULL};
}

/* steps.c */

/* The arguments as a tuple, for Python code to look at. */
PyObject *arguments_of(const Call *call);
PyObject *call_with_first(PyObject *callable, PyObject *first, PyObject *arguments);

/* results.c: a value comes out of a frame. `length` may be UNKNOWN, and `call` NULL. */

PyObject *take_value(Parameter *parameter, char *frame, Py_ssize_t length, Call *call);
/* `handover` is NULL if the value's contracts needed nothing made ready. */
PyObject *take_address(Parameter *value, Codec *codec, char *address, Py_ssize_t length, Call *call,
                       Handover *handover);
/* As take_address with no length and no handover. But a pointer that is simply owned or borrowed
 * comes as an instance of `object`, which is an opaque class or NULL. */
PyObject *take_object(Parameter *value, Codec *object, char *address, Call *call);
PyObject *take_id(Parameter *value, const char *place, Call *call, Handover *handover);
/* Frees what a failed call handed over. */
void discard(Parameter *value, const char *place, Call *call, Handover *handover);
/* Makes the pointers that C has put in some elements keep what they came from. `before` has the
 * elements as they were, or is NULL. */
int adopt_pointers(Call *call, Parameter *value, Codec *element, Block *block, char *start,
                   Py_ssize_t size, const char *before);
/* Makes the pointers that C has put in a struct end with its disposal. */
int adopt_disposed(Call *call, Parameter *value, Block *block, Block *disposal);

/* Functions such as mmap and iconv_open report a failure as -1, and most others as NULL. */
static inline bool is_allocation(const char *address) {
    return address != NULL && address != (char *)-1;
}

/* Whether structbind decides when the memory of a hold is freed. */
static inline bool is_ours(const Hold *hold) {
    return hold->object || (hold->block && block_is_ours(hold->block));
}

/* lengths.c */

/* Takes from a frame what the sb.Length of a parameter or a result names. */
static inline void capture_length(const Parameter *parameter, const char *frame,
                                  Captured *captured) {
    if (parameter->formula) {
        formula_capture(parameter->formula, frame, captured);
    }
}

/* The length of a value that comes from C, or UNKNOWN. */
Py_ssize_t declared_length(const Parameter *parameter, const Captured *captured);
/* Raises ValueError unless a hold has `length` elements. `captured` explains them, or is NULL. */
int check_length(const Parameter *parameter, const Hold *hold, Py_ssize_t length,
                 const Captured *captured);
/* The elements that a form's output needs; -1 for an exception. */
Py_ssize_t length_to_allocate(Call *call, const Parameter *output, char *frame);
int check_lengths(Call *call, char *frame);
Py_ssize_t length_after(Call *call, const Parameter *value);

/* guards.c */

/* Each of these takes over what it is given, also when it fails. */
int guard_hold(Call *call, Hold hold);
int guard_result(Call *call, PyObject *pin, const Hold *hold);
/* Puts a private copy in the hold's place, unless it `is_private` already. */
int guard_readonly(Call *call, Parameter *parameter, Hold *hold, bool is_private);
int guard_pointers(Call *call, Parameter *parameter, const Hold *hold);
/* Makes a pointer from C keep the private copies that the call was given. */
int keep_copies(const Call *call, Block *pointer);
/* Does what the guards are for, once C has run. */
void guards_check(Call *call, Round round);
void guards_end(Call *call);

/* helpers.c: deallocators, message functions and loaders. */

typedef enum { FOR_OBJECT, FOR_STATUS, FOR_SYMBOL } Role;

/* Gives a function, or a table's member by name, the arguments that it needs from a call. It is
 * later run with a value of the type `subject`, which may be NULL. */
PyObject *helper_bind(Call *call, PyObject *function, Codec *subject, Role role);
/* Fills in the arguments that are outputs, as far as the call has them. */
void helper_take_outputs(Call *call, PyObject *helper);
/* Makes a new owner a child of what its deallocator needs. */
int helper_tie(PyObject *helper, Block *owner);
/* Whether the helper would be given an object that the call has just freed. */
bool helper_needs_consumed(const Call *call, PyObject *helper);
/* Gives what the helper does, as any call would. */
PyObject *helper_call(PyObject *helper, PyObject *subject);
PyObject *deallocate(PyObject *deallocator, char *data);
int take_reference(PyObject *retain, char *data);
/* The argument of this type, or else the nearest parent. It gives 1 and pins it, 0, or -1. */
int find_argument(Call *call, Codec *wanted, Parent *found);
/* The code that a function with a loader has for this call; NULL for an exception. */
void *load_code(Call *call, Function *function);
PyObject *member_of_table(const Call *call, PyObject *name);

/* outputs.c: handovers, from before C runs to the end of the call. */

void handovers_start(Call *call);
int handovers_prepare(Call *call, char *frame);
/* Clears the structs that the call is about to fill again. */
int handovers_dispose(Call *call);
void handovers_begin(Call *call);
void outputs_take(Call *call, Round round);
/* The owner that C gave at an index for which is_new_owner holds. Its block may be NULL. */
Parent new_owner_at(const Call *call, Py_ssize_t index);
void outputs_discard(Call *call);
void handovers_link(Call *call);
void handovers_end(Call *call);

/* kept.c */

/* Whether the callback is an argument of the call that is not kept. */
bool is_lent_to(const Call *call, const Function *callback);
int keep_arguments(Call *call, char *frame);
/* Makes a new owner keep the arguments that name its parameter, or the result, in sb.Kept. */
int keep_for_owner(Call *call, Py_ssize_t index, Block *owner);
void keep_after(Call *call, bool succeeded);
/* The call's `check` has raised, so C may still use what was replaced. */
void keep_replaced(PyObject *replaced);
/* A callback that has promises has run. */
void keep_no_longer(Function *callback);

/* consumed.c */

int consumed_setup(void);
/* From now on, a call of this deallocator is checked for what it would free, by whatever name. */
void add_deallocator(PyObject *deallocator);

static inline void note_deallocator(PyObject *deallocator) {
    if (code_of(deallocator) && !((FunctionPointer *)function_of_helper(deallocator))->is_noted) {
        add_deallocator(deallocator);
    }
}

int consume_check(Call *call, char *frame);
void consume_begin(Call *call, char *frame);
/* Undoes consume_check. */
void consume_cancel(Call *call);
void consume_end(Call *call, const char *frame, PyObject *result);

/* status.c */

static ALWAYS_INLINE bool is_failure_of(const Parameter *status, const char *place) {
    const Fails *fails = status->fails;
    uint64_t word =
        status->value_bits
            ? ((READ(uint64_t, place) & status->value_bits) ^ status->sign_bit) - status->sign_bit
        : is_address(status->codec)        ? READ(uintptr_t, place)
        : status->codec->kind == KIND_BOOL ? READ(uint8_t, place) != 0
                                           : number_read_integer(status->codec, place);
    bool found =
        fails->count == 0 && word - fails->values[0] <= fails->values[1] - fails->values[0];
    for (Py_ssize_t i = 0; i < fails->count; i++) {
        found |= word == fails->values[i];
    }
    return found != fails->outside;
}

int status_setup(void);
/* Whether the call has failed by sb.Fails. If so, its exception becomes the call's. */
bool check_status(Call *call, char *frame);

#endif
