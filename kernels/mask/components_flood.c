/* Components of a mask with so many runs that there is no memory to number them.
 *
 * Each component is flooded from its first voxel, 64 voxels at a time, and moves from one plane of
 * bits to another as it is reached. That takes three bits a voxel whatever the mask holds, but only
 * one thread. The result is that of components_runs.h. */
#include "kernels/mask/components_runs.h"

enum { WORDS_BETWEEN_POLLS = 1 << 16 };

typedef struct flood {
    ct_exec *exec;
    const ct_runs *runs;
    uint64_t *front;   /* voxels that were reached, and whose neighbours have not been looked at */
    uint32_t *waiting; /* the words that have any, each once */
    int64_t waiting_count, steps;
    bool is_cancelled;
} flood;

typedef struct component {
    uint64_t voxels, marked;
    bool is_at_border;
} component;

/* ---- One component ---- */

/* The runs of `bits` that hold a seed. Each round doubles how far the seeds have spread. */
static uint64_t runs_with(uint64_t bits, uint64_t seeds) {
    uint64_t up = bits, down = bits;
    for (int distance = 1; distance < 64; distance *= 2) {
        seeds |= (seeds << distance & up) | (seeds >> distance & down);
        up &= up << distance;
        down &= down >> distance;
    }
    return seeds;
}

static void reach(flood *job, const uint64_t *plane, int64_t word, uint64_t bits) {
    bits &= plane[word];
    if (bits && !job->front[word])
        job->waiting[job->waiting_count++] = (uint32_t)word;
    job->front[word] |= bits;
}

/* Reaches `bits` of the word at `x` in its row, and with `widens` their neighbours in that row. */
static void reach_row(flood *job, const uint64_t *plane, int64_t word, int64_t x, uint64_t bits,
                      bool widens) {
    reach(job, plane, word, widens ? bits | bits << 1 | bits >> 1 : bits);
    if (widens && x > 0)
        reach(job, plane, word - 1, bits << 63);
    if (widens && x + 64 < job->runs->size[0])
        reach(job, plane, word + 1, bits >> 63);
}

static void reach_around(flood *job, const uint64_t *plane, int64_t word, ct_word_place place,
                         uint64_t bits) {
    const ct_runs *runs = job->runs;
    int64_t along_y = runs->linked[1], along_z = runs->linked[2];
    for (int64_t z = CT_MAX(place.z - along_z, 0); z <= place.z + along_z && z < runs->size[2];
         z++) {
        for (int64_t y = CT_MAX(place.y - along_y, 0); y <= place.y + along_y && y < runs->size[1];
             y++) {
            int axes = (y != place.y) + (z != place.z);
            int64_t rows = (z - place.z) * runs->size[1] + y - place.y;
            if (axes <= runs->link_axes)
                reach_row(job, plane, word + rows * runs->row_words, place.x, bits,
                          axes < runs->link_axes);
        }
    }
}

/* Takes the component that holds `seed` out of `from`, and puts it in `to` unless that is NULL. */
static component move_component(flood *job, uint64_t *from, uint64_t *to, int64_t first_word,
                                uint64_t seed) {
    const ct_runs *runs = job->runs;
    component found = {0};
    reach(job, from, first_word, seed);
    while (job->waiting_count > 0 && !job->is_cancelled) {
        int64_t word = job->waiting[--job->waiting_count];
        uint64_t bits = runs_with(from[word], job->front[word]);
        job->front[word] = 0;
        from[word] ^= bits;
        ct_word_place place = ct_place_word(runs, word);
        reach_around(job, from, word, place, bits);
        if (to)
            to[word] |= bits;
        found.voxels += ct_count_bits(bits);
        found.is_at_border |= (bits & ct_border_bits(runs, place)) != 0;
        if (runs->marker)
            found.marked += ct_count_bits(bits & ct_packed(runs, runs->marker, place));
        if (++job->steps % WORDS_BETWEEN_POLLS == 0)
            job->is_cancelled = ct_cancelled(job->exec);
    }
    return found;
}

typedef bool component_test(void *context, const component *found);

/* Empties `from`, in the order of memory, and leaves in `to` the components that pass the test. */
static ctpipe_status sift(flood *job, uint64_t *from, uint64_t *to, component_test *passes,
                          void *context) {
    for (int64_t word = 0; word < job->runs->words; word++) {
        while (from[word] && !job->is_cancelled) {
            uint64_t seed = from[word] & (0 - from[word]);
            component found = move_component(job, from, to, word, seed);
            if (!job->is_cancelled && !passes(context, &found))
                move_component(job, to, NULL, word, seed);
        }
    }
    return job->is_cancelled ? ct_fail(job->exec->error, CTPIPE_ERROR_CANCELLED, "interrupted")
                             : CTPIPE_OK;
}

