#include "kernels/resample/vote.h"

#include "kernels/statistics/statistics.h"

ctpipe_status ct_ballot_for(ct_exec *exec, const ct_view *labels, ct_interpolation rule,
                            ct_ballot *ballot) {
    uint64_t zeros = labels->min == 0 || labels->max == 0;
    if (rule == CT_INDICATOR && labels->min < 0 && labels->max > 0)
        CT_TRY(ct_histogram(exec, labels, NULL, (ct_bins){.first_key = 0, .last_key = 0}, &zeros));
    *ballot = (ct_ballot){rule, zeros > 0};
    return CTPIPE_OK;
}
