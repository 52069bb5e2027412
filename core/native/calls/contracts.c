/* What a signature's contracts ask for once the arguments are converted, and before C runs. */
#include "calls/calls.h"

/* UNKNOWN if the count means no length. Other negative counts stay negative. */
static Py_ssize_t read_count(const Codec *codec, const char *data) {
    uint64_t count = codec->size == 8   ? READ(uint64_t, data)
                     : codec->size == 4 ? READ(uint32_t, data)
                     : codec->size == 2 ? READ(uint16_t, data)
                                        : READ(uint8_t, data);
    int width = 8 * (int)codec->size;
    bool is_negative = codec->is_signed && count >> (width - 1);
    if (is_negative) {
        count |= UINT64_MAX << (width - 1);
    }
    if (means_no_length(count, width)) {
        return UNKNOWN;
    }
    return is_negative ? (Py_ssize_t)Py_MAX((int64_t)count, PY_SSIZE_T_MIN)
                       : (Py_ssize_t)Py_MIN(count, (uint64_t)PY_SSIZE_T_MAX);
}

static Py_ssize_t stated_length(const Signature *signature, const Parameter *parameter,
                                const char *slot) {
    if (parameter->length_from == NO_INDEX) {
        return parameter->length;
    }
    const Codec *codec = signature->parameters[parameter->length_from]->codec;
    if (codec->kind != KIND_POINTER) {
        return read_count(codec, slot);
    }
    const char *count = READ(char *, slot);
    return count ? read_count(codec->element, count) : UNKNOWN;
}

/* A negative count from C usually reports an error, and so gives no length. */
Py_ssize_t declared_length(const Signature *signature, const Parameter *parameter,
                           const char *slot) {
    Py_ssize_t length = stated_length(signature, parameter, slot);
    return length < 0 ? UNKNOWN : length;
}

static int raise_too_short(const Signature *signature, const Parameter *parameter,
                           Py_ssize_t length, Py_ssize_t room) {
    const Codec *element = parameter->codec->element;
    PyObject *wanted = codec_is_byte(element) ? PyUnicode_FromFormat("%zd bytes", length)
                                              : PyUnicode_FromFormat("%zd of %S", length, element);
    if (wanted && parameter->length_from != NO_INDEX) {
        PyObject *name = signature->parameters[parameter->length_from]->name;
        Py_SETREF(wanted, PyUnicode_FromFormat("%U, as %U says", wanted, name));
    }
    if (wanted) {
        PyErr_Format(PyExc_ValueError, "%S takes at least %U; got a window of %zd bytes%s",
                     parameter->label, wanted, room,
                     room ? "" : ". If it is a buffer at its limit, rewind it");
        Py_DECREF(wanted);
    }
    return -1;
}

/* Python keeps a NUL after the bytes of a str, of bytes and of a bytearray. */
static bool has_nul_after(const Hold *hold) {
    Block *block = hold->block;
    return hold->object || (block->storage == WRAPPED && PyByteArray_Check(block->buffer.obj) &&
                            hold->size == block_rest(block, hold->start));
}

/* NULL passes, since many functions take it to mean "only tell me the count". */
int check_length(const Signature *signature, const Parameter *parameter, const Hold *hold,
                 Py_ssize_t length) {
    Py_ssize_t room = room_of(hold);
    if (length <= 0 || hold->start == NULL || room == UNKNOWN) {
        return 0;
    }
    Py_ssize_t size = parameter->codec->element->size;
    Py_ssize_t needed;
    if (!__builtin_mul_overflow(length, size, &needed) &&
        (needed <= room ||
         (needed - size <= room && is_text(parameter->codec) && has_nul_after(hold)))) {
        return 0;
    }
    return raise_too_short(signature, parameter, length, room);
}

static inline const Hold *hold_of(const Parameter *parameter, const Call *call) {
    return &call->loans->items[parameter->loan].hold;
}

/* A count that is passed by pointer is about to be read, so it has to be there. */
static int check_count(const Signature *signature, const Parameter *parameter, const Call *call) {
    if (parameter->length_from == NO_INDEX) {
        return 0;
    }
    const Parameter *count = signature->parameters[parameter->length_from];
    return count->loan == NO_INDEX ? 0 : check_length(signature, count, hold_of(count, call), 1);
}

static int check_argument(Signature *signature, Parameter *parameter, char *frame, Call *call) {
    const Hold *hold = hold_of(parameter, call);
    if (check_count(signature, parameter, call) < 0) {
        return -1;
    }
    Py_ssize_t length =
        stated_length(signature, parameter, length_slot(signature, parameter, frame));
    if (length < UNKNOWN && hold->start) {
        PyErr_Format(PyExc_ValueError, "%S has the length %U, which is 0 or more, or -1; got %zd",
                     parameter->label, signature->parameters[parameter->length_from]->name, length);
        return -1;
    }
    if (parameter->deallocator && length == UNKNOWN) {
        length = 1;
    }
    if (check_length(signature, parameter, hold, length) < 0) {
        return -1;
    }
    return parameter->deallocator ? guard_out_parameter(call, signature, parameter, hold, length)
                                  : 0;
}

/* The parameter or result that an argument must outlive, or NULL. */
static const Parameter *keeper_of(const Signature *signature, const Parameter *parameter) {
    Py_ssize_t index = parameter->kept_by;
    if (index == NO_INDEX) {
        return NULL;
    }
    return index == signature->count ? signature->result : signature->parameters[index];
}

static int keep_arguments(Signature *signature, Call *call) {
    for (Py_ssize_t i = 0; i < signature->count; i++) {
        Parameter *parameter = signature->parameters[i];
        const Parameter *keeper = keeper_of(signature, parameter);
        /* What sb.Owned describes does not exist yet; see keep_for_owner. */
        if (!parameter->kept || hold_of(parameter, call)->start == NULL ||
            (keeper && keeper->deallocator)) {
            continue;
        }
        if (keeps_attach(keeper ? hold_of(keeper, call) : NULL, hold_of(parameter, call)) < 0) {
            return -1;
        }
    }
    return 0;
}

int keep_for_owner(const Signature *signature, const Parameter *keeper, PyObject *owner,
                   Call *call) {
    View *view = is_view(owner) ? (View *)owner : NULL;
    for (Py_ssize_t i = 0; view && is_allocation(view->data) && i < signature->count; i++) {
        Parameter *parameter = signature->parameters[i];
        if (keeper_of(signature, parameter) == keeper && hold_of(parameter, call)->start &&
            keeps_attach(&(Hold){view->data, UNKNOWN, view->block, NULL},
                         hold_of(parameter, call)) < 0) {
            return -1;
        }
    }
    return 0;
}

int contracts_before(Signature *signature, char *frame, Call *call) {
    bool keeps = false;
    if (signature->result && check_count(signature, signature->result, call) < 0) {
        return -1;
    }
    for (Py_ssize_t i = 0; i < signature->count; i++) {
        Parameter *parameter = signature->parameters[i];
        keeps |= parameter->kept;
        if ((has_length(parameter) || parameter->deallocator) &&
            check_argument(signature, parameter, frame, call) < 0) {
            return -1;
        }
    }
    if (keeps && keep_arguments(signature, call) < 0) {
        return -1;
    }
    if (call->guards) {
        guards_begin(call);
    }
    return 0;
}
