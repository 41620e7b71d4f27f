#include "pipeline/results/report/tally.h"

#include <stdlib.h>
#include <string.h>

size_t ct_tally_find(const ct_tally *tally, const char *name) {
    size_t index = 0;
    while (index < tally->count && strcmp(tally->kinds[index].name, name) != 0)
        index++;
    return index;
}

ctpipe_status ct_tally_add(ct_tally *tally, ct_arena *arena, const char *name,
                           ctpipe_error *error) {
    size_t index = ct_tally_find(tally, name);
    if (index == tally->count) {
        const char *copy = ct_arena_copy(arena, name, strlen(name), error);
        ct_kind *kinds = ct_arena_grow(arena, tally->kinds, tally->count, sizeof *kinds, error);
        if (!copy || !kinds)
            return CTPIPE_ERROR_MEMORY;
        tally->kinds = kinds;
        kinds[tally->count++] = (ct_kind){copy, 0};
    }
    tally->kinds[index].cases++;
    tally->latest = tally->kinds[index].name;
    return CTPIPE_OK;
}

static int commonest_first(const void *left, const void *right) {
    const ct_kind *a = left, *b = right;
    if (a->cases != b->cases)
        return a->cases > b->cases ? -1 : 1;
    return strcmp(a->name, b->name);
}

void ct_tally_sort(ct_tally *tally) {
    if (tally->count > 0)
        qsort(tally->kinds, tally->count, sizeof *tally->kinds, commonest_first);
}

const char *ct_tally_text(const ct_tally *tally, ct_arena *arena, ctpipe_error *error) {
    const char *text = "";
    for (size_t i = 0; text && i < tally->count; i++)
        text = ct_arena_printf(arena, error, "%s%s%zu %s", text, i > 0 ? ", " : "",
                               tally->kinds[i].cases, tally->kinds[i].name);
    return text;
}
