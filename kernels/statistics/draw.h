/* Random numbers without replacement, the same as those of NumPy's RandomState, whose stream NumPy
 * has frozen. The work is serial, so it is always on the host. */
#ifndef CT_KERNELS_STATISTICS_DRAW_H
#define CT_KERNELS_STATISTICS_DRAW_H

#include "core/exec/exec.h"

enum { CT_TWISTER_WORDS = 624 };

/* The Mersenne Twister MT19937. */
typedef struct ct_twister {
    uint32_t state[CT_TWISTER_WORDS], output[CT_TWISTER_WORDS];
    int used; /* of the output */
} ct_twister;

void ct_twister_seed(ct_twister *twister, uint32_t seed);

/* As choice(total, count, replace=False), for 0 <= count <= total <= 2^32. */
ctpipe_status ct_draw_distinct(ct_exec *exec, ct_twister *twister, int64_t total, int64_t count,
                               int64_t *numbers);

#endif
