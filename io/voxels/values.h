/* From stored voxels to a volume of real, finite values in a working type. Every format's reader
 * goes through here. Errors name the scan. */
#ifndef CT_IO_VOXELS_VALUES_H
#define CT_IO_VOXELS_VALUES_H

#include "io/formats/scan.h"
#include "io/voxels/stored.h"

/* Fills the scan's type, type_is_provisional, type_rule, stored_type, slope, intercept and
 * peak_bytes from its grid, its settings and the encodings of its parts (one, or one for each
 * slice). */
ctpipe_status ct_values_plan(const ct_encoding *encodings, size_t count, ct_scan *scan,
                             ctpipe_error *error);

/* A volume being filled in storage order, by one thread at a time. */
typedef struct ct_values {
    ct_exec *exec;
    const ct_scan *scan;
    const ct_voxel_observer *observer;
    void *voxels; /* room for the widest type, so that widening needs no second volume */
    ctpipe_type type;
    int64_t count, seen;
    int32_t min, max; /* of the whole values that have had a say in the type */
    int64_t replaced, rounded;
} ct_values;

/* After a success, end with ct_values_finish. `observer` may be NULL. */
ctpipe_status ct_values_begin(ct_values *values, ct_exec *exec, const ct_scan *scan,
                              const ct_voxel_observer *observer);
/* Drops the voxels so far. */
void ct_values_restart(ct_values *values);
/* Where the next stored voxels may be put to save a copy, or NULL if they change size. */
void *ct_values_place(const ct_values *values);
/* Takes the next voxels, in one of the planned encodings. They need no alignment. */
ctpipe_status ct_values_add(ct_values *values, const ct_encoding *encoding, const void *stored,
                            int64_t count);
/* Hands over the volume after a `status` of CTPIPE_OK; otherwise frees it and returns `status`. */
ctpipe_status ct_values_finish(ct_values *values, ctpipe_status status, ctpipe_volume *volume);

#endif
