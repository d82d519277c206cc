/* Gives a test's `main` its arguments in UTF-8, and its output bare line feeds. */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <windows.h>

enum { MAX_ARGUMENTS = 8, ARGUMENT_BYTES = 4096 };

int main(int argc, char **argv);

int wmain(int argc, wchar_t **wide)
{
    static char texts[MAX_ARGUMENTS][ARGUMENT_BYTES], *argv[MAX_ARGUMENTS + 1];
    if (argc > MAX_ARGUMENTS) return 2;
    for (int i = 0; i < argc; i++)
        WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, argv[i] = texts[i], ARGUMENT_BYTES, NULL, NULL);
    _setmode(_fileno(stdout), _O_BINARY);
    return main(argc, argv);
}
