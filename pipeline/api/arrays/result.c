#include "pipeline/api/arrays/result.h"

#include "pipeline/api/arrays/array.h"

typedef struct named_array {
    const char *name;
    ctpipe_array *array;
} named_array;

struct ctpipe_result {
    ct_arena arena;
    ctpipe_grid scan_grid;
    named_array *volumes;
    size_t volume_count;
    ctpipe_step *steps;
    size_t step_count;
};

/* ---- Making one ---- */

/* Leaves NULL as it is. */
static bool keep_text(ctpipe_result *result, const char **text, ctpipe_error *error) {
    return !*text || (*text = ct_arena_copy(&result->arena, *text, strlen(*text), error));
}

static ctpipe_status own_volume(ct_case *item, ct_exec *exec, int index) {
    const ctpipe_volume *volume = ct_case_volume(item, exec, index);
    if (!volume)
        return ct_failure(exec->error);
    if (item->volumes[index].owner)
        return CTPIPE_OK;
    const void *borrowed = volume->voxels;
    ct_held_volume copy;
    CT_TRY(ct_held_new(exec, &volume->grid, volume->type, &copy));
    ct_held_replace(&item->volumes[index], &copy);
    return ct_copy(exec, volume->voxels, borrowed, ct_volume_bytes(&volume->grid, volume->type));
}

static ctpipe_status keep_volume(ctpipe_result *result, ct_case *item, ct_exec *exec, int index) {
    named_array *kept = &result->volumes[result->volume_count++];
    kept->name = ct_case_volume_name(item, index);
    if (!keep_text(result, &kept->name, exec->error))
        return CTPIPE_ERROR_MEMORY;
    CT_TRY(own_volume(item, exec, index));
    return ct_array_adopt(&item->volumes[index], 1, &kept->array, exec->error);
}

static ctpipe_status keep_step(ctpipe_result *result, const ctpipe_stage *stage,
                               const ct_step_report *report, ctpipe_error *error) {
    ctpipe_recorded *recorded =
        ct_arena_alloc(&result->arena, report->result_count + 1, sizeof *recorded, error);
    ctpipe_step *step = &result->steps[result->step_count++];
    *step = (ctpipe_step){.stage = stage->name,
                          .grid = report->layout.grid,
                          .is_reversible = !(stage->flags & CTPIPE_STAGE_IRREVERSIBLE),
                          .recorded = recorded,
                          .recorded_count = report->result_count};
    if (!recorded || !keep_text(result, &step->stage, error))
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < report->result_count; i++) {
        const ct_recorded *entry = &report->results[i];
        recorded[i] = (ctpipe_recorded){entry->group, entry->name, entry->value};
        if (!keep_text(result, &recorded[i].group, error) ||
            !keep_text(result, &recorded[i].name, error))
            return CTPIPE_ERROR_MEMORY;
    }
    return CTPIPE_OK;
}

ctpipe_status ct_result_of_case(ct_case *item, ct_exec *exec, ctpipe_result **result) {
    const ct_config *config = item->config;
    ctpipe_error *error = exec->error;
    ctpipe_result *made = *result = ct_alloc(1, sizeof *made, error);
    if (!made)
        return CTPIPE_ERROR_MEMORY;
    made->scan_grid = item->start.grid;
    made->volumes =
        ct_arena_alloc(&made->arena, (size_t)item->volume_count, sizeof *made->volumes, error);
    made->steps = ct_arena_alloc(&made->arena, config->step_count + 1, sizeof *made->steps, error);
    if (!made->volumes || !made->steps)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < config->step_count; i++)
        CT_TRY(keep_step(made, config->steps[i].stage, &item->steps[i], error));
    for (int index = 0; index < item->volume_count; index++)
        if (ct_case_has(item, index))
            CT_TRY(keep_volume(made, item, exec, index));
    return CTPIPE_OK;
}

void ctpipe_result_free(ctpipe_result *result) {
    if (!result)
        return;
    for (size_t i = 0; i < result->volume_count; i++)
        ctpipe_array_free(result->volumes[i].array);
    ct_arena_free(&result->arena);
    ct_free(result);
}

/* ---- Reading one ---- */

const char *ctpipe_result_name(const ctpipe_result *result, size_t index) {
    return index < result->volume_count ? result->volumes[index].name : NULL;
}

const ctpipe_array *ctpipe_result_array(const ctpipe_result *result, const char *name) {
    for (size_t i = 0; i < result->volume_count; i++)
        if (strcmp(result->volumes[i].name, name) == 0)
            return result->volumes[i].array;
    return NULL;
}

const ctpipe_volume *ctpipe_result_volume(const ctpipe_result *result, ctpipe_role role) {
    const ctpipe_array *array =
        (unsigned)role < CTPIPE_ROLE_COUNT ? ctpipe_result_array(result, ct_role_name(role)) : NULL;
    return array && array->device == CTPIPE_HOST ? &array->volume : NULL;
}

const ctpipe_grid *ctpipe_result_scan_grid(const ctpipe_result *result) {
    return &result->scan_grid;
}

const ctpipe_step *ctpipe_result_step(const ctpipe_result *result, size_t index) {
    return index < result->step_count ? &result->steps[index] : NULL;
}

double ctpipe_result_number(const ctpipe_result *result, int stage_index, const char *group,
                            const char *name) {
    const ctpipe_step *step = ctpipe_result_step(result, (size_t)stage_index);
    for (size_t i = 0; step && i < step->recorded_count; i++) {
        const ctpipe_recorded *entry = &step->recorded[i];
        if (strcmp(entry->group ? entry->group : "", group ? group : "") == 0 &&
            strcmp(entry->name, name) == 0)
            return entry->value;
    }
    return NAN;
}
