/* The one allocator. Each function that returns NULL has set `error` to CTPIPE_ERROR_MEMORY. */
#ifndef CT_CORE_BASE_MEMORY_H
#define CT_CORE_BASE_MEMORY_H

#include "core/base/error.h"

#define CT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CT_MAX(a, b) ((a) > (b) ? (a) : (b))
#define CT_MIB ((size_t)1 << 20)

/* Under AddressSanitizer each allocation is a heap block of its own, so that overruns show. */
#if defined(__SANITIZE_ADDRESS__)
#define CT_ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#define CT_ADDRESS_SANITIZER __has_feature(address_sanitizer)
#else
#define CT_ADDRESS_SANITIZER 0
#endif

/* Cleared. */
void *ct_alloc(size_t count, size_t size, ctpipe_error *error);
/* On failure `block` stays valid. New bytes are not cleared. */
void *ct_resize(void *block, size_t count, size_t size, ctpipe_error *error);
void ct_free(void *block);

/* Small things that are freed together. Starts as {0}; not thread-safe. */
typedef struct ct_arena {
    struct ct_arena_block *blocks;
} ct_arena;

/* Cleared, aligned for any type. */
void *ct_arena_alloc(ct_arena *arena, size_t count, size_t size, ctpipe_error *error);
char *ct_arena_copy(ct_arena *arena, const char *text, size_t length, ctpipe_error *error);
char *ct_arena_printf(ct_arena *arena, ctpipe_error *error, const char *format, ...) CT_PRINTF(3);
char *ct_arena_vprintf(ct_arena *arena, ctpipe_error *error, const char *format, va_list arguments);
/* Makes room for one more after `count` items, in an array that only this function has sized:
 *     items = ct_arena_grow(arena, items, count, sizeof *items, error); items[count++] = ... */
void *ct_arena_grow(ct_arena *arena, void *items, size_t count, size_t size, ctpipe_error *error);
void ct_arena_free(ct_arena *arena);

/* A source of large buffers, on the host or on a device. They are aligned to 64 bytes and not
 * cleared. One serves one thread at a time, unless its maker says otherwise. */
typedef struct ct_allocator {
    void *(*take)(struct ct_allocator *self, size_t bytes, ctpipe_error *error);
    void (*give)(struct ct_allocator *self, void *buffer);      /* takes NULL */
    bool (*can_spare)(struct ct_allocator *self, size_t bytes); /* NULL: it has no budget */
} ct_allocator;

/* For work that goes faster with more memory than it planned: whether it may now take `bytes`. */
static inline bool ct_can_spare(ct_allocator *from, size_t bytes) {
    return !from->can_spare || from->can_spare(from, bytes);
}

#endif
