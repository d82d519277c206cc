/* What ties a generated header to its bundle. */
#ifndef WS_SIGNATURE_H
#define WS_SIGNATURE_H

#include "bundle.h"

/* The digest of docs/bundles.md. Programs hold such numbers, so it can never change. */
uint64_t ws_signature_digest(const ws_bundle *bundle, const wsb_kernel *record);
/* Appends the kernel's tensors and scalars to a message. */
void ws_signature_list(const ws_bundle *bundle, const wsb_kernel *record, ws_error *err);

#endif
