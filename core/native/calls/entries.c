/* The addresses at which C calls callbacks, and the way from there into Python.
 *
 * The first table of entry points is part of the extension's code. Further tables are written when
 * that many callbacks are alive at once, and are never writable and executable together. */
#include "base/system.h"
#include "calls/calls.h"

#ifndef CONVENTION_LIBFFI

#define MAX_TABLES 1024

#if PY_VERSION_HEX >= 0x030D0000
#define current_thread_state PyThreadState_GetUnchecked
#else
#define current_thread_state _PyThreadState_UncheckedGet
#endif

/* What C needs of a callback that is gone, or when Python is, stays here until the entry is reused.
 */
typedef struct Entry {
    Function *function; /* Borrowed; NULL while the entry is free. */
    char *code;
    struct Entry *next_free;
    ATOMIC(size_t) detail;
    ResultPlace result;
#if WITHOUT_GIL
    PyMutex mutex; /* Guards `function`. */
#endif
} Entry;

static Entry *tables[MAX_TABLES];
static uint32_t entry_count;
static char *newest_code;

/* An entry is reused as late as possible, so that a late call is reported instead of reaching
 * another callback: only when the tables have no unused entry, and the longest free goes first. */
static Entry *first_free, *last_free;

static int add_table(void) {
    size_t index = entry_count / TABLE_ENTRIES;
    if (index == MAX_TABLES) {
        PyErr_Format(PyExc_MemoryError, "at most %u callbacks can exist at once", entry_count);
        return -1;
    }
    size_t size = (TABLE_ENTRIES + 1) * ENTRY_BYTES;
    Entry *table = calloc(TABLE_ENTRIES, sizeof(Entry));
    if (table == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    char *code = index == 0 ? convention_entries
                            : system_make_code(size, convention_write_entries, entry_count);
    if (code == NULL) {
        free(table);
        PyErr_Format(PyExc_MemoryError,
                     "%u callbacks exist, and this system gives no executable memory for more",
                     entry_count);
        return -1;
    }
    tables[index] = table;
    newest_code = code;
    return 0;
}

static Entry *take_entry(void) {
    uint32_t unused = entry_count % TABLE_ENTRIES;
    Entry *entry = first_free;
    if (unused == 0 && entry) {
        first_free = entry->next_free;
        return entry;
    }
    if (unused == 0 && add_table() < 0) {
        return NULL;
    }
    entry = &tables[entry_count++ / TABLE_ENTRIES][unused];
    entry->code = newest_code + unused * ENTRY_BYTES;
    return entry;
}

static void set_function(Entry *entry, Function *function) {
    LOCK_MUTEX(&entry->mutex);
    entry->function = function;
}

/* A new reference, or NULL. A subclass's instance is still listed while the first part of its
 * destructor runs, and the collector may clear a type before its instances. */
static inline Function *get_function(Entry *entry) {
    LOCK_MUTEX(&entry->mutex);
    Function *function = entry->function;
    return function && signature_of(function) && TRY_INCREF(function) ? function : NULL;
}

int entry_claim(Function *function) {
    LOCK_GRAPH;
    Entry *entry = take_entry();
    if (entry == NULL) {
        return -1;
    }
    entry->result = result_place(signature_of(function));
    entry->detail = signature_of(function)->detail;
    function->entry = entry;
    function->pointer.address = entry->code;
    ALLOW_LEASES(function);
    set_function(entry, function);
    return 0;
}

void entry_retire(Function *function) {
    Entry *entry = function->entry;
    if (entry == NULL) {
        return;
    }
    function->entry = NULL;
    set_function(entry, NULL);
    LOCK_GRAPH;
    entry->next_free = NULL;
    if (first_free) {
        last_free->next_free = entry;
    } else {
        first_free = entry;
    }
    last_free = entry;
}

__attribute__((used)) size_t callback_enter(uint32_t number, char *frame) {
    Entry *entry = &tables[number / TABLE_ENTRIES][number % TABLE_ENTRIES];
    size_t detail = entry->detail;
    Thread *thread = current_thread();
    /* Inside a call of ours Python is still there, even if it has begun to exit. */
    bool is_guest = thread->call == NULL;
    if (is_guest && !guest_admit()) {
        zero_result(&entry->result, frame);
        return detail;
    }
    ErrorNumbers outer = thread->errors;
    errors_take_from_c(&thread->errors);
    if (is_guest) {
        guest_adopt(thread);
    }
    /* A call of ours has noted the thread's state, which saves looking it up. Other code under that
     * call may have taken the GIL again. */
    PyThreadState *state = is_guest ? NULL : thread->released;
    bool resumes = state && current_thread_state() != state;
    PyGILState_STATE lock = PyGILState_UNLOCKED;
    if (resumes) {
        PyEval_RestoreThread(state);
    } else {
        lock = PyGILState_Ensure();
    }
    Function *function = get_function(entry);
    if (function) {
        callback_run(function, thread, frame);
        Py_DECREF(function);
    } else {
        zero_result(&entry->result, frame);
        report_dead_callback();
    }
    if (resumes) {
        thread->released = PyEval_SaveThread();
    } else {
        PyGILState_Release(lock);
    }
    if (is_guest) {
        guest_leave();
    }
    errors_give_to_c(&thread->errors);
    thread->errors = outer;
    return detail;
}

#endif
