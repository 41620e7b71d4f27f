#include "core/exec/buffers.h"

#include "core/base/text.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HEADER_BYTES = 64, SMALLEST_MAPPING = 1 << 20 };

/* Stands just before the bytes that the user sees. */
struct ct_buffer {
    struct ct_buffer *next;
    size_t bytes; /* with this header */
    bool mapped;
};

static struct ct_buffer *map_huge_pages(size_t bytes) {
    char *area = mmap(NULL, bytes + CT_HUGE_PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return NULL;
    size_t lead = -(uintptr_t)area % CT_HUGE_PAGE;
    if (lead > 0)
        munmap(area, lead);
    munmap(area + lead + bytes, CT_HUGE_PAGE - lead);
    madvise(area + lead, bytes, MADV_HUGEPAGE); /* only advice */
    return (struct ct_buffer *)(area + lead);
}

static struct ct_buffer *create(size_t bytes, bool mapped) {
    void *block = NULL;
    if (mapped)
        block = map_huge_pages(bytes);
    else if (posix_memalign(&block, HEADER_BYTES, bytes) != 0)
        block = NULL;
    if (block)
        *(struct ct_buffer *)block = (struct ct_buffer){.bytes = bytes, .mapped = mapped};
    return block;
}

static struct ct_buffer *unlink_idle(ct_buffers *buffers, struct ct_buffer **link) {
    struct ct_buffer *buffer = *link;
    *link = buffer->next;
    buffers->idle_bytes -= buffer->bytes;
    return buffer;
}

/* Frees the buffers that have been idle longest until `incoming` more bytes fit under `limit`. */
static void trim(ct_buffers *buffers, size_t incoming, size_t limit) {
    while (buffers->idle && buffers->live_bytes + buffers->idle_bytes + incoming > limit) {
        struct ct_buffer **oldest = &buffers->idle;
        while ((*oldest)->next)
            oldest = &(*oldest)->next;
        struct ct_buffer *buffer = unlink_idle(buffers, oldest);
        munmap(buffer, buffer->bytes);
    }
}

/* Takes out the idle buffer of `least` to `most` bytes that is nearest to `wanted`, if any. */
static struct ct_buffer *nearest_idle(ct_buffers *buffers, size_t wanted, size_t least,
                                      size_t most) {
    struct ct_buffer **best = NULL;
    size_t best_distance = SIZE_MAX;
    for (struct ct_buffer **link = &buffers->idle; *link; link = &(*link)->next) {
        size_t size = (*link)->bytes, distance = CT_MAX(size, wanted) - CT_MIN(size, wanted);
        if (size >= least && size <= most && distance < best_distance) {
            best = link;
            best_distance = distance;
        }
    }
    return best ? unlink_idle(buffers, best) : NULL;
}

/* An idle buffer that is large enough and at most twice the size, less its excess. */
static struct ct_buffer *reuse(ct_buffers *buffers, size_t bytes) {
    struct ct_buffer *buffer = nearest_idle(buffers, bytes, bytes, 2 * bytes);
    if (buffer && buffer->bytes > bytes + (buffers->has_slack ? bytes / 4 : 0)) {
        munmap((char *)buffer + bytes, buffer->bytes - bytes);
        buffer->bytes = bytes;
    }
    return buffer;
}

/* Moves a buffer's pages to the start of a new and larger one, so that only the rest are fresh. */
static struct ct_buffer *grow(struct ct_buffer *smaller, size_t bytes) {
    size_t warm_bytes = smaller->bytes;
    struct ct_buffer *larger = map_huge_pages(bytes);
    if (larger &&
        mremap(smaller, warm_bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, larger) != MAP_FAILED) {
        larger->bytes = bytes;
        return larger;
    }
    /* A failed move may have unmapped `larger`, whose addresses another thread may have by now.
     * It has no pages, so leaving it costs none. */
    munmap(smaller, warm_bytes);
    return create(bytes, true);
}

static struct ct_buffer *find_or_create(ct_buffers *buffers, size_t bytes) {
    if (CT_ADDRESS_SANITIZER || bytes < SMALLEST_MAPPING)
        return create(bytes, false);
    bytes = (bytes + SMALLEST_MAPPING - 1) & -(size_t)SMALLEST_MAPPING;
    struct ct_buffer *buffer = reuse(buffers, bytes);
    if (buffer)
        return buffer;
    buffer = buffers->has_slack ? nearest_idle(buffers, bytes, bytes / 2, bytes) : NULL;
    trim(buffers, bytes, buffers->keep_bytes);
    buffer = buffer ? grow(buffer, bytes) : create(bytes, true);
    if (buffer || !buffers->idle)
        return buffer;
    trim(buffers, 0, 0); /* under a limit on address space, that may make room */
    return create(bytes, true);
}

static void *take(ct_allocator *self, size_t bytes, ctpipe_error *error) {
    ct_buffers *buffers = (ct_buffers *)self;
    struct ct_buffer *buffer =
        bytes <= PTRDIFF_MAX / 2 ? find_or_create(buffers, bytes + HEADER_BYTES) : NULL;
    if (!buffer) {
        ct_set_error(error, CTPIPE_ERROR_MEMORY, "out of memory: cannot allocate %s",
                     ct_byte_size(bytes).text);
        return NULL;
    }
    buffers->live_bytes += buffer->bytes;
    return (char *)buffer + HEADER_BYTES;
}

static void give(ct_allocator *self, void *bytes) {
    if (!bytes)
        return;
    ct_buffers *buffers = (ct_buffers *)self;
    struct ct_buffer *buffer = (struct ct_buffer *)((char *)bytes - HEADER_BYTES);
    buffers->live_bytes -= buffer->bytes;
    if (!buffer->mapped) {
        free(buffer);
        return;
    }
    buffer->next = buffers->idle;
    buffers->idle = buffer;
    buffers->idle_bytes += buffer->bytes;
    trim(buffers, 0, buffers->keep_bytes);
}

ct_buffers ct_buffers_make(void) {
    return (ct_buffers){.allocator = {.take = take, .give = give}};
}

void ct_buffers_keep(ct_buffers *buffers, size_t bytes) {
    buffers->keep_bytes = bytes;
    trim(buffers, 0, bytes);
}

void ct_buffer_populate(void *bytes, const void *end) {
#ifdef MADV_POPULATE_WRITE
    size_t lead = -(uintptr_t)bytes % CT_HUGE_PAGE;
    if ((const char *)end - (char *)bytes >= (ptrdiff_t)(lead + CT_HUGE_PAGE))
        madvise((char *)bytes + lead, CT_HUGE_PAGE, MADV_POPULATE_WRITE); /* only advice */
#endif
}
