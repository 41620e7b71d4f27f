/* The columns and rows that write_patches gives to patches.csv. */
#ifndef CT_PIPELINE_STAGES_WRITE_PATCHES_LISTING_H
#define CT_PIPELINE_STAGES_WRITE_PATCHES_LISTING_H

#include "pipeline/stages/common/box_writer.h"
#include "pipeline/stages/write/patches/places.h"

/* For `check`. `points` is NULL unless the patches are cut around them. */
ctpipe_status ct_declare_patch_table(ctpipe_call *call, const ct_points *points);
/* What the call's files hold, such as "labels" or "image+pet". NULL on failure. */
const char *ct_name_patch_contents(ctpipe_call *call);
ctpipe_status ct_list_patch(ctpipe_call *call, size_t number, const ct_patch *patch,
                            const ct_box *box, const char *contents);

#endif
