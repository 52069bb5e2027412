/* Works out whether a form has a short way, and its moves. */
#include "calls/form_short.h"

static bool is_bare_name(const Formula *formula) {
    return formula && formula_is_bare_name(formula);
}

/* The largest count that can be stored with no conversion, or -1. */
static Py_ssize_t largest_count(const Parameter *count) {
    if (count->loan == NO_INDEX) {
        return count->quick == QUICK_INTEGER ? count->high : -1;
    }
    const Codec *integer = count->codec->element;
    if (!integer->is_integer) {
        return -1;
    }
    size_t bits = 8 * (size_t)integer->size - integer->is_signed;
    return bits >= 8 * sizeof(Py_ssize_t) - 1 ? PY_SSIZE_T_MAX : ((Py_ssize_t)1 << bits) - 1;
}

static void move_for_given(Move *move) {
    const Parameter *parameter = move->parameter;
    const Codec *element = parameter->codec->element;
    bool is_integer = parameter->quick == QUICK_INTEGER;
    Py_ssize_t whole;
    move->kind = PUT_ANY;
    if (move->value) {
        if (is_integer && PyLong_CheckExact(move->value) && as_small_int(move->value, &whole) &&
            whole >= parameter->low && whole <= parameter->high) {
            move->kind = PUT_WORD;
            move->word = whole;
        }
    } else if (is_integer) {
        move->kind = PUT_INTEGER;
        move->word = parameter->low;
        move->high = parameter->high;
    } else if (parameter->quick == QUICK_POINTER && element) {
        if (element->kind == KIND_STRUCT || element->kind == KIND_OPAQUE) {
            move->kind = PUT_OBJECT;
        } else if (codec_is_byte(element) && !parameter->written) {
            move->kind = PUT_BYTES;
        }
    }
}

/* put_quickly lends no text together with its NUL, so a loan's size is its buffer's length. */
static bool move_for_count(const Form *form, const FormStep *step, Move *move) {
    if (PyTuple_GET_SIZE(step->detail) != 1) {
        return false;
    }
    Py_ssize_t index = PyLong_AsSsize_t(PyTuple_GET_ITEM(step->detail, 0));
    const Parameter *buffer = form->signature->parameters[index];
    move->kind = PUT_COUNT;
    move->source = buffer->loan;
    move->word = buffer->codec->element->size;
    move->high = largest_count(step->parameter);
    /* When it is asked for a capacity, C may also change a count that is behind a pointer. */
    return is_bare_name(buffer->formula) && move->word > 0 &&
           (move->loan == NO_INDEX || !form->asks);
}

static bool move_for_copy(const Form *form, const FormStep *step, Move *move, ShortWay *way) {
    const Signature *signature = form->signature;
    const Formula *formula = step->parameter->formula;
    move->kind = step->is_asked ? PUT_NULL : PUT_ROOM;
    move->word = step->parameter->length == UNKNOWN ? 1 : step->parameter->length;
    move->high = (PY_SSIZE_T_MAX - 1) / move->size;
    way->adds_nul = step->is_text;
    if (step->used == signature->count) {
        way->used_codec = signature->result->codec;
        way->used_index = NO_INDEX;
    } else if (step->used != NO_INDEX) {
        way->used_codec = signature->parameters[step->used]->codec->element;
        way->used_index = step->used;
    }
    if (formula == NULL) {
        return true;
    }
    move->counter = formula->operands;
    /* A pointer that the program gives may be NULL, or aim at too little. */
    return is_bare_name(formula) && (move->counter->reach == AT_PLACE ||
                                     form_step_of(form, move->counter->source)->kind != GIVEN);
}

/* Whether an output is an address whose contracts need nothing of the call before C runs. */
static bool is_simply_handed(const Parameter *value) {
    return is_address(value->codec) && !value->fails && !has_length(value) &&
           !value->length_function && !value->retain && !value->parent_type &&
           (value->deallocator == NULL || is_simple_deallocator(value->deallocator));
}

/* Gives whether there is a move for the step. */
static bool find_move(const Form *form, const FormStep *step, Move *move, ShortWay *way) {
    Parameter *parameter = step->parameter;
    const Codec *element =
        parameter->codec->kind == KIND_POINTER ? parameter->codec->element : NULL;
    *move = (Move){.parameter = parameter,
                   .index = step->index,
                   .loan = parameter->loan,
                   .loan_offset = (size_t)parameter->loan * sizeof(Loan),
                   .place = parameter->pieces[0].place,
                   .size = element ? element->size : 0,
                   .source = step->source,
                   .value = step->value,
                   .detail = step->detail};
    if (parameter->handover != NO_INDEX && step->kind != HANDED_OUT) {
        return false;
    }
    switch (step->kind) {
    case GIVEN:
        move_for_given(move);
        /* Only a callable's move looks at what a callback on another thread must recognise. */
        return parameter->quick != QUICK_NONE && parameter->codec->kind != KIND_FUNCTION;
    case CALLABLE:
        move->kind = PUT_CALLABLE;
        return true;
    case TOKEN:
        move->kind = PUT_TOKEN;
        move->source = form->signature->parameters[step->source]->loan;
        return true;
    case COUNTED:
        return move_for_count(form, step, move);
    case ASKED:
        move->kind = PUT_ZERO;
        move->high = largest_count(parameter);
        way->asked = move;
        return move->high >= 0 && form->signature->in_words;
    case NUMBER_OUT:
        move->kind = PUT_NUMBER_OUT;
        return true;
    case HANDED_OUT:
        move->kind = PUT_NUMBER_OUT;
        way->handed = parameter->target;
        /* Nothing else may be taken first, since the output would leak if that failed. */
        return form->place_count == 1 && is_simply_handed(parameter->target);
    case STRUCT_OUT:
        move->kind = PUT_STRUCT_OUT;
        return step->source == NO_INDEX && !element->holds_pointers &&
               !form->signature->has_callbacks;
    case COPIED_OUT:
        return move_for_copy(form, step, move, way);
    default:
        return false;
    }
}

