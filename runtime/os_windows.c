/* A private file has no check of its own here: it takes the access list of its folder, and the default cache
 * folder, under %LOCALAPPDATA%, is its user's alone. */
#include "os.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

enum { MAX_VARIABLE = 32768, MAX_TRANSFER = 1 << 30, SHORT_PATH = MAX_PATH - 12 };
enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

static int last_error(void)
{
    static const struct {
        DWORD error;
        int code;
    } codes[] = {{ERROR_FILE_NOT_FOUND, ENOENT},
                 {ERROR_PATH_NOT_FOUND, ENOENT},
                 {ERROR_BAD_NETPATH, ENOENT},
                 {ERROR_INVALID_NAME, EINVAL},
                 {ERROR_ACCESS_DENIED, EACCES},
                 {ERROR_SHARING_VIOLATION, EBUSY},
                 {ERROR_FILE_EXISTS, EEXIST},
                 {ERROR_ALREADY_EXISTS, EEXIST},
                 {ERROR_DISK_FULL, ENOSPC},
                 {ERROR_NOT_ENOUGH_MEMORY, ENOMEM},
                 {ERROR_NO_UNICODE_TRANSLATION, EILSEQ},
                 {ERROR_INSUFFICIENT_BUFFER, ENAMETOOLONG}};
    const DWORD error = GetLastError();
    for (size_t i = 0; i < sizeof codes / sizeof codes[0]; i++)
        if (codes[i].error == error) return codes[i].code;
    return EIO;
}

static bool widen(const char *text, wchar_t wide[WS_OS_PATH_MAX])
{
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, WS_OS_PATH_MAX) > 0;
}

/* Gives the whole length, and leaves `text` empty if that does not fit. */
static size_t narrow(const wchar_t *wide, char *text, size_t capacity)
{
    if (!WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, (int)capacity, NULL, NULL)) text[0] = '\0';
    return (size_t)WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL) - 1;
}

static bool narrow_path(const wchar_t *wide, char path[WS_OS_PATH_MAX])
{
    narrow(wide, path, WS_OS_PATH_MAX);
    for (char *slash = path; (slash = strchr(slash, '\\'));) *slash = '/';
    return path[0] != '\0';
}

/* An absolute path with backslashes. A long one gets the prefix that lifts the limit of 260 characters. */
static int widen_path(const char *path, wchar_t wide[WS_OS_PATH_MAX])
{
    wchar_t full[WS_OS_PATH_MAX - 8];
    if (!*path) return ENOENT;
    const DWORD length = widen(path, wide) ? GetFullPathNameW(wide, WS_OS_PATH_MAX - 8, full, NULL) : 0;
    if (length == 0) return last_error();
    if (length >= WS_OS_PATH_MAX - 8) return ENAMETOOLONG;
    const bool on_drive = full[1] == L':', on_share = !on_drive && full[2] != L'?' && full[2] != L'.';
    if (length >= SHORT_PATH && (on_drive || on_share))
        wcscat(wcscpy(wide, on_drive ? L"\\\\?\\" : L"\\\\?\\UNC"), full + on_share);
    else
        wcscpy(wide, full);
    return 0;
}

size_t ws_os_variable(const char *name, char *value, size_t capacity)
{
    wchar_t wide_name[WS_OS_PATH_MAX], wide[MAX_VARIABLE];
    const DWORD length = widen(name, wide_name) ? GetEnvironmentVariableW(wide_name, wide, MAX_VARIABLE) : 0;
    return narrow(length > 0 && length < MAX_VARIABLE ? wide : L"", value, capacity);
}

