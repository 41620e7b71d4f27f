/* The steps that label a mask, each for one 64-voxel word of its rows, on either back end.
 *
 * The mask is packed into bits, and its runs are numbered in memory order. A run's number follows
 * from counting bits, so no voxel has a label. Runs that touch are joined in a lock-free forest
 * whose roots are always the lowest numbers, so the order of the threads changes nothing. */
#ifndef CT_KERNELS_MASK_COMPONENTS_RUNS_H
#define CT_KERNELS_MASK_COMPONENTS_RUNS_H

#include "kernels/mask/components.h"
#include "kernels/mask/components_bits.h"

#define CT_AT_BORDER (UINT64_C(1) << 63)

enum { CT_DIGIT_BITS = 8, CT_BINS = 1 << CT_DIGIT_BITS, CT_CENSUS = 64 / CT_DIGIT_BITS };

/* Components are ranked by a key of size and number. The last one to keep is found a digit at a
 * time, from a histogram of the keys that match the digits so far. */
typedef struct ct_selection {
    uint64_t cutoff;                       /* the lowest key that is kept */
    uint32_t chosen;                       /* how many keys lie above all that match it */
    uint32_t bins[CT_CENSUS + 1][CT_BINS]; /* for each digit; the census has dropped and kept */
} ct_selection;

typedef struct ct_runs {
    int64_t size[3], stride[3]; /* rows lie along the first of these axes */
    int64_t row_words, words;
    const uint8_t *in;
    uint8_t *out;

    bool of_background; /* label the background, and add what is kept of it to the mask */
    int link_axes;      /* along how many axes at once two neighbours may be apart */
    bool linked[3], drop_border[3];
    uint64_t min_voxels;
    const uint8_t *marker;
    uint32_t marked_percent, keep;

    uint64_t *bits;
    uint32_t *first_run; /* for each word; at first, how many runs begin in it */
    uint32_t count;
    int number_bits;
    uint32_t *parent;
    uint64_t *tally;  /* a root's voxels, and CT_AT_BORDER; 0 for other runs */
    uint64_t *marked; /* a root's voxels in the marker */
    ct_selection *selection;
} ct_runs;

typedef struct ct_word_place {
    int64_t x, y, z; /* of its first voxel */
} ct_word_place;

CT_SHARED ct_word_place ct_place_word(const ct_runs *runs, int64_t word) {
    int64_t row = word / runs->row_words, z = row / runs->size[1];
    ct_word_place place = {(word - row * runs->row_words) * 64, row - z * runs->size[1], z};
    return place;
}

CT_SHARED int64_t ct_first_voxel(const ct_runs *runs, ct_word_place place) {
    return place.x * runs->stride[0] + place.y * runs->stride[1] + place.z * runs->stride[2];
}

CT_SHARED int ct_word_voxels(const ct_runs *runs, ct_word_place place) {
    return (int)CT_MIN(runs->size[0] - place.x, 64);
}

CT_SHARED uint64_t ct_packed(const ct_runs *runs, const uint8_t *mask, ct_word_place place) {
    return ct_pack_bits(mask + ct_first_voxel(runs, place), runs->stride[0],
                        ct_word_voxels(runs, place));
}

CT_SHARED void ct_pack_word(const ct_runs *runs, int64_t word) {
    ct_word_place place = ct_place_word(runs, word);
    uint64_t flipped = runs->of_background ? ct_bits_up_to(ct_word_voxels(runs, place) - 1) : 0;
    runs->bits[word] = ct_packed(runs, runs->in, place) ^ flipped;
}

/* Whether the word's first run began in the word before. */
CT_SHARED uint32_t ct_continues_run(const ct_runs *runs, int64_t word) {
    return (runs->bits[word] & 1) && word % runs->row_words > 0 && runs->bits[word - 1] >> 63;
}

CT_SHARED void ct_count_word(const ct_runs *runs, int64_t word) {
    runs->first_run[word] =
        ct_count_bits(ct_run_starts(runs->bits[word])) - ct_continues_run(runs, word);
}

/* After the counts have become running sums. */
CT_SHARED void ct_number_word(const ct_runs *runs, int64_t word) {
    uint32_t first_new = runs->first_run[word], first = first_new - ct_continues_run(runs, word);
    uint32_t end = first + ct_count_bits(ct_run_starts(runs->bits[word]));
    runs->first_run[word] = first;
    for (uint32_t run = first_new; run < end; run++)
        runs->parent[run] = run;
}

CT_SHARED uint32_t ct_run_at(const ct_runs *runs, int64_t word, int bit) {
    uint64_t starts = ct_run_starts(runs->bits[word]) & ct_bits_up_to(bit);
    return runs->first_run[word] + ct_count_bits(starts) - 1;
}

/* Shortens the path on its way. A parent that is out of date is still an ancestor. */
CT_SHARED uint32_t ct_find_root(uint32_t *parent, uint32_t run) {
    uint32_t above = ct_racing_load(parent + run);
    while (above != run) {
        uint32_t next = ct_racing_load(parent + above);
        if (next == above)
            break;
        ct_racing_store(parent + run, next);
        run = above;
        above = next;
    }
    return above;
}

