#include "io/formats/dicom/interpolate.h"

enum { HELD_SLICES = 3 };

static const ct_encoding floats = {.type = CT_STORED_FLOAT32, .slope = 1};

static size_t pixel_count(const ctpipe_grid *grid) {
    return (size_t)(grid->size[0] * grid->size[1]);
}

ctpipe_status ct_dicom_plan_interpolation(ct_scan *scan, ctpipe_error *error) {
    CT_TRY(ct_values_plan(&floats, 1, scan, error));
    scan->peak_bytes += HELD_SLICES * pixel_count(&scan->grid) * sizeof(double);
    return CTPIPE_OK;
}

static ctpipe_status add_blends(ct_dicom_interpolation *self, size_t index,
                                const ct_encoding *encoding, const void *pixels) {
    ct_exec *exec = self->values->exec;
    size_t count = pixel_count(&self->stack->grid);
    if (!self->latest && !(self->latest = exec->host->take(
                               exec->host, HELD_SLICES * count * sizeof(double), exec->error)))
        return ct_failure(exec->error);
    double *now = self->latest + index % 2 * count,
           *before = self->latest + (index + 1) % 2 * count;
    float *result = (void *)(self->latest + 2 * count);
    ct_stored_decode(exec->simd, encoding, pixels, (int64_t)count, now);
    for (; self->next < self->stack->grid.size[2]; self->next++) {
        ct_dicom_blend blend = self->stack->blends[self->next];
        if (blend.below + (blend.weight > 0) != index)
            break;
        const double *below = blend.weight > 0 ? before : now;
        for (size_t i = 0; i < count; i++)
            result[i] = (float)(below[i] + blend.weight * (now[i] - below[i]));
        CT_TRY(ct_poll(exec));
        CT_TRY(ct_values_add(self->values, &floats, result, (int64_t)count));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_dicom_add_slice(ct_dicom_interpolation *self, size_t index,
                                 const ct_encoding *encoding, const void *pixels) {
    const ct_dicom_stack *stack = self->stack;
    if (stack->blends && !self->values->scan->settings.as_labels)
        return add_blends(self, index, encoding, pixels);
    for (; self->next < stack->grid.size[2] && ct_dicom_nearest_slice(stack, self->next) == index;
         self->next++)
        CT_TRY(ct_values_add(self->values, encoding, pixels, (int64_t)pixel_count(&stack->grid)));
    return CTPIPE_OK;
}

void ct_dicom_interpolation_free(ct_dicom_interpolation *self) {
    if (self->latest)
        self->values->exec->host->give(self->values->exec->host, self->latest);
    self->latest = NULL;
}