/* Whether a parameter's length is true by the way in which the form derives it or its count. */
static bool has_true_length(const Form *form, const FormStep *step) {
    const Formula *formula = step->parameter->formula;
    return step->kind >= NUMBER_OUT ||
           (is_bare_name(formula) && step->kind == GIVEN &&
            form_step_of(form, formula->operands[0].source)->kind == COUNTED);
}

static bool find_moves(const Form *form, ShortWay *way) {
    Move *move = way->moves;
    uint8_t *held = way->held;
    int large_outputs = 0;
    bool checks_lengths = false;
    for (const FormStep *step = form->steps; step < form->end; step++, move++) {
        const Parameter *parameter = step->parameter;
        if (!find_move(form, step, move, way)) {
            return false;
        }
        if (has_length(parameter) && !has_true_length(form, step)) {
            if (parameter->length_unit == 0 || form->asks) {
                return false;
            }
            checks_lengths = true;
        }
        large_outputs += step->kind >= HANDED_OUT;
        if (parameter->loan != NO_INDEX && (step->kind <= TOKEN || step->kind == STRUCT_OUT)) {
            *held++ = (uint8_t)parameter->loan;
        }
    }
    *held = NO_MORE_LOANS;
    if (checks_lengths) {
        *move++ = (Move){.kind = CHECK_LENGTHS, .loan = NO_INDEX};
    }
    way->last = move;
    return large_outputs <= 1;
}

/* The opaque class that a pointer from C can become at once, or NULL. */
static Codec *opaque_class(const Shape *shape, const Parameter *value) {
    Codec *codec =
        shape->kind == AS_OBJECT && shape->detail != Py_None ? (Codec *)shape->detail : NULL;
    bool suits = codec && codec->kind == KIND_OPAQUE && !value->constant &&
                 value->codec->element->kind == KIND_OPAQUE;
    return suits ? codec : NULL;
}

/* Gives whether the short way can take the place. */
static bool find_take(const Form *form, Place *place) {
    const FormStep *step = place->step;
    const Shape *shape = place->shape;
    const Parameter *result = form->signature->result;
    if (step == NULL && is_address(result->codec)) {
        place->take = TAKE_ADDRESS;
        place->codec = opaque_class(shape, result);
    } else if (step == NULL) {
        bool is_plain = result->value_bits && !result->is_id && shape->kind == AS_IT_IS;
        place->take = is_plain ? TAKE_INTEGER : TAKE_ANY;
    } else if (step->kind == HANDED_OUT) {
        place->take = TAKE_ADDRESS;
        place->codec = opaque_class(shape, step->parameter->target);
    } else if (step->kind == STRUCT_OUT) {
        place->take = TAKE_STRUCT;
        return shape->kind == AS_IT_IS || shape->detail == step->detail;
    } else {
        place->take = step->kind == COPIED_OUT  ? TAKE_COPY
                      : shape->kind == AS_IT_IS ? TAKE_NUMBER
                                                : TAKE_ANY;
        place->codec = step->parameter->codec->element;
    }
    return true;
}

/* A condition with several values makes every result suspect, but for one that is a success. */
static void find_suspects(const Parameter *result, ShortWay *way) {
    const Fails *fails = result->fails;
    uint64_t mask = UINT64_MAX >> (64 - 8 * result->codec->size);
    way->suspect.mask = mask;
    way->suspect.first = fails->values[0];
    if (fails->count == 0) {
        way->suspect.count = fails->values[1] - fails->values[0] + 1;
    } else if (fails->outside && result->codec->kind != KIND_BOOL) {
        way->suspect.first++;
        way->suspect.count = mask;
    } else {
        way->suspect.count = 1;
    }
    bool is_exact = fails->count == 0 || fails->outside || fails->count == 1;
    if (!is_exact || result->codec->kind == KIND_BOOL) {
        way->suspect.mask = 0;
    }
}

static bool find_way(Form *form, ShortWay *way) {
    const Parameter *result = form->signature->result;
    for (Py_ssize_t i = 0; i < form->place_count; i++) {
        if (!find_take(form, &form->places[i])) {
            return false;
        }
    }
    way->form = form;
    way->place = form->place_count ? form->places[0] : (Place){0};
    way->result = form->signature->result;
    if (result) {
        /* A result that is not given is not looked at, and one that is given is taken only once. */
        bool is_given = form->place_count > 0 && form->places[0].step == NULL;
        bool is_number = result->codec->is_number && !result->is_id;
        if (result->handover != NO_INDEX || !(is_number || (is_given && !form->asks))) {
            return false;
        }
        way->result_place = result->pieces[0].place;
    }
    if (result && result->fails) {
        find_suspects(result, way);
    }
    return find_moves(form, way) && (way->asked == NULL || way->used_codec);
}

int form_find_short_way(Form *form) {
    const Signature *signature = form->signature;
    if (signature->needs_steps || !signature->fits_stack || signature->count > USUAL_LOANS ||
        signature->result_by_address || form->shows_arguments) {
        return 0;
    }
    ShortWay *way =
        PyMem_Calloc(1, sizeof(ShortWay) + (size_t)(signature->count + 1) * sizeof(Move));
    if (way == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    if (find_way(form, way)) {
        form->short_way = way;
    } else {
        PyMem_Free(way);
    }
    return 0;
}
