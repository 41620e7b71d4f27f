#include "io/formats/nifti/geometry.h"

#include "core/base/text.h"
#include "core/volume/grid.h"
#include "io/voxels/block.h"

#include <float.h>
#include <math.h>
#include <nifti2_io.h>
#include <stdio.h>

/* Near a half turn, a quaternion in float32 fixes directions to no better than this. */
static const double QFORM_DIRECTION_NOISE = 2e-3;

static ctpipe_grid sized_grid(const ct_nifti_fields *fields, int space_code) {
    return (ctpipe_grid){.size = {fields->size[0], fields->size[1], fields->size[2]},
                         .space_code = space_code};
}

/* As nibabel mends it. An axis that the file does not have may hold anything. */
static double voxel_size(const ct_nifti_fields *fields, int axis) {
    double size = fabs(fields->pixdim[axis + 1]);
    return size == 0 || (axis >= fields->rank && !isfinite(size)) ? 1 : size;
}

static ctpipe_grid pixdim_grid(const ct_nifti_fields *fields) {
    ctpipe_grid grid = sized_grid(fields, 0);
    for (int axis = 0; axis < 3; axis++) {
        double step = axis < fields->rank ? voxel_size(fields, axis) : 1;
        grid.affine[axis][axis] = axis == 0 ? -step : step;
        grid.affine[axis][3] = -grid.affine[axis][axis] * (double)(grid.size[axis] - 1) / 2;
    }
    return grid;
}

static double quaternion_square(const ct_nifti_fields *fields) {
    const double *q = fields->quaternion;
    return q[0] * q[0] + q[1] * q[1] + q[2] * q[2];
}

static bool qform_is_rotation(const ct_nifti_fields *fields) {
    return quaternion_square(fields) < 1.001;
}

static ctpipe_grid qform_grid(const ct_nifti_fields *fields) {
    /* Within rounding of length 1 it is an exact half turn, whose root would magnify the noise. */
    double square = quaternion_square(fields);
    double length = fabs(1 - square) < 3 * FLT_EPSILON ? sqrt(square) : 1;
    const double *q = fields->quaternion, *offset = fields->qoffset;
    nifti_dmat44 rotation = nifti_quatern_to_dmat44(q[0] / length, q[1] / length, q[2] / length, 0,
                                                    0, 0, 1, 1, 1, fields->pixdim[0] < 0 ? -1 : 1);
    ctpipe_grid grid = sized_grid(fields, fields->qform_code);
    for (int row = 0; row < 3; row++) {
        for (int axis = 0; axis < 3; axis++)
            grid.affine[row][axis] = rotation.m[row][axis] * voxel_size(fields, axis);
        grid.affine[row][3] = offset[row];
    }
    return grid;
}

static ctpipe_grid sform_grid(const ct_nifti_fields *fields) {
    ctpipe_grid grid = sized_grid(fields, fields->sform_code);
    memcpy(grid.affine, fields->sform, sizeof grid.affine);
    if (fields->rank != 2 || ct_grid_column_length(&grid, 2) != 0)
        return grid;
    /* A 2D file need not say where a third axis would point. */
    double(*m)[4] = grid.affine;
    for (int row = 0; row < 3; row++)
        m[row][2] =
            m[(row + 1) % 3][0] * m[(row + 2) % 3][1] - m[(row + 2) % 3][0] * m[(row + 1) % 3][1];
    double scale = voxel_size(fields, 2) / ct_grid_column_length(&grid, 2);
    for (int row = 0; row < 3 && isfinite(scale); row++)
        m[row][2] *= scale;
    return grid;
}

static double column_distance(const ctpipe_grid *a, const ctpipe_grid *b, int column) {
    return hypot(hypot(a->affine[0][column] - b->affine[0][column],
                       a->affine[1][column] - b->affine[1][column]),
                 a->affine[2][column] - b->affine[2][column]);
}

double ct_nifti_qform_distance(const ct_nifti_fields *fields) {
    ctpipe_grid sform = sform_grid(fields), qform = qform_grid(fields);
    return ct_grid_distance(&sform, &qform);
}

static bool forms_agree(const ct_nifti_fields *fields) {
    ctpipe_grid sform = sform_grid(fields), qform = qform_grid(fields);
    bool agree = qform_is_rotation(fields);
    double finest = INFINITY;
    for (int axis = 0; axis < CT_MIN(fields->rank, 3); axis++) {
        double length = ct_grid_column_length(&sform, axis);
        agree &= column_distance(&sform, &qform, axis) <= QFORM_DIRECTION_NOISE * length;
        finest = fmin(finest, length);
    }
    return agree && column_distance(&sform, &qform, 3) <= 0.01 * finest;
}

/* Rounding as the file does makes 0.001 m exactly 1 mm. */
static double to_mm(const ct_nifti_fields *fields, double length) {
    if (fields->mm_per_unit == 1)
        return length;
    double mm = length * fields->mm_per_unit;
    return fields->version == 1 ? (float)mm : mm;
}

