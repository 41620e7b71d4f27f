#include "io/formats/nrrd/slicer.h"

#include "core/base/text.h"
#include "core/volume/grid.h"
#include "io/file/text_file.h"
#include "io/voxels/structures.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* As the header has them; NULL where absent. */
typedef struct segment {
    bool is_listed;
    const char *name, *layer, *value;
} segment;

/* Of "Segment12_Name" it gives "Name", and 12. NULL for any other key. */
static const char *segment_property(const char *key, long *index) {
    static const char PREFIX[] = "Segment";
    if (strncmp(key, PREFIX, strlen(PREFIX)) != 0)
        return NULL;
    const char *digits = key + strlen(PREFIX), *end = digits + strspn(digits, "0123456789");
    *index = strtol(digits, NULL, 10);
    return end > digits && *end == '_' ? end + 1 : NULL;
}

bool ct_slicer_is_segmentation(const ct_nrrd_header *header) {
    long index;
    for (size_t i = 0; i < header->pair_count; i++) {
        const char *key = header->pairs[i].key;
        if (segment_property(key, &index) || strncmp(key, "Segmentation_", 13) == 0)
            return true;
    }
    return false;
}

static ctpipe_status take_pair(const ct_nrrd_pair *pair, segment *segments, ctpipe_error *error) {
    if (ct_nrrd_is_one_of(pair->key,
                          "Segmentation_MasterRepresentation|Segmentation_SourceRepresentation") &&
        ct_nrrd_is_one_of(pair->value, "Fractional labelmap"))
        return ct_nrrd_refuse(error, "it holds fractions, not labels; in 3D Slicer, make the "
                                     "binary labelmap its source and save it again");
    long index;
    const char *property = segment_property(pair->key, &index);
    if (!property)
        return CTPIPE_OK;
    if (index >= CT_MAX_STRUCTURES)
        return ct_fail_input(error, CT_CAUSE_PAST_LIMIT,
                             "it is past the limit of %d structures; export fewer",
                             CT_MAX_STRUCTURES);
    segment *each = &segments[index];
    each->is_listed = true;
    if (strcmp(property, "Name") == 0)
        each->name = pair->value;
    else if (strcmp(property, "Layer") == 0)
        each->layer = pair->value;
    else if (strcmp(property, "LabelValue") == 0)
        each->value = pair->value;
    return CTPIPE_OK;
}

/* Before version 5, Slicer on Windows wrote names in the system's code page. */
static ctpipe_status decode_name(ct_arena *arena, const char **name, ctpipe_error *error) {
    if (ct_is_utf8(*name))
        return CTPIPE_OK;
    char *decoded;
    ctpipe_status status =
        ct_text_decode(arena, "the name of a segment", *name, strlen(*name), &decoded, error);
    if (status == CTPIPE_OK)
        *name = decoded;
    return status == CTPIPE_ERROR_USAGE ? error->status = CTPIPE_ERROR_INPUT : status;
}

static ctpipe_status add_segment(ct_arena *arena, const segment *each, int index, bool is_mask,
                                 ct_scan *scan, ctpipe_error *error) {
    const char *name = each->name ? each->name : "";
    CT_TRY(decode_name(arena, &name, error));
    int64_t layer = is_mask ? index : 0, value = 1;
    if (!is_mask && !(each->value && ct_nrrd_parse_whole(each->value, 1, INT32_MAX, &value)))
        return ct_nrrd_refuse(error, "its segment '%.100s' has no LabelValue of 1 or more", name);
    if ((each->layer && !ct_nrrd_parse_whole(each->layer, 0, INT32_MAX, &layer)) ||
        layer >= scan->frames)
        return ct_nrrd_refuse(error,
                              "its segment '%.100s' is in none of its %" PRId64
                              " layers; save it again in 3D Slicer",
                              name, scan->frames);
    const ct_structures *all = scan->structures;
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].layer == layer && all->items[i].value == value)
            return ct_nrrd_refuse(error,
                                  "its segments '%.100s' and '%.100s' have one value in one "
                                  "layer; save it again in 3D Slicer",
                                  all->items[i].name, name);
    ct_structure structure = {.name = name,
                              .number = is_mask ? index + 1 : (int32_t)value,
                              .layer = (int32_t)layer,
                              .value = (int32_t)value};
    return ct_structure_add(scan, structure, error);
}

/* Slicer saves a segmentation with nothing drawn as one voxel, whose position means nothing. Moved
 * onto the image's nearest voxel, it gives labels that are 0 throughout, and a segment that really
 * is one voxel stays where it was drawn. */
static void place_single_voxel(ctpipe_grid *grid, const ctpipe_grid *image) {
    if (!image || grid->size[0] != 1 || grid->size[1] != 1 || grid->size[2] != 1)
        return;
    double to_image[3][4];
    ct_grid_transform(grid, image, to_image);
    *grid = *image;
    for (int axis = 0; axis < 3; axis++) {
        double index = fmin(fmax(rint(to_image[axis][3]), 0), (double)image->size[axis] - 1);
        grid->size[axis] = 1;
        for (int row = 0; row < 3; row++)
            grid->affine[row][3] += index * image->affine[row][axis];
    }
}

ctpipe_status ct_slicer_add_segments(ct_nrrd_header *header, const ctpipe_grid *image_grid,
                                     ct_scan *scan, bool *are_masks, ctpipe_error *error) {
    segment *segments = ct_arena_alloc(&header->arena, CT_MAX_STRUCTURES, sizeof *segments, error);
    if (!segments)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < header->pair_count; i++)
        CT_TRY(take_pair(&header->pairs[i], segments, error));
    place_single_voxel(&scan->grid, image_grid);
    bool has_segments = false, has_values = false;
    for (int i = 0; i < CT_MAX_STRUCTURES; i++) {
        has_segments |= segments[i].is_listed;
        has_values |= segments[i].value != NULL;
    }
    *are_masks = has_segments && !has_values;
    /* Layers that no segment explains are frames like any others. */
    if ((has_segments || scan->frames == 1) && !ct_structures_of(scan, error))
        return CTPIPE_ERROR_MEMORY;
    for (int i = 0; i < CT_MAX_STRUCTURES; i++)
        if (segments[i].is_listed)
            CT_TRY(add_segment(&header->arena, &segments[i], i, *are_masks, scan, error));
    return CTPIPE_OK;
}
