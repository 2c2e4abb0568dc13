/* A git.exe for Wine that runs this machine's git, through the script beside it.
 * Wine can start a Unix program but not wait for it, so the script leaves its results in files. */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <windows.h>

typedef char *(CDECL *UnixName)(const wchar_t *);

static wchar_t program[MAX_PATH], name[2 * MAX_PATH], command[32768];

static const wchar_t *result(const wchar_t *ending) {
    swprintf(name, ARRAYSIZE(name), L"%ls.%lu.%ls", program, GetCurrentProcessId(), ending);
    return name;
}

static void pass_on(const wchar_t *ending, FILE *to) {
    FILE *from = _wfopen(result(ending), L"rb");
    _setmode(_fileno(to), _O_BINARY);
    for (int byte; from && (byte = fgetc(from)) != EOF;) fputc(byte, to);
    if (from) fclose(from);
    DeleteFileW(name);
}

int wmain(int count, wchar_t **arguments) {
    UnixName unix_name = (UnixName)(void *)GetProcAddress(GetModuleHandleW(L"kernel32"), "wine_get_unix_file_name");
    GetModuleFileNameW(NULL, program, MAX_PATH);
    int length = swprintf(command, ARRAYSIZE(command), L"sh \"%hs.sh\" %lu", unix_name(program), GetCurrentProcessId());
    for (int at = 1; at < count; at++)
        length += swprintf(command + length, ARRAYSIZE(command) - length, L" \"%ls\"", arguments[at]);

    STARTUPINFOW startup = {.cb = sizeof startup};
    PROCESS_INFORMATION started;
    if (!CreateProcessW(L"Z:\\bin\\sh", command, NULL, NULL, FALSE, 0, NULL, NULL, &startup, &started)) return 127;
    FILE *ended;
    while (!(ended = _wfopen(result(L"code"), L"r"))) Sleep(2);
    int code = 127;
    fscanf(ended, "%d", &code);
    fclose(ended);
    DeleteFileW(name);
    pass_on(L"out", stdout);
    pass_on(L"err", stderr);
    return code;
}
