/* The short way through a form, for everyday arguments.
 *
 * As quick.h does for one value, it declines whatever is unusual before C has run. The call then
 * starts again in form_call.c, which has every check and every message. */
#include "calls/form_short.h"
#include "calls/routine.h"

/* A longer output lies in a bytes object. */
#define STACK_OUTPUT_BYTES 1024

/* A call's state. The arrays have an item for each of C's parameters, or for each loan. */
typedef struct {
    _Alignas(16) char frame[STACK_FRAME_BYTES];
    Number numbers[USUAL_LOANS]; /* What a pointer to one number or address aims at. */
    char room[STACK_OUTPUT_BYTES];
    Call call;
    Loan loans[USUAL_LOANS];
    PyObject *args[USUAL_LOANS];
    /* These are for the form's one `output`. */
    PyObject *made; /* Or NULL. */
    char *data;
    Py_ssize_t capacity;
} Trip;

static ALWAYS_INLINE void lend_here(Trip *trip, const Move *move, Hold hold) {
    Loan *loan = (Loan *)(void *)((char *)trip->loans + move->loan_offset);
    loan->hold = hold;
    loan->visit = NULL;
    loan->holds_pointers = false;
    memcpy(trip->frame + move->place, &hold.start, sizeof(char *));
}

static ALWAYS_INLINE void lend_number(Trip *trip, const Move *move, uint64_t word) {
    Number *number = &trip->numbers[move->index];
    memset(number, 0, sizeof(Number));
    number->word = word;
    trip->args[move->index] = NULL;
    lend_here(trip, move, (Hold){(char *)number, move->size, NULL, NULL});
}

/* It gives false, and holds nothing, if the value needs put_value or its loan needs care. */
static __attribute__((noinline)) bool put_any(Trip *trip, const Move *move, PyObject *value) {
    Loans loans = {move->loan, trip->loans};
    if (!put_quickly(move->parameter, value, trip->frame, &loans)) {
        return false;
    }
    Loan *loan = move->loan == NO_INDEX ? NULL : &trip->loans[move->loan];
    if (loan && loan_needs_care(loan, trip->call.loans.count == 1)) {
        loan_end(loan);
        return false;
    }
    return true;
}

/* Pins the block of an open instance of the struct or the opaque class that last passed, and gives
 * it; or else NULL. */
static ALWAYS_INLINE Block *pin_everyday_object(const Parameter *parameter, PyObject *value) {
    View *view = as_view_quickly(value);
    if (UNLIKELY(view == NULL || view->codec != parameter->accepted[0])) {
        return NULL;
    }
    HOLD_VIEW(view);
    Block *block = view->block;
    return LIKELY((block->storage == FOREIGN || block->storage == ALLOCATED) && !block->closed &&
                  !block->keeps && block->readonly != true && !view->codec->holds_pointers &&
                  !((uintptr_t)view->data & parameter->misalignment))
               ? block_pin(block)
               : NULL;
}

static ALWAYS_INLINE void lend_object(Trip *trip, const Move *move, View *view, Block *pinned) {
    trip->args[move->index] = (PyObject *)view;
    lend_here(trip, move, (Hold){view->data, size_of_one(view->codec), pinned, NULL});
}

static ALWAYS_INLINE bool put_count(Trip *trip, const Move *move, Py_ssize_t count) {
    if (move->loan == NO_INDEX) {
        trip->args[move->index] = NULL;
        memcpy(trip->frame + move->place, &(int64_t){count}, 8);
    } else {
        lend_number(trip, move, (uint64_t)count);
    }
    return count >= 0 && count <= move->high;
}

