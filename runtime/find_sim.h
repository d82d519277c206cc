/* The simulator is a library of its own, so that engines need not ship it. */
#ifndef WS_FIND_SIM_H
#define WS_FIND_SIM_H

#include "backend.h"

ws_status ws_find_sim_backend(const ws_backend **out, ws_error *err);

#endif
