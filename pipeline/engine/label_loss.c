#include "pipeline/engine/label_loss.h"

#include "core/base/text.h"
#include "pipeline/engine/call_state.h"

/* Whatever has more values than a uint16 can is not a map of labels that someone would miss. */
enum { MOST_LABELS = UINT16_MAX, MOST_NAMED = 40 };

ctpipe_status ct_list_labels(ct_exec *exec, const ct_view *view, ct_distinct *labels) {
    if (view->min < 0 || view->max > 1)
        return ct_find_distinct(exec, view, MOST_LABELS, labels);
    /* The range tells all about a single label. */
    static const int32_t one = 1;
    *labels = (ct_distinct){&one, view->max == 1, false};
    return CTPIPE_OK;
}

ctpipe_status ct_name_lost_labels(ct_exec *exec, const ct_distinct *before, const ct_view *view,
                                  char **names) {
    *names = NULL;
    ct_distinct after = {0};
    CT_TRY(ct_list_labels(exec, view, &after));
    ct_text text = {0};
    size_t lost = 0;
    int32_t named[MOST_NAMED];
    for (size_t i = 0, kept = 0; i < before->count && !after.are_too_many; i++) {
        int32_t label = before->keys[i];
        while (kept < after.count && after.keys[kept] < label)
            kept++;
        if ((kept == after.count || after.keys[kept] != label) && ++lost <= MOST_NAMED)
            named[lost - 1] = label;
    }
    if (lost == 0)
        return CTPIPE_OK;
    ct_text_add(&text, lost > 1 ? "labels " : "label ");
    for (size_t i = 0; i < CT_MIN(lost, (size_t)MOST_NAMED); i++)
        ct_text_printf(&text, "%s%d", i > 0 ? ", " : "", named[i]);
    if (lost > MOST_NAMED)
        ct_text_printf(&text, " and %zu more", lost - MOST_NAMED);
    return ct_text_finish(&text, names, exec->error);
}

ctpipe_status ct_list_labels_at_risk(ctpipe_call *call, ct_distinct *labels) {
    ct_axes reordering;
    *labels = (ct_distinct){0};
    if (!ct_type_is_integer(call->before.types[CTPIPE_LABELS]) ||
        !ct_type_is_integer(call->outputs[CTPIPE_LABELS].view.type) ||
        ct_grid_axes_onto(&call->before.grid, &call->after.grid, &reordering))
        return CTPIPE_OK;
    const ct_view *view = ct_call_view(call, CTPIPE_LABELS);
    return view ? ct_list_labels(call->exec, view, labels) : ct_call_failure(call);
}

ctpipe_status ct_warn_of_lost_labels(ctpipe_call *call, const ct_distinct *before) {
    if (before->count == 0)
        return CTPIPE_OK;
    const ct_view *view = ct_call_view(call, CTPIPE_LABELS);
    if (!view)
        return ct_call_failure(call);
    char *names;
    CT_TRY(ct_name_lost_labels(call->exec, before, view, &names));
    ctpipe_status status =
        names ? ctpipe_call_warn(call, "labels_lost", "no voxel is left of %s", names) : CTPIPE_OK;
    ct_free(names);
    return status;
}
