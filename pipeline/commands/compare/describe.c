/* The outcome of comparing a pair, as text and as JSON. */
#include "core/volume/grid.h"
#include "io/voxels/structures.h"
#include "pipeline/commands/compare/pair.h"

#include <inttypes.h>

static const struct {
    const char *code, *text;
} GRIDS[] = {
    [CT_GRIDS_SAME] = {"same", "same"},
    [CT_GRIDS_SAME_SIZE] = {"same_size", "same size (an array has no position to compare)"},
    [CT_GRIDS_DIFFER_IN_THICKNESS] = {"differ_in_thickness",
                                      "differ in spacing along an axis of one voxel"},
    [CT_GRIDS_DIFFER_IN_POSITION] = {"differ_in_position", "differ in position"},
    [CT_GRIDS_DIFFER_IN_ORDER] = {"differ_in_order",
                                  "differ in storage order; the stage reorient changes that"},
    [CT_GRIDS_DIFFER_IN_SIZE] = {"differ_in_size", "differ in size"},
};

typedef struct place {
    int64_t index[3], frame;
} place;

static place place_of_worst(const ct_pair *pair) {
    const ctpipe_grid *grid = &pair->sides[0].scan.grid;
    place found = {.frame = pair->worst.index / ct_inspected_channels(&pair->sides[0])};
    for (int axis = 0; axis < 3; axis++) {
        found.index[axis] = found.frame % grid->size[axis];
        found.frame /= grid->size[axis];
    }
    return found;
}

/* The reference's name for it, else the other's, else NULL. */
static const char *name_of(const ct_pair *pair, int32_t label) {
    const char *name = NULL;
    for (int side = 1; side >= 0 && !name; side--)
        if (pair->sides[side].scan.structures)
            name = ct_label_name_of(&pair->sides[side].scan.structures->names, label);
    return name;
}

/* ---- Text ---- */

static void add_grids(const ct_pair *pair, ct_text *text) {
    ct_text_printf(text, "grids: %s", GRIDS[pair->grids].text);
    if (pair->grids == CT_GRIDS_DIFFER_IN_POSITION) {
        double distance = ct_grid_distance(&pair->sides[0].scan.grid, &pair->sides[1].scan.grid);
        ct_text_printf(text, ", by up to %s mm", ct_rounded(distance, 4).text);
    }
    ct_text_add(text, "\n");
    for (int side = 0; side < 2 && pair->grids > CT_GRIDS_SAME_SIZE; side++) {
        const ct_scan *scan = &pair->sides[side].scan;
        ct_grid_text described = ct_grid_describe(&scan->grid);
        const char *grid = described.text;
        ct_text_printf(text, "  %c: %.*s", "AB"[side],
                       (int)(scan->has_position ? strlen(grid) : strcspn(grid, " ")), grid);
        if (scan->frames > 1)
            ct_text_printf(text, ", %" PRId64 " frames", scan->frames);
        ct_text_add(text, "\n");
    }
}

static ct_number_text value_text(const ct_inspected *side, double value) {
    return ct_rounded(value, side->volume.type == CTPIPE_FLOAT32 ? 9 : 10);
}

static void add_worst(const ct_pair *pair, ct_text *text) {
    const ct_difference *worst = &pair->worst;
    place at = place_of_worst(pair);
    int channels = ct_inspected_channels(&pair->sides[0]);
    ct_text_printf(text, "  worst voxel (%" PRId64 ", %" PRId64 ", %" PRId64 ")", at.index[0],
                   at.index[1], at.index[2]);
    if (pair->sides[0].scan.frames > 1)
        ct_text_printf(text, " of frame %" PRId64, at.frame);
    if (channels > 1)
        ct_text_printf(text, ", channel %c", "RGBA"[worst->index % channels]);
    ct_text_printf(text, ": %s against %s, off by %s\n", value_text(&pair->sides[0], worst->a).text,
                   value_text(&pair->sides[1], worst->b).text, ct_rounded(worst->distance, 6).text);
}

static void add_values(const ct_pair *pair, ct_text *text) {
    const ctpipe_volume *a = &pair->sides[0].volume, *b = &pair->sides[1].volume;
    if (a->type != b->type)
        ct_text_printf(text, "types: %s and %s\n", ct_type_name(a->type), ct_type_name(b->type));
    if (pair->outcome == CT_CHANNELS_DIFFER)
        ct_text_add(text, "values: differ in their number of channels\n");
    else if (pair->beyond > 0)
        ct_text_printf(text, "values: differ in %" PRId64 " of %" PRId64 " voxels\n", pair->beyond,
                       ct_voxel_count(&a->grid));
    else
        ct_text_printf(text, "values: same%s\n", pair->worst.index < 0 ? "" : " within tolerance");
    if (pair->worst.index >= 0)
        add_worst(pair, text);
}