/* It gives false with an exception if there is no memory, and without one for a false count. */
static ALWAYS_INLINE bool put_room(Trip *trip, const Move *move) {
    const Operand *counter = move->counter;
    int64_t length = move->word;
    if (counter) {
        const char *place = trip->frame + counter->place;
        length =
            read_count(counter->codec, counter->reach == AT_PLACE ? place : READ(char *, place));
    }
    if (UNLIKELY((uint64_t)length > (uint64_t)move->high)) {
        return false;
    }
    Py_ssize_t size = (Py_ssize_t)length * move->size;
    char *data = trip->room;
    if (LIKELY(size <= 64)) {
        memset(data, 0, 64);
    } else if (size <= STACK_OUTPUT_BYTES) {
        memset(data, 0, (size_t)size);
    } else if ((trip->made = zeroed_bytes(size))) {
        data = PyBytes_AS_STRING(trip->made);
    } else {
        return false;
    }
    trip->data = data;
    trip->capacity = (Py_ssize_t)length;
    trip->args[move->index] = NULL;
    lend_here(trip, move, (Hold){data, size, NULL, NULL});
    return true;
}

/* Whether an argument is memory of ours, which a callback on another thread must recognise. */
static bool lends_our_memory(const Trip *trip, const ShortWay *way) {
    for (const Move *move = way->moves; move->kind < PUT_CALLABLE; move++) {
        const Hold *hold = move->loan == NO_INDEX ? NULL : &trip->loans[move->loan].hold;
        if (hold && move->parameter->codec->kind != KIND_FUNCTION &&
            (hold->object || (hold->block && hold->block->storage != FOREIGN))) {
            return true;
        }
    }
    return false;
}

static __attribute__((noinline)) bool put_callable(Trip *trip, const ShortWay *way,
                                                   const Move *move, PyObject *value) {
    trip->args[move->index] = value;
    if (lends_our_memory(trip, way)) {
        return false;
    }
    bool is_plain = PyFunction_Check(value) || (!is_function(value) && PyCallable_Check(value));
    if (!is_plain) {
        return put_any(trip, move, value);
    }
    Function *callback = callback_new(move->parameter->codec, value, move->detail);
    if (callback) {
        lend_here(trip, move,
                  (Hold){callback->pointer.address, UNKNOWN, NULL, (PyObject *)callback});
    }
    return callback != NULL;
}

/* Undoes the moves before `stop`. Unless there is an exception, the call then starts again. */
static __attribute__((noinline, cold)) PyObject *decline(Trip *trip, const ShortWay *way,
                                                         const Move *stop, PyObject *const *given) {
    for (const Move *move = way->moves; move < stop; move++) {
        if (move->loan != NO_INDEX) {
            loan_end(&trip->loans[move->loan]);
        }
    }
    Py_XDECREF(trip->made);
    PyObject *function = (PyObject *)trip->call.function;
    return PyErr_Occurred() ? NULL : form_call_in_steps(way->form, given, function);
}

/* The call has failed, or a callback has raised. Freeing an output then takes its handover. */
static __attribute__((noinline)) PyObject *conclude_failure(Trip *trip) {
    Call *call = &trip->call;
    Handover handover;
    Steps steps = {.handovers = &handover};
    if (call->signature->handover_count) {
        call->steps = &steps;
        handovers_start(call);
        handover.count = 1;
        if (handovers_prepare(call, trip->frame) < 0) {
            call_fail(call);
        }
    }
    PyObject *result = call_conclude(call, trip->frame);
    call->steps = NULL;
    Py_XDECREF(trip->made);
    return result;
}

static ALWAYS_INLINE bool has_failed(Trip *trip, const ShortWay *way) {
    const char *result = trip->frame + way->result_place;
    bool is_suspect =
        ((READ(uint64_t, result) - way->suspect.first) & way->suspect.mask) < way->suspect.count;
    return UNLIKELY(trip->call.error != NULL) ||
           (UNLIKELY(is_suspect) && is_failure_of(way->result, result));
}

/* How many elements of the form's output C says that it filled, or that it needs. */
static ALWAYS_INLINE int64_t reported_length(const Trip *trip, const ShortWay *way) {
    if (way->used_codec == NULL) {
        return trip->capacity;
    }
    return read_count(way->used_codec, way->used_index == NO_INDEX
                                           ? trip->frame + way->result_place
                                           : (const char *)&trip->numbers[way->used_index]);
}

