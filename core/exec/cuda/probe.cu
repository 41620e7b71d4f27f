/* A kernel that does nothing. It is compiled for the same GPUs as the others, so a device that can
 * load it can load them all. */

static __global__ void probe() {}

extern "C" const void *ct_cuda_probe_kernel(void) {
    return reinterpret_cast<const void *>(probe);
}
