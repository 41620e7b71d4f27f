#include "io/formats/nifti/write_header.h"

#include "core/base/text.h"
#include "core/volume/grid.h"
#include "core/volume/volume.h"
#include "io/formats/nifti/geometry.h"

#include <float.h>
#include <nifti2_io.h>

/* The fields that both versions have under one name, in types of their own. */
#define FILL_HEADER(header, fields, type, count, metadata, offset)                                 \
    do {                                                                                           \
        (header).sizeof_hdr = sizeof(header);                                                      \
        (header).datatype = ct_nifti_datatype(type);                                               \
        (header).bitpix = 8 * ct_type_size(type);                                                  \
        (header).vox_offset = (offset);                                                            \
        (header).scl_slope = 1;                                                                    \
        (header).xyzt_units = NIFTI_UNITS_MM;                                                      \
        for (int i = 0; i < 8; i++) {                                                              \
            (header).dim[i] = i == 0 ? 3 : i <= 3 ? (fields)->size[i - 1] : 1;                     \
            (header).pixdim[i] = i <= 3 ? (fields)->pixdim[i] : 1;                                 \
        }                                                                                          \
        if ((count) > 0) {                                                                         \
            (header).dim[0] = 4;                                                                   \
            (header).dim[4] = (count);                                                             \
        }                                                                                          \
        (header).qform_code = (fields)->qform_code;                                                \
        (header).sform_code = (fields)->sform_code;                                                \
        (header).quatern_b = (fields)->quaternion[0];                                              \
        (header).quatern_c = (fields)->quaternion[1];                                              \
        (header).quatern_d = (fields)->quaternion[2];                                              \
        (header).qoffset_x = (fields)->qoffset[0];                                                 \
        (header).qoffset_y = (fields)->qoffset[1];                                                 \
        (header).qoffset_z = (fields)->qoffset[2];                                                 \
        for (int i = 0; i < 4; i++) {                                                              \
            (header).srow_x[i] = (fields)->sform[0][i];                                            \
            (header).srow_y[i] = (fields)->sform[1][i];                                            \
            (header).srow_z[i] = (fields)->sform[2][i];                                            \
        }                                                                                          \
        memcpy((header).descrip, (metadata)->descrip, sizeof(header).descrip);                     \
        memcpy((header).aux_file, (metadata)->aux_file, sizeof(header).aux_file);                  \
        memcpy((header).intent_name, (metadata)->intent_name, sizeof(header).intent_name);         \
    } while (0)

static bool fits_nifti1(const ctpipe_grid *grid) {
    bool fits = true;
    for (int row = 0; row < 3; row++) {
        fits &= grid->size[row] <= INT16_MAX && grid->spacing[row] >= FLT_MIN &&
                grid->spacing[row] <= FLT_MAX;
        for (int column = 0; column < 4; column++)
            fits &= fabs(grid->affine[row][column]) <= FLT_MAX;
    }
    return fits;
}

static ctpipe_status warn_if_sheared(const ctpipe_grid *grid, const ct_nifti_fields *fields,
                                     ct_warnings *warnings, ctpipe_error *error) {
    double distance = ct_nifti_qform_distance(fields);
    if (ct_grid_shear_degrees(grid) == 0 || distance < 0.01)
        return CTPIPE_OK;
    return ct_warn(warnings, error, "sheared_output",
                   "the grid is sheared, which ITK and the programs built on it cannot hold: they "
                   "will put voxels up to %s mm off; with run or convert, put the stage untilt "
                   "before the writer"
                   " (twice, if no two axes are at right angles)",
                   ct_rounded(distance, 3).text);
}

ctpipe_status ct_nifti_write_header(const ctpipe_grid *grid, ctpipe_type type,
                                    const ct_metadata *metadata, ct_warnings *warnings,
                                    const void **bytes, size_t *size, ctpipe_error *error) {
    return ct_nifti_write_stack_header(grid, type, 0, metadata, warnings, bytes, size, error);
}

ctpipe_status ct_nifti_write_stack_header(const ctpipe_grid *grid, ctpipe_type type, int64_t count,
                                          const ct_metadata *metadata, ct_warnings *warnings,
                                          const void **bytes, size_t *size, ctpipe_error *error) {
    ct_nifti_fields fields = {0};
    if (!metadata)
        metadata = &fields.metadata;
    ct_nifti_place(grid, &fields);
    CT_TRY(warn_if_sheared(grid, &fields, warnings, error));
    if (metadata->extensions_lost)
        CT_TRY(ct_warn(warnings, error, "extensions_lost",
                       "some of the input's NIfTI extensions are malformed or too large to keep"));

    size_t header_size = fits_nifti1(grid) && count <= INT16_MAX ? CT_NIFTI1_SIZE : CT_NIFTI2_SIZE;
    *size = header_size + CT_NIFTI_FLAG_SIZE + metadata->extension_bytes;
    uint8_t *out = ct_arena_alloc(warnings->arena, *size, 1, error);
    if (!out)
        return CTPIPE_ERROR_MEMORY;
    if (header_size == CT_NIFTI1_SIZE) {
        nifti_1_header header = {.magic = "n+1", .regular = 'r'};
        FILL_HEADER(header, &fields, type, count, metadata, *size);
        memcpy(header.db_name, metadata->db_name, sizeof header.db_name);
        memcpy(out, &header, sizeof header);
    } else {
        nifti_2_header header = {.magic = {'n', '+', '2', '\0', '\r', '\n', '\032', '\n'}};
        FILL_HEADER(header, &fields, type, count, metadata, *size);
        memcpy(out, &header, sizeof header);
    }
    if (metadata->extension_bytes > 0) {
        out[header_size] = 1;
        memcpy(out + header_size + CT_NIFTI_FLAG_SIZE, metadata->extensions,
               metadata->extension_bytes);
    }
    *bytes = out;
    return CTPIPE_OK;
}
