/* One step of a case, as the calls that it is made of: one for each channel that it works on. */
#ifndef CT_PIPELINE_ENGINE_STEP_H
#define CT_PIPELINE_ENGINE_STEP_H

#include "pipeline/engine/case.h"

typedef struct ct_step_calls {
    ct_case *item;
    size_t index;
    ct_chosen_channels chosen;
    int count, threads;
    ctpipe_grid grid; /* the one that comes in */
    bool grid_is_provisional, type_is_provisional;
    ctpipe_error *error;
} ct_step_calls;

/* Runs the stage's `check` for a config that is being read; an error gets its line. */
ctpipe_status ct_step_check(ct_config *config, ct_step *step, ctpipe_error *error);

/* Starts the step's report from the grid and types that come in. */
ctpipe_status ct_step_begin(ct_step_calls *calls, ct_case *item, size_t index,
                            const ctpipe_grid *grid, const ctpipe_type *types, int threads,
                            ctpipe_error *error);
/* Sets up one of the calls and runs its `plan`. */
ctpipe_status ct_step_plan(const ct_step_calls *calls, int number, ctpipe_call *call);
/* Checks what `plan` or `measure` left in call->after. */
ctpipe_status ct_step_check_layout(ctpipe_call *call);
/* Enters the layout that a call leaves in the step's report. */
void ct_step_note_layout(const ctpipe_call *call);
/* What to make of the status that a stage's function returned: a plugin may fail without a
 * message, or go on after a failure. */
ctpipe_status ct_step_outcome(ctpipe_call *call, ctpipe_status returned);
/* Puts the scan's and the stage's names before the error. */
ctpipe_status ct_step_blame(const ctpipe_call *call);

#endif
