/* A hash set of keys that all threads add to at once, on either back end. Where a key lands depends
 * on their order, but which keys are in it does not. */
#ifndef CT_KERNELS_STATISTICS_DISTINCT_SET_H
#define CT_KERNELS_STATISTICS_DISTINCT_SET_H

#include "core/volume/voxel.h"

typedef struct ct_key_set {
    int32_t *slots; /* 2^bits of them, where 0 is free */
    int32_t *count;
    int bits;
    int32_t limit; /* below half the slots */
} ct_key_set;

#ifdef __CUDACC__
#define CT_SET_FUNCTION static __device__ __forceinline__
#define CT_SET_READ(place) (*(volatile int32_t *)(place))
#define CT_SET_CLAIM(place, key) atomicCAS(place, 0, key)
#define CT_SET_INCREMENT(place) atomicAdd(place, 1)
#else
#define CT_SET_FUNCTION static inline
#define CT_SET_READ(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define CT_SET_CLAIM(place, key) __sync_val_compare_and_swap(place, 0, key)
#define CT_SET_INCREMENT(place) __atomic_fetch_add(place, 1, __ATOMIC_RELAXED)
#endif

CT_SET_FUNCTION bool ct_key_set_is_over(ct_key_set set) {
    return CT_SET_READ(set.count) > set.limit;
}

/* A key that is there already costs one read. The search ends even if racing threads have filled
 * every slot, since the count is then past the limit. */
CT_SET_FUNCTION void ct_key_set_add(ct_key_set set, int32_t key) {
    const uint32_t golden_ratio = 0x9e3779b9U, last = (1U << set.bits) - 1;
    for (uint32_t at = (uint32_t)key * golden_ratio >> (32 - set.bits);; at = (at + 1) & last) {
        int32_t held = CT_SET_READ(&set.slots[at]);
        if (held == key || ct_key_set_is_over(set))
            return;
        if (held == 0)
            held = CT_SET_CLAIM(&set.slots[at], key);
        if (held == 0)
            CT_SET_INCREMENT(set.count);
        if (held == 0 || held == key)
            return;
    }
}

#endif
