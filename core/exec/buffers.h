/* Large host buffers: huge pages, kept for reuse so that the next case pays no page faults. */
#ifndef CT_CORE_EXEC_BUFFERS_H
#define CT_CORE_EXEC_BUFFERS_H

#include "core/base/memory.h"

#define CT_HUGE_PAGE (2 * CT_MIB)

typedef struct ct_buffers {
    ct_allocator allocator;
    struct ct_buffer *idle;
    size_t live_bytes, idle_bytes, keep_bytes;
    /* For memory that no budget counts to the byte: an idle buffer that is a little too large is
     * reused whole, and one that is too small is made to grow. */
    bool has_slack;
} ct_buffers;

ct_buffers ct_buffers_make(void);
/* Idle buffers are kept only while live and idle together stay within `bytes`. Starts at 0, and
 * setting 0 again is all the clean-up there is. */
void ct_buffers_keep(ct_buffers *buffers, size_t bytes);

/* Has the system clear the huge page that begins in the CT_HUGE_PAGE bytes from `bytes` on, if it
 * ends before `end`. Contents stay as they are, so other threads may be using them. */
void ct_buffer_populate(void *bytes, const void *end);

#endif
