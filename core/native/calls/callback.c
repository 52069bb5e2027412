/* Calls from C into Python. Frames are laid out as in call.c. */
#include "calls/call.h"

#define SMALL_CALL 8

/* What a returned pointer aims at must outlive the callback: until its next result on this thread.
 */
static int keep_result(Function *self, Hold *target) {
    PyObject *keep = pin_new(target);
    if (keep && self->results == NULL) {
        self->results = PyDict_New();
    }
    PyObject *thread =
        keep && self->results ? PyLong_FromUnsignedLong(PyThread_get_thread_ident()) : NULL;
    int status = thread ? PyDict_SetItem(self->results, thread, keep) : -1;
    Py_XDECREF(thread);
    Py_XDECREF(keep);
    return status;
}

static int put_result(Function *self, PyObject *value, char *slot) {
    Codec *codec = self->pointer.codec->element;
    Number number;
    Hold target;
    if (number_encode_quickly(codec, value, &number)) {
        memcpy(slot, &number, 8);
        return 0;
    }
    PyObject *label = PyUnicode_FromString("the callback's result");
    int status = label ? frame_put(codec, value, label, slot, &target) : -1;
    Py_XDECREF(label);
    return status > 0 ? keep_result(self, &target) : status;
}

/* Parameters past the registers are at `stack`. */
static int run(Function *self, char *frame, char *stack) {
    PyObject *parameters = self->pointer.codec->fields;
    Py_ssize_t count = PyTuple_GET_SIZE(parameters);
    PyObject *small[SMALL_CALL] = {NULL};
    PyObject **args =
        count <= SMALL_CALL ? small : PyMem_Malloc((size_t)count * sizeof(PyObject *));
    if (args == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    Py_ssize_t made = 0;
    for (; made < count; made++) {
        Field *parameter = (Field *)PyTuple_GET_ITEM(parameters, made);
        Py_ssize_t offset = parameter->offset;
        char *slot =
            stack && offset >= REGISTER_BYTES ? stack + (offset - REGISTER_BYTES) : frame + offset;
        if ((args[made] = frame_take(parameter->codec, slot, NULL)) == NULL) {
            break;
        }
    }
    PyObject *value =
        made == count ? PyObject_Vectorcall(self->callable, args, (size_t)count, NULL) : NULL;
    int status = value == NULL                  ? -1
                 : self->pointer.codec->element ? put_result(self, value, frame)
                                                : 0;
    Py_XDECREF(value);
    while (made-- > 0) {
        Py_DECREF(args[made]);
    }
    if (args != small) {
        PyMem_Free(args);
    }
    return status;
}

static void report(Function *self, Call *call) {
    if (call == NULL || call->error) {
        PyErr_WriteUnraisable(self->callable);
        return;
    }
    PyObject *type, *traceback;
    PyErr_Fetch(&type, &call->error, &traceback);
    PyErr_NormalizeException(&type, &call->error, &traceback);
    if (traceback) {
        PyException_SetTraceback(call->error, traceback);
    }
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    call->failed = (Function *)Py_NewRef(self);
}

/* C gets zero from a callback that raised, which is not run again during the same call. */
static void dispatch(Function *self, Thread *thread, char *frame, char *stack) {
    Call *call = thread->call;
    Py_INCREF(self);
    thread->call = NULL;
    bool skipped = call && call->failed == self;
    if (skipped || run(self, frame, stack) < 0) {
        Codec *result = self->pointer.codec->element;
        memset(frame, 0, (size_t)Py_MAX(result ? result->size : 0, 8));
        if (!skipped) {
            report(self, call);
        }
    }
    thread->call = call;
    Py_DECREF(self);
}

static void report_dead_callback(void) {
    if (Py_IsInitialized()) {
        PyErr_SetString(ClosedError, "C called a callback that no longer exists; keep the Function "
                                     "for as long as C may call it");
        PyErr_WriteUnraisable(NULL);
    }
}

/* For a callback that libffi could not hand over: one that is gone, or an exception on the way. */
static PyObject *fail_callback(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *function, *error;
    if (!PyArg_ParseTuple(args, "OO", &function, &error)) {
        return NULL;
    }
    if (function == Py_None) {
        report_dead_callback();
    } else {
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
        report((Function *)function, this_thread.call);
    }
    Py_RETURN_NONE;
}

static PyObject *dispatch_frame(PyObject *Py_UNUSED(module), PyObject *args) {
    Function *function;
    char *frame;
    if (!PyArg_ParseTuple(args, "O!O&", &FunctionType, &function, parse_address, &frame)) {
        return NULL;
    }
    dispatch(function, &this_thread, frame, NULL);
    Py_RETURN_NONE;
}

PyMethodDef callback_functions[] = {
    {"dispatch", dispatch_frame, METH_VARARGS, NULL},
    {"fail_callback", fail_callback, METH_VARARGS, NULL},
    {0},
};

#if INTEGER_REGISTERS == 6

/* A fixed table of entry points gives callbacks addresses with no writable code and no libffi.
 * Each puts its number in r11 and jumps to code that saves the argument registers as a frame. */
#define TRAMPOLINES 4096
#define TRAMPOLINE_BYTES 16

extern char structbind_trampolines[] __attribute__((visibility("hidden")));

/* clang-format off */
__asm__(
    ".pushsection .text\n"
    ".balign 16\n"
    "structbind_trampolines:\n"
    ".set .Lnumber, 0\n"
    ".rept " Py_STRINGIFY(TRAMPOLINES) "\n"
    "    endbr64\n"
    "    movl $.Lnumber, %r11d\n"
    "    jmp .Lsave_registers\n"
    "    .balign " Py_STRINGIFY(TRAMPOLINE_BYTES) "\n"
    "    .set .Lnumber, .Lnumber + 1\n"
    ".endr\n"
    ".Lsave_registers:\n"
    "    .cfi_startproc\n"
    "    subq $120, %rsp\n"
    "    .cfi_adjust_cfa_offset 120\n"
    "    movq %rdi, 0(%rsp)\n"
    "    movq %rsi, 8(%rsp)\n"
    "    movq %rdx, 16(%rsp)\n"
    "    movq %rcx, 24(%rsp)\n"
    "    movq %r8, 32(%rsp)\n"
    "    movq %r9, 40(%rsp)\n"
    "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
    "    movq %xmm\\n, 48 + 8 * \\n(%rsp)\n"
    "    .endr\n"
    "    movl %r11d, %edi\n"
    "    movq %rsp, %rsi\n"
    "    leaq 128(%rsp), %rdx\n"
    "    call structbind_enter\n"
    "    movq (%rsp), %rax\n"
    "    movq (%rsp), %xmm0\n"
    "    addq $120, %rsp\n"
    "    .cfi_adjust_cfa_offset -120\n"
    "    ret\n"
    "    .cfi_endproc\n"
    ".popsection\n");
/* clang-format on */

static Function *served[TRAMPOLINES]; /* Borrowed; NULL while a trampoline is free. */
static int next_trampoline, free_trampolines = TRAMPOLINES;

__attribute__((used, visibility("hidden"))) void structbind_enter(int number, char *frame,
                                                                  char *stack) {
    Thread *thread = current_thread();
    /* While Python exits, only code that it is still running may call back. */
    if (!Py_IsInitialized() && thread->call == NULL) {
        memset(frame, 0, 8);
        return;
    }
    int outer_error_number = thread->error_number;
    thread->error_number = errno;
    PyGILState_STATE state = PyGILState_Ensure();
    Function *function = served[number];
    /* A subclass's instance is still listed while the first part of its destructor runs. */
    if (function && Py_REFCNT(function) > 0) {
        dispatch(function, thread, frame, stack);
    } else {
        memset(frame, 0, 8);
        report_dead_callback();
    }
    PyGILState_Release(state);
    errno = thread->error_number;
    thread->error_number = outer_error_number;
}

/* Going round the table leaves a retired trampoline unused for as long as possible, so that a late
 * call is reported instead of reaching another callback. */
bool trampoline_claim(Function *function) {
    if (free_trampolines == 0) {
        return false;
    }
    while (served[next_trampoline]) {
        next_trampoline = (next_trampoline + 1) % TRAMPOLINES;
    }
    served[next_trampoline] = function;
    function->trampoline = next_trampoline + 1;
    function->pointer.address = structbind_trampolines + TRAMPOLINE_BYTES * next_trampoline;
    next_trampoline = (next_trampoline + 1) % TRAMPOLINES;
    free_trampolines--;
    return true;
}

void trampoline_retire(Function *function) {
    if (function->trampoline > 0) {
        served[function->trampoline - 1] = NULL;
        function->trampoline = 0;
        free_trampolines++;
    }
}

#else

bool trampoline_claim(Function *Py_UNUSED(function)) {
    return false;
}

void trampoline_retire(Function *Py_UNUSED(function)) {
}

#endif
