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

typedef struct unsharp_job {
    const float *in;
    float *out;
    int64_t size[3];
    float amount;
} unsharp_job;

/* Returns NULL, or what went wrong. */
C_LINKAGE const char *unsharp_launch(unsharp_job job, void *stream);

/* Outside the volume the edge voxel repeats. */
SHARED int64_t clamped(int64_t index, int64_t size) {
    return index < 0 ? 0 : index < size ? index : size - 1;
}

SHARED int64_t index_of(const int64_t *n, int64_t x, int64_t y, int64_t z) {
    return (clamped(z, n[2]) * n[1] + clamped(y, n[1])) * n[0] + clamped(x, n[0]);
}

SHARED void sharpen_voxel(const unsharp_job *job, int64_t x, int64_t y, int64_t z) {
    float sum = 0;
    for (int k = -1; k <= 1; k++)
        for (int j = -1; j <= 1; j++)
            for (int i = -1; i <= 1; i++)
                sum += (float)(8 >> (i * i + j * j + k * k)) *
                       job->in[index_of(job->size, x + i, y + j, z + k)];
    int64_t here = index_of(job->size, x, y, z);
    job->out[here] = job->in[here] + job->amount * (job->in[here] - sum / 64);
}

#endif
