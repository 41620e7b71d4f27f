/* What a descriptor declares, with the meaning that a member left at 0 has. */
#ifndef CT_PIPELINE_CONFIG_REGISTRY_DECLARATIONS_H
#define CT_PIPELINE_CONFIG_REGISTRY_DECLARATIONS_H

#include <ctpipe/stage.h>

static inline bool ct_stage_reads(const ctpipe_stage *stage, ctpipe_role role) {
    return !stage->reads || (stage->reads & (1U << role));
}

static inline bool ct_stage_replaces(const ctpipe_stage *stage, ctpipe_role role) {
    if (stage->map)
        return role == CTPIPE_IMAGE;
    return !stage->replaces || (stage->replaces & (1U << role));
}

static inline bool ct_stage_runs_on_device(const ctpipe_stage *stage) {
    return stage->map ? stage->map_cuda != NULL : stage->run_cuda != NULL;
}

#endif
