/* Compares two scans' grids and values. */
#include "core/base/text.h"
#include "core/volume/grid.h"
#include "core/volume/volume.h"
#include "pipeline/api/context.h"
#include "pipeline/commands/inspect.h"

#include <inttypes.h>

typedef struct comparison {
    ct_inspected a, b;
    double atol, rtol;
    ct_text text;
    bool same;
} comparison;

/* The worst value is the one furthest past its tolerance or, if none is, the one furthest off. */
typedef struct difference {
    int64_t index;
    double a, b, distance, excess;
} difference;

static void describe_both_grids(comparison *c) {
    const ct_inspected *sides[] = {&c->a, &c->b};
    for (int i = 0; i < 2; i++) {
        const ct_scan *scan = &sides[i]->scan;
        ct_grid_text described = ct_grid_describe(&scan->grid);
        const char *grid = described.text;
        ct_text_printf(&c->text, "  %c: %.*s", "AB"[i],
                       (int)(sides[i]->scan.has_position ? strlen(grid) : strcspn(grid, " ")),
                       grid);
        if (scan->frames > 1)
            ct_text_printf(&c->text, ", %" PRId64 " frames", scan->frames);
        ct_text_add(&c->text, "\n");
    }
}

/* Returns whether voxels can be paired by index. */
static bool compare_grids(comparison *c) {
    const ctpipe_grid *a = &c->a.scan.grid, *b = &c->b.scan.grid;
    bool placed = c->a.scan.has_position && c->b.scan.has_position;
    bool same_frames = c->a.scan.frames == c->b.scan.frames;
    bool same_size = ct_grid_same_size(a, b) && same_frames;
    if (same_size && (!placed || ct_grid_matches_in_thickness(a, b))) {
        ct_text_printf(&c->text, "grids: %s\n",
                       placed ? "same" : "same size (an array has no position to compare)");
        return true;
    }
    c->same = false;
    ct_axes axes;
    bool only_thickness = same_size && ct_grid_matches(a, b);
    bool reordered = !only_thickness && placed && same_frames && ct_grid_axes_onto(a, b, &axes);
    if (only_thickness)
        ct_text_add(&c->text, "grids: differ in spacing along an axis of one voxel\n");
    else if (reordered)
        ct_text_add(&c->text, "grids: differ in storage order; the stage reorient changes that\n");
    else if (same_size)
        ct_text_printf(&c->text, "grids: differ in position, by up to %s mm\n",
                       ct_rounded(ct_grid_distance(a, b), 4).text);
    else
        ct_text_add(&c->text, "grids: differ in size\n");
    describe_both_grids(c);
    return same_size && !reordered;
}

static difference measure_pair(const comparison *c, int64_t index, double a, double b) {
    if (!isfinite(a) || !isfinite(b))
        return (difference){index, a, b, INFINITY, INFINITY};
    double distance = fabs(a - b);
    return (difference){index, a, b, distance, fmax(distance - (c->atol + c->rtol * fabs(b)), 0)};
}

static ctpipe_status find_worst(ct_exec *exec, const comparison *c, difference *worst,
                                int64_t *beyond) {
    double a[CT_INSPECT_TILE], b[CT_INSPECT_TILE];
    int64_t total = ct_inspected_count(&c->a), last_counted = -1;
    int channels = ct_inspected_channels(&c->a);
    for (int64_t first = 0; first < total; first += CT_INSPECT_TILE) {
        CT_TRY(ct_poll(exec));
        ct_inspected_values(exec, &c->a, first, a);
        int64_t count = ct_inspected_values(exec, &c->b, first, b);
        for (int64_t i = 0; i < count; i++) {
            if (a[i] == b[i] || (isnan(a[i]) && isnan(b[i])))
                continue;
            difference d = measure_pair(c, first + i, a[i], b[i]);
            if (d.excess > 0 && d.index / channels != last_counted) {
                last_counted = d.index / channels;
                ++*beyond;
            }
            if (d.excess > worst->excess ||
                (d.excess == worst->excess && d.distance > worst->distance))
                *worst = d;
        }
    }
    return CTPIPE_OK;
}

