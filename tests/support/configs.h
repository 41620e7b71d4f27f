/* Reading configs in tests, with the built-in stages and `probe`, which has a parameter of every
 * kind and does nothing. */
#ifndef CT_TESTS_SUPPORT_CONFIGS_H
#define CT_TESTS_SUPPORT_CONFIGS_H

#include "pipeline/api/load.h"
#include "tests/support/support.h"

const ct_registry *test_registry(void);
/* Must succeed. The config lasts until the next call. `overrides` may be NULL. */
const ct_config *test_config(const char *text, const ct_overrides *overrides);
/* Must be refused as bad usage, by the reader or for want of labels or a mask. */
const char *test_config_error(const char *text);
/* "clip{min=0 max=1} max{}": numbers by value, so that two spellings of one config are equal. */
const char *test_config_steps(const ct_config *loaded);

#endif
