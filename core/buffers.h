/* Large host buffers: huge pages, kept for reuse so that the next case pays no page faults. */
#ifndef CT_CORE_BUFFERS_H
#define CT_CORE_BUFFERS_H

#include "core/memory.h"

typedef struct ct_buffers {
    ct_allocator allocator;
    struct ct_buffer *idle;
    size_t live_bytes, idle_bytes, keep_bytes;
} ct_buffers;

ct_buffers ct_buffers_make(void);
/* Idle buffers are kept only while live and idle together stay within `bytes`. Starts at 0, and
 * setting 0 again is all the clean-up there is. */
void ct_buffers_keep(ct_buffers *buffers, size_t bytes);

#endif
