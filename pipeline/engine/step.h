/* The engine's side of a call: planning and running one step of a case. */
#ifndef CT_PIPELINE_ENGINE_STEP_H
#define CT_PIPELINE_ENGINE_STEP_H

#include "pipeline/engine/call.h"

/* A volume file that the stage has asked for. */
struct ct_call_file {
    struct ct_call_file *next;
    const ct_case_scan *scan;
    ct_held_volume held;
};

/* Sets up the call for the step at `index` and runs its `plan` on the layout that comes in. */
ctpipe_status ct_step_plan(ctpipe_call *call, ct_case *item, size_t index,
                           const ctpipe_layout *before, int threads, ctpipe_error *error);
/* Checks what `plan` or `measure` left in call->after. */
ctpipe_status ct_step_check_layout(ctpipe_call *call);
/* Holds a step that is about to run on the CPU to the case's `host_limit`. */
ctpipe_status ct_step_check_memory(const ctpipe_call *call);
/* What to make of the status that a stage's function returned: a plugin may fail without a
 * message, or go on after a failure. */
ctpipe_status ct_step_outcome(ctpipe_call *call, ctpipe_status returned);
/* Puts the scan's and the stage's names before the error. */
ctpipe_status ct_step_blame(const ctpipe_call *call);
bool ct_stage_runs_on_device(const ctpipe_stage *stage);
/* Fails the call if `function` is being used where there are no voxels. */
bool ct_call_is_running(ctpipe_call *call, const char *function);

/* The error for a file, called `what`, that should lie on `grid`. */
ctpipe_status ct_fail_other_grid(ctpipe_error *error, const ct_scan *scan, const char *what,
                                 const ctpipe_grid *grid);
/* Notes the image's values as they came in, and warns of what looks wrong. */
ctpipe_status ct_case_inspect(ct_case *item, const ct_exec *exec);
/* Plans every step from the layout that the headers give, into item->steps and item->cost. */
ctpipe_status ct_case_plan(ct_case *item, const ctpipe_layout *start, int threads,
                           ctpipe_error *error);

#endif
