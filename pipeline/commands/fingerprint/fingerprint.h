/* The statistics of a data set that nnU-Net plans its preprocessing from. */
#ifndef CT_PIPELINE_COMMANDS_FINGERPRINT_FINGERPRINT_H
#define CT_PIPELINE_COMMANDS_FINGERPRINT_FINGERPRINT_H

#include "pipeline/engine/case.h"

/* What is kept of each case. */
typedef struct ct_case_measures {
    bool is_measured, has_foreground;
    double size[3], spacing[3]; /* the size after cropping to what is not 0 */
    char orientation[4];        /* empty if the scan gives none */
} ct_case_measures;

/* The foreground of all cases, each with the same weight, in bins of 2^CT_FOREGROUND_SHIFT float
 * keys. That keeps whole numbers up to 4096 apart, and others to 1 part in 2048. The weights are
 * integers, so the order in which cases finish does not matter. */
enum { CT_FOREGROUND_SHIFT = 12, CT_FOREGROUND_BINS = 1 << (32 - CT_FOREGROUND_SHIFT) };
typedef struct ct_foreground_histogram {
    _Atomic uint64_t weights[CT_FOREGROUND_BINS];
} ct_foreground_histogram;

/* One channel's values within the foreground. */
typedef struct ct_channel_survey {
    const char *name;
    ct_foreground_histogram *histogram;
    struct ct_case_moments {
        double mean, variance;
    } * cases; /* one for each case of the data set */
    /* Over all cases, once summarised. low and high are the 0.5 and 99.5 percentiles. */
    double mean, std, low, median, high;
} ct_channel_survey;

/* Measures the data set's case `index` after it has run, within `foreground` if it has that volume.
 * `channels` has an entry for each of its channels. */
ctpipe_status ct_fingerprint_case(ct_case *item, size_t index, ct_exec *exec,
                                  ctpipe_role foreground, ct_case_measures *measures,
                                  ct_channel_survey *channels);

typedef struct ct_spread {
    double min[3], median[3], max[3];
} ct_spread;

typedef struct ct_fingerprint {
    int64_t cases, foreground_cases;
    ct_spread size, spacing;
    double target_spacing[3];
    ct_channel_survey *channels; /* the image first */
    int channel_count;
} ct_fingerprint;

ctpipe_status ct_fingerprint_summarise(const ct_case_measures *all_measures, size_t count,
                                       ct_channel_survey *channels, int channel_count,
                                       ct_fingerprint *summary, ctpipe_error *error);

/* Writes an nnU-Net-style config that reads the same input as `source`. */
ctpipe_status ct_fingerprint_write_config(const ct_fingerprint *summary, const ct_config *source,
                                          bool has_labels, const char *path, ctpipe_error *error);

#endif