CT_SHARED void ct_join_runs(uint32_t *parent, uint32_t a, uint32_t b) {
    for (;;) {
        a = ct_find_root(parent, a);
        b = ct_find_root(parent, b);
        uint32_t low = CT_MIN(a, b), high = CT_MAX(a, b);
        if (low == high)
            return;
        a = ct_swap_if_equal(parent + high, high, low);
        if (a == high)
            return;
        b = low;
    }
}

/* Joins the run at each of the `contacts` in `word` to the one `dx` further on in `other`. */
CT_SHARED void ct_join_contacts(const ct_runs *runs, int64_t word, int64_t other, uint64_t contacts,
                                int dx) {
    for (; contacts; contacts &= contacts - 1) {
        int bit = ct_lowest_bit(contacts), across = bit + dx;
        ct_join_runs(runs->parent, ct_run_at(runs, word, bit),
                     ct_run_at(runs, other + (across > 63) - (across < 0), across & 63));
    }
}

/* Only the first voxel of each overlap needs a join, and a diagonal only where there is none. */
CT_SHARED void ct_link_rows(const ct_runs *runs, int64_t word, int64_t x, int64_t other,
                            bool diagonals) {
    const uint64_t *bits = runs->bits;
    uint64_t own = bits[word], across = bits[other];
    uint64_t own_left = own << 1, across_left = across << 1;
    if (x > 0) {
        own_left |= bits[word - 1] >> 63;
        across_left |= bits[other - 1] >> 63;
    }
    ct_join_contacts(runs, word, other, own & across & ~(own_left & across_left), 0);
    if (!diagonals)
        return;
    uint64_t own_right = own >> 1, across_right = across >> 1;
    if (x + 64 < runs->size[0]) {
        own_right |= bits[word + 1] << 63;
        across_right |= bits[other + 1] << 63;
    }
    ct_join_contacts(runs, word, other, own & ~across & across_left & ~own_left, -1);
    ct_join_contacts(runs, word, other, own & ~across & across_right & ~own_right, 1);
}

/* Links to the four neighbouring rows that come earlier in memory. */
CT_SHARED void ct_link_word(const ct_runs *runs, int64_t word) {
    if (!runs->bits[word])
        return;
    ct_word_place place = ct_place_word(runs, word);
    for (int neighbour = 0; neighbour < 4; neighbour++) {
        int dy = neighbour == 1 ? 0 : neighbour == 3 ? 1 : -1, dz = neighbour ? -1 : 0;
        int axes = (dy != 0) + (dz != 0);
        if (axes > runs->link_axes || (dy && !runs->linked[1]) || (dz && !runs->linked[2]) ||
            place.y + dy < 0 || place.y + dy >= runs->size[1] || place.z + dz < 0)
            continue;
        ct_link_rows(runs, word, place.x, word + (dz * runs->size[1] + dy) * runs->row_words,
                     axes < runs->link_axes);
    }
}

/* Voxels of one component, held back so that a large one does not get an atomic for every run. */
typedef struct ct_pending_voxels {
    uint32_t root, count, marked;
} ct_pending_voxels;

CT_SHARED void ct_flush_voxels(const ct_runs *runs, ct_pending_voxels *pending) {
    if (pending->count)
        ct_add_voxels(runs->tally, pending->root, pending->count);
    if (pending->marked)
        ct_add_voxels(runs->marked, pending->root, pending->marked);
    pending->count = pending->marked = 0;
}

CT_SHARED uint64_t ct_border_bits(const ct_runs *runs, ct_word_place place) {
    if ((runs->drop_border[1] && (place.y == 0 || place.y == runs->size[1] - 1)) ||
        (runs->drop_border[2] && (place.z == 0 || place.z == runs->size[2] - 1)))
        return UINT64_MAX;
    if (!runs->drop_border[0])
        return 0;
    uint64_t last = place.x + 64 >= runs->size[0];
    return (place.x == 0) | last << (ct_word_voxels(runs, place) - 1);
}

CT_SHARED void ct_tally_word(const ct_runs *runs, int64_t word, ct_pending_voxels *pending) {
    uint64_t rest = runs->bits[word];
    if (!rest)
        return;
    ct_word_place place = ct_place_word(runs, word);
    uint64_t border = ct_border_bits(runs, place);
    uint64_t marked = runs->marker ? ct_packed(runs, runs->marker, place) : 0;
    for (uint32_t run = runs->first_run[word]; rest; run++) {
        uint64_t bits = ct_take_run(&rest);
        uint32_t root = ct_find_root(runs->parent, run);
        if (root != pending->root)
            ct_flush_voxels(runs, pending);
        pending->root = root;
        pending->count += ct_count_bits(bits);
        pending->marked += ct_count_bits(bits & marked);
        if (bits & border)
            ct_set_flag(runs->tally + root, CT_AT_BORDER);
    }
}

