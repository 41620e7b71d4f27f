#include "pipeline/api/arrays/import.h"

#include "core/base/text.h"
#include "kernels/import/import.h"
#include "kernels/resample/permute.h"
#include "pipeline/api/arrays/array.h"
#include "pipeline/api/arrays/tensor.h"

#include <inttypes.h>
#include <stdlib.h>

/* Kernels on a device load whole vectors. */
enum { DEVICE_ALIGNMENT = 16 };

/* Values are read in the order of their memory, as far as that can be done by exchanging x and z,
 * and a permutation of the packed voxels then turns them back. Reading across rows instead would
 * use one value of each cache line. */
typedef struct reading {
    ct_array values;
    bool is_turned;
} reading;

static reading reading_of(const ct_array *values) {
    reading in = {*values, values->classes == 1 && values->size[0] > 1 && values->size[2] > 1 &&
                               llabs(values->strides[2]) < llabs(values->strides[0])};
    for (int axis = 0; in.is_turned && axis < 3; axis++) {
        in.values.size[axis] = values->size[2 - axis];
        in.values.strides[axis] = values->strides[2 - axis];
    }
    return in;
}

static bool is_working_type(ct_element type) {
    return type <= CT_ELEMENT_FLOAT32;
}

static bool is_usable_in_place(const ct_exec *exec, const ct_array *values) {
    int64_t count = values->size[0] * values->size[1] * values->size[2];
    return ct_array_is_packed(values) && (values->classes == 1 || values->class_stride == count) &&
           (!exec->stream || (uintptr_t)values->values % DEVICE_ALIGNMENT == 0);
}

/* Without a rule the values keep their bits. */
static ctpipe_status store(ct_exec *exec, const reading *in, const ct_import_rule *rule,
                           const ctpipe_volume *out) {
    const ct_array *values = &in->values;
    ctpipe_volume packed = *out;
    if (in->is_turned) {
        memcpy(packed.grid.size, values->size, sizeof packed.grid.size);
        packed.voxels = !rule && is_usable_in_place(exec, values)
                            ? (void *)values->values
                            : ct_scratch(exec, ct_volume_bytes(&out->grid, out->type));
    }
    if (!packed.voxels)
        return ct_failure(exec->error);
    if (rule)
        CT_TRY(ct_import_convert(exec, values, rule, out->type, packed.voxels));
    else if (packed.voxels != values->values)
        CT_TRY(ct_import_pack(exec, values, packed.voxels));
    return in->is_turned ? ct_permute(exec, &packed, &(ct_axes){.from = {2, 1, 0}}, out)
                         : CTPIPE_OK;
}

static ctpipe_status refuse_value(ct_exec *exec, const reading *in, int64_t index, bool as_labels,
                                  const char *name) {
    const ct_array *values = &in->values;
    int64_t row = index / values->size[0], along = index % values->size[0];
    int64_t across = row / values->size[1] % values->size[2];
    int64_t at = ct_array_row_start(values, row) + along * values->strides[0];
    int64_t width = (int64_t)ct_element_size(values->type);
    void *element = ct_host_scratch(exec, sizeof(double));
    if (!element)
        return ct_failure(exec->error);
    CT_TRY(ct_fetch(exec, element, (const char *)values->values + at * width, (size_t)width));
    double value = ct_element_double(element, values->type, 0);
    ct_number_text number = ct_rounded(isfinite(value) ? value : 0, 9);
    return ct_fail(exec->error, CTPIPE_ERROR_INPUT,
                   "%s: voxel (%" PRId64 ", %" PRId64 ", %" PRId64 ") is %s, %s", name,
                   in->is_turned ? across : along, row % values->size[1],
                   in->is_turned ? along : across,
                   isnan(value)   ? "NaN"
                   : isinf(value) ? "infinite"
                                  : number.text,
                   as_labels ? "but labels must be whole numbers that fit int32"
                             : "which is too large for float32");
}

