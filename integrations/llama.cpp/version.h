#ifndef WS_LLAMA_VERSION_H
#define WS_LLAMA_VERSION_H

#include <stdbool.h>

/* Whether the program's ggml is the one whose headers this library was built with. If not, says so. */
bool ggml_is_compatible(void);

#endif
