/* Each label's intensities on the CPU.
 *
 * One pass over the image copies the labelled voxels into a list, label after label. The survey has
 * counted each label in each part of the volume, so every part knows where its voxels go. From
 * then on a label is a plain array, and the work on it is in proportion to its length. The whole
 * therefore costs the same for one label as for thousands. */
#include "kernels/labels/label_stats.h"
#include "kernels/labels/stretches.h"

enum { FEWEST_BIN_BITS = 4, MOST_BIN_BITS = 13 };

typedef struct tally_job {
    const ct_label_survey *survey;
    const ct_view *image;
    char *list;
    char **cursors; /* for each part and label, where its next voxel goes */
    char **starts;  /* for each label */
    int64_t *bins;  /* 2^MOST_BIN_BITS for each thread */
    ct_label_tally *tallies;
} tally_job;

/* ---- The list ---- */

CT_INLINE void list_row(const tally_job *job, ctpipe_type type, int64_t row, char **cursors) {
    const ct_label_survey *survey = job->survey;
    int64_t width = survey->volume->grid.size[0];
    const char *labels = (const char *)survey->volume->voxels + row * width * ct_type_size(type);
    size_t voxel_bytes = ct_type_size(job->image->type);
    for (int64_t x = 0, end; x < width; x = end) {
        end = ct_stretch_end(labels, ct_type_size(type), x, width);
        int32_t label = ct_load_key(labels, type, x);
        if (label == 0)
            continue;
        char **cursor = &cursors[ct_label_place(survey->index, label)];
        size_t bytes = (size_t)(end - x) * voxel_bytes;
        const void *voxels = ct_view_read(job->image, row * width + x, end - x, *cursor);
        if (voxels != *cursor)
            memcpy(*cursor, voxels, bytes);
        *cursor += bytes;
    }
}

static void list_part(void *context, int64_t begin, int64_t end, int thread) {
    const tally_job *job = context;
    char **cursors = job->cursors + begin / job->survey->part_rows * job->survey->count;
    for (int64_t row = begin; row < end; row++)
        CT_BY_TYPE(job->survey->volume->type, T, list_row(job, T, row, cursors))
}

static void divide_list(const tally_job *job) {
    const ct_label_survey *survey = job->survey;
    char *at = job->list;
    for (size_t label = 0; label < survey->count; label++) {
        job->starts[label] = at;
        for (int64_t part = 0; part < survey->part_count; part++) {
            size_t entry = part * survey->count + label;
            job->cursors[entry] = at;
            at += survey->part_shapes[entry].voxels * ct_type_size(job->image->type);
        }
    }
}

/* ---- One label ---- */

/* Some of a label's voxels, among which are the middle ones. */
typedef struct candidates {
    void *voxels;
    int64_t count;
    int32_t min_key, max_key;
    int64_t ranks[2]; /* of the middle voxels among these */
} candidates;

CT_INLINE void find_range(candidates *of, ctpipe_type type) {
    int32_t min = INT32_MAX, max = INT32_MIN;
    for (int64_t i = 0; i < of->count; i++) {
        int32_t key = ct_load_key(of->voxels, type, i);
        min = CT_MIN(min, key);
        max = CT_MAX(max, key);
    }
    of->min_key = min;
    of->max_key = max;
}

static uint32_t span_of(const candidates *of) {
    return (uint32_t)of->max_key - (uint32_t)of->min_key;
}

/* A bin takes 2^shift keys. There are about as many bins as voxels at most, so that clearing and
 * searching them cannot outweigh a small label. */
static int shift_for(const candidates *of) {
    int bits = FEWEST_BIN_BITS, shift = 0;
    while (bits < MOST_BIN_BITS && (int64_t)1 << bits < of->count)
        bits++;
    while (span_of(of) >> shift >> bits)
        shift++;
    return shift;
}

CT_INLINE uint32_t bin_of(candidates of, ctpipe_type type, int64_t i, int shift) {
    return ((uint32_t)ct_load_key(of.voxels, type, i) - (uint32_t)of.min_key) >> shift;
}

/* Counts the candidates, and finds the bin of each middle one. Gives how many lie in earlier bins
 * than the first of them. */
CT_INLINE int64_t find_middle_bins(candidates of, ctpipe_type type, int shift, int64_t *bins,
                                   uint32_t middle[2]) {
    memset(bins, 0, ((span_of(&of) >> shift) + 1) * sizeof *bins);
#pragma GCC unroll 4
    for (int64_t i = 0; i < of.count; i++)
        bins[bin_of(of, type, i, shift)]++;
    int64_t below = 0;
    for (middle[0] = 0; below + bins[middle[0]] <= of.ranks[0]; middle[0]++)
        below += bins[middle[0]];
    middle[1] = middle[0];
    for (int64_t passed = below + bins[middle[0]]; passed <= of.ranks[1];)
        passed += bins[++middle[1]];
    return below;
}

