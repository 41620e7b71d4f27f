/* The parameters `plane` and `slices`, which choose slices for write_png and write_npy. */
#ifndef CT_PIPELINE_STAGES_COMMON_SLICES_H
#define CT_PIPELINE_STAGES_COMMON_SLICES_H

#include "pipeline/engine/call.h"

extern const ctpipe_parameter ct_slice_forms[];

#define CT_PLANE_PARAMETER                                                                         \
    {                                                                                              \
        .name = "plane", .kind = CTPIPE_PARAMETER_CHOICE, .help = "the plane of the slices",       \
        .fallback = "axial", .choices = CT_PLANE_CHOICES                                           \
    }

/* Without a default, all slices are chosen. */
#define CT_SLICES_PARAMETER(default_choice, more_help)                                             \
    {                                                                                              \
        .name = "slices", .kind = CTPIPE_PARAMETER_ONE_OF, .flags = CTPIPE_FLAG_NAMES_ROLE,        \
        .help = "which slices, counted from 0 toward superior, anterior and right" more_help,      \
        .fallback = (default_choice), .parts = ct_slice_forms                                      \
    }

/* The slices of one plane: slice k lies at the index k along `axis`, or as far from its end. */
typedef struct ct_slice_axis {
    int axis;
    bool is_reversed;
    int64_t count;
} ct_slice_axis;

ct_slice_axis ct_call_slice_axis(const ctpipe_call *call);
static inline int64_t ct_slice_index(ct_slice_axis along, int64_t slice) {
    return along.is_reversed ? along.count - 1 - slice : slice;
}

/* For `check`. */
ctpipe_status ct_check_slices(ctpipe_call *call);
/* The most that are chosen of `n`. */
int64_t ct_count_slices(const ctpipe_call *call, int64_t n);

typedef struct ct_slice_list {
    const int64_t *slices; /* they live as long as the case */
    int64_t count;
    bool is_provisional; /* in `plan`, where the voxels decide */
} ct_slice_list;

/* For `plan` and `run`. It warns if there are none. */
ctpipe_status ct_choose_slices(ctpipe_call *call, ct_slice_list *list);

#endif
