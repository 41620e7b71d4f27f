#include "io/formats/remedies.h"

#include <string.h>

static const char *const REMEDIES[CT_CAUSE_COUNT] = {
    [CT_CAUSE_FILE_CHANGING] = "try again once it is complete",
    [CT_CAUSE_UNKNOWN_FORMAT] = "check that it is the scan, and if so convert it to NIfTI",
    [CT_CAUSE_CUT_SHORT] = "copy or download it again",
    [CT_CAUSE_CORRUPT_DATA] = "copy or download it again",
    [CT_CAUSE_BAD_HEADER] = "export it again, or have the program that made it save it as NIfTI",
    [CT_CAUSE_BAD_GEOMETRY] = "save it again with its true size, spacing and orientation",
    [CT_CAUSE_NON_FINITE] = "save it again with smaller values",
    [CT_CAUSE_UNREADABLE_SLICE] = "copy or export the series again",
    [CT_CAUSE_UNEVEN_SLICES] = "export the series again",
    [CT_CAUSE_MIXED_SLICES] = "remove the slices that do not belong, or export the series again",
    [CT_CAUSE_BAD_LABELS] = "give a label map, not an image, scores or interpolated labels",
};

ctpipe_status ct_with_remedy(ctpipe_status status, ctpipe_error *error) {
    if (status != CTPIPE_ERROR_INPUT)
        return status;
    ct_cause cause = ct_cause_of(error);
    if (!REMEDIES[cause] || strstr(error->message, "; "))
        return status;
    return ct_fail_input(error, cause, "%s; %s", error->message, REMEDIES[cause]);
}
