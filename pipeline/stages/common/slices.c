#include "pipeline/stages/common/slices.h"

#include "kernels/labels/labelled_slices.h"

static const ctpipe_parameter slice_number[] = {
    {.kind = CTPIPE_PARAMETER_INTEGER, .max = CT_MAX_AXIS - 1},
    {0},
};

static const ctpipe_parameter slice_rule[] = {
    {.name = "every",
     .kind = CTPIPE_PARAMETER_INTEGER,
     .help = "slices 0, N, 2N and so on",
     .min = 1,
     .max = CT_MAX_AXIS},
    {.name = "count",
     .kind = CTPIPE_PARAMETER_INTEGER,
     .help = "N slices, evenly spread",
     .min = 1,
     .max = CT_MAX_AXIS},
    {0},
};

const ctpipe_parameter ct_slice_forms[] = {
    {.kind = CTPIPE_PARAMETER_CHOICE, .choices = "middle|all|" CT_LABELLED},
    {.kind = CTPIPE_PARAMETER_FIELDS, .parts = slice_rule},
    {.kind = CTPIPE_PARAMETER_LIST, .parts = slice_number, .min_count = 1},
    {0},
};

static const ctpipe_value *slices_of(const ctpipe_call *call) {
    static const ctpipe_value all = {.kind = CTPIPE_VALUE_TEXT, .text = "all"};
    const ctpipe_value *slices = ctpipe_call_parameter(call, "slices");
    return slices ? slices : &all;
}

ct_slice_axis ct_call_slice_axis(const ctpipe_call *call) {
    const ctpipe_grid *grid = &ctpipe_call_incoming(call)->grid;
    int direction = CT_SAGITTAL - ct_call_choice(call, "plane");
    ct_axes axes;
    ct_grid_axes_to(grid, "RAS", &axes);
    int axis = axes.from[direction];
    return (ct_slice_axis){axis, axes.flip[direction], grid->size[axis]};
}

ctpipe_status ct_check_slices(ctpipe_call *call) {
    const ctpipe_value *slices = slices_of(call);
    if (slices->kind == CTPIPE_VALUE_MAP && slices->count != 1)
        return ctpipe_call_fail(call, "slices", "slices takes one of every and count");
    for (const ctpipe_value *a = slices->first; a; a = a->next)
        for (const ctpipe_value *b = a->next; b; b = b->next)
            if (a->number == b->number)
                return ctpipe_call_fail(call, "slices", "slice %s is listed twice", b->text);
    return CTPIPE_OK;
}

int64_t ct_count_slices(const ctpipe_call *call, int64_t n) {
    const ctpipe_value *slices = slices_of(call);
    if (slices->kind == CTPIPE_VALUE_LIST)
        return slices->count;
    if (slices->kind == CTPIPE_VALUE_TEXT)
        return ct_value_is_word(slices, "middle") ? 1 : n;
    int64_t number = (int64_t)slices->first->number;
    return ct_value_member(slices, "every") ? ct_divide_up(n, number) : CT_MIN(number, n);
}

static void list_slices(const ctpipe_value *slices, int64_t n, int64_t count, int64_t *list) {
    if (slices->kind == CTPIPE_VALUE_LIST) {
        for (const ctpipe_value *member = slices->first; member; member = member->next)
            *list++ = (int64_t)member->number;
        return;
    }
    /* Spreading one slice gives the middle, and spreading `n` gives all. */
    const ctpipe_value *every =
        slices->kind == CTPIPE_VALUE_MAP ? ct_value_member(slices, "every") : NULL;
    for (int64_t k = 0; k < count; k++)
        list[k] = every ? k * (int64_t)every->number : (2 * k + 1) * n / (2 * count);
}

static ctpipe_status list_labelled(ctpipe_call *call, ct_slice_axis along, int64_t *list,
                                   int64_t *count) {
    const ctpipe_volume *labels = ctpipe_call_input(call, CTPIPE_LABELS);
    uint8_t *flags = labels ? ct_host_scratch(ct_call_exec(call), (size_t)along.count) : NULL;
    if (!flags)
        return ct_call_failure(call);
    CT_TRY(ct_find_labelled_slices(ct_call_exec(call), labels, along.axis, flags));
    *count = 0;
    for (int64_t slice = 0; slice < along.count; slice++)
        if (flags[ct_slice_index(along, slice)])
            list[(*count)++] = slice;
    return *count > 0
               ? CTPIPE_OK
               : ctpipe_call_warn(call, "no_slices", "no slice holds a label, so none is written");
}

ctpipe_status ct_choose_slices(ctpipe_call *call, ct_slice_list *list) {
    ct_slice_axis along = ct_call_slice_axis(call);
    int64_t count = ct_count_slices(call, along.count);
    int64_t *slices =
        ct_arena_alloc(ct_call_arena(call), (size_t)count, sizeof *slices, ct_call_error(call));
    bool is_labelled = ct_value_is_word(slices_of(call), CT_LABELLED),
         is_plan = !ct_call_exec(call);
    *list = (ct_slice_list){slices, count,
                            is_plan && (is_labelled || ct_call_grid_is_provisional(call))};
    if (!slices)
        return CTPIPE_ERROR_MEMORY;
    if (is_labelled && !is_plan)
        return list_labelled(call, along, slices, &list->count);
    list_slices(slices_of(call), along.count, count, slices);
    for (int64_t i = 0; i < count; i++)
        if (slices[i] >= along.count)
            return ctpipe_call_fail(call, "slices", "there is no %s slice %lld: the last is %lld",
                                    ctpipe_call_parameter(call, "plane")->text,
                                    (long long)slices[i], (long long)along.count - 1);
    return CTPIPE_OK;
}
