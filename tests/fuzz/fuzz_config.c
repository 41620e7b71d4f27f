/* Any bytes as a config: it is read or refused as bad usage, and what is read holds together. */
#include "pipeline/config.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void require(bool condition) {
    if (!condition)
        abort();
}

static void check_value(const ctpipe_value *value) {
    bool has_members = value->kind == CTPIPE_VALUE_LIST || value->kind == CTPIPE_VALUE_MAP;
    require(value->kind >= CTPIPE_VALUE_BOOLEAN && value->kind <= CTPIPE_VALUE_MAP);
    require(isfinite(value->number) && (has_members || value->text));
    int count = 0;
    for (const ctpipe_value *member = value->first; member; member = member->next, count++) {
        require((member->key != NULL) == (value->kind == CTPIPE_VALUE_MAP));
        if (member->key)
            check_value(member->key);
        check_value(member);
    }
    require(count == value->count);
}

static void read_config(const uint8_t *data, size_t size, const ct_registry *registry,
                        const ct_overrides *overrides) {
    ct_config config;
    ctpipe_error error;
    ctpipe_status status =
        ct_config_parse(&config, (const char *)data, size, registry, overrides, &error);
    if (status == CTPIPE_OK) {
        for (size_t i = 0; i < config.step_count; i++)
            check_value(config.steps[i].parameters);
        status = ct_config_check_roles(&config, config.input.label_count > 0, &error);
    }
    require(status == CTPIPE_OK ||
            (status == CTPIPE_ERROR_USAGE && strncmp(error.message, "config:", 7) == 0));
    ct_config_free(&config);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ct_registry registry;
    ctpipe_error error;
    require(ct_registry_init(&registry, &error) == CTPIPE_OK);
    const ct_overrides overrides = {(const char *[]){"scans/{case}.nii"}, 1, "none", "out"};
    read_config(data, size, &registry, size % 4 ? NULL : &overrides);
    ct_registry_free(&registry);
    return 0;
}
