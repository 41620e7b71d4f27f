/* The reference cases in sample_data/references/, which sample_data/generator/ writes. */
#ifndef CT_TESTS_SUPPORT_REFERENCES_H
#define CT_TESTS_SUPPORT_REFERENCES_H

#include "tests/support/support.h"

#include <jansson.h>

typedef struct test_reference {
    const char *name, *config_text;
    const json_t *entry;
} test_reference;

/* Also enters sample_data/, which the cases' paths are relative to. */
const test_reference *test_references(size_t *count);
/* The volume that `key` names in a JSON object, or NULL. */
const ctpipe_volume *test_reference_volume(const json_t *object, const char *key);

#endif
