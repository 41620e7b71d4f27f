/* DICOM segmentations. One whose frames lie on the image's slices is drawn straight onto the
 * image's grid. Any other gets a grid of its own, and is aligned like labels in any format. */
#include "core/volume/volume.h"
#include "io/formats/dicom/labels/frames.h"
#include "io/formats/dicom/labels/object.h"
#include "io/voxels/painting.h"

#include <math.h>
#include <string.h>

/* The helper's copy of the pixels, and ours. */
#define PIXEL_COPIES 2

typedef struct segmentation {
    ct_dicom_segmentation layout;
    ct_frame_places places;
    const uint8_t *pixels; /* while it is being read */
} segmentation;

typedef enum reach { NO_FRAME, BEYOND_ENDS, ON_IMAGE } reach;

static int64_t pixel_bytes(const ct_dicom_segmentation *layout) {
    return (layout->frame_count * layout->rows * layout->columns * layout->bits + 7) / 8;
}

/* ---- Opening ---- */

static bool probe(const ct_opening *opening) {
    return ct_dicom_holds_object(opening, CT_DICOM_SEGMENTATION);
}

static bool is_within(int64_t value, int64_t lowest, int64_t highest) {
    return value >= lowest && value <= highest;
}

static bool is_sound(const ct_dicom_call *call) {
    const ct_dicom_segmentation *layout = call->payload;
    return call->payload_bytes >= sizeof *layout &&
           is_within(layout->segment_count, 0, CT_DICOM_MAX_STRUCTURES) &&
           is_within(layout->frame_count, 1, CT_DICOM_MAX_FRAMES) &&
           is_within(layout->rows, 1, UINT16_MAX) && is_within(layout->columns, 1, UINT16_MAX) &&
           (layout->bits == 1 || layout->bits == 8 || layout->bits == 16) &&
           call->payload_bytes == sizeof *layout +
                                      (size_t)layout->segment_count * sizeof(ct_dicom_segment) +
                                      (size_t)layout->frame_count * sizeof(ct_dicom_segment_frame);
}

static ctpipe_status place(const ct_opening *opening, ct_scan *scan, segmentation *self,
                           const ct_dicom_segment_frame *frames, ctpipe_error *error) {
    ct_arena *arena = scan->warnings->arena;
    ct_frame_places *places = &self->places;
    places->frames =
        ct_arena_alloc(arena, (size_t)self->layout.frame_count, sizeof *places->frames, error);
    if (!places->frames)
        return CTPIPE_ERROR_MEMORY;
    if (opening->image_grid)
        CT_TRY(ct_dicom_image_planes(opening, arena, &places->planes, error));
    if (!(opening->image_grid && ct_place_frames(&self->layout, frames, places)) &&
        ct_place_frames_alone(&self->layout, frames, places, error) != CTPIPE_OK)
        return ct_blame(error, "%s", scan->path);
    scan->grid = places->planes.grid;
    return CTPIPE_OK;
}

static bool is_beyond_ends(const ct_dicom_segmentation *layout, const ct_planes *image,
                           const ct_dicom_segment_frame *frame) {
    double lowest = INFINITY, highest = -INFINITY;
    for (int corner = 0; corner < 4; corner++) {
        double index[3];
        ct_frame_corner(layout, image, frame->position, corner, index);
        lowest = fmin(lowest, index[2]);
        highest = fmax(highest, index[2]);
    }
    return highest < -0.5 || lowest > (double)image->count - 0.5;
}

/* Gives each segment, or a label map as a whole, the furthest that its frames get. */
static void find_reach(const ct_opening *opening, const ct_dicom_segmentation *layout,
                       const ct_dicom_segment_frame *frames, reach *reaches) {
    const ct_planes image =
        opening->image_grid ? ct_planes_of_grid(opening->image_grid) : (ct_planes){0};
    for (const ct_dicom_segment_frame *each = frames; each < frames + layout->frame_count; each++) {
        bool misses = opening->image_grid && is_beyond_ends(layout, &image, each);
        reaches[each->segment] = CT_MAX(reaches[each->segment], misses ? BEYOND_ENDS : ON_IMAGE);
    }
}

static ctpipe_status list_segments(const ct_opening *opening, ct_scan *scan,
                                   const ct_dicom_segmentation *layout, ct_dicom_segment *segments,
                                   const ct_dicom_segment_frame *frames, ctpipe_error *error) {
    reach *reaches = ct_arena_alloc(scan->warnings->arena, (size_t)layout->segment_count + 1,
                                    sizeof *reaches, error);
    if (!reaches || !ct_structures_of(scan, error))
        return CTPIPE_ERROR_MEMORY;
    find_reach(opening, layout, frames, reaches);
    scan->structures->are_drawn = !layout->is_label_map;
    for (int64_t i = 0; i < layout->segment_count; i++) {
        ct_dicom_segment *each = &segments[i];
        int32_t number = (int32_t)each->number;
        if (layout->is_label_map && (number == 0 || number == layout->background))
            continue;
        each->name[sizeof each->name - 1] = '\0';
        reach own = reaches[layout->is_label_map ? 0 : i];
        ct_structure structure = {each->name, number, .value = number,
                                  .has_no_volume = own == NO_FRAME,
                                  .problem = own == BEYOND_ENDS ? CT_BEYOND_THE_ENDS : NULL};
        CT_TRY(ct_structure_add(scan, structure, error));
    }
    return CTPIPE_OK;
}

