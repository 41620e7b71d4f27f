/* Length-limited Huffman codes in deflate's canonical form, for the host and the device. */
#ifndef CT_GZIP_DEFLATE_HUFFMAN_H
#define CT_GZIP_DEFLATE_HUFFMAN_H

#include "core/volume/voxel.h"

/* An alphabet's counts add up to less than 2^(3 * CT_HUFFMAN_RADIX_BITS). */
enum { CT_HUFFMAN_SYMBOLS = 288, CT_HUFFMAN_LONGEST = 15, CT_HUFFMAN_RADIX_BITS = 7 };

/* A code of at most 12 bits, first bit lowest, above four bits of length; 0 for no code. */
typedef uint16_t ct_code;

CT_SHARED uint32_t ct_code_bits(uint32_t code) {
    return code >> 4;
}

CT_SHARED uint32_t ct_code_length(uint32_t code) {
    return code & 15;
}

/* Kept apart so that a kernel can put it in shared memory. */
typedef struct ct_huffman_work {
    uint32_t leaves[CT_HUFFMAN_SYMBOLS]; /* weight << 9 | symbol */
    uint32_t nodes[CT_HUFFMAN_SYMBOLS];
    uint16_t parents[2 * CT_HUFFMAN_SYMBOLS];
    uint16_t buckets[1 << CT_HUFFMAN_RADIX_BITS];
    uint16_t with_length[CT_HUFFMAN_LONGEST + 1], next_code[CT_HUFFMAN_LONGEST + 1];
} ct_huffman_work;

CT_SHARED uint64_t ct_reverse_bits(uint64_t bits) {
#ifdef __CUDA_ARCH__
    return __brevll(bits);
#else
    bits = (bits >> 1 & 0x5555555555555555) | (bits & 0x5555555555555555) << 1;
    bits = (bits >> 2 & 0x3333333333333333) | (bits & 0x3333333333333333) << 2;
    bits = (bits >> 4 & 0x0f0f0f0f0f0f0f0f) | (bits & 0x0f0f0f0f0f0f0f0f) << 4;
    return __builtin_bswap64(bits);
#endif
}

/* Lists the used symbols in `nodes`; at least two, since readers refuse an incomplete code.
 * Rare ones are weighted up to about the longest code, which leaves little for the limit to mend.
 */
CT_SHARED int ct_huffman_gather(const uint32_t *counts, int symbols, int limit,
                                ct_huffman_work *work) {
    uint32_t total = 0;
    int unused = symbols, used = 0;
    for (int symbol = 0; symbol < symbols; symbol++) {
        total += counts[symbol];
        unused -= counts[symbol] != 0;
    }
    int missing = 2 - (symbols - unused);
    uint32_t least = (total >> limit) + 1;
    for (int symbol = 0; symbol < symbols; symbol++)
        if (counts[symbol] || missing-- > 0)
            work->nodes[used++] = (counts[symbol] > least ? counts[symbol] : least) << 9 | symbol;
    return used;
}

CT_SHARED void ct_huffman_sort_digit(const uint32_t *from, uint32_t *to, int count, int digit,
                                     uint16_t *buckets) {
    const int shift = 9 + digit * CT_HUFFMAN_RADIX_BITS, mask = (1 << CT_HUFFMAN_RADIX_BITS) - 1;
    for (int bucket = 0; bucket <= mask; bucket++)
        buckets[bucket] = 0;
    for (int i = 0; i < count; i++)
        buckets[from[i] >> shift & mask]++;
    for (int bucket = 0, start = 0; bucket <= mask; bucket++) {
        int size = buckets[bucket];
        buckets[bucket] = (uint16_t)start;
        start += size;
    }
    for (int i = 0; i < count; i++)
        to[buckets[from[i] >> shift & mask]++] = from[i];
}

/* Builds the tree over the sorted leaves and counts the leaves at each depth, the deeper ones at
 * `limit`. Nodes come into being in order of weight, so two queues do the work of a heap. */
CT_SHARED void ct_huffman_count_depths(int used, int limit, ct_huffman_work *work) {
    int leaf = 0, node = 0, root = used - 2;
    for (int made = 0; made <= root; made++) {
        uint32_t weight = 0;
        for (int child = 0; child < 2; child++) {
            bool takes_leaf =
                leaf < used && (node == made || work->leaves[leaf] >> 9 <= work->nodes[node]);
            weight += takes_leaf ? work->leaves[leaf] >> 9 : work->nodes[node];
            work->parents[takes_leaf ? leaf++ : used + node++] = (uint16_t)made;
        }
        work->nodes[made] = weight;
    }
    uint32_t *depths = work->nodes;
    depths[root] = 0;
    for (node = root - 1; node >= 0; node--)
        depths[node] = depths[work->parents[used + node]] + 1;
    for (int length = 0; length <= CT_HUFFMAN_LONGEST; length++)
        work->with_length[length] = 0;
    for (leaf = 0; leaf < used; leaf++) {
        int depth = (int)depths[work->parents[leaf]] + 1;
        work->with_length[depth < limit ? depth : limit]++;
    }
}

/* Leaves that were lifted to `limit` overfill the code. Each step makes room for one of them
 * beside the deepest leaf that can still sink. */
CT_SHARED void ct_huffman_mend(uint16_t *with_length, int limit) {
    int excess = -(1 << limit);
    for (int length = 1; length <= limit; length++)
        excess += with_length[length] << (limit - length);
    for (; excess > 0; excess--) {
        int length = limit - 1;
        while (!with_length[length])
            length--;
        with_length[length]--;
        with_length[length + 1] += 2;
        with_length[limit]--;
    }
}

/* A complete code, none longer than `limit` (12 at most), for each symbol that has a count. */
CT_SHARED void ct_huffman_build(const uint32_t *counts, int symbols, int limit, ct_code *codes,
                                ct_huffman_work *work) {
    memset(work->leaves, 0, sizeof work->leaves);
    int used = ct_huffman_gather(counts, symbols, limit, work);
    ct_huffman_sort_digit(work->nodes, work->leaves, used, 0, work->buckets);
    ct_huffman_sort_digit(work->leaves, work->nodes, used, 1, work->buckets);
    ct_huffman_sort_digit(work->nodes, work->leaves, used, 2, work->buckets);
    ct_huffman_count_depths(used, limit, work);
    ct_huffman_mend(work->with_length, limit);

    for (int symbol = 0; symbol < symbols; symbol++)
        codes[symbol] = 0;
    for (int length = 1, leaf = used, code = 0; length <= limit; length++) {
        work->next_code[length] = (uint16_t)code;
        code = (code + work->with_length[length]) << 1;
        for (int i = 0; i < work->with_length[length]; i++)
            codes[work->leaves[--leaf] & 511] = (ct_code)length;
    }
    for (int symbol = 0; symbol < symbols; symbol++) {
        int length = codes[symbol];
        if (length)
            codes[symbol] |= ct_reverse_bits(work->next_code[length]++) >> (64 - length) << 4;
    }
}

#endif
