/* The helper program writes the header. The pixels follow it as they are packed, so a file of
 * thousands of frames never has to be in memory. */
#include "io/formats/dicom/labels/write_segmentation.h"

#include "core/base/text.h"
#include "core/volume/volume.h"
#include "io/formats/dicom/labels/object.h"
#include "io/formats/dicom/stack.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One label on one of the series' slices. Its pixels lie from `begin` up to `end`. */
typedef struct frame {
    int32_t label, slice;
    int64_t begin, end;
} frame;

typedef struct writer {
    ct_exec *exec;
    ct_arena arena;
    const ct_dicom_series *series;
    const ctpipe_volume *labels;
    ct_planes planes;
    int64_t area;
    frame *frames;
    size_t frame_count;
} writer;

static const void *voxels_of(const writer *self, int32_t slice) {
    double z = rint(ct_planes_height(&self->planes, slice));
    size_t nearest = (size_t)fmin(fmax(z, 0), (double)self->labels->grid.size[2] - 1);
    return (const char *)self->labels->voxels +
           nearest * (size_t)self->area * ct_type_size(self->labels->type);
}

static ctpipe_status refuse(const writer *self, int limit, const char *what) {
    return ct_fail_input(
        self->exec->error, CT_CAUSE_PAST_LIMIT,
        "as a DICOM SEG, the labels would be past the limit of %d %s; check that they "
        "are labels and not an image, or write NIfTI",
        limit, what);
}

/* ---- The frames ---- */

/* `first` is the index of the slice's first frame. */
static ctpipe_status note_run(writer *self, size_t first, frame run) {
    for (size_t i = first; i < self->frame_count; i++) {
        if (self->frames[i].label == run.label) {
            self->frames[i].end = run.end;
            return CTPIPE_OK;
        }
    }
    if (self->frame_count - first == CT_DICOM_MAX_STRUCTURES)
        return refuse(self, CT_DICOM_MAX_STRUCTURES, "segments");
    if (self->frame_count == CT_DICOM_MAX_FRAMES)
        return refuse(self, CT_DICOM_MAX_FRAMES, "frames");
    self->frames =
        ct_arena_grow(&self->arena, self->frames, self->frame_count, sizeof run, self->exec->error);
    if (!self->frames)
        return CTPIPE_ERROR_MEMORY;
    self->frames[self->frame_count++] = run;
    return CTPIPE_OK;
}

static int by_label_and_slice(const void *left, const void *right) {
    const frame *a = left, *b = right;
    if (a->label != b->label)
        return a->label < b->label ? -1 : 1;
    return (a->slice > b->slice) - (a->slice < b->slice);
}

static ctpipe_status find_frames(writer *self, const ct_label_names *names) {
    ctpipe_type type = self->labels->type;
    for (int32_t slice = 0; slice < self->planes.count; slice++) {
        CT_TRY(ct_poll(self->exec));
        const void *voxels = voxels_of(self, slice);
        size_t first = self->frame_count;
        for (int64_t begin = 0, end = 0; begin < self->area; begin = end) {
            int32_t label = ct_load_key(voxels, type, begin);
            while (end < self->area && ct_load_key(voxels, type, end) == label)
                end++;
            if (label != 0)
                CT_TRY(note_run(self, first, (frame){label, slice, begin, end}));
        }
    }
    if (self->frame_count > 0) {
        qsort(self->frames, self->frame_count, sizeof *self->frames, by_label_and_slice);
        return CTPIPE_OK;
    }
    /* Finding nothing is a result too, but a segmentation needs a segment and a frame. */
    int32_t label = 1;
    for (size_t i = names->count; i-- > 0;)
        label = names->items[i].value > 0 ? names->items[i].value : label;
    return note_run(self, 0, (frame){.label = label});
}

/* ---- The header ---- */

static void add_slices(const ct_dicom_stack *stack, ct_text *argument) {
    for (const ct_dicom_slice *own = stack->slices; own < stack->slices + stack->slice_count;
         own++) {
        ct_dicom_source_slice slice = {
            .frame_number = stack->storage[own->file].frame_count > 1 ? own->frame + 1 : 0};
        (void)snprintf(slice.instance_uid, sizeof slice.instance_uid, "%s", own->instance_uid);
        memcpy(slice.position, own->position, sizeof slice.position);
        ct_text_append(argument, &slice, sizeof slice);
    }
}

static bool starts_segment(const writer *self, size_t index) {
    return index == 0 || self->frames[index].label != self->frames[index - 1].label;
}

static void add_segments_and_frames(const writer *self, const ct_label_names *names,
                                    ct_text *argument) {
    for (size_t i = 0; i < self->frame_count; i++) {
        if (!starts_segment(self, i))
            continue;
        ct_dicom_segment segment = {.number = self->frames[i].label};
        const char *name = ct_label_name_of(names, self->frames[i].label);
        (void)snprintf(segment.name, sizeof segment.name, "%s", name ? name : "");
        ct_text_append(argument, &segment, sizeof segment);
    }
    ct_dicom_new_frame each = {.segment = -1};
    for (size_t i = 0; i < self->frame_count; i++) {
        each.segment += starts_segment(self, i);
        each.slice = self->frames[i].slice;
        ct_text_append(argument, &each, sizeof each);
    }
}

