/* The members of OrtCustomOp that tell the runtime an operator's name, inputs and outputs.
 *
 * They have no way to report a failure, and a Python function can always fail: a Ctrl-C is enough.
 * So Python writes the answers in front of each OrtCustomOp, and these only read them. */
#include "entry.h"

/* _register/slots.py declares the same three structs. */
typedef struct {
    int type;
    int characteristic;
} Port;

typedef struct {
    const Port *ports;
    int count;
    int at_least; /* How many tensors a variadic last port needs. */
    int is_mixed; /* Whether they may differ in type. */
} Side;

typedef struct {
    const char *name;
    Side inputs;
    Side outputs;
    int first_version;
    int last_version;
} Description;

static const Description *described(const void *op) {
    return (const Description *)op - 1;
}

static const char *GetName(const void *op) {
    return described(op)->name;
}

static const char *GetExecutionProviderType(const void *Py_UNUSED(op)) {
    return NULL; /* The CPU provider. */
}

static int GetInputMemoryType(const void *Py_UNUSED(op), size_t Py_UNUSED(index)) {
    return 0; /* OrtMemTypeDefault. */
}

static int GetStartVersion(const void *op) {
    return described(op)->first_version;
}

static int GetEndVersion(const void *op) {
    return described(op)->last_version;
}

#define DESCRIBE_SIDE(Name, side)                                                                  \
    static size_t Get##Name##TypeCount(const void *op) {                                           \
        return (size_t)described(op)->side.count;                                                  \
    }                                                                                              \
    static int Get##Name##Type(const void *op, size_t index) {                                     \
        return described(op)->side.ports[index].type;                                              \
    }                                                                                              \
    static int Get##Name##Characteristic(const void *op, size_t index) {                           \
        return described(op)->side.ports[index].characteristic;                                    \
    }                                                                                              \
    static int GetVariadic##Name##MinArity(const void *op) {                                       \
        return described(op)->side.at_least;                                                       \
    }                                                                                              \
    static int GetVariadic##Name##Homogeneity(const void *op) {                                    \
        return !described(op)->side.is_mixed;                                                      \
    }

DESCRIBE_SIDE(Input, inputs)
DESCRIBE_SIDE(Output, outputs)

int add_description_callbacks(PyObject *table) {
    return ADD(GetName) && ADD(GetExecutionProviderType) && ADD(GetInputMemoryType) &&
           ADD(GetStartVersion) && ADD(GetEndVersion) && ADD(GetInputTypeCount) &&
           ADD(GetInputType) && ADD(GetInputCharacteristic) && ADD(GetVariadicInputMinArity) &&
           ADD(GetVariadicInputHomogeneity) && ADD(GetOutputTypeCount) && ADD(GetOutputType) &&
           ADD(GetOutputCharacteristic) && ADD(GetVariadicOutputMinArity) &&
           ADD(GetVariadicOutputHomogeneity);
}
