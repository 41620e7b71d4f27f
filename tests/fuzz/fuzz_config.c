/* Any bytes as a config: it is read or refused as bad usage, and what is read holds together. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/configs.h"

#include <math.h>
#include <string.h>

static void check_value(const ctpipe_value *value) {
    bool has_members = value->kind == CTPIPE_VALUE_LIST || value->kind == CTPIPE_VALUE_MAP;
    fuzz_require(value->kind >= CTPIPE_VALUE_BOOLEAN && value->kind <= CTPIPE_VALUE_MAP);
    fuzz_require(isfinite(value->number) && (has_members || value->text));
    int count = 0;
    for (const ctpipe_value *member = value->first; member; member = member->next, count++) {
        fuzz_require((member->key != NULL) == (value->kind == CTPIPE_VALUE_MAP));
        if (member->key)
            check_value(member->key);
        check_value(member);
    }
    fuzz_require(count == value->count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const ct_overrides overrides = {(const char *[]){"scans/{case}.nii"}, 1, "none", "out"};
    ct_config config;
    ctpipe_error error;
    ctpipe_status status = ct_config_parse(&config, (const char *)data, size, test_registry(),
                                           size % 4 ? NULL : &overrides, &error);
    if (status == CTPIPE_OK) {
        for (size_t i = 0; i < config.step_count; i++)
            check_value(config.steps[i].parameters);
        status = ct_config_check_roles(&config, config.input.label_count > 0, &error);
    }
    fuzz_require(status == CTPIPE_OK ||
                 (status == CTPIPE_ERROR_USAGE && strncmp(error.message, "config:", 7) == 0));
    ct_config_free(&config);
    return 0;
}

void fuzz_make_seeds(void) {
    const ct_registry *registry = test_registry();
    for (size_t i = 0; i < registry->count; i++)
        fuzz_seed_text(test_format("stages:\n  - %s\n", registry->stages[i].stage->example));
    fuzz_seed_text(
        "version: 1\ninput: [~/a, '*.nii']\noutput: \"out\" # \xB5\r\nstages: [max]\n---\n");
    fuzz_seed_text("input:\n  image: '{a}/{b}'\n  case: '{a}'\n  labels: {1: a, 2: b}\n  frame: 1\n"
                   "  select: {modality: CT, min_slices: 3, description: x}\n  non_finite: 0\n");
    fuzz_seed_text("input: {manifest: a.csv, labels: b}\nstages: [write_npy: {volume: labels}, "
                   "write_png: {overlay: labels, window: [lung, {center: 0, width: 9}, bone]}]");
    fuzz_seed_text("x-a: [&a {flag: yes, sigma: [1,2,3]}, &m {1: 2}]\nstages:\n"
                   "- probe: {<<: [*a], map: {<<: *m, 3: !!int 4}, slices: {every: 2}}\n"
                   "- probe:\n    levels: [1e3, -.5]\n    window: {center: 1}\n    like: ~/a\n"
                   "    within: mask\n    method: 26\n    pair: null\n");
    fuzz_seed("\xFF\xFE{\0o\0u\0t\0p\0u\0t\0:\0 \0\x3D\xD8\0\xDE}\0", 26);
}