static void set_lengths(const ct_nifti_fields *fields, ctpipe_grid *grid) {
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++) /* adding 0 turns -0 into 0 */
            grid->affine[row][column] = to_mm(fields, grid->affine[row][column]) + 0.0;
    for (int axis = 0; axis < 3; axis++)
        grid->spacing[axis] = ct_block_spacing(grid, axis, to_mm(fields, voxel_size(fields, axis)));
}

static ct_grid_text three_lengths(const double lengths[3]) {
    ct_grid_text result;
    (void)snprintf(result.text, sizeof result.text, "%sx%sx%s mm", ct_rounded(lengths[0], 5).text,
                   ct_rounded(lengths[1], 5).text, ct_rounded(lengths[2], 5).text);
    return result;
}

/* Only an sform can disagree: the other two ways to a grid are built from pixdim. */
static ctpipe_status warn_of_pixdim(const ct_nifti_fields *fields, const ct_scan *scan,
                                    ctpipe_error *error) {
    const double *used = scan->grid.spacing;
    double stated[3];
    bool differs = false;
    for (int axis = 0; axis < 3; axis++) {
        stated[axis] = axis < fields->rank ? to_mm(fields, voxel_size(fields, axis)) : used[axis];
        differs |= !(fabs(stated[axis] - used[axis]) <= 0.01 * used[axis]);
    }
    if (!differs)
        return CTPIPE_OK;
    return ct_warn(scan->warnings, error, "pixdim_differs",
                   "%s: its pixdim says %s and its sform %s; the sform is used, and ITK and MONAI "
                   "may use pixdim. If pixdim is right, %s",
                   scan->path, three_lengths(stated).text, three_lengths(used).text,
                   ct_spacing_advice(&scan->settings));
}

static ctpipe_status warn_of_doubts(const ct_nifti_fields *fields, const ct_scan *scan,
                                    ctpipe_error *error) {
    if (fields->sform_code && fields->qform_code && !forms_agree(fields))
        return ct_warn(scan->warnings, error, "qform_differs",
                       "%s: its qform and sform differ, by up to %s mm; the sform is used, and "
                       "ITK may use the qform",
                       scan->path,
                       ct_rounded(ct_nifti_qform_distance(fields) * fields->mm_per_unit, 3).text);
    if (!fields->sform_code && !fields->qform_code)
        CT_TRY(ct_warn(scan->warnings, error, "no_orientation",
                       "%s: it has neither an sform nor a qform, so left and right are unknown; "
                       "it is taken as LAS around the origin",
                       scan->path));
    for (int axis = 0; axis < CT_MIN(fields->rank, 3) && !fields->sform_code; axis++)
        if (fields->pixdim[axis + 1] <= 0)
            CT_TRY(ct_warn(scan->warnings, error, "bad_spacing",
                           "%s: its pixdim[%d] is %s, which is taken as %s", scan->path, axis + 1,
                           ct_rounded(fields->pixdim[axis + 1], 6).text,
                           ct_rounded(voxel_size(fields, axis), 6).text));
    return CTPIPE_OK;
}

ctpipe_status ct_nifti_grid(const ct_nifti_fields *fields, ct_scan *scan, ctpipe_error *error) {
    if (!fields->sform_code && fields->qform_code && !qform_is_rotation(fields))
        return ct_fail_input(
            error, CT_CAUSE_BAD_GEOMETRY,
            "%s: its qform is no rotation: the quaternion is too long or not finite", scan->path);
    scan->grid = fields->sform_code   ? sform_grid(fields)
                 : fields->qform_code ? qform_grid(fields)
                                      : pixdim_grid(fields);
    set_lengths(fields, &scan->grid);
    if (ct_grid_check(&scan->grid, CTPIPE_ERROR_INPUT, error) != CTPIPE_OK)
        return ct_blame(error, "%s", scan->path);
    CT_TRY(warn_of_doubts(fields, scan, error));
    return warn_of_pixdim(fields, scan, error);
}

void ct_nifti_place(const ctpipe_grid *grid, ct_nifti_fields *fields) {
    nifti_dmat44 affine = {.m[3][3] = 1};
    memcpy(affine.m, grid->affine, sizeof grid->affine);
    double *q = fields->quaternion, *offset = fields->qoffset;
    nifti_dmat44_to_quatern(affine, &q[0], &q[1], &q[2], &offset[0], &offset[1], &offset[2], NULL,
                            NULL, NULL, &fields->pixdim[0]);
    fields->rank = 3;
    memcpy(fields->size, grid->size, sizeof fields->size);
    memcpy(fields->pixdim + 1, grid->spacing, sizeof grid->spacing);
    memcpy(fields->sform, grid->affine, sizeof fields->sform);
    /* Without a code, nibabel and ITK each make up a different position. */
    fields->qform_code = fields->sform_code =
        grid->space_code ? grid->space_code : NIFTI_XFORM_ALIGNED_ANAT;
}
