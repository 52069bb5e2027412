/* system.h for Windows. */
#include "base/system.h"

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <malloc.h>
#include <psapi.h>

#define MOST_MODULES 1024

/* Stands for the running process. No module is ever at this address. */
#define PROCESS ((void *)-1)

static _Thread_local uint32_t last_error;

char *system_allocate(size_t size, size_t alignment) {
    if (alignment <= SYSTEM_FREE_ALIGNMENT) {
        return calloc(1, size + 1);
    }
    void *data = _aligned_malloc(size + 1, alignment);
    return data ? memset(data, 0, size) : NULL;
}

void system_free_aligned(char *data) {
    _aligned_free(data);
}

size_t system_allocated_size(void *data) {
    return _msize(data);
}

int system_physical_memory(PhysicalMemory *memory) {
    /* PROCESS_MEMORY_COUNTERS_EX2, which older headers lack. A Windows from before 2023 leaves the
     * private working set alone, and then the shared pages count too. */
    struct {
        PROCESS_MEMORY_COUNTERS_EX counters;
        SIZE_T private_working_set;
        ULONG64 shared_commit;
    } process = {0};
    MEMORYSTATUSEX machine = {.dwLength = sizeof machine};
    if (!GlobalMemoryStatusEx(&machine) ||
        !K32GetProcessMemoryInfo(GetCurrentProcess(), (void *)&process, sizeof process)) {
        PyErr_SetFromWindowsErr(0);
        return -1;
    }
    memory->process = process.private_working_set ?: process.counters.WorkingSetSize;
    memory->total = machine.ullTotalPhys;
    memory->available = machine.ullAvailPhys;
    return 0;
}

bool system_is_mapped(const char *address) {
    MEMORY_BASIC_INFORMATION region;
    return VirtualQuery(address, &region, sizeof region) != 0 && region.State == MEM_COMMIT;
}

bool system_is_writable(char *address) {
    DWORD writable =
        PAGE_READWRITE | PAGE_WRITECOPY | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
    MEMORY_BASIC_INFORMATION region;
    return VirtualQuery(address, &region, sizeof region) != 0 && region.State == MEM_COMMIT &&
           (region.Protect & writable);
}

char *system_make_code(size_t size, void (*write)(char *code, uint32_t first), uint32_t first) {
    char *code = VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    if (code == NULL) {
        return NULL;
    }
    write(code, first);
    DWORD before;
    if (!VirtualProtect(code, size, PAGE_EXECUTE_READ, &before)) {
        VirtualFree(code, 0, MEM_RELEASE);
        return NULL;
    }
    FlushInstructionCache(GetCurrentProcess(), code, size);
    return code;
}

double system_seconds(void) {
    return 1e-3 * (double)GetTickCount64();
}

size_t system_stack_left(void) {
    ULONG_PTR lowest, highest;
    GetCurrentThreadStackLimits(&lowest, &highest);
    size_t left = (uintptr_t)__builtin_frame_address(0) - lowest;
    return left < highest - lowest ? left : SIZE_MAX;
}

static void (*thread_exit_action)(void *);

static void WINAPI run_thread_exit_action(void *argument) {
    thread_exit_action(argument);
}

bool system_at_thread_exit(void (*action)(void *), void *argument) {
    LOCK_GRAPH;
    static DWORD key = FLS_OUT_OF_INDEXES;
    if (key == FLS_OUT_OF_INDEXES) {
        thread_exit_action = action;
        key = FlsAlloc(run_thread_exit_action);
    }
    return key != FLS_OUT_OF_INDEXES && FlsSetValue(key, argument);
}

bool system_after_fork(void (*action)(void)) {
    (void)action;
    return true;
}

/* Python's own encoding for paths is UTF-8 here, but C reads them in the ANSI code page. */
PyObject *system_encode_path(PyObject *path) {
    PyObject *text = NULL;
    if (!PyUnicode_FSDecoder(path, &text)) {
        return NULL;
    }
    PyObject *bytes = PyUnicode_EncodeCodePage((int)GetACP(), text, "strict");
    if (bytes == NULL && PyErr_ExceptionMatches(PyExc_UnicodeEncodeError)) {
        PyErr_Format(PyExc_ValueError,
                     "code page %u, in which C reads a path, cannot spell %R; use a function that "
                     "takes a WString, or pass str(path) to one that takes UTF-8",
                     GetACP(), text);
    }
    Py_DECREF(text);
    return bytes;
}

void system_restore_last_error(void) {
    SetLastError(last_error);
}

void system_save_last_error(void) {
    uint32_t code = GetLastError();
    last_error = code;
}

uint32_t *system_last_error(void) {
    return &last_error;
}

/* Windows binds every import when a library loads, and each to a library that it names, so neither
 * flag changes anything. The search for a bare name is Python's own: it leaves out the current
 * folder, and includes those given to os.add_dll_directory. */
void *system_open_library(PyObject *path, bool Py_UNUSED(global_symbols), bool Py_UNUSED(lazy)) {
    if (path == Py_None) {
        return PROCESS;
    }
    wchar_t *name = PyUnicode_AsWideCharString(path, NULL);
    if (name == NULL) {
        return NULL;
    }
    DWORD search = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, mode;
    if (wcschr(name, L'\\')) {
        search |= LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
    }
    /* Or a damaged file would open a dialog box. */
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
    HMODULE library = LoadLibraryExW(name, NULL, search);
    DWORD error = GetLastError();
    SetThreadErrorMode(mode, NULL);
    PyMem_Free(name);
    return library ? (void *)library : PyErr_SetFromWindowsErr((int)error);
}

/* system_windows_libc.c */
void *find_linked_function(const char *symbol);

static void *find_in(HMODULE library, const char *symbol) {
    void *address = (void *)GetProcAddress(library, symbol);
    if (address == NULL && library == GetModuleHandleW(L"ucrtbase.dll")) {
        return find_linked_function(symbol);
    }
    return address;
}

/* Python's C runtime comes first, since ntdll and msvcrt have functions of the same names. */
static void *find_in_process(const char *symbol) {
    HMODULE modules[MOST_MODULES] = {GetModuleHandleW(L"ucrtbase.dll")};
    DWORD bytes = 0;
    K32EnumProcessModules(GetCurrentProcess(), modules + 1, sizeof modules - sizeof *modules,
                          &bytes);
    size_t count = Py_MIN(1 + bytes / sizeof *modules, MOST_MODULES);
    void *address = NULL;
    for (size_t i = 0; i < count && address == NULL; i++) {
        address = find_in(modules[i], symbol);
    }
    return address;
}

void *system_find_symbol(void *library, const char *symbol) {
    return library == PROCESS ? find_in_process(symbol) : find_in(library, symbol);
}

#endif
