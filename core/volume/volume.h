/* Voxel types and the sizes of volumes. */
#ifndef CT_CORE_VOLUME_VOLUME_H
#define CT_CORE_VOLUME_VOLUME_H

#include "core/volume/voxel.h"

/* The limits of a volume, read or made. */
#define CT_MAX_VOXELS ((int64_t)1 << 34)
#define CT_MAX_AXIS ((int64_t)1 << 20)

/* For a parameter table: a choice's index plus CTPIPE_UINT8 is the type. */
#define CT_TYPE_CHOICES "uint8|int16|uint16|int32|float32"

const char *ct_type_name(ctpipe_type type);
const char *ct_role_name(ctpipe_role role);
bool ct_type_is_integer(ctpipe_type type);
bool ct_type_is_colour(ctpipe_type type);
/* The lowest and highest finite values of a numeric type. */
double ct_type_min(ctpipe_type type);
double ct_type_max(ctpipe_type type);
bool ct_type_holds(ctpipe_type type, double value);
/* The narrowest type for the whole numbers from `min` to `max`; float32 if none holds them. */
ctpipe_type ct_narrowest_type(double min, double max);
/* The key (see ct_load_key) of a value that the type holds, or that rounds to a float32. */
int32_t ct_value_key(double value, ctpipe_type type);

int64_t ct_voxel_count(const ctpipe_grid *grid);
size_t ct_volume_bytes(const ctpipe_grid *grid, ctpipe_type type);

#endif
