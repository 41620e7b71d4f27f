/* NumPy shuffles all the numbers below `total` and keeps the first `count`. Going down from the
 * last place, it swaps each with a random partner at or below it, and nearly every swap misses the
 * cache.
 *
 * Here the partners are only written down. Then the swaps are undone, going up, for just the
 * `count` numbers that end in front: the place to which one goes back is its value. A bit for each
 * place says whether one of them is there, so most swaps cost a look at a table that is 64 times
 * smaller than NumPy's. */
#include "kernels/statistics/draw.h"

#include <string.h>

enum { WORDS = CT_TWISTER_WORDS, MIDDLE = 397 };

void ct_twister_seed(ct_twister *twister, uint32_t seed) {
    for (uint32_t i = 0; i < WORDS; i++) {
        twister->state[i] = seed;
        seed = 1812433253U * (seed ^ (seed >> 30)) + i + 1;
    }
    twister->used = WORDS;
}

CT_INLINE uint32_t twist(uint32_t word, uint32_t next, uint32_t middle) {
    uint32_t joined = (word & 0x80000000U) | (next & 0x7fffffffU);
    return middle ^ (joined >> 1) ^ (-(joined & 1) & 0x9908b0dfU);
}

CT_VECTORISED(refill, (ct_twister * twister), (twister)) {
    uint32_t *state = twister->state;
    for (int i = 0; i < WORDS - MIDDLE; i++)
        state[i] = twist(state[i], state[i + 1], state[i + MIDDLE]);
    for (int i = WORDS - MIDDLE; i < WORDS - 1; i++)
        state[i] = twist(state[i], state[i + 1], state[i + MIDDLE - WORDS]);
    state[WORDS - 1] = twist(state[WORDS - 1], state[0], state[MIDDLE - 1]);
    for (int i = 0; i < WORDS; i++) {
        uint32_t word = state[i] ^ (state[i] >> 11);
        word ^= (word << 7) & 0x9d2c5680U;
        word ^= (word << 15) & 0xefc60000U;
        twister->output[i] = word ^ (word >> 18);
    }
    twister->used = 0;
}

/* A partner has as many random bits as its place, and is drawn again while it is above that. */
static void draw_partners(ct_twister *twister, ct_simd simd, uint32_t place, uint32_t *partners) {
    while (place > 0) {
        if (twister->used == WORDS)
            refill[simd](twister);
        uint32_t bits = UINT32_MAX >> __builtin_clz(place);
        int used = twister->used;
        for (; used < WORDS && place > bits / 2; used++) {
            uint32_t partner = twister->output[used] & bits;
            partners[place] = partner;
            place -= partner <= place;
        }
        twister->used = used;
    }
}

/* Once a place's partner has been read, its entry says which of the drawn numbers is there. */
static void undo_swaps(uint32_t *entries, uint8_t *taken, int64_t total, int64_t count,
                       int64_t *numbers) {
    entries[0] = 0;
    for (int64_t place = 1; place < count; place++) {
        uint32_t partner = entries[place];
        entries[place] = entries[partner];
        entries[partner] = (uint32_t)place;
    }
    for (int64_t place = 0; place < count; place++) {
        numbers[entries[place]] = place;
        taken[place / 8] |= 1 << place % 8;
    }
    for (int64_t place = count; place < total; place++) {
        uint32_t partner = entries[place];
        if (!(taken[partner / 8] >> partner % 8 & 1))
            continue;
        taken[partner / 8] ^= 1 << partner % 8;
        taken[place / 8] |= 1 << place % 8;
        entries[place] = entries[partner];
        numbers[entries[place]] = place;
    }
}

ctpipe_status ct_draw_distinct(ct_exec *exec, ct_twister *twister, int64_t total, int64_t count,
                               int64_t *numbers) {
    if (total == 0)
        return CTPIPE_OK;
    const struct ct_scratch_entry *mark = exec->scratch;
    size_t entry_bytes = (size_t)total * sizeof(uint32_t), bit_bytes = (size_t)total / 8 + 1;
    uint32_t *entries = ct_host_scratch(exec, entry_bytes + bit_bytes);
    if (!entries)
        return ct_failure(exec->error);
    draw_partners(twister, exec->simd, (uint32_t)(total - 1), entries);
    undo_swaps(entries, memset(entries + total, 0, bit_bytes), total, count, numbers);
    ct_scratch_release(exec, mark);
    return ct_poll(exec);
}
