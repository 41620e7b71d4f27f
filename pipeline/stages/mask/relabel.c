#include "kernels/mask/masks.h"
#include "pipeline/engine/call.h"

#include <stdlib.h>

/* NULL for `keep`. */
static const ctpipe_value *value_for_others(const ctpipe_call *call) {
    const ctpipe_value *others = ctpipe_call_parameter(call, "others");
    return others->kind == CTPIPE_VALUE_NUMBER ? others : NULL;
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    ctpipe_type *type = &layout->types[CTPIPE_LABELS];
    const ctpipe_value *others = value_for_others(call);
    double min = others ? others->number : INFINITY, max = others ? others->number : -INFINITY;
    if (!others || ctpipe_call_parameter(call, "outside")) {
        min = fmin(min, ct_type_min(*type));
        max = fmax(max, ct_type_max(*type));
    }
    for (const ctpipe_value *to = ctpipe_call_parameter(call, "map")->first; to; to = to->next) {
        min = fmin(min, to->number);
        max = fmax(max, to->number);
    }
    *type = ct_narrowest_type(min, max);
    ctpipe_call_expect(call, 0, 0.5e-9 * ct_voxel_count(&layout->grid));
    return CTPIPE_OK;
}

static int compare_changes(const void *a, const void *b) {
    const ct_label_change *first = a, *second = b;
    return (first->from > second->from) - (first->from < second->from);
}

/* The names go with the values. What becomes background has none. */
static ctpipe_status move_names(ctpipe_call *call, const ct_label_map *map) {
    ct_label_names *names = ct_call_label_names(call), moved = {0};
    const ctpipe_value *others = value_for_others(call);
    for (const ct_label_name *old = names->items; old < names->items + names->count; old++) {
        const ct_label_change *change = bsearch(&(ct_label_change){old->value, 0}, map->changes,
                                                map->count, sizeof *change, compare_changes);
        int32_t value = change ? change->to : others ? (int32_t)others->number : old->value;
        if (value != 0 || old->value == 0)
            CT_TRY(ct_label_names_join(ct_call_arena(call), &moved, value, old->name,
                                       ct_call_error(call)));
    }
    *names = moved;
    return CTPIPE_OK;
}

static ctpipe_status run(ctpipe_call *call) {
    const ctpipe_value *table = ctpipe_call_parameter(call, "map");
    const ct_view *in = ct_call_view(call, CTPIPE_LABELS);
    const ctpipe_volume *out = in ? ctpipe_call_output(call, CTPIPE_LABELS) : NULL;
    ct_label_change *changes =
        out ? ct_host_scratch(ct_call_exec(call), table->count * sizeof *changes) : NULL;
    if (!changes)
        return ct_call_failure(call);
    const ctpipe_value *others = value_for_others(call);
    ct_label_map map = {changes, 0, !others, others ? (int32_t)others->number : 0, NULL};
    for (const ctpipe_value *to = table->first; to; to = to->next)
        changes[map.count++] = (ct_label_change){(int32_t)to->key->number, (int32_t)to->number};
    qsort(changes, map.count, sizeof *changes, compare_changes);
    if (ctpipe_call_parameter(call, "outside")) {
        const ctpipe_volume *mask = ctpipe_call_input(call, CTPIPE_MASK);
        if (!mask)
            return ctpipe_call_status(call);
        map.spared = mask->voxels;
    } else {
        CT_TRY(move_names(call, &map));
    }
    return ct_relabel(ct_call_exec(call), in, &map, out);
}

#define LABEL                                                                                      \
    { .kind = CTPIPE_PARAMETER_INTEGER, .min = INT32_MIN, .max = INT32_MAX }

static const ctpipe_parameter old_and_new[] = {LABEL, LABEL, {0}};
static const ctpipe_parameter keep_or_label[] = {
    {.kind = CTPIPE_PARAMETER_CHOICE, .choices = "keep"}, LABEL, {0}};

static const ctpipe_parameter parameters[] = {
    {.name = "map",
     .kind = CTPIPE_PARAMETER_TABLE,
     .flags = CTPIPE_FLAG_REQUIRED,
     .help = "old labels and their new values",
     .parts = old_and_new,
     .min_count = 1},
    {.name = "others",
     .kind = CTPIPE_PARAMETER_ONE_OF,
     .help = "the new value of all labels that are not in the map, including 0",
     .fallback = "keep",
     .parts = keep_or_label},
    {.name = "outside",
     .kind = CTPIPE_PARAMETER_CHOICE,
     .flags = CTPIPE_FLAG_NAMES_ROLE,
     .help = "change only the voxels where the mask is 0; the labels then keep their names",
     .choices = "mask"},
    {0},
};

const ctpipe_stage ct_stage_relabel = {
    .name = "relabel",
    .summary = "Renumber, merge or remove labels",
    .details =
        "All changes happen at once, so `{1: 2, 2: 1}` swaps two labels. The labels take the "
        "narrowest type that holds every possible result.",
    .example = "relabel: {map: {1: 1, 2: 1, 5: 2}, others: 0}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_NEEDS_LABELS | CTPIPE_STAGE_ONLY_LABELS,
    .reads = CTPIPE_USES_LABELS | CTPIPE_USES_MASK,
    .replaces = CTPIPE_USES_LABELS,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
