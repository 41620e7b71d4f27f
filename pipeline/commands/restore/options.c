#include "pipeline/api/sized.h"
#include "pipeline/commands/restore/prediction.h"

#include <float.h>

#define refuse(error, ...) ct_fail(error, CTPIPE_ERROR_USAGE, __VA_ARGS__)

/* That of the first release to have it. */
#define LEAST_SIZE (offsetof(ctpipe_restore_options, source_path) + sizeof(const char *))

ctpipe_status ct_restore_options_read(const ctpipe_restore_options *given,
                                      ctpipe_restore_options *options, ctpipe_error *error) {
    CT_TRY(ct_take_sized(given, LEAST_SIZE, "ctpipe_restore_options", options, sizeof *options,
                         error));
    if ((unsigned)options->as > CTPIPE_RESTORE_REGIONS)
        return refuse(error, "%d is no ctpipe_restore_as", (int)options->as);
    if ((unsigned)options->separate_z > CTPIPE_SEPARATE_Z)
        return refuse(error, "%d is no ctpipe_separate_z", (int)options->separate_z);
    if ((unsigned)options->format > CTPIPE_RESTORE_FORMAT_NRRD)
        return refuse(error, "%d is no ctpipe_restore_format", (int)options->format);
    if (!(fabs(options->fill) <= FLT_MAX))
        return refuse(error, "the fill must be a number that float32 holds");
    if (!(fabs(options->above) <= FLT_MAX))
        return refuse(error, "the threshold of regions must be a number that float32 holds");
    if (options->class_labels && options->as == CTPIPE_RESTORE_IMAGE)
        return refuse(error, "an image has no labels, so it takes no table of them");
    if (options->vote && options->as == CTPIPE_RESTORE_IMAGE)
        return refuse(error, "only a label map is interpolated by vote; an image is always linear");
    return CTPIPE_OK;
}
