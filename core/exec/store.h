/* The host memory of a context. It keeps the pages of one call warm for the next, since having the
 * system clear fresh ones can cost more than the work that is done on them.
 *
 * Any thread may take and give, also after a fork. Each buffer keeps the store alive, so it may be
 * given back after the store was closed. */
#ifndef CT_CORE_EXEC_STORE_H
#define CT_CORE_EXEC_STORE_H

#include "core/base/memory.h"

typedef struct ct_store ct_store;

ct_store *ct_store_new(ctpipe_error *error);
/* Frees what is idle, and the rest as it comes back. Takes NULL. */
void ct_store_close(ct_store *store);
ct_allocator *ct_store_allocator(ct_store *store);

/* Marks the start of a call. Idle memory stays within twice what recent calls had in use at once,
 * and, together with what this call has in use, within `limit` unless that is 0. */
void ct_store_begin_call(ct_store *store, size_t limit);

#endif
