#include "io/voxels/structures.h"

#include "core/base/letter_case.h"
#include "core/base/text.h"
#include "core/volume/volume.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* In bytes, so that a message has room for its remedy. */
#define LONGEST_LIST 1200

ct_structures *ct_structures_of(ct_scan *scan, ctpipe_error *error) {
    if (!scan->structures)
        scan->structures = ct_arena_alloc(scan->warnings->arena, 1, sizeof(ct_structures), error);
    return scan->structures;
}

ctpipe_status ct_structure_add(ct_scan *scan, ct_structure structure, ctpipe_error *error) {
    ct_arena *arena = scan->warnings->arena;
    ct_structures *all = ct_structures_of(scan, error);
    if (!all)
        return CTPIPE_ERROR_MEMORY;
    if (all->count == CT_MAX_STRUCTURES)
        return ct_fail_input(error, CT_CAUSE_PAST_LIMIT,
                             "%s: it is past the limit of %d structures; export fewer", scan->path,
                             CT_MAX_STRUCTURES);
    ct_structure *items = ct_arena_grow(arena, all->items, all->count, sizeof *items, error);
    structure.name = ct_arena_copy(arena, structure.name, strlen(structure.name), error);
    if (!items || !structure.name)
        return CTPIPE_ERROR_MEMORY;
    items[all->count++] = structure;
    all->items = items;
    return CTPIPE_OK;
}

/* ---- Messages ---- */

ct_structure_name ct_structure_name_of(const ct_scan *scan, size_t structure) {
    const ct_structure *named = &scan->structures->items[structure];
    ct_structure_name name;
    if (*named->name)
        (void)snprintf(name.text, sizeof name.text, "'%.100s'", named->name);
    else
        (void)snprintf(name.text, sizeof name.text, "number %" PRId32, named->number);
    return name;
}

ctpipe_status ct_refuse_structure(const ct_scan *scan, size_t structure, const char *cause,
                                  ctpipe_error *error) {
    bool can_be_left_out = !scan->settings.segments && scan->structures->count > 1;
    return ct_fail_input(error, CT_CAUSE_BAD_STRUCTURE, "%s: structure %s: %s%s%s", scan->path,
                         ct_structure_name_of(scan, structure).text, cause,
                         can_be_left_out ? ". To leave it out, name the others in 'segments', in "
                                         : "",
                         can_be_left_out ? ct_place_of_keys(&scan->settings) : "");
}

/* "'Body', 'Lung_L' and 3 more", or "none". NULL if memory ran out. */
static const char *list_names(const ct_scan *scan, bool with_volume, ctpipe_error *error) {
    const ct_structures *all = scan->structures;
    ct_text text = {0};
    size_t left_out = 0;
    for (const ct_structure *each = all->items; each < all->items + all->count; each++) {
        if (each->has_no_volume == with_volume)
            continue;
        if (text.length > LONGEST_LIST)
            left_out++;
        else
            ct_text_printf(&text, "%s%s", text.length ? ", " : "",
                           ct_structure_name_of(scan, (size_t)(each - all->items)).text);
    }
    if (left_out > 0)
        ct_text_printf(&text, " and %zu more", left_out);
    if (text.length == 0)
        ct_text_add(&text, "none");
    const char *list = NULL;
    if (text.failed)
        (void)ct_fail_memory(error);
    else
        list = ct_arena_copy(scan->warnings->arena, text.data, text.length, error);
    ct_text_free(&text);
    return list;
}

static ctpipe_status tell_of_missing(ct_scan *scan, const ct_segment *segment,
                                     const ct_structure *empty_match, ctpipe_error *error) {
    const char *names = list_names(scan, true, error);
    const char *cause =
        names ? ct_arena_printf(scan->warnings->arena, error,
                                "no structure%s matches label %" PRId32 " ('%.100s'%s); it has %s",
                                empty_match ? " with a volume" : "", segment->label,
                                segment->globs[0], segment->glob_count > 1 ? ", ..." : "", names)
              : NULL;
    if (!cause)
        return CTPIPE_ERROR_MEMORY;
    if (scan->settings.segments->allows_missing)
        return ct_warn(scan->warnings, error, "segment_missing", "%s: %s", scan->path, cause);
    return ct_fail_input(error, CT_CAUSE_MISSING_STRUCTURE,
                         "%s: %s. Add its name to 'segments', or set 'missing_segments: allow'",
                         scan->path, cause);
}

/* ---- Choosing ---- */

/* A structure that is chosen again moves to the end, since its earlier stroke would not show. */
static ctpipe_status add_stroke(ct_scan *scan, size_t index, int32_t label, ctpipe_error *error) {
    ct_structures *all = scan->structures;
    const ct_structure *structure = &all->items[index];
    if (structure->problem)
        return ct_refuse_structure(scan, index, structure->problem, error);
    size_t kept = 0;
    for (size_t i = 0; i < all->stroke_count; i++)
        if (all->strokes[i].structure != index)
            all->strokes[kept++] = all->strokes[i];
    all->strokes[kept] = (ct_stroke){index, label};
    all->stroke_count = kept + 1;
    if (!*structure->name || label == 0)
        return CTPIPE_OK;
    return ct_label_names_join(scan->warnings->arena, &all->names, label, structure->name, error);
}

/* A name such as "PTV [60]" matches itself, though as a glob it would not. */
static bool matches(const ct_segment *segment, const char *name) {
    for (size_t i = 0; i < segment->glob_count; i++)
        if (ct_same_word(segment->globs[i], name) ||
            ct_glob_matches_any_case(segment->globs[i], name))
            return true;
    return false;
}