/* Whether a component is large enough, and has enough of its voxels in the marker. */
CT_SHARED bool ct_rule_allows(const ct_runs *runs, uint64_t voxels, uint64_t marked) {
    return voxels >= runs->min_voxels &&
           (!runs->marker || 100 * marked >= CT_MAX(runs->marked_percent * voxels, 1));
}

/* 0 for a component that is dropped whatever the others are. */
CT_SHARED uint64_t ct_component_key(const ct_runs *runs, uint32_t root) {
    uint64_t tally = runs->tally[root];
    if (tally & CT_AT_BORDER || !ct_rule_allows(runs, tally, runs->marker ? runs->marked[root] : 0))
        return 0;
    return tally << runs->number_bits | (runs->count - 1 - root);
}

CT_SHARED bool ct_component_kept(const ct_runs *runs, uint32_t root) {
    uint64_t key = ct_component_key(runs, root);
    return key && key >= runs->selection->cutoff;
}

/* The bin that a run counts in for a digit or for CT_CENSUS, or -1. */
CT_SHARED int ct_run_bin(const ct_runs *runs, uint32_t run, int digit) {
    if (!runs->tally[run])
        return -1;
    if (digit == CT_CENSUS)
        return ct_component_kept(runs, run);
    uint64_t key = ct_component_key(runs, run);
    int shift = digit * CT_DIGIT_BITS;
    bool matches = key && (key ^ runs->selection->cutoff) >> shift < CT_BINS;
    return matches ? (int)(key >> shift) & (CT_BINS - 1) : -1;
}

/* With fewer components than are to be kept, every digit comes out as 0. */
CT_SHARED void ct_choose_digit(const ct_runs *runs, int digit) {
    ct_selection *selection = runs->selection;
    const uint32_t *bins = selection->bins[digit];
    uint32_t chosen = selection->chosen;
    int bin = CT_BINS - 1;
    for (; bin > 0 && chosen + bins[bin] < runs->keep; bin--)
        chosen += bins[bin];
    selection->chosen = chosen;
    selection->cutoff |= (uint64_t)bin << (digit * CT_DIGIT_BITS);
}

CT_SHARED uint64_t ct_painted_word(const ct_runs *runs, int64_t word) {
    uint64_t rest = runs->bits[word], painted = runs->of_background ? ~rest : 0;
    for (uint32_t run = runs->first_run[word]; rest; run++) {
        uint64_t bits = ct_take_run(&rest);
        if (ct_component_kept(runs, ct_find_root(runs->parent, run)))
            painted |= bits;
    }
    return painted;
}

CT_SHARED void ct_paint_word(const ct_runs *runs, int64_t word) {
    ct_word_place place = ct_place_word(runs, word);
    ct_unpack_bits(ct_painted_word(runs, word), runs->out + ct_first_voxel(runs, place),
                   runs->stride[0], ct_word_voxels(runs, place));
}

typedef enum ct_word_step {
    CT_PACK_WORDS,
    CT_COUNT_WORDS,
    CT_NUMBER_WORDS,
    CT_LINK_WORDS,
    CT_TALLY_WORDS,
    CT_PAINT_WORDS
} ct_word_step;

/* At most 2^25 words may share `pending`, which the caller flushes. */
CT_SHARED void ct_step_word(const ct_runs *runs, ct_word_step step, int64_t word,
                            ct_pending_voxels *pending) {
    switch (step) {
    case CT_PACK_WORDS: ct_pack_word(runs, word); break;
    case CT_COUNT_WORDS: ct_count_word(runs, word); break;
    case CT_NUMBER_WORDS: ct_number_word(runs, word); break;
    case CT_LINK_WORDS: ct_link_word(runs, word); break;
    case CT_TALLY_WORDS: ct_tally_word(runs, word, pending); break;
    case CT_PAINT_WORDS: ct_paint_word(runs, word); break;
    }
}

/* Stops just past CT_MAX_RUNS, so that it cannot wrap. */
CT_SHARED uint32_t ct_add_counts(uint32_t a, uint32_t b) {
    return CT_MIN(a + b, (uint32_t)CT_MAX_RUNS + 1);
}

/* Replaces each count by `sum` plus those before it, and returns `sum` plus them all. */
CT_SHARED uint32_t ct_running_sums(uint32_t *counts, int64_t length, uint32_t sum) {
    for (int64_t i = 0; i < length; i++) {
        uint32_t count = counts[i];
        counts[i] = sum;
        sum = ct_add_counts(sum, count);
    }
    return sum;
}

/* On the CPU, all that follows CT_COUNT_WORDS, within the memory that two runs a word would take.
 * It uses up `bits` and `first_run`. `counts` may be NULL. */
ctpipe_status ct_flood_components(ct_exec *exec, const ct_runs *runs, ct_component_counts *counts);

ctpipe_status ct_step_words_cuda(ct_exec *exec, const ct_runs *runs, ct_word_step step);
ctpipe_status ct_running_sums_cuda(ct_exec *exec, uint32_t *counts, int64_t length,
                                   uint32_t *total);
/* Fills the digit's bins and, unless it is CT_CENSUS, chooses it. */
ctpipe_status ct_rank_runs_cuda(ct_exec *exec, const ct_runs *runs, int digit);

#endif
