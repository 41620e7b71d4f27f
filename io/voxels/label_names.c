#include "io/voxels/label_names.h"

#include <string.h>

/* In bytes. A joined name that has grown past this ends in ELLIPSIS. */
#define LONG_NAME 200
#define ELLIPSIS "..."

/* The index at which `value` stands, or would stand. */
static size_t place_of(const ct_label_names *names, int32_t value) {
    size_t low = 0, high = names->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (names->items[middle].value < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const char *ct_label_name_of(const ct_label_names *names, int32_t value) {
    size_t at = place_of(names, value);
    return at < names->count && names->items[at].value == value ? names->items[at].name : NULL;
}

ctpipe_status ct_label_names_set(ct_arena *arena, ct_label_names *names, int32_t value,
                                 const char *name, ctpipe_error *error) {
    size_t at = place_of(names, value);
    if (at == names->count || names->items[at].value != value) {
        ct_label_name *items =
            ct_arena_grow(arena, names->items, names->count, sizeof *items, error);
        if (!items)
            return CTPIPE_ERROR_MEMORY;
        memmove(items + at + 1, items + at, (names->count++ - at) * sizeof *items);
        names->items = items;
    }
    names->items[at] = (ct_label_name){value, name};
    return CTPIPE_OK;
}

ctpipe_status ct_label_names_join(ct_arena *arena, ct_label_names *names, int32_t value,
                                  const char *name, ctpipe_error *error) {
    const char *before = ct_label_name_of(names, value);
    if (before && strcmp(before, name) != 0) {
        size_t length = strlen(before);
        bool is_long = length > LONG_NAME;
        if (is_long && strcmp(before + length - strlen(ELLIPSIS), ELLIPSIS) == 0)
            return CTPIPE_OK;
        name = ct_arena_printf(arena, error, "%s + %s", before, is_long ? ELLIPSIS : name);
    }
    return name ? ct_label_names_set(arena, names, value, name, error) : CTPIPE_ERROR_MEMORY;
}