static ct_dicom_new_segmentation describe(const writer *self) {
    const ct_dicom_stack *stack = self->series->stack;
    const ctpipe_grid *grid = &stack->grid;
    /* Along the slices' normal, which under a tilt is less than the grid's spacing. */
    double step = ct_grid_voxel_volume(grid) / grid->spacing[0] / grid->spacing[1];
    (void)ct_parse_number(ct_rounded(step, 7).text, &step);
    ct_dicom_new_segmentation order = {.version = CT_VERSION,
                                       .slice_count = (int64_t)stack->slice_count,
                                       .frame_count = (int64_t)self->frame_count,
                                       .rows = grid->size[1],
                                       .columns = grid->size[0],
                                       .pixel_bytes =
                                           ((int64_t)self->frame_count * self->area + 15) / 16 * 2,
                                       .thickness = stack->thickness > 0 ? stack->thickness : step,
                                       .slice_step = stack->blends ? 0 : step};
    memcpy(order.orientation, stack->orientation, sizeof order.orientation);
    memcpy(order.pixel_spacing, stack->pixel_spacing, sizeof order.pixel_spacing);
    for (size_t i = 0; i < self->frame_count; i++)
        order.segment_count += starts_segment(self, i);
    return order;
}

static ctpipe_status write_header(writer *self, const ct_label_names *names, ct_outfile *file) {
    ctpipe_error *error = self->exec->error;
    const ct_dicom_new_segmentation order = describe(self);
    if (order.segment_count > CT_DICOM_MAX_STRUCTURES)
        return refuse(self, CT_DICOM_MAX_STRUCTURES, "segments");
    if (order.pixel_bytes > CT_DICOM_MAX_PIXEL_BYTES)
        return refuse(self, 4, "GiB");
    ct_text argument = {0};
    ct_text_append(&argument, &order, sizeof order);
    add_slices(self->series->stack, &argument);
    add_segments_and_frames(self, names, &argument);
    ct_dicom_worker worker = {0};
    ct_dicom_call call = {CT_DICOM_ASK_NEW_SEGMENTATION, self->series->files[0], argument.data,
                          .argument_bytes = argument.length};
    ctpipe_status status = argument.failed
                               ? ct_fail_memory(error)
                               : ct_dicom_make_call(self->exec, &worker, &self->arena, &call);
    ct_dicom_stop(&worker, 1);
    ct_text_free(&argument);
    if (status != CTPIPE_OK)
        return status == CTPIPE_ERROR_INPUT ? ct_blame(error, "%s", call.path) : status;
    return ct_outfile_append(file, call.payload, call.payload_bytes, error);
}

/* ---- The pixels ---- */

/* A frame starts at the very next bit, so up to 15 bits are carried over from the one before. Whole
 * pairs of bytes are written, since the pixels must end on one. */
static ctpipe_status write_pixels(writer *self, ct_outfile *file) {
    ctpipe_error *error = self->exec->error;
    size_t room = (size_t)self->area / 8 + 4;
    uint8_t *bits = ct_arena_alloc(&self->arena, room, 1, error);
    if (!bits)
        return CTPIPE_ERROR_MEMORY;
    int64_t carried = 0;
    for (const frame *each = self->frames; each < self->frames + self->frame_count; each++) {
        CT_TRY(ct_poll(self->exec));
        const void *voxels = voxels_of(self, each->slice);
        for (int64_t i = each->begin; i < each->end; i++)
            if (ct_load_key(voxels, self->labels->type, i) == each->label)
                bits[(carried + i) / 8] |= (uint8_t)(1 << (carried + i) % 8);
        size_t whole = (size_t)(carried + self->area) / 16 * 2;
        CT_TRY(ct_outfile_append(file, bits, whole, error));
        carried = (carried + self->area) % 16;
        memmove(bits, bits + whole, 2);
        memset(bits + 2, 0, room - 2);
    }
    return carried > 0 ? ct_outfile_append(file, bits, 2, error) : CTPIPE_OK;
}

ctpipe_status ct_write_segmentation(ct_exec *exec, const ct_dicom_series *series,
                                    const ctpipe_volume *labels, const ct_label_names *names,
                                    ct_outfile *file) {
    writer self = {exec, .series = series, .labels = labels,
                   .area = labels->grid.size[0] * labels->grid.size[1]};
    ctpipe_status status = ct_dicom_planes(&self.arena, series, &self.planes, exec->error);
    if (status == CTPIPE_OK)
        status = find_frames(&self, names);
    if (status == CTPIPE_OK)
        status = write_header(&self, names, file);
    if (status == CTPIPE_OK)
        status = write_pixels(&self, file);
    ct_arena_free(&self.arena);
    return status;
}
