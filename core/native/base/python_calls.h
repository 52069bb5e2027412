/* Every method that C calls on the Python layer. `_native.pyi` declares each one's signature. */
#ifndef STRUCTBIND_BASE_PYTHON_CALLS_H
#define STRUCTBIND_BASE_PYTHON_CALLS_H

/* clang-format off */
#define PYTHON_METHODS(X) \
    /* Codec: The codec that a pointer points to, which may have been declared after it. */ \
    X(TARGET, "target") \
    /* Codec: Whether memory that holds another type may be used as this one. */ \
    X(ACCEPTS, "accepts") \
    /* Codec: The message for a value of another type, which says how two of one name differ. */ \
    X(MISMATCH, "mismatch") \
    /* Codec: A view of another library's object, to use as a pointer. */ \
    X(ADAPT, "adapt") \
    /* Codec: The codec of an array of this type. */ \
    X(ARRAY, "array") \
    /* Codec: A view of a numpy array that holds exactly this type, or None. */ \
    X(ELEMENTS_OF, "elements_of") \
    /* Codec: This type's format, item size and shape in the buffer protocol. */ \
    X(EXPORT, "export") \
    /* Codec: The message for a name that is no field. */ \
    X(NO_FIELD, "no_field") \
    /* Codec: Works out whether this type leads to a field that has a count. */ \
    X(FIND_COUNTS, "find_counts") \
    /* Codec: An enum's value that is no member. */ \
    X(UNLISTED, "unlisted") \
    /* Pointer: Makes the class that a subscript names. */ \
    X(SPECIALISE, "_specialise") \
    /* Pointer: Wraps an object that C does not know. */ \
    X(WRAP_OTHER, "_wrap_other") \
    /* The module of markers: The annotation that Id[T] stands for. */ \
    X(NUMBERED, "numbered") \
    /* A form's source: Works out the form's steps. Its messages come from `misfit` too. */ \
    X(DERIVE, "derive") \
    /* Signature: The message for arguments that are unknown, repeated, missing or too many. */ \
    X(MISFIT, "misfit") \
    /* Signature: The fixed signature of a variadic call with these kinds of extra arguments. */ \
    X(VARIANT, "variant") \
    /* Signature: An unusual variadic argument as an int or a float, if it stands for one. */ \
    X(PROMOTE, "promote") \
    /* Signature, on a machine with no convention: Calls an address with a frame. */ \
    X(INVOKE, "invoke") \
    /* Signature, on such a machine: Gives a callback an address. */ \
    X(SERVE, "serve")
/* clang-format on */

typedef enum {
#define AS_ENUMERATOR(name, spelling) PYTHON_##name,
    PYTHON_METHODS(AS_ENUMERATOR)
#undef AS_ENUMERATOR
} PythonMethod;

int python_calls_setup(void);
PyObject *call_python_with(PythonMethod method, void *const *objects, size_t count);

/* call_python(PYTHON_ACCEPTS, wanted, given) is `wanted.accepts(given)`, as a new reference. */
#define call_python(method, ...)                                                                   \
    call_python_with(method, (void *[]){__VA_ARGS__},                                              \
                     sizeof((void *[]){__VA_ARGS__}) / sizeof(void *))

#endif