/* Windows counts tenths of a microsecond, from 1601. */
static int64_t nanoseconds(FILETIME time)
{
    const uint64_t ticks_until_1970 = UINT64_C(116444736000000000);
    return (int64_t)((((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) - ticks_until_1970) * 100);
}

int64_t ws_os_now(void)
{
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return nanoseconds(now);
}

bool ws_os_locale_enter(ws_os_locale *saved)
{
    saved->mode = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
    saved->previous = _wcsdup(_wsetlocale(LC_ALL, NULL));
    if (saved->previous)
        _wsetlocale(LC_ALL, L"C");
    else
        _configthreadlocale(saved->mode);
    return saved->previous != NULL;
}

void ws_os_locale_leave(const ws_os_locale *saved)
{
    _wsetlocale(LC_ALL, saved->previous);
    _configthreadlocale(saved->mode);
    free(saved->previous);
}

int ws_os_file_describe(const char *path, ws_os_file_info *info)
{
    wchar_t wide[WS_OS_PATH_MAX];
    WIN32_FILE_ATTRIBUTE_DATA data;
    *info = (ws_os_file_info){0};
    const int code = widen_path(path, wide);
    if (code) return code;
    if (!GetFileAttributesExW(wide, GetFileExInfoStandard, &data)) return last_error();
    info->size = (uint64_t)data.nFileSizeHigh << 32 | data.nFileSizeLow;
    info->modified = nanoseconds(data.ftLastWriteTime);
    return 0;
}

/* Only the low 32 bits of a handle count. */
static HANDLE handle_of(ws_os_file file)
{
    return LongToHandle(file.descriptor);
}

static int open_file(const char *path, DWORD rights, DWORD disposition, ws_os_file *file)
{
    wchar_t wide[WS_OS_PATH_MAX];
    const int code = widen_path(path, wide);
    if (code) return code;
    HANDLE handle = CreateFileW(wide, rights, SHARE_ALL, NULL, disposition, FILE_ATTRIBUTE_NORMAL, NULL);
    if (handle == INVALID_HANDLE_VALUE) return last_error();
    LARGE_INTEGER size;
    *file = (ws_os_file){HandleToLong(handle), GetFileSizeEx(handle, &size) ? (uint64_t)size.QuadPart : 0};
    return 0;
}

int ws_os_open(const char *path, ws_os_access access, ws_os_file *file)
{
    (void)access;
    return open_file(path, GENERIC_READ, OPEN_EXISTING, file);
}

int ws_os_create(const char *path, ws_os_access access, const char *replaced, ws_os_file *file)
{
    (void)access, (void)replaced;
    return open_file(path, GENERIC_WRITE, CREATE_NEW, file);
}

int ws_os_read(ws_os_file file, void *bytes, size_t size, size_t *done)
{
    DWORD got = 0;
    const bool read = ReadFile(handle_of(file), bytes, size < MAX_TRANSFER ? size : MAX_TRANSFER, &got, NULL);
    *done = got;
    return read || GetLastError() == ERROR_BROKEN_PIPE ? 0 : last_error();
}

int ws_os_write(ws_os_file file, const void *bytes, size_t size, size_t *done)
{
    DWORD put = 0;
    const bool written =
        WriteFile(handle_of(file), bytes, size < MAX_TRANSFER ? size : MAX_TRANSFER, &put, NULL);
    *done = put;
    return written ? 0 : last_error();
}

int ws_os_close(ws_os_file file)
{
    return CloseHandle(handle_of(file)) ? 0 : last_error();
}

int ws_os_rename(const char *from, const char *to)
{
    wchar_t wide_from[WS_OS_PATH_MAX], wide_to[WS_OS_PATH_MAX];
    int code = widen_path(from, wide_from);
    if (!code) code = widen_path(to, wide_to);
    return code || MoveFileExW(wide_from, wide_to, MOVEFILE_REPLACE_EXISTING) ? code : last_error();
}

int ws_os_remove(const char *path)
{
    wchar_t wide[WS_OS_PATH_MAX];
    const int code = widen_path(path, wide);
    return code || DeleteFileW(wide) ? code : last_error();
}

void ws_os_touch(const char *path)
{
    ws_os_file file = {0};
    FILETIME now;
    if (open_file(path, FILE_WRITE_ATTRIBUTES, OPEN_EXISTING, &file) != 0) return;
    GetSystemTimeAsFileTime(&now);
    SetFileTime(handle_of(file), NULL, NULL, &now);
    ws_os_close(file);
}

static bool is_folder(const wchar_t *path)
{
    const DWORD attributes = GetFileAttributesW(path);
    return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY);
}

int ws_os_make_folder(const char *path, ws_os_access access)
{
    (void)access;
    wchar_t wide[WS_OS_PATH_MAX];
    int code = widen_path(path, wide);
    if (code || is_folder(wide)) return code;
    /* The first components may be a drive or a share, which cannot be made, so only the last failure counts.
     */
    for (wchar_t *slash = wide; (slash = wcschr(slash + 1, L'\\')); *slash = L'\\') {
        *slash = L'\0';
        CreateDirectoryW(wide, NULL);
    }
    code = CreateDirectoryW(wide, NULL) ? 0 : last_error();
    return is_folder(wide) ? 0 : code;
}

