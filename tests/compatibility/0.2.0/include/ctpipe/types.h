/* The values that programs and plugins share: errors, voxel types, grids and volumes.
 * The layout of every struct here is fixed for the life of the SONAME. */
#ifndef CTPIPE_TYPES_H
#define CTPIPE_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum ctpipe_status {
    CTPIPE_OK = 0,
    CTPIPE_ERROR_USAGE = 1,  /* a bad config, option or argument; nothing was written */
    CTPIPE_ERROR_INPUT = 2,  /* a file that is missing, broken or not supported */
    CTPIPE_ERROR_OUTPUT = 3, /* a file that could not be written */
    CTPIPE_ERROR_STAGE = 4,  /* a stage that cannot work on this volume */
    CTPIPE_ERROR_MEMORY = 5, /* host or device memory ran out */
    CTPIPE_ERROR_DEVICE = 6, /* any other CUDA failure */
    CTPIPE_ERROR_CANCELLED = 7
} ctpipe_status;

/* Owned by the caller, who need not clear it; it means something only after a failure. The message
 * may quote users' text as it is, control characters included. */
typedef struct ctpipe_error {
    ctpipe_status status;
    char message[2044];
} ctpipe_error;

typedef enum ctpipe_type {
    CTPIPE_ABSENT = 0,
    CTPIPE_UINT8 = 1,
    CTPIPE_INT16 = 2,
    CTPIPE_UINT16 = 3,
    CTPIPE_INT32 = 4,
    CTPIPE_FLOAT32 = 5,
    CTPIPE_RGB24 = 6,
    CTPIPE_RGBA32 = 7
} ctpipe_type;

/* The volumes of a case. Labels have an integer type; a mask is uint8, 0 or 1. */
typedef enum ctpipe_role { CTPIPE_IMAGE = 0, CTPIPE_LABELS = 1, CTPIPE_MASK = 2 } ctpipe_role;
#define CTPIPE_ROLE_COUNT 3

typedef struct ctpipe_grid {
    int64_t size[3];
    double spacing[3];   /* mm */
    double affine[3][4]; /* voxel index (x, y, z, 1) to RAS+ mm, as in NIfTI */
    int32_t space_code;  /* NIfTI's xform code; 0 when the file gave no orientation */
} ctpipe_grid;

/* Voxels are packed with x fastest and hold real values. */
typedef struct ctpipe_volume {
    ctpipe_grid grid;
    ctpipe_type type;
    void *voxels;
} ctpipe_volume;

#endif
