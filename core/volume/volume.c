#include "core/volume/volume.h"

#include <float.h>

static const struct {
    const char *name;
    double min, max;
} types[] = {
    [CTPIPE_ABSENT] = {"none", 0, 0},
    [CTPIPE_UINT8] = {"uint8", 0, UINT8_MAX},
    [CTPIPE_INT16] = {"int16", INT16_MIN, INT16_MAX},
    [CTPIPE_UINT16] = {"uint16", 0, UINT16_MAX},
    [CTPIPE_INT32] = {"int32", INT32_MIN, INT32_MAX},
    [CTPIPE_FLOAT32] = {"float32", -FLT_MAX, FLT_MAX},
    [CTPIPE_RGB24] = {"rgb24", 0, 0},
    [CTPIPE_RGBA32] = {"rgba32", 0, 0},
};

const char *ct_type_name(ctpipe_type type) {
    return types[type].name;
}

const char *ct_role_name(ctpipe_role role) {
    return role == CTPIPE_IMAGE ? "image" : role == CTPIPE_LABELS ? "labels" : "mask";
}

bool ct_type_is_integer(ctpipe_type type) {
    return type >= CTPIPE_UINT8 && type <= CTPIPE_INT32;
}

bool ct_type_is_colour(ctpipe_type type) {
    return type == CTPIPE_RGB24 || type == CTPIPE_RGBA32;
}

double ct_type_min(ctpipe_type type) {
    return types[type].min;
}

double ct_type_max(ctpipe_type type) {
    return types[type].max;
}

bool ct_type_holds(ctpipe_type type, double value) {
    if (!(value >= types[type].min && value <= types[type].max))
        return false;
    return value == (type == CTPIPE_FLOAT32 ? (double)(float)value : floor(value));
}

ctpipe_type ct_narrowest_type(double min, double max) {
    for (ctpipe_type type = CTPIPE_UINT8; type <= CTPIPE_INT32; type++)
        if (min >= types[type].min && max <= types[type].max)
            return type;
    return CTPIPE_FLOAT32;
}

int32_t ct_value_key(double value, ctpipe_type type) {
    return type == CTPIPE_FLOAT32 ? ct_float_key((float)value) : (int32_t)value;
}

int64_t ct_voxel_count(const ctpipe_grid *grid) {
    return grid->size[0] * grid->size[1] * grid->size[2];
}

size_t ct_volume_bytes(const ctpipe_grid *grid, ctpipe_type type) {
    return (size_t)ct_voxel_count(grid) * ct_type_size(type);
}
