/* The bit tricks and atomics of component labelling, as each back end spells them. */
#ifndef CT_KERNELS_MASK_COMPONENTS_BITS_H
#define CT_KERNELS_MASK_COMPONENTS_BITS_H

#include "core/volume/voxel.h"

CT_SHARED uint32_t ct_count_bits(uint64_t bits) {
#ifdef __CUDA_ARCH__
    return __popcll(bits);
#else
    return (uint32_t)__builtin_popcountll(bits);
#endif
}

CT_SHARED int ct_lowest_bit(uint64_t bits) {
#ifdef __CUDA_ARCH__
    return __ffsll(bits) - 1;
#else
    return __builtin_ctzll(bits);
#endif
}

/* Bits 0 to `last`. */
CT_SHARED uint64_t ct_bits_up_to(int last) {
    return UINT64_MAX >> ((63 - last) & 63);
}

CT_SHARED uint64_t ct_run_starts(uint64_t bits) {
    return bits & ~(bits << 1);
}

/* Clears the lowest run of set bits and returns it. Adding its first bit carries through it. */
CT_SHARED uint64_t ct_take_run(uint64_t *bits) {
    uint64_t run = *bits & ~(*bits + (*bits & (0 - *bits)));
    *bits ^= run;
    return run;
}

typedef struct __attribute__((aligned(16))) ct_sixteen_voxels {
    uint64_t low, high;
} ct_sixteen_voxels;

/* Whether 16 voxels at a time can be moved as two little-endian words. */
CT_SHARED bool ct_moves_sixteen(const uint8_t *voxels, int64_t stride) {
#ifdef __CUDA_ARCH__
    return stride == 1 && (uintptr_t)voxels % 16 == 0;
#else
    return stride == 1 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
#endif
}

/* The product gathers the low bit of each byte in the top byte. */
CT_SHARED uint64_t ct_pack_eight(uint64_t voxels) {
    return voxels * UINT64_C(0x0102040810204080) >> 56;
}

/* Byte k keeps bit k of its copy, and the sum carries that into its top bit. */
CT_SHARED uint64_t ct_unpack_eight(uint64_t bits) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    return (((bits & 0xff) * ones & UINT64_C(0x8040201008040201)) + 0x7f * ones) >> 7 & ones;
}

CT_SHARED uint64_t ct_pack_bits(const uint8_t *voxels, int64_t stride, int count) {
    uint64_t bits = 0;
    int done = 0;
    for (; ct_moves_sixteen(voxels, stride) && done + 16 <= count; done += 16) {
        ct_sixteen_voxels piece;
#ifdef __CUDA_ARCH__
        piece = *(const ct_sixteen_voxels *)(voxels + done);
#else
        memcpy(&piece, voxels + done, sizeof piece);
#endif
        bits |= (ct_pack_eight(piece.low) | ct_pack_eight(piece.high) << 8) << done;
    }
    for (; done < count; done++)
        bits |= (uint64_t)voxels[done * stride] << done;
    return bits;
}

CT_SHARED void ct_unpack_bits(uint64_t bits, uint8_t *voxels, int64_t stride, int count) {
    int done = 0;
    for (; ct_moves_sixteen(voxels, stride) && done + 16 <= count; done += 16) {
        ct_sixteen_voxels piece = {ct_unpack_eight(bits >> done),
                                   ct_unpack_eight(bits >> done >> 8)};
#ifdef __CUDA_ARCH__
        *(ct_sixteen_voxels *)(voxels + done) = piece;
#else
        memcpy(voxels + done, &piece, sizeof piece);
#endif
    }
    for (; done < count; done++)
        voxels[done * stride] = bits >> done & 1;
}

/* May give an earlier value. On a device that lets the busiest roots be read from the L1 cache. */
CT_SHARED uint32_t ct_racing_load(const uint32_t *at) {
#ifdef __CUDA_ARCH__
    return __ldca(at);
#else
    return __atomic_load_n(at, __ATOMIC_RELAXED);
#endif
}

CT_SHARED void ct_racing_store(uint32_t *at, uint32_t value) {
#ifdef __CUDA_ARCH__
    __stwb(at, value);
#else
    __atomic_store_n(at, value, __ATOMIC_RELAXED);
#endif
}

/* Returns what was there. */
CT_SHARED uint32_t ct_swap_if_equal(uint32_t *at, uint32_t expected, uint32_t value) {
#ifdef __CUDA_ARCH__
    return atomicCAS(at, expected, value);
#else
    __atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
#endif
}

CT_SHARED void ct_set_flag(uint64_t *at, uint64_t flag) {
#ifdef __CUDA_ARCH__
    if (!(__ldcg(at) & flag))
        atomicOr((unsigned long long *)at, flag);
#else
    if (!(__atomic_load_n(at, __ATOMIC_RELAXED) & flag))
        __atomic_fetch_or(at, flag, __ATOMIC_RELAXED);
#endif
}

/* On a device `count` is at most 64, and the threads of a warp with one root add as one. */
CT_SHARED void ct_add_voxels(uint64_t *tally, uint32_t root, uint32_t count) {
#ifdef __CUDA_ARCH__
    unsigned active = __activemask(), peers = __match_any_sync(active, root), total = 0, lane;
    for (int bit = 0; bit <= 6; bit++)
        total += __popc(__ballot_sync(active, count >> bit & 1) & peers) << bit;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    if (lane == __ffs(peers) - 1)
        atomicAdd((unsigned long long *)tally + root, total);
#else
    __atomic_fetch_add(tally + root, count, __ATOMIC_RELAXED);
#endif
}

#endif
