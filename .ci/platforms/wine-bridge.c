/* A Windows program that runs the Linux program of its own name: cc.exe runs linux/cc in the same
 * folder. Under Wine, Python can start a Linux program but can neither wait for it nor share pipes
 * with it, so this one waits, and passes the three standard streams through files. */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* $0 is this program, and the files of the three streams come before its arguments. A source that
 * includes a header by its Windows path is first rewritten to use the Linux one. The
 * caller's environment does not get this far, so messages are always in the C locale. */
#define SCRIPT                                                                                     \
    "in=$1 out=$2 err=$3 name=${0##*/}; shift 3;"                                                  \
    "for file in \"$in\" \"$@\"; do case $file in \"$in\" | *.c | *.cc | *.cpp)"                   \
    "  grep -qs '\"Z:' \"$file\" && sed -i '/include.*\"Z:/{s|Z:||;s|\\\\|/|g}' \"$file\";"        \
    "esac; done;"                                                                                  \
    "LC_ALL=C exec \"${0%/*}/linux/${name%.*}\" \"$@\" <\"$in\" >\"$out\" 2>\"$err\""

typedef LONG(WINAPI *Spawn)(char *const arguments[], int wait);

/* UTF-8, with each Z:\a\b as /a/b. A backslash outside a path, as in a macro's value, stays. */
static char *for_linux(const wchar_t *argument) {
    int size = WideCharToMultiByte(CP_UTF8, 0, argument, -1, NULL, 0, NULL, NULL);
    char *text = malloc(size), *to = text;
    WideCharToMultiByte(CP_UTF8, 0, argument, -1, text, size, NULL, NULL);
    int is_path = strncmp(text, "-D", 2) != 0;
    for (char *from = text; *from; from++) {
        if ((*from == 'Z' || *from == 'z') && from[1] == ':' &&
            (from[2] == '\\' || from[2] == '/')) {
            from += 2;
        }
        *to++ = is_path && *from == '\\' ? '/' : *from;
    }
    *to = 0;
    return text;
}

static void copy(int from, int to) {
    char buffer[65536];
    _setmode(from, _O_BINARY);
    _setmode(to, _O_BINARY);
    for (int count; (count = _read(from, buffer, sizeof buffer)) > 0;) {
        _write(to, buffer, count);
    }
}

int wmain(int count, wchar_t **given) {
    char **arguments = calloc(count + 8, sizeof *arguments);
    arguments[0] = "/bin/sh";
    arguments[1] = "-c";
    arguments[2] = SCRIPT;
    wchar_t self[MAX_PATH], folder[MAX_PATH], streams[3][MAX_PATH];
    GetModuleFileNameW(NULL, self, MAX_PATH);
    arguments[3] = for_linux(self);
    GetTempPathW(MAX_PATH, folder);
    for (int stream = 0; stream < 3; stream++) {
        GetTempFileNameW(folder, L"cc", 0, streams[stream]);
        arguments[4 + stream] = for_linux(streams[stream]);
    }
    for (int index = 1; index < count; index++) {
        arguments[6 + index] = for_linux(given[index]);
        if (wcscmp(given[index], L"-") == 0) {
            int input = _wopen(streams[0], _O_WRONLY);
            copy(0, input);
            _close(input);
        }
    }
    Spawn spawn = (Spawn)(void *)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
    LONG status = spawn(arguments, TRUE);
    _wremove(streams[0]);
    for (int stream = 1; stream < 3; stream++) {
        int output = _wopen(streams[stream], _O_RDONLY);
        copy(output, stream);
        _close(output);
        _wremove(streams[stream]);
    }
    return status;
}
