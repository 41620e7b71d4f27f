/* What built-in stages have beside <ctpipe/stage.h>: the kernels' exec, views and staged files. */
#ifndef CT_PIPELINE_ENGINE_CALL_H
#define CT_PIPELINE_ENGINE_CALL_H

#include "core/exec/exec.h"
#include "core/volume/grid.h"
#include "pipeline/config/parameters/parameter.h"
#include "pipeline/engine/case.h"

struct ctpipe_call {
    const ct_config *config;
    const ct_step *step;
    ct_case *item;        /* NULL in `check` */
    ct_exec *exec;        /* NULL in `check` and `plan` */
    ctpipe_error *error;  /* always set */
    int threads;          /* for the per-thread scratch of a plan */
    ctpipe_layout before; /* what comes in */
    ctpipe_layout after;  /* what `plan` and `measure` made of it */
    size_t device_bytes;  /* `plan` may set it: more scratch, taken only on a device */

    /* The engine's own. */
    void *state;
    ct_step_report *report;
    size_t scratch_bytes;
    double core_seconds;
    ct_held_volume outputs[CTPIPE_ROLE_COUNT];
    struct ct_call_file *files;
};

/* Runs the stage's `check` for a config that is being read; an error gets its line. */
ctpipe_status ct_step_check(const ct_config *config, const ct_step *step, ctpipe_error *error);

/* A choice's index, or -1 when it is unset. */
int ct_call_choice(const ctpipe_call *call, const char *name);
bool ct_call_flag(const ctpipe_call *call, const char *name);
/* The volume that a choice names; false when it is unset or names none. */
bool ct_call_role(const ctpipe_call *call, const char *name, ctpipe_role *role);

/* An input with its range, and on the CPU with its maps still pending. Prefer it to
 * ctpipe_call_input, which applies them to a whole new volume and outdates earlier views. */
const ct_view *ct_call_view(ctpipe_call *call, ctpipe_role role);
/* The volume that the parameter `within` names, or NULL if it is unset. */
ctpipe_status ct_call_within(ctpipe_call *call, const ctpipe_volume **within);
/* For a stage about to interpolate or average the image: warns of out-of-field padding. */
ctpipe_status ct_call_before_blending(ctpipe_call *call);

/* Fails unless a volume file lies on the current grid, in whatever storage order. */
ctpipe_status ct_call_check_file_grid(ctpipe_call *call, const char *name);
/* A checked path below the output folder, from a template, the case's bindings and `extra` (may
 * be NULL). It lives as long as the case. */
const char *ct_call_output_path(ctpipe_call *call, const char *text, const ct_binding *extra);
/* For `plan`: tells a dry run about a file. The engine does so itself for an output path
 * parameter that has no `choices`. */
ctpipe_status ct_call_announce(ctpipe_call *call, const char *path);
/* Adds `count` outputs to the case, for the stage to create at `staged_path` (from any thread)
 * and to fill `facts` in. The pointer is valid until the next such call. */
ct_case_output *ct_call_stage_files(ctpipe_call *call, const char *const *paths, size_t count);

#endif