void ws_os_list_folder(const char *folder, void (*visit)(void *context, const char *name), void *context)
{
    char text[WS_OS_PATH_MAX];
    wchar_t pattern[WS_OS_PATH_MAX];
    WIN32_FIND_DATAW entry;
    if (!ws_os_join(text, folder, "*") || widen_path(text, pattern) != 0) return;
    HANDLE listing = FindFirstFileW(pattern, &entry);
    if (listing == INVALID_HANDLE_VALUE) return;
    do {
        if (narrow_path(entry.cFileName, text)) visit(context, text);
    } while (FindNextFileW(listing, &entry));
    FindClose(listing);
}

bool ws_os_cache_folder(char folder[WS_OS_PATH_MAX])
{
    return ws_os_path_variable("LOCALAPPDATA", folder);
}

/* Neither a library nor what it needs is ever taken from the current folder. */
void *ws_os_library_open(const char *name, char reason[WS_OS_REASON_SIZE])
{
    wchar_t wide[WS_OS_PATH_MAX], text[WS_OS_REASON_SIZE / 4] = L"";
    const bool is_path = strpbrk(name, "/\\") != NULL;
    const DWORD search = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | (is_path ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0);
    DWORD mode = 0;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode); /* or a damaged file would open a dialog */
    const bool named = is_path ? widen_path(name, wide) == 0 : widen(name, wide);
    HMODULE library = named ? LoadLibraryExW(wide, NULL, search) : NULL;
    const DWORD error = GetLastError();
    SetThreadErrorMode(mode, NULL);
    if (library) return library;

    char cause[WS_OS_REASON_SIZE / 2];
    FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
                   NULL, error, 0, text, sizeof text / sizeof text[0], NULL);
    narrow(text, cause, sizeof cause);
    snprintf(reason, WS_OS_REASON_SIZE, "%s: %s(error %lu)", name, cause, error);
    return NULL;
}

void *ws_os_library_if_loaded(const char *name)
{
    wchar_t wide[WS_OS_PATH_MAX];
    HMODULE library;
    return widen(name, wide) && GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN, wide, &library) ? library
                                                                                                  : NULL;
}

void *ws_os_library_symbol(void *library, const char *name)
{
    return (void *)GetProcAddress(library, name);
}

static bool is_absolute(const char *path)
{
    return (path[1] == ':' && strspn(path + 2, "/\\") > 0) || strspn(path, "/\\") >= 2;
}

/* Windows's own order, less the current folder: the program's, System32, where drivers put theirs, and PATH.
 */
bool ws_os_library_folder(size_t index, char folder[WS_OS_PATH_MAX])
{
    if (index == 0) {
        if (!ws_os_path_of_program(folder)) return false;
        ws_os_cut_name(folder);
        return true;
    }
    if (index == 1) {
        wchar_t wide[WS_OS_PATH_MAX];
        return GetSystemDirectoryW(wide, WS_OS_PATH_MAX) > 0 && narrow_path(wide, folder);
    }
    char list[MAX_VARIABLE];
    ws_os_variable("PATH", list, sizeof list);
    for (size_t item = 0, next = 2; ws_os_list_item(list, ';', item, folder); item++)
        if (is_absolute(folder) && next++ == index) return true;
    return false;
}

bool ws_os_path_of_library(void *library, char path[WS_OS_PATH_MAX])
{
    wchar_t wide[WS_OS_PATH_MAX];
    const DWORD length = GetModuleFileNameW(library, wide, WS_OS_PATH_MAX);
    return length > 0 && length < WS_OS_PATH_MAX && narrow_path(wide, path);
}

bool ws_os_path_of_program(char path[WS_OS_PATH_MAX])
{
    return ws_os_path_of_library(NULL, path);
}

bool ws_os_path_of_code(const void *address, char path[WS_OS_PATH_MAX])
{
    const DWORD flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    HMODULE library;
    return GetModuleHandleExW(flags, address, &library) && ws_os_path_of_library(library, path);
}