/* A Dice just below 1 must not be shown as 1. */
static ct_number_text dice_text(double dice) {
    return ct_rounded(dice < 1 ? fmin(dice, 0.999999) : 1, 6);
}

static void add_labels(const ct_pair *pair, ct_text *text) {
    if (pair->label_count == 0) {
        ct_text_add(text, "labels: neither has any\n");
        return;
    }
    if (pair->min_dice == 1 && pair->labels_below == 0)
        ct_text_add(text, "labels: same\n");
    else
        ct_text_printf(text, "labels: %zu of %zu with a Dice below %s\n", pair->labels_below,
                       pair->label_count, ct_number(pair->min_dice).text);
    bool in_mm = pair->sides[0].scan.has_position || pair->sides[1].scan.has_position;
    ct_text_printf(text, "  %5s %12s %12s %9s %12s\n", "label", "voxels in A", "voxels in B",
                   "Dice", in_mm ? "HD95 mm" : "HD95 voxels");
    for (const ct_agreement *row = pair->labels; row < pair->labels + pair->label_count; row++) {
        ct_text_printf(text, "  %5" PRId32 " %12" PRId64 " %12" PRId64 " %9s %12s", row->label,
                       row->voxels[0], row->voxels[1], dice_text(row->dice).text,
                       isinf(row->hausdorff_95) ? "inf" : ct_rounded(row->hausdorff_95, 5).text);
        const char *name = name_of(pair, row->label);
        ct_text_add(text, name ? "  " : "");
        ct_text_add_printable(text, name ? name : "");
        ct_text_add(text, row->dice < pair->min_dice && pair->min_dice < 1 ? "  (below)\n" : "\n");
    }
}

void ct_pair_add_text(const ct_pair *pair, ct_text *text) {
    add_grids(pair, text);
    if (pair->outcome == CT_BY_LABEL)
        add_labels(pair, text);
    else if (pair->outcome != CT_NOT_COMPARED)
        add_values(pair, text);
}

/* ---- JSON ---- */

static json_t *worst_json(const ct_pair *pair) {
    if (pair->worst.index < 0)
        return json_null();
    place at = place_of_worst(pair);
    return json_pack("{s:[I,I,I], s:I, s:o, s:o, s:o}", "index", (json_int_t)at.index[0],
                     (json_int_t)at.index[1], (json_int_t)at.index[2], "frame",
                     (json_int_t)at.frame, "a", ct_json_number(pair->worst.a), "b",
                     ct_json_number(pair->worst.b), "difference",
                     ct_json_number(pair->worst.distance));
}

static json_t *labels_json(const ct_pair *pair) {
    json_t *list = json_array();
    for (const ct_agreement *row = pair->labels; row < pair->labels + pair->label_count; row++)
        list = ct_json_push(list,
                            json_pack("{s:i, s:o, s:I, s:I, s:o, s:o}", "label", (int)row->label,
                                      "name", ct_json_string(name_of(pair, row->label)), "voxels_a",
                                      (json_int_t)row->voxels[0], "voxels_b",
                                      (json_int_t)row->voxels[1], "dice", ct_json_number(row->dice),
                                      "hd95", ct_json_number(row->hausdorff_95)));
    return list;
}

json_t *ct_pair_add_json(const ct_pair *pair, json_t *object) {
    const ctpipe_volume *a = &pair->sides[0].volume, *b = &pair->sides[1].volume;
    object = ct_json_put(object, "grids", json_string(GRIDS[pair->grids].code));
    object = ct_json_put(object, "types",
                         json_pack("[s,s]", ct_type_name(a->type), ct_type_name(b->type)));
    if (pair->outcome == CT_BY_LABEL)
        return ct_json_put(object, "labels", labels_json(pair));
    if (pair->outcome != CT_BY_VALUE)
        return object;
    object = ct_json_put(object, "voxels", json_integer(ct_voxel_count(&a->grid)));
    object = ct_json_put(object, "differing_voxels", json_integer(pair->beyond));
    return ct_json_put(object, "worst", worst_json(pair));
}
