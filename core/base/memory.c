#include "core/base/memory.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ARENA_BLOCK_BYTES = CT_ADDRESS_SANITIZER ? 0 : 8192 };

struct ct_arena_block {
    struct ct_arena_block *next;
    size_t used, capacity;
    alignas(max_align_t) char bytes[];
};

static bool total_bytes(size_t count, size_t size, size_t *bytes, ctpipe_error *error) {
    if (!__builtin_mul_overflow(count, size, bytes) && *bytes <= PTRDIFF_MAX / 2)
        return true;
    (void)ct_fail_memory(error);
    return false;
}

static void *checked(void *block, ctpipe_error *error) {
    if (!block)
        (void)ct_fail_memory(error);
    return block;
}

void *ct_alloc(size_t count, size_t size, ctpipe_error *error) {
    size_t bytes;
    if (!total_bytes(count, size, &bytes, error))
        return NULL;
    return checked(calloc(1, CT_MAX(bytes, 1)), error);
}

void *ct_resize(void *block, size_t count, size_t size, ctpipe_error *error) {
    size_t bytes;
    if (!total_bytes(count, size, &bytes, error))
        return NULL;
    return checked(realloc(block, CT_MAX(bytes, 1)), error);
}

void ct_free(void *block) {
    free(block);
}

void *ct_arena_alloc(ct_arena *arena, size_t count, size_t size, ctpipe_error *error) {
    size_t bytes;
    if (!total_bytes(count, size, &bytes, error))
        return NULL;
    struct ct_arena_block *block = arena->blocks;
    size_t start = block ? (block->used + alignof(max_align_t) - 1) & -alignof(max_align_t) : 0;
    if (!block || start + bytes > block->capacity) {
        size_t capacity = CT_MAX(bytes, (size_t)ARENA_BLOCK_BYTES);
        block = ct_alloc(1, sizeof *block + capacity, error);
        if (!block)
            return NULL;
        *block = (struct ct_arena_block){.next = arena->blocks, .capacity = capacity};
        arena->blocks = block;
        start = 0;
    }
    block->used = start + bytes;
    return block->bytes + start;
}

char *ct_arena_copy(ct_arena *arena, const char *text, size_t length, ctpipe_error *error) {
    char *copy = ct_arena_alloc(arena, length + 1, 1, error);
    if (copy && length > 0)
        memcpy(copy, text, length);
    return copy;
}

char *ct_arena_vprintf(ct_arena *arena, ctpipe_error *error, const char *format,
                       va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = size > 0 ? ct_arena_alloc(arena, size, 1, error) : checked(NULL, error);
    if (text)
        vsnprintf(text, size, format, arguments);
    return text;
}

char *ct_arena_printf(ct_arena *arena, ctpipe_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = ct_arena_vprintf(arena, error, format, arguments);
    va_end(arguments);
    return text;
}

void *ct_arena_grow(ct_arena *arena, void *items, size_t count, size_t size, ctpipe_error *error) {
    /* The capacity is the next power of two, so it need not be stored. */
    if ((count & (count - 1)) != 0)
        return items;
    void *larger = ct_arena_alloc(arena, CT_MAX(2 * count, 1), size, error);
    if (larger && count > 0)
        memcpy(larger, items, count * size);
    return larger;
}

void ct_arena_free(ct_arena *arena) {
    while (arena->blocks) {
        struct ct_arena_block *next = arena->blocks->next;
        ct_free(arena->blocks);
        arena->blocks = next;
    }
}