/* `take` is the place's own, which the caller may know as a constant. */
static ALWAYS_INLINE PyObject *take_place(Trip *trip, const ShortWay *way, const Place *place,
                                          Take take, PyObject *const *given) {
    Parameter *returned = way->result;
    const FormStep *step = place->step;
    PyObject *value;
    switch (take) {
    case TAKE_INTEGER:
        return take_integer(returned, trip->frame + way->result_place);
    case TAKE_NUMBER:
        return read_value(place->codec, NULL, (char *)&trip->numbers[step->index]);
    case TAKE_STRUCT:
        value = trip->made;
        trip->made = NULL;
        return value;
    case TAKE_COPY: {
        int64_t length = reported_length(trip, way);
        if (UNLIKELY((uint64_t)length > (uint64_t)trip->capacity)) {
            return raise_false_length(step->parameter, length, trip->capacity);
        }
        PyObject *whole = length == trip->capacity ? trip->made : NULL;
        return copy_output(place->shape, place->codec, trip->data, (Py_ssize_t)length, whole);
    }
    case TAKE_ADDRESS: {
        char *slot = step ? (char *)&trip->numbers[step->index] : trip->frame + way->result_place;
        value = take_object(step ? step->parameter->target : returned, place->codec,
                            READ(char *, slot), &trip->call);
        if (value && place->codec && Py_IS_TYPE(value, place->codec->type)) {
            return value;
        }
        break;
    }
    default:
        value = step ? read_value(place->codec, NULL, (char *)&trip->numbers[step->index])
                     : take_result(&trip->call, returned, trip->frame, UNKNOWN, NULL);
    }
    return value ? shape_value(place->shape, value, way->form->count ? given[0] : NULL) : NULL;
}

static __attribute__((noinline)) PyObject *
take_any_place(Trip *trip, const ShortWay *way, const Place *place, PyObject *const *given) {
    return take_place(trip, way, place, place->take, given);
}

static ALWAYS_INLINE PyObject *take_tuple(Trip *trip, const ShortWay *way, PyObject *const *given) {
    const Place *place = way->form->places;
    Py_ssize_t count = way->form->place_count;
    /* C's result comes first, and must be taken even if there is no memory for the tuple. */
    PyObject *value = place->take == TAKE_INTEGER
                          ? take_place(trip, way, place, TAKE_INTEGER, given)
                          : take_any_place(trip, way, place, given);
    PyObject *tuple = value ? PyTuple_New(count) : NULL;
    if (UNLIKELY(tuple == NULL)) {
        Py_XDECREF(value);
        return NULL;
    }
    PyTuple_SET_ITEM(tuple, 0, value);
    for (Py_ssize_t i = 1; i < count; i++) {
        place++;
        value = LIKELY(place->take == TAKE_NUMBER)
                    ? take_place(trip, way, place, TAKE_NUMBER, given)
                    : take_any_place(trip, way, place, given);
        if (UNLIKELY(value == NULL)) {
            Py_DECREF(tuple);
            return NULL;
        }
        PyTuple_SET_ITEM(tuple, i, value);
    }
    return tuple;
}

static __attribute__((noinline)) bool has_room_for_lengths(Trip *trip) {
    return lengths_fit(&trip->call, trip->call.signature->count, trip->frame);
}

