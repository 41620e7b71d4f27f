#include "pipeline/engine/label_loss.h"

#include "core/base/text.h"
#include "pipeline/engine/call_state.h"

/* Whatever has more values than a uint16 can is not a map of labels that someone would miss. */
enum { MOST_LABELS = UINT16_MAX, MOST_NAMED = 40 };

static ctpipe_status list_labels(ctpipe_call *call, ct_distinct *labels) {
    const ct_view *view = ct_call_view(call, CTPIPE_LABELS);
    if (!view)
        return ct_call_failure(call);
    if (view->min < 0 || view->max > 1)
        return ct_find_distinct(call->exec, view, MOST_LABELS, labels);
    /* The range tells all about a single label. */
    static const int32_t one = 1;
    *labels = (ct_distinct){&one, view->max == 1, false};
    return CTPIPE_OK;
}

ctpipe_status ct_list_labels_at_risk(ctpipe_call *call, ct_distinct *labels) {
    ct_axes reordering;
    *labels = (ct_distinct){0};
    if (!ct_type_is_integer(call->before.types[CTPIPE_LABELS]) ||
        !ct_type_is_integer(call->outputs[CTPIPE_LABELS].view.type) ||
        ct_grid_axes_onto(&call->before.grid, &call->after.grid, &reordering))
        return CTPIPE_OK;
    return list_labels(call, labels);
}

ctpipe_status ct_warn_of_lost_labels(ctpipe_call *call, const ct_distinct *before) {
    if (before->count == 0)
        return CTPIPE_OK;
    ct_distinct after = {0};
    CT_TRY(list_labels(call, &after));
    ct_text text = {0};
    size_t lost = 0;
    for (size_t i = 0, kept = 0; i < before->count && !after.are_too_many; i++) {
        int32_t label = before->keys[i];
        while (kept < after.count && after.keys[kept] < label)
            kept++;
        if ((kept == after.count || after.keys[kept] != label) && ++lost <= MOST_NAMED)
            ct_text_printf(&text, "%s%d", lost > 1 ? ", " : "", label);
    }
    if (lost == 0)
        return CTPIPE_OK;
    if (lost > MOST_NAMED)
        ct_text_printf(&text, " and %zu more", lost - MOST_NAMED);
    char *values;
    CT_TRY(ct_text_finish(&text, &values, call->error));
    ctpipe_status status = ctpipe_call_warn(call, "labels_lost", "no voxel is left of label%s %s",
                                            lost > 1 ? "s" : "", values);
    ct_free(values);
    return status;
}
