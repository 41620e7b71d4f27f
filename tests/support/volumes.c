/* Making, loading and saving volumes, and running stages on them. */
#include "tests/support/support.h"

#include "pipeline/api/load.h"
#include "pipeline/engine/case.h"
#include "pipeline/results/files/save.h"

ctpipe_volume test_volume(ctpipe_type type, int64_t nx, int64_t ny, int64_t nz) {
    ctpipe_grid grid = ct_grid_make((int64_t[]){nx, ny, nz}, (double[]){1, 1, 1});
    return (ctpipe_volume){grid, type, test_memory(ct_volume_bytes(&grid, type))};
}

static ctpipe_volume keep(const ctpipe_volume *volume) {
    size_t bytes = ct_volume_bytes(&volume->grid, volume->type);
    return (ctpipe_volume){volume->grid, volume->type,
                           memcpy(test_memory(bytes), volume->voxels, bytes)};
}

ctpipe_volume test_load(const char *path) {
    ct_exec *exec = test_exec_new("cpu", 1, ct_simd_best());
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    ct_scan scan;
    ctpipe_volume volume;
    assert_ok(ct_scan_open(&(ct_source){.path = path}, &(ct_read_settings){0}, &warnings, &scan,
                           exec->error),
              exec->error);
    assert_ok(ct_scan_read(exec, &scan, NULL, &volume), exec->error);
    ctpipe_volume kept = keep(&volume);
    exec->host->give(exec->host, volume.voxels);
    ct_arena_free(&arena);
    test_exec_free(exec);
    return kept;
}

const char *test_save(const char *path, const ctpipe_volume *volume) {
    ct_exec *exec = test_exec_new("cpu", 1, ct_simd_best());
    ct_arena arena = {0};
    ct_view view = ct_view_of(volume);
    assert_ok(ct_save_nifti(exec, &view, path, &(ct_warnings){.arena = &arena}), exec->error);
    ct_arena_free(&arena);
    test_exec_free(exec);
    return path;
}

static void collect(ct_case *item, ct_exec *exec, test_outcome *outcome) {
    outcome->warnings = test_warning_lines(&item->warnings);
    if (outcome->error.status != CTPIPE_OK || !item->config)
        return;
    for (size_t step = 0; step < item->config->step_count; step++) {
        for (size_t i = 0; i < item->steps[step].result_count; i++) {
            const ct_recorded *entry = &item->steps[step].results[i];
            outcome->results = test_format("%s%zu %s%s%s=%.17g\n", outcome->results, step,
                                           entry->group ? entry->group : "",
                                           entry->group ? "." : "", entry->name, entry->value);
        }
    }
    ct_exec host = ct_exec_on_host(exec);
    for (ctpipe_role role = CTPIPE_IMAGE; role < CTPIPE_ROLE_COUNT; role++) {
        if (!ct_case_has(item, role))
            continue;
        outcome->came_back_early |=
            exec->stream && item->volumes[role].owner && !item->volumes[role].stream;
        const ctpipe_volume *volume = ct_case_volume(item, &host, role);
        assert_ok(volume ? CTPIPE_OK : ct_failure(exec->error), exec->error);
        outcome->volumes[role] = keep(volume);
    }
}

test_outcome test_run_config(ct_exec *exec, const char *config_text, const ctpipe_volume *image,
                             const ctpipe_volume *labels) {
    test_outcome outcome = {.results = ""};
    ct_registry registry = {0};
    ct_config config;
    ct_case item = {0};
    assert_ok(ct_registry_init(&registry, exec->error), exec->error);
    ctpipe_status status = ct_config_parse(&config, config_text, strlen(config_text), &registry,
                                           &(ct_overrides){0}, exec->error);
    if (status == CTPIPE_OK)
        status = ct_case_borrow(&item, &config, image, labels, exec);
    if (status == CTPIPE_OK)
        status = ct_case_run(&item, exec, NULL);
    if (status != CTPIPE_OK)
        outcome.error = *exec->error;
    assert_int_equal(outcome.error.status, status);
    collect(&item, exec, &outcome);
    ct_case_close(&item);
    ct_config_free(&config);
    ct_registry_free(&registry);
    return outcome;
}

test_outcome test_try(const char *stages, const ctpipe_volume *image, const ctpipe_volume *labels) {
    ct_exec *exec = test_exec_new(test_device(), 3, ct_simd_best());
    test_outcome outcome =
        test_run_config(exec, test_format("stages: %s\n", stages), image, labels);
    test_exec_free(exec);
    return outcome;
}

test_outcome test_apply(const char *stages, const ctpipe_volume *image,
                        const ctpipe_volume *labels) {
    test_outcome outcome = test_try(stages, image, labels);
    if (outcome.error.status != CTPIPE_OK)
        fail_msg("%s: %s", stages, outcome.error.message);
    return outcome;
}
