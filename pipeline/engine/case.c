/* The volumes that a case holds. */
#include "pipeline/engine/case.h"

bool ct_case_has(const ct_case *item, int volume) {
    return volume < item->volume_count && item->volumes[volume].view.type != CTPIPE_ABSENT;
}

const char *ct_case_volume_name(const ct_case *item, int volume) {
    return volume < CTPIPE_ROLE_COUNT ? ct_role_name((ctpipe_role)volume)
                                      : item->channels.names[volume - CTPIPE_ROLE_COUNT + 1];
}

const ct_view *ct_case_view(ct_case *item, ct_exec *exec, int volume) {
    ct_held_volume *held = &item->volumes[volume];
    return ct_held_bring(exec, held) == CTPIPE_OK ? &held->view : NULL;
}

const ctpipe_volume *ct_case_volume(ct_case *item, ct_exec *exec, int volume) {
    ct_held_volume *held = &item->volumes[volume];
    bool is_ready =
        ct_held_bring(exec, held) == CTPIPE_OK && ct_held_settle(exec, held) == CTPIPE_OK;
    return is_ready ? &held->view.stored : NULL;
}

bool ct_case_is_deferred(const ct_case *item, int volume) {
    return item->volumes[volume].deferred != NULL;
}

ctpipe_status ct_case_middle_slices(ct_case *item, ct_exec *exec, int volume, ct_view slices[3]) {
    ct_held_volume *held = &item->volumes[volume];
    CT_TRY(ct_deferred_survey(exec, held->deferred));
    ct_deferred_range(held->deferred, &held->view);
    for (int axis = 0; axis < 3; axis++) {
        slices[axis] = held->view;
        slices[axis].stored = held->deferred->middles[axis];
    }
    return CTPIPE_OK;
}

void ct_case_release(ct_case *item) {
    for (int volume = 0; volume < item->volume_count; volume++)
        ct_held_release(&item->volumes[volume]);
}

void ct_case_close(ct_case *item) {
    ct_case_release(item);
    ct_arena_free(&item->arena);
    item->volume_count = 0;
}