static ct_number_text value_text(const ct_inspected *side, double value) {
    return ct_rounded(value, side->volume.type == CTPIPE_FLOAT32 ? 9 : 10);
}

static void name_worst(comparison *c, const difference *worst) {
    const ctpipe_grid *grid = &c->a.scan.grid;
    int channels = ct_inspected_channels(&c->a);
    int64_t rest = worst->index / channels, index[3];
    for (int axis = 0; axis < 3; axis++) {
        index[axis] = rest % grid->size[axis];
        rest /= grid->size[axis];
    }
    ct_text_printf(&c->text, "  worst voxel (%" PRId64 ", %" PRId64 ", %" PRId64 ")", index[0],
                   index[1], index[2]);
    if (c->a.scan.frames > 1)
        ct_text_printf(&c->text, " of frame %" PRId64, rest);
    if (channels > 1)
        ct_text_printf(&c->text, ", channel %c", "RGBA"[worst->index % channels]);
    ct_text_printf(&c->text, ": %s against %s, off by %s\n", value_text(&c->a, worst->a).text,
                   value_text(&c->b, worst->b).text, ct_rounded(worst->distance, 6).text);
}

static ctpipe_status compare_values(ct_exec *exec, comparison *c) {
    if (c->a.volume.type != c->b.volume.type)
        ct_text_printf(&c->text, "types: %s and %s\n", ct_type_name(c->a.volume.type),
                       ct_type_name(c->b.volume.type));
    if (ct_inspected_channels(&c->a) != ct_inspected_channels(&c->b)) {
        c->same = false;
        ct_text_add(&c->text, "values: differ in their number of channels\n");
        return CTPIPE_OK;
    }
    difference worst = {.index = -1};
    int64_t beyond = 0;
    CT_TRY(find_worst(exec, c, &worst, &beyond));
    c->same &= beyond == 0;
    if (beyond > 0)
        ct_text_printf(&c->text, "values: differ in %" PRId64 " of %" PRId64 " voxels\n", beyond,
                       ct_voxel_count(&c->a.volume.grid));
    else
        ct_text_printf(&c->text, "values: same%s\n", worst.index < 0 ? "" : " within tolerance");
    if (worst.index >= 0)
        name_worst(c, &worst);
    return CTPIPE_OK;
}

static ctpipe_status read_side(ct_exec *exec, const char *path, ct_warnings *warnings,
                               ct_inspected *side) {
    ct_source *sources;
    size_t count;
    CT_TRY(ct_inspect_find(exec, warnings->arena, path, &sources, &count));
    if (count > 1)
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT,
                       "%s: the folder holds %zu DICOM series, and only one can be compared", path,
                       count);
    return ct_inspect_read(exec, sources, warnings, side);
}

static ctpipe_status compare_paths(ct_exec *exec, const char *path_a, const char *path_b,
                                   ct_warnings *warnings, comparison *c, char **text) {
    CT_TRY(read_side(exec, path_a, warnings, &c->a));
    CT_TRY(read_side(exec, path_b, warnings, &c->b));
    if (compare_grids(c))
        CT_TRY(compare_values(exec, c));
    return ct_text_finish(&c->text, text, exec->error);
}

ctpipe_status ctpipe_compare(ctpipe_context *context, const char *path_a, const char *path_b,
                             double atol, double rtol, bool *same, char **text,
                             ctpipe_error *error) {
    *text = NULL;
    *same = false;
    if (!(atol >= 0 && rtol >= 0) || !isfinite(atol + rtol))
        return ct_fail(error, CTPIPE_ERROR_USAGE, "a tolerance must be finite and not negative");
    ct_exec exec;
    CT_TRY(ct_context_exec(context, &exec, error));
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    comparison c = {.atol = atol, .rtol = rtol, .same = true};
    ctpipe_status status = compare_paths(&exec, path_a, path_b, &warnings, &c, text);
    *same = status == CTPIPE_OK && c.same;
    ct_context_emit_warnings(context, NULL, &warnings);
    exec.host->give(exec.host, c.a.volume.voxels);
    exec.host->give(exec.host, c.b.volume.voxels);
    ct_text_free(&c.text);
    ct_scratch_release(&exec, NULL);
    ct_arena_free(&arena);
    return status;
}