/* Makes one move. If it gives false, the move holds nothing. */
static ALWAYS_INLINE bool make_move(Trip *trip, const ShortWay *way, const Move *move,
                                    PyObject *const *given) {
    PyObject *value;
    Py_ssize_t whole;
    Block *block;
    switch (move->kind) {
    case PUT_OBJECT:
        value = given[move->source];
        if ((block = pin_everyday_object(move->parameter, value))) {
            lend_object(trip, move, (View *)value, block);
            return true;
        }
        return put_any(trip, move, trip->args[move->index] = value);
    case PUT_INTEGER:
        value = trip->args[move->index] = given[move->source];
        if (LIKELY(PyLong_CheckExact(value) && as_small_int(value, &whole))) {
            memcpy(trip->frame + move->place, &(int64_t){whole}, 8);
            return whole >= move->word && whole <= move->high;
        }
        return put_any(trip, move, value);
    case PUT_BYTES:
        value = trip->args[move->index] = given[move->source];
        if (LIKELY(PyBytes_CheckExact(value))) {
            Hold hold = {PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value), NULL, Py_NewRef(value)};
            lend_here(trip, move, hold);
            return true;
        }
        return put_any(trip, move, value);
    case PUT_WORD:
        trip->args[move->index] = move->value;
        memcpy(trip->frame + move->place, &move->word, 8);
        return true;
    case PUT_ANY:
        value = trip->args[move->index] = move->value ? move->value : given[move->source];
        return put_any(trip, move, value);
    case PUT_CALLABLE:
        return put_callable(trip, way, move, move->value ? move->value : given[move->source]);
    case PUT_TOKEN:
        trip->args[move->index] = NULL;
        lend_here(trip, move, hold_copy(&trip->loans[move->source].hold));
        return true;
    case PUT_COUNT:
        whole = trip->loans[move->source].hold.size;
        return put_count(trip, move, move->word == 1 || whole < 0 ? whole : whole / move->word);
    case PUT_ZERO:
        return put_count(trip, move, 0);
    case PUT_NUMBER_OUT:
        lend_number(trip, move, 0);
        return true;
    case PUT_STRUCT_OUT: {
        Codec *codec = (Codec *)move->detail;
        View *view = struct_allocate(codec->type, codec, 0);
        if (view) {
            trip->made = trip->args[move->index] = (PyObject *)view;
            lend_here(trip, move, (Hold){view->data, codec->size, block_pin(view->block), NULL});
        }
        return view != NULL;
    }
    case PUT_ROOM:
        return put_room(trip, move);
    case PUT_NULL:
        trip->args[move->index] = Py_None;
        trip->data = trip->room;
        trip->capacity = 0;
        lend_here(trip, move, (Hold){NULL, UNKNOWN, NULL, NULL});
        return true;
    case CHECK_LENGTHS:
        return has_room_for_lengths(trip);
    default:
        __builtin_unreachable();
    }
}

/* C has been asked for a capacity. Makes the second call ready if it needs room, and gives 1; or
 * else 0, or -1 to decline. Nothing in the frame has changed but `first_word`. */
static ALWAYS_INLINE int make_room(Trip *trip, const ShortWay *way, uint64_t first_word) {
    int64_t length = reported_length(trip, way);
    if (length == 0) {
        return 0;
    }
    const Move *count = way->asked, *output = way->last - 1;
    if (length < 0 || length >= count->high) {
        return -1;
    }
    memcpy(trip->frame, &first_word, 8);
    for (const Move *move = count + 1; move < output; move++) {
        lend_number(trip, move, 0);
    }
    put_count(trip, count, (Py_ssize_t)length + way->adds_nul);
    return put_room(trip, output) ? 1 : -1;
}

/* Runs C, and gives whether it has failed. */
static ALWAYS_INLINE bool run_and_fail(Trip *trip, const ShortWay *way, bool in_words) {
    Function *function = trip->call.function;
    run_c(function, function->pointer.address, trip->call.signature, trip->frame, &trip->call,
          in_words ? ALL_WORDS : UNKNOWN, true);
    return has_failed(trip, way);
}

/* The last three are constants. With `is_method` the first move is a PUT_OBJECT. `take` says what
 * the form gives. */