/* Keeps the bin that holds the middle, at the start of the array, until a bin is a single key. The
 * two middle voxels of an even count may fall in different bins: then one is the greatest of the
 * first bin, and the other the least of the second. */
CT_INLINE void find_middle(candidates of, ctpipe_type type, int64_t *bins, int32_t keys[2]) {
    while (of.min_key != of.max_key) {
        int shift = shift_for(&of);
        uint32_t middle[2];
        int64_t below = find_middle_bins(of, type, shift, bins, middle), kept = 0;
        if (middle[0] != middle[1]) {
            int32_t low = INT32_MIN, high = INT32_MAX;
            for (int64_t i = 0; i < of.count; i++) {
                int32_t key = ct_load_key(of.voxels, type, i);
                bool is_low = bin_of(of, type, i, shift) <= middle[0];
                low = is_low ? CT_MAX(low, key) : low;
                high = is_low ? high : CT_MIN(high, key);
            }
            keys[0] = low;
            keys[1] = high;
            return;
        }
        for (int64_t i = 0; i < of.count; i++)
            if (bin_of(of, type, i, shift) == middle[0])
                ct_store_key(of.voxels, type, kept++, ct_load_key(of.voxels, type, i));
        of = (candidates){of.voxels, kept, .ranks = {of.ranks[0] - below, of.ranks[1] - below}};
        find_range(&of, type);
    }
    keys[0] = keys[1] = of.min_key;
}

CT_INLINE ct_fixed_sum add_voxels(candidates all, ctpipe_type type, ct_terms terms, bool squared) {
    ct_fixed_sum sum = {0};
    for (int64_t i = 0; i < all.count; i++)
        ct_fixed_add(&sum, ct_term(ct_load_double(all.voxels, type, i), terms.mean, squared),
                     terms.scale, 1);
    return sum;
}

static ct_fixed_sum add_bins(const candidates *all, const int64_t *bins, ctpipe_type type,
                             ct_terms terms, bool squared) {
    ct_fixed_sum sum = {0};
    for (int64_t key = all->min_key; key <= all->max_key; key++)
        ct_fixed_add(&sum, ct_term(ct_key_value((int32_t)key, type), terms.mean, squared),
                     terms.scale, *bins++);
    return sum;
}

CT_INLINE void tally_label(void *voxels, int64_t count, ctpipe_type type, int64_t *bins,
                           ct_label_tally *tally) {
    candidates all = {voxels, count, .ranks = {(count - 1) / 2, count / 2}};
    find_range(&all, type);
    *tally = (ct_label_tally){.count = count, .min_key = all.min_key, .max_key = all.max_key};
    if (shift_for(&all) > 0) {
        tally->values = add_voxels(all, type, ct_value_terms(tally, type), false);
        tally->squares = add_voxels(all, type, ct_square_terms(tally, type), true);
        find_middle(all, type, bins, tally->middle_keys);
        return;
    }
    /* With a bin for each value, as for Hounsfield units, the histogram tells everything. */
    uint32_t middle[2];
    (void)find_middle_bins(all, type, 0, bins, middle);
    for (int i = 0; i < 2; i++)
        tally->middle_keys[i] = all.min_key + (int32_t)middle[i];
    tally->values = add_bins(&all, bins, type, ct_value_terms(tally, type), false);
    tally->squares = add_bins(&all, bins, type, ct_square_terms(tally, type), true);
}

CT_TASK(tally_task) {
    const tally_job *job = context;
    int64_t *bins = job->bins + ((size_t)thread << MOST_BIN_BITS);
    for (int64_t i = begin; i < end; i++)
        CT_BY_TYPE(
            job->image->type, T,
            tally_label(job->starts[i], job->survey->shapes[i].voxels, T, bins, &job->tallies[i]))
}

ctpipe_status ct_tally_labels(ct_exec *exec, const ct_label_survey *survey, const ct_view *image,
                              ct_label_tally *tallies) {
    int64_t labelled = 0, count = (int64_t)survey->count;
    for (int64_t i = 0; i < count; i++)
        labelled += survey->shapes[i].voxels;
    tally_job job = {
        .survey = survey,
        .image = image,
        .list = ct_scratch(exec, (size_t)labelled * ct_type_size(image->type)),
        .cursors = ct_scratch(exec, (size_t)((survey->part_count + 1) * count) * sizeof(char *)),
        .bins = ct_scratch(exec, ((size_t)ct_threads(exec) << MOST_BIN_BITS) * sizeof(int64_t)),
        .tallies = tallies};
    if (!job.list || !job.cursors || !job.bins)
        return ct_failure(exec->error);
    job.starts = job.cursors + survey->part_count * count;
    divide_list(&job);
    const int64_t *size = survey->volume->grid.size;
    CT_TRY(ct_parallel(exec, size[1] * size[2], survey->part_rows, list_part, &job));
    return ct_parallel(exec, count, count / 1024 + 1, tally_task[exec->simd], &job);
}