/* ---- Choosing among them ---- */

/* The sizes of the components that the rule allows. Those below `limit` are counted by size, and
 * the others are listed: as `limit` is past the root of the voxel count, there are fewer than it.
 */
typedef struct census {
    const ct_runs *runs;
    ct_component_counts counts;
    uint64_t limit, *small_counts, *large_sizes, large_count;
} census;

static bool is_allowed(void *context, const component *found) {
    census *sizes = context;
    sizes->counts.found++;
    if (found->is_at_border || !ct_rule_allows(sizes->runs, found->voxels, found->marked))
        return false;
    sizes->counts.kept++;
    if (found->voxels < sizes->limit)
        sizes->small_counts[found->voxels]++;
    else
        sizes->large_sizes[sizes->large_count++] = found->voxels;
    return true;
}

static uint64_t count_larger(const census *sizes, uint64_t voxels) {
    uint64_t count = 0;
    for (uint64_t size = voxels + 1; size < sizes->limit; size++)
        count += sizes->small_counts[size];
    for (uint64_t i = 0; i < sizes->large_count; i++)
        count += sizes->large_sizes[i] > voxels;
    return count;
}

/* The size of the smallest component to keep, and how many of just that size there is room for. */
typedef struct cutoff {
    uint64_t voxels, ties;
} cutoff;

static cutoff find_cutoff(const census *sizes, uint64_t keep) {
    uint64_t low = 0, high = sizes->limit * sizes->limit;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (count_larger(sizes, middle) < keep)
            high = middle;
        else
            low = middle + 1;
    }
    return (cutoff){low, keep - count_larger(sizes, low)};
}

static bool is_among_largest(void *context, const component *found) {
    cutoff *least = context;
    bool takes_a_tie = found->voxels == least->voxels && least->ties > 0;
    least->ties -= takes_a_tie;
    return takes_a_tie || found->voxels > least->voxels;
}

/* ---- The whole mask ---- */

typedef struct painting {
    const ct_runs *runs;
    const uint64_t *kept;
} painting;

static void paint_some_words(void *context, int64_t begin, int64_t end, int thread) {
    const painting *job = context;
    const ct_runs *runs = job->runs;
    for (int64_t word = begin; word < end; word++) {
        ct_word_place place = ct_place_word(runs, word);
        uint64_t earlier = runs->of_background ? ct_packed(runs, runs->in, place) : 0;
        ct_unpack_bits(earlier | job->kept[word], runs->out + ct_first_voxel(runs, place),
                       runs->stride[0], ct_word_voxels(runs, place));
    }
}

static uint64_t *cleared_scratch(ct_exec *exec, size_t count) {
    uint64_t *numbers = ct_scratch(exec, count * sizeof *numbers);
    return numbers && ct_fill(exec, numbers, 0, count * sizeof *numbers) == CTPIPE_OK ? numbers
                                                                                      : NULL;
}

ctpipe_status ct_flood_components(ct_exec *exec, const ct_runs *runs, ct_component_counts *counts) {
    census sizes = {
        runs, .limit = (uint64_t)sqrt((double)(runs->size[0] * runs->size[1] * runs->size[2])) + 2};
    uint64_t *kept = cleared_scratch(exec, 2 * runs->words + 2 * sizes.limit);
    if (!kept)
        return ct_failure(exec->error);
    flood job = {exec, runs, .front = kept + runs->words, .waiting = runs->first_run};
    sizes.small_counts = job.front + runs->words;
    sizes.large_sizes = sizes.small_counts + sizes.limit;
    CT_TRY(sift(&job, runs->bits, kept, is_allowed, &sizes));
    if (runs->keep && sizes.counts.kept > runs->keep) {
        cutoff least = find_cutoff(&sizes, runs->keep);
        CT_TRY(sift(&job, kept, runs->bits, is_among_largest, &least));
        kept = runs->bits;
        sizes.counts.kept = runs->keep;
    }
    if (counts)
        *counts = sizes.counts;
    return ct_parallel(exec, runs->words, 1 << 14, paint_some_words, &(painting){runs, kept});
}