static ctpipe_status choose_by_name(ct_scan *scan, const ct_segment *segment, ctpipe_error *error) {
    const ct_structures *all = scan->structures;
    const ct_structure *empty_match = NULL;
    bool is_found = false;
    for (size_t i = 0; i < all->count; i++) {
        if (!matches(segment, all->items[i].name))
            continue;
        if (all->items[i].has_no_volume) {
            empty_match = &all->items[i];
            continue;
        }
        CT_TRY(add_stroke(scan, i, segment->label, error));
        is_found = true;
    }
    return is_found ? CTPIPE_OK : tell_of_missing(scan, segment, empty_match, error);
}

static bool is_among_first(const ct_structures *all, size_t count, int32_t number) {
    for (size_t i = 0; i < count; i++)
        if (all->items[i].number == number && !all->items[i].has_no_volume)
            return true;
    return false;
}

static ctpipe_status choose_all(ct_scan *scan, ctpipe_error *error) {
    ct_structures *all = scan->structures;
    int32_t spare = 0;
    for (size_t i = 0; i < all->count; i++) {
        const ct_structure *structure = &all->items[i];
        int32_t label = structure->number;
        if (structure->has_no_volume)
            continue;
        if (label == 0 || is_among_first(all, i, label)) {
            while (is_among_first(all, all->count, ++spare))
                continue;
            CT_TRY(ct_warn(scan->warnings, error, "structure_renumbered",
                           "%s: structure %s is label %" PRId32 ", since its own number, "
                           "%" PRId32 ", is taken; 'segments' gives labels by name, in %s",
                           scan->path, ct_structure_name_of(scan, i).text, spare, label,
                           ct_place_of_keys(&scan->settings)));
            label = spare;
        }
        CT_TRY(add_stroke(scan, i, label, error));
    }
    if (all->stroke_count == all->count && (all->count > 0 || !all->are_drawn))
        return CTPIPE_OK;
    if (all->stroke_count == 0)
        return ct_fail_input(error, CT_CAUSE_MISSING_STRUCTURE,
                             "%s: it has no structure that encloses a volume; check that it is the "
                             "right file",
                             scan->path);
    const char *names = list_names(scan, false, error);
    return names ? ct_warn(scan->warnings, error, "structure_empty",
                           "%s: left out what encloses no volume: %s", scan->path, names)
                 : CTPIPE_ERROR_MEMORY;
}

/* ---- The label volume ---- */

/* Whether the stored voxels are the labels already. Values without a name then stay as well. */
static bool is_stored_as_chosen(const ct_scan *scan) {
    const ct_structures *all = scan->structures;
    bool is_same = !all->are_drawn && !scan->settings.segments && scan->frames == 1;
    for (size_t i = 0; i < all->stroke_count; i++)
        is_same &= all->strokes[i].label == all->items[all->strokes[i].structure].value;
    return is_same;
}

static ctpipe_status plan_layers(ct_scan *scan, ctpipe_error *error) {
    if (scan->frames > CT_MAX_VOXELS / ct_voxel_count(&scan->grid))
        return ct_fail_input(error, CT_CAUSE_PAST_LIMIT,
                             "%s: its layers together are past the limit of %" PRId64 " voxels",
                             scan->path, CT_MAX_VOXELS);
    ct_scan *layers = ct_arena_alloc(scan->warnings->arena, 1, sizeof *layers, error);
    if (!layers)
        return CTPIPE_ERROR_MEMORY;
    *layers = *scan;
    layers->structures = NULL;
    layers->grid.size[2] *= scan->frames;
    layers->frames = 1;
    scan->structures->layers = layers;
    scan->peak_bytes *= (size_t)scan->frames;
    scan->frames = 1;
    return CTPIPE_OK;
}

static ctpipe_status plan_volume(ct_scan *scan, ctpipe_error *error) {
    const ct_structures *all = scan->structures;
    if (!all->are_drawn)
        CT_TRY(plan_layers(scan, error));
    int32_t lowest = 0, highest = 0;
    for (size_t i = 0; i < all->stroke_count; i++) {
        lowest = CT_MIN(lowest, all->strokes[i].label);
        highest = CT_MAX(highest, all->strokes[i].label);
    }
    /* With `segments`, every case gets one type, whichever structures it lacks. */
    const ct_segments *segments = scan->settings.segments;
    for (size_t i = 0; segments && i < segments->count; i++) {
        lowest = CT_MIN(lowest, segments->entries[i].label);
        highest = CT_MAX(highest, segments->entries[i].label);
    }
    scan->type = ct_narrowest_type(lowest, highest);
    scan->type_is_provisional = false;
    scan->device_read_bytes = 0;
    scan->peak_bytes += ct_volume_bytes(&scan->grid, scan->type);
    return CTPIPE_OK;
}

ctpipe_status ct_choose_structures(ct_scan *scan, ctpipe_error *error) {
    if (!scan->settings.as_labels)
        scan->settings.segments = NULL;
    const ct_segments *segments = scan->settings.segments;
    ct_structures *all = scan->structures;
    if (!all && segments)
        return ct_fail_input(
            error, CT_CAUSE_MISSING_STRUCTURE,
            "%s: it holds label values without names, so 'segments' has nothing to "
            "choose from; remove that, and renumber the values with the stage relabel",
            scan->path);
    if (!all || !(all->are_drawn || scan->settings.as_labels))
        return CTPIPE_OK;
    all->strokes = ct_arena_alloc(scan->warnings->arena, all->count + 1, sizeof(ct_stroke), error);
    if (!all->strokes)
        return CTPIPE_ERROR_MEMORY;
    if (!segments)
        CT_TRY(choose_all(scan, error));
    for (size_t i = 0; segments && i < segments->count; i++)
        CT_TRY(choose_by_name(scan, &segments->entries[i], error));
    return is_stored_as_chosen(scan) ? CTPIPE_OK : plan_volume(scan, error);
}
