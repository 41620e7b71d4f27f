/* The inside of a call, for the engine alone. */
#ifndef CT_PIPELINE_ENGINE_CALL_STATE_H
#define CT_PIPELINE_ENGINE_CALL_STATE_H

#include "pipeline/config/registry/declarations.h"
#include "pipeline/engine/call.h"
#include "pipeline/engine/case.h"

/* A volume file that the stage has asked for. */
typedef struct ct_call_file {
    struct ct_call_file *next;
    const ct_case_scan *scan;
    ct_held_volume held;
} ct_call_file;

struct ctpipe_call {
    const ct_config *config;
    const ct_step *step;
    struct {
        ct_config *config;
        ct_step *step;
    } checked;     /* the same two in `check`, which may add to them */
    ct_case *item; /* NULL in `check` */
    ct_exec *exec; /* NULL in `check` and `plan` */
    ctpipe_error *error;
    int threads;
    ct_step_report *report;
    void *state;

    /* The channels that it can reach, as indices of their names, and the one that is its image. */
    const int *channels;
    int channel_count, channel;
    const ctpipe_type *types; /* of every volume of the case, as they come in */
    bool follows;             /* see ct_call_follows */
    bool tags_results;        /* with the channel's name, since the step has other calls too */

    ctpipe_layout before, after;
    bool grid_was_provisional, grid_is_provisional, type_is_provisional;
    bool is_monotonic;
    bool works_in_place, defers;
    ct_image_use image_use;
    ct_slice_maker maker; /* all 0 if none is offered */
    size_t scratch_bytes, device_bytes;
    double core_seconds;

    ct_held_volume outputs[CTPIPE_ROLE_COUNT];
    ct_call_file *files;
    ctpipe_outfile *open_files;
    int64_t next_file_number; /* none from here on has been opened */
};

/* The index in the case of the volume that plays `role` in this call. */
static inline int ct_call_volume(const ctpipe_call *call, ctpipe_role role) {
    return role == CTPIPE_IMAGE ? ct_channel_volume(call->channel) : (int)role;
}

static inline ct_held_volume *ct_call_held(const ctpipe_call *call, ctpipe_role role) {
    return &call->item->volumes[ct_call_volume(call, role)];
}

/* Fails the call if `function` is being used where there are no voxels. */
bool ct_call_is_running(ctpipe_call *call, const char *function);
/* "window", or "window on pet" for a further channel. */
typedef struct ct_call_name {
    char text[160];
} ct_call_name;
ct_call_name ct_call_name_of(const ctpipe_call *call);
/* Tells a dry run about the files of the output path parameters that the stage does not fill. */
ctpipe_status ct_call_announce_paths(ctpipe_call *call);
/* Closes the files that the stage left open, or after a failure removes them. Gives the outcome. */
ctpipe_status ct_call_close_files(ctpipe_call *call, ctpipe_status status);

#endif