ctpipe_status ct_convert_values(ct_exec *exec, const ct_array *values, const ctpipe_grid *grid,
                                const ct_read_settings *settings, const char *name,
                                ct_warnings *warnings, ct_held_volume *held) {
    ct_import_rule rule = {settings->as_labels, settings->replaces_non_finite,
                           settings->non_finite};
    reading in = reading_of(values);
    ct_survey survey;
    CT_TRY(ct_import_survey(exec, &in.values, &rule, &survey));
    if (survey.first_refused != INT64_MAX)
        return refuse_value(exec, &in, survey.first_refused, rule.as_labels, name);

    bool is_float = survey.not_whole > 0 || (values->type == CT_ELEMENT_FLOAT32 && !rule.as_labels);
    ctpipe_type type = is_float ? CTPIPE_FLOAT32 : ct_narrowest_type(survey.min, survey.max);
    if (survey.replaced > 0)
        CT_TRY(ct_warn(warnings, exec->error, "non_finite_replaced",
                       "%s: NaN or infinity became %s in %" PRId64 " of its voxels", name,
                       ct_number(rule.non_finite).text, survey.replaced));
    if (is_float && survey.rounded > 0 && values->type != CT_ELEMENT_FLOAT32)
        CT_TRY(ct_warn(warnings, exec->error, "precision_lost",
                       "%s: going from %s to float32 loses digits in %" PRId64 " of its voxels",
                       name, ct_element_name(values->type), survey.rounded));
    CT_TRY(ct_held_new_frames(exec, grid, type, values->classes, held));
    return store(exec, &in, &rule, &held->view.stored);
}

/* ---- A tensor ---- */

static ctpipe_status make_grid(const ctpipe_grid *given, const ct_array *values, ctpipe_grid *grid,
                               ctpipe_error *error) {
    *grid = *given;
    for (int axis = 0; axis < 3; axis++) {
        grid->size[axis] = values->size[axis];
        if (grid->spacing[axis] == 0)
            grid->spacing[axis] = ct_grid_column_length(grid, axis);
    }
    return ct_grid_check(grid, CTPIPE_ERROR_USAGE, error);
}

static ctpipe_status copy_values(ct_array_call *call, const ct_array *values,
                                 const ctpipe_grid *grid, ct_held_volume *held) {
    if (!is_working_type(values->type))
        return ct_convert_values(&call->exec, values, grid, &(ct_read_settings){0}, "the array",
                                 &call->warnings, held);
    reading in = reading_of(values);
    CT_TRY(ct_held_new_frames(&call->exec, grid, (ctpipe_type)values->type, values->classes, held));
    return store(&call->exec, &in, NULL, &held->view.stored);
}

/* Clears `*given` if the array takes it over. */
static ctpipe_status import(ct_array_call *call, DLManagedTensor **given, const ct_tensor *tensor,
                            const ctpipe_grid *given_grid, ctpipe_array **array) {
    const ct_array *values = &tensor->array;
    ctpipe_error *error = call->exec.error;
    ctpipe_grid grid;
    CT_TRY(make_grid(given_grid, values, &grid, error));
    if (is_working_type(values->type) && is_usable_in_place(&call->exec, values)) {
        ctpipe_type type = tensor->lanes == 1   ? (ctpipe_type)values->type
                           : tensor->lanes == 3 ? CTPIPE_RGB24
                                                : CTPIPE_RGBA32;
        ctpipe_array facts = {
            {grid, type, (void *)values->values}, values->classes, tensor->device, true};
        CT_TRY(ct_array_borrow(&facts, *given, array, error));
        *given = NULL;
        return CTPIPE_OK;
    }
    if (tensor->lanes > 1)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "a colour tensor must be packed, with x fastest");
    ct_held_volume held = {0};
    ctpipe_status status = copy_values(call, values, &grid, &held);
    if (status == CTPIPE_OK)
        status = ct_array_adopt(&held, values->classes, array, error);
    ct_held_release(&held);
    return status;
}

ctpipe_status ctpipe_array_import(ctpipe_context *context, DLManagedTensor *tensor,
                                  ctpipe_order order, const ctpipe_grid *grid, ctpipe_array **array,
                                  ctpipe_error *error) {
    *array = NULL;
    ct_tensor read;
    ctpipe_status status = ct_tensor_read(tensor, order, &read, error);
    if (status == CTPIPE_OK) {
        ct_array_call call;
        status = ct_array_call_begin(&call, context, read.device, error);
        if (status == CTPIPE_OK)
            status = import(&call, &tensor, &read, grid, array);
        status = ct_array_call_end(&call, status, array);
    }
    ct_tensor_delete(tensor);
    return status;
}