static ALWAYS_INLINE PyObject *go(Form *form, PyObject *const *given, PyObject *callee,
                                  bool in_words, bool is_method, Take take) {
    const ShortWay *way = form->short_way;
    const Move *move = way->moves;
    if (UNLIKELY(*((Function *)callee)->mark)) {
        return form_call_in_steps(form, given, callee);
    }
    Block *own = is_method ? pin_everyday_object(move->parameter, given[0]) : NULL;
    if (is_method && own == NULL) {
        return form_call_shortly(form, given, callee);
    }
    Trip trip;
    call_begin(&trip.call, (Function *)callee, form->signature, trip.args, trip.loans);
    trip.call.loans.count = form->signature->loan_count;
    trip.made = NULL;
    if (is_method) {
        lend_object(&trip, move++, (View *)given[0], own);
    }
    for (; move < way->last; move++) {
        if (UNLIKELY(!make_move(&trip, way, move, given))) {
            return decline(&trip, way, move, given);
        }
    }
    int runs = 1;
    if ((take == TAKE_COPY || take == TAKE_ANY) && UNLIKELY(way->asked)) {
        uint64_t first_word = READ(uint64_t, trip.frame);
        if (run_and_fail(&trip, way, true)) {
            return conclude_failure(&trip);
        }
        if ((runs = make_room(&trip, way, first_word)) < 0) {
            return decline(&trip, way, way->last, given);
        }
    }
    if (runs && run_and_fail(&trip, way, in_words)) {
        return conclude_failure(&trip);
    }
    PyObject *result = take == TAKE_NOTHING     ? Py_NewRef(Py_None)
                       : take == TAKE_TUPLE     ? take_tuple(&trip, way, given)
                       : take != TAKE_ANY       ? take_place(&trip, way, &way->place, take, given)
                       : form->place_count == 0 ? Py_NewRef(Py_None)
                       : form->place_count == 1 ? take_any_place(&trip, way, &way->place, given)
                                                : take_tuple(&trip, way, given);
    if (is_method) {
        block_unpin(own);
    }
    for (const uint8_t *held = way->held + is_method; *held != NO_MORE_LOANS; held++) {
        hold_release(&trip.loans[*held].hold);
    }
    if (take == TAKE_COPY || take == TAKE_TUPLE || take == TAKE_ANY) {
        Py_XDECREF(trip.made);
    }
    return result;
}

__attribute__((noinline)) PyObject *form_call_shortly(Form *form, PyObject *const *given,
                                                      PyObject *callee) {
    return go(form, given, callee, false, false, TAKE_ANY);
}

#define CALLER(name, is_method, take)                                                              \
    static PyObject *name(PyObject *callable, PyObject *const *args, size_t nargsf,                \
                          PyObject *names) {                                                       \
        Form *form = (Form *)callable;                                                             \
        FENCE(acquire);                                                                            \
        if (UNLIKELY(names || PyVectorcall_NARGS(nargsf) != form->arity)) {                        \
            return form_bind_and_call(form, args, PyVectorcall_NARGS(nargsf), names);              \
        }                                                                                          \
        return go(form, args, form->callee, true, is_method, take);                                \
    }

/* The routine again, for a function and for a method, where all of C's arguments are words and
 * what the form gives is of one kind. */
#define ROUTES(name, take) CALLER(name, false, take) CALLER(name##_of_object, true, take)

ROUTES(go_for_nothing, TAKE_NOTHING)
ROUTES(go_for_integer, TAKE_INTEGER)
ROUTES(go_for_number, TAKE_NUMBER)
ROUTES(go_for_struct, TAKE_STRUCT)
ROUTES(go_for_copy, TAKE_COPY)
ROUTES(go_for_address, TAKE_ADDRESS)
ROUTES(go_for_tuple, TAKE_TUPLE)

vectorcallfunc form_short_caller(const Form *form) {
    static const vectorcallfunc routes[][2] = {
        [TAKE_NOTHING] = {go_for_nothing, go_for_nothing_of_object},
        [TAKE_INTEGER] = {go_for_integer, go_for_integer_of_object},
        [TAKE_NUMBER] = {go_for_number, go_for_number_of_object},
        [TAKE_STRUCT] = {go_for_struct, go_for_struct_of_object},
        [TAKE_COPY] = {go_for_copy, go_for_copy_of_object},
        [TAKE_ADDRESS] = {go_for_address, go_for_address_of_object},
        [TAKE_TUPLE] = {go_for_tuple, go_for_tuple_of_object},
        [TAKE_ANY] = {NULL, NULL},
    };
    const ShortWay *way = form->short_way;
    Take take = form->place_count == 1 ? way->place.take
                : form->place_count    ? TAKE_TUPLE
                                       : TAKE_NOTHING;
    if (!form->signature->in_words || (way->asked && take != TAKE_COPY)) {
        return NULL;
    }
    const Move *first = way->moves;
    return routes[take][first < way->last && first->kind == PUT_OBJECT && first->source == 0];
}
