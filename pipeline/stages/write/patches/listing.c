#include "pipeline/stages/write/patches/listing.h"

#include "core/base/letter_case.h"
#include "io/file/csv_reader.h"

/* The functions below add their cells in the order of these. */
static const char *const patch_columns[] = {
    "patch", "path", "volume", "center_x", "center_y", "center_z", "start_x", "start_y", "start_z"};
static const char *const lesion_columns[] = {"label", "name", "voxels", "volume_ml"};
static const char outside_column[] = "outside";

typedef struct column_list {
    const char **names;
    size_t count;
} column_list;

static bool is_taken(const column_list *list, const char *name) {
    for (size_t i = 0; i < list->count; i++)
        if (ct_same_word(list->names[i], name))
            return true;
    return ct_same_word(name, "case") || ct_same_word(name, "stage");
}

/* Other columns than the coordinates can hold UIDs and names, which a private run keeps out. */
static bool is_carried(const ctpipe_call *call, const ct_points *points, int column) {
    if (!ct_call_is_private(call))
        return column != points->keys[CT_POINT_CASE];
    return column == points->keys[0] || column == points->keys[1] || column == points->keys[2];
}

static ctpipe_status add_point_columns(ctpipe_call *call, const ct_points *points,
                                       column_list *list) {
    list->names[list->count++] = outside_column;
    const char *cell = points->header;
    for (int column = 0; column < points->width; column++, cell = ct_csv_next_cell(cell)) {
        if (!is_carried(call, points, column))
            continue;
        const char *name = cell;
        for (int attempt = 1; name && (!*name || is_taken(list, name)); attempt++)
            name = ct_arena_printf(ct_call_arena(call), ct_call_error(call), "%s_%d",
                                   *cell ? cell : "unnamed", attempt);
        if (!name)
            return CTPIPE_ERROR_MEMORY;
        list->names[list->count++] = name;
    }
    return CTPIPE_OK;
}

ctpipe_status ct_declare_patch_table(ctpipe_call *call, const ct_points *points) {
    size_t most =
        CT_COUNT(patch_columns) + (points ? (size_t)points->width : CT_COUNT(lesion_columns));
    column_list list = {
        ct_arena_alloc(ct_call_arena(call), most, sizeof *list.names, ct_call_error(call)),
        CT_COUNT(patch_columns)};
    if (!list.names)
        return CTPIPE_ERROR_MEMORY;
    memcpy(list.names, patch_columns, sizeof patch_columns);
    if (points)
        CT_TRY(add_point_columns(call, points, &list));
    for (size_t i = 0; ctpipe_call_parameter(call, "around") && i < CT_COUNT(lesion_columns); i++)
        list.names[list.count++] = lesion_columns[i];
    ct_call_declare_table(call, CT_PATCHES_TABLE, list.names, list.count);
    return CTPIPE_OK;
}

const char *ct_name_patch_contents(ctpipe_call *call) {
    if (ct_writer_role(call) != CTPIPE_IMAGE)
        return ct_role_name(ct_writer_role(call));
    const char *names = "";
    for (int i = ctpipe_call_channel_count(call) - 1; names && i >= 0; i--)
        names = ctpipe_call_select_channel(call, i) != CTPIPE_OK
                    ? NULL
                    : ct_arena_printf(ct_call_arena(call), ct_call_error(call), "%s%s%s",
                                      ctpipe_call_channel(call), *names ? "+" : "", names);
    return names;
}

static void add_lesion_cells(ctpipe_call *call, const ct_lesion *lesion, ct_cell *cell) {
    ctpipe_role role = CTPIPE_LABELS;
    ct_call_role(call, "around", &role);
    double voxels = (double)lesion->shape.voxels;
    *cell++ = (ct_cell){.number = lesion->label};
    *cell++ =
        (ct_cell){role == CTPIPE_LABELS ? ct_label_name_of(ct_call_label_names(call), lesion->label)
                                        : ct_role_name(role),
                  .number = NAN};
    *cell++ = (ct_cell){.number = voxels};
    *cell = (ct_cell){.number =
                          voxels * ct_grid_voxel_volume(&ctpipe_call_incoming(call)->grid) / 1000};
}

/* The other cells stay text, so that an identifier such as 007 comes out as it went in. */
static void add_point_cells(ctpipe_call *call, const ct_patch *patch, ct_cell *cell) {
    const ct_points *points = ct_call_loaded(call);
    *cell++ = (ct_cell){.number = ct_patch_is_outside(patch, &ctpipe_call_incoming(call)->grid)};
    const char *text = patch->point->cells;
    for (int column = 0; column < points->width; column++, text = ct_csv_next_cell(text)) {
        if (!is_carried(call, points, column))
            continue;
        *cell = (ct_cell){.text = *text ? text : NULL, .number = NAN};
        for (int axis = 0; axis < 3; axis++)
            if (column == points->keys[axis])
                *cell = (ct_cell){.number = patch->point->position[axis]};
        cell++;
    }
}

ctpipe_status ct_list_patch(ctpipe_call *call, size_t number, const ct_patch *patch,
                            const ct_box *box, const char *contents) {
    ct_cell row[CT_MAX_TABLE_COLUMNS], *cell = row;
    *cell++ = (ct_cell){.number = (double)number};
    *cell++ = (ct_cell){.text = box->path};
    *cell++ = (ct_cell){.text = contents};
    double index[3], centre[3];
    for (int axis = 0; axis < 3; axis++)
        index[axis] = (double)patch->centre[axis];
    ct_grid_world(&ctpipe_call_incoming(call)->grid, index, centre);
    for (int axis = 0; axis < 3; axis++)
        *cell++ = (ct_cell){.number = centre[axis]};
    for (int axis = 0; axis < 3; axis++)
        *cell++ = (ct_cell){.number = (double)box->start[axis]};
    if (patch->lesion)
        add_lesion_cells(call, patch->lesion, cell);
    if (patch->point)
        add_point_cells(call, patch, cell);
    return ct_call_add_row(call, row);
}
