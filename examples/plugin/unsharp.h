/* The formula, written once for the CPU and the GPU so that both give the same bits. */
#ifndef UNSHARP_H
#define UNSHARP_H

#include <ctpipe/stage.h>

#ifdef __CUDACC__
#define SHARED __host__ __device__ static inline
#define C_LINKAGE extern "C"
#else
#define SHARED static inline
#define C_LINKAGE
#endif

/* Returns NULL, or what went wrong. */
C_LINKAGE const char *unsharp_launch(const ctpipe_volume *image, float *out, float amount,
                                     void *stream);

/* Outside the volume the edge voxel repeats. */
SHARED int64_t clamped(int64_t index, int64_t size) {
    return index < 0 ? 0 : index < size ? index : size - 1;
}

SHARED float voxel(const ctpipe_volume *image, int64_t x, int64_t y, int64_t z) {
    const int64_t *n = image->grid.size;
    int64_t i = (clamped(z, n[2]) * n[1] + clamped(y, n[1])) * n[0] + clamped(x, n[0]);
    switch (image->type) {
    case CTPIPE_UINT8: return ((const uint8_t *)image->voxels)[i];
    case CTPIPE_INT16: return ((const int16_t *)image->voxels)[i];
    case CTPIPE_UINT16: return ((const uint16_t *)image->voxels)[i];
    case CTPIPE_INT32: return (float)((const int32_t *)image->voxels)[i];
    default: return ((const float *)image->voxels)[i];
    }
}

SHARED float sharpened(const ctpipe_volume *image, int64_t x, int64_t y, int64_t z, float amount) {
    float sum = 0;
    for (int k = -1; k <= 1; k++)
        for (int j = -1; j <= 1; j++)
            for (int i = -1; i <= 1; i++)
                sum += (float)(8 >> (i * i + j * j + k * k)) * voxel(image, x + i, y + j, z + k);
    float value = voxel(image, x, y, z);
    return value + amount * (value - sum / 64);
}

#endif