static ctpipe_status open_segmentation(const ct_opening *opening, ct_scan *scan,
                                       ctpipe_error *error) {
    ct_dicom_call call = {.kind = CT_DICOM_ASK_SEGMENTS};
    CT_TRY(ct_dicom_open_object(opening, scan, &call, error));
    if (!is_sound(&call))
        return ct_dicom_refuse_answer(scan, error);
    segmentation *self = ct_arena_alloc(scan->warnings->arena, 1, sizeof *self, error);
    if (!self)
        return CTPIPE_ERROR_MEMORY;
    ct_dicom_segmentation *layout = memcpy(&self->layout, call.payload, sizeof *layout);
    layout->frame_uid[sizeof layout->frame_uid - 1] = '\0';
    ct_dicom_segment *segments = (void *)((char *)call.payload + sizeof *layout);
    const ct_dicom_segment_frame *frames = (void *)(segments + layout->segment_count);
    for (int64_t i = 0; i < layout->frame_count; i++)
        if (!is_within(frames[i].segment, 0, layout->segment_count))
            return ct_dicom_refuse_answer(scan, error);

    const char *problem = ct_dicom_frame_problem(opening, layout->frame_uid);
    if (problem)
        return ct_fail_input(error, CT_CAUSE_BAD_STRUCTURE, "%s: %s", scan->path, problem);
    CT_TRY(place(opening, scan, self, frames, error));
    scan->format_state = self;
    scan->stored_type = layout->bits == 1 ? "bit" : layout->bits == 8 ? "uint8" : "uint16";
    scan->type = layout->bits == 16 ? CTPIPE_UINT16 : CTPIPE_UINT8;
    scan->peak_bytes = PIXEL_COPIES * (size_t)pixel_bytes(layout) +
                       (layout->is_label_map ? ct_volume_bytes(&scan->grid, scan->type) : 0);
    return list_segments(opening, scan, layout, segments, frames, error);
}

/* ---- Reading ---- */

static int32_t pixel_at(const segmentation *self, int64_t index) {
    const uint8_t *pixels = self->pixels;
    switch (self->layout.bits) {
    case 1: return pixels[index / 8] >> index % 8 & 1;
    case 8: return pixels[index];
    default: return pixels[2 * index] | pixels[2 * index + 1] << 8;
    }
}

/* The first pixel from `index` on that may be other than 0. Most of a frame is empty. */
static int64_t skip_zeros(const segmentation *self, int64_t index, int64_t end) {
    int64_t bits = self->layout.bits, word_pixels = 64 / bits;
    for (uint64_t word; index * bits % 8 == 0 && index + word_pixels <= end; index += word_pixels) {
        memcpy(&word, self->pixels + index * bits / 8, sizeof word);
        if (word)
            break;
    }
    return index;
}

/* 0 outside. Inside it is 1, or in a label map the number of the segment. */
static int32_t label_at(const segmentation *self, int64_t index) {
    const ct_dicom_segmentation *layout = &self->layout;
    int32_t value = pixel_at(self, index);
    if (layout->is_label_map)
        return value == layout->background ? 0 : value;
    return value >= layout->threshold;
}

static void draw_frame(const segmentation *self, const ct_placed_frame *frame, ct_brush *brush) {
    const int64_t columns = self->layout.columns, *steps = self->places.steps;
    for (int64_t row = 0; row < self->layout.rows; row++) {
        int64_t start = (frame->frame * self->layout.rows + row) * columns, end = start + columns;
        for (int64_t at = start; (at = skip_zeros(self, at, end)) < end;) {
            int64_t voxel = frame->first + row * steps[1] + (at - start) * steps[0], length = 1;
            int32_t label = label_at(self, at++);
            if (label == 0)
                continue;
            for (; steps[0] == 1 && at < end && label_at(self, at) == label; at++)
                length++;
            if (self->layout.is_label_map)
                brush->label = label;
            ct_brush_run(brush, voxel, voxel + length);
        }
    }
}

static void draw(void *context, size_t structure, int64_t z, ct_brush *brush, int thread) {
    const segmentation *self = context;
    const ct_placed_frame *frames = self->places.frames, *end = frames + self->layout.frame_count;
    int64_t segment = (int64_t)structure, plane = ct_plane_of_slice(&self->places.planes, z);
    for (const ct_placed_frame *high = end; frames < high;) {
        const ct_placed_frame *middle = frames + (high - frames) / 2;
        if (middle->segment != segment ? middle->segment < segment : middle->plane < plane)
            frames = middle + 1;
        else
            high = middle;
    }
    for (; frames < end && frames->segment == segment && frames->plane == plane; frames++)
        draw_frame(self, frames, brush);
}

static ctpipe_status read_segmentation(ct_exec *exec, ct_scan *scan,
                                       const ct_voxel_observer *observer, ctpipe_volume *volume) {
    segmentation self = *(const segmentation *)scan->format_state;
    ct_dicom_call call = {CT_DICOM_ASK_SEGMENT_PIXELS, .pixel_bytes = pixel_bytes(&self.layout)};
    ct_arena arena = {0};
    ctpipe_status status = ct_dicom_read_object(exec, scan, &arena, &call);
    if (status == CTPIPE_OK && call.payload_bytes != (size_t)call.pixel_bytes)
        status = ct_dicom_refuse_answer(scan, exec->error);
    self.pixels = call.payload;
    if (status == CTPIPE_OK)
        status = ct_paint_structures(exec, scan, draw, &self, observer, volume);
    ct_arena_free(&arena);
    return status;
}

const ct_format ct_segmentation_format = {
    .name = "DICOM SEG",
    .holds_only_labels = true,
    .probe = probe,
    .open = open_segmentation,
    .read = read_segmentation,
};
