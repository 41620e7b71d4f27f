/* niftilib's own conversion accepts broken headers and prints, so only its structs are used. */
#include "io/formats/nifti/read_header.h"

#include <inttypes.h>
#include <math.h>
#include <nifti2_io.h>

static const struct {
    int code;
    ct_stored_type type;
} DATATYPES[] = {
    {DT_UINT8, CT_STORED_UINT8},     {DT_INT8, CT_STORED_INT8},     {DT_UINT16, CT_STORED_UINT16},
    {DT_INT16, CT_STORED_INT16},     {DT_UINT32, CT_STORED_UINT32}, {DT_INT32, CT_STORED_INT32},
    {DT_UINT64, CT_STORED_UINT64},   {DT_INT64, CT_STORED_INT64},   {DT_FLOAT32, CT_STORED_FLOAT32},
    {DT_FLOAT64, CT_STORED_FLOAT64}, {DT_RGB24, CT_STORED_RGB24},   {DT_RGBA32, CT_STORED_RGBA32},
};

/* Older niftilib headers end at MNI 152. */
enum { LAST_SPACE_CODE = 5 };

#define refuse(error, ...) ct_fail_input(error, CT_CAUSE_BAD_HEADER, __VA_ARGS__)

int ct_nifti_datatype(ctpipe_type type) {
    for (size_t i = 0; i < CT_COUNT(DATATYPES); i++)
        if (DATATYPES[i].type == ct_stored_type_of(type))
            return DATATYPES[i].code;
    return DT_UNKNOWN;
}

static uint32_t first_word(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

size_t ct_nifti_header_size(const uint8_t *bytes, size_t size) {
    if (size < sizeof(uint32_t))
        return 0;
    uint32_t word = first_word(bytes);
    word = CT_MIN(word, __builtin_bswap32(word));
    return word == CT_NIFTI1_SIZE || word == CT_NIFTI2_SIZE ? word : 0;
}

static ctpipe_status widen_header(const nifti_1_header *from, nifti_2_header *to,
                                  ctpipe_error *error) {
    if (!(fabsf(from->vox_offset) < 0x1p62F))
        return refuse(error, "its vox_offset is no position in a file");
    *to = (nifti_2_header){
        .datatype = from->datatype,
        .vox_offset = (int64_t)from->vox_offset,
        .scl_slope = from->scl_slope,
        .scl_inter = from->scl_inter,
        .qform_code = from->qform_code,
        .sform_code = from->sform_code,
        .quatern_b = from->quatern_b,
        .quatern_c = from->quatern_c,
        .quatern_d = from->quatern_d,
        .qoffset_x = from->qoffset_x,
        .qoffset_y = from->qoffset_y,
        .qoffset_z = from->qoffset_z,
        .xyzt_units = (uint8_t)from->xyzt_units,
    };
    for (int i = 0; i < 8; i++) {
        to->dim[i] = from->dim[i];
        to->pixdim[i] = from->pixdim[i];
    }
    for (int i = 0; i < 4; i++) {
        to->srow_x[i] = from->srow_x[i];
        to->srow_y[i] = from->srow_y[i];
        to->srow_z[i] = from->srow_z[i];
    }
    memcpy(to->magic, from->magic, sizeof from->magic);
    memcpy(to->descrip, from->descrip, sizeof to->descrip);
    memcpy(to->aux_file, from->aux_file, sizeof to->aux_file);
    memcpy(to->intent_name, from->intent_name, sizeof to->intent_name);
    return CTPIPE_OK;
}

static ctpipe_status load_header(const uint8_t *bytes, nifti_2_header *header,
                                 ct_nifti_fields *fields, ctpipe_error *error) {
    size_t size = ct_nifti_header_size(bytes, sizeof(uint32_t));
    fields->version = size == CT_NIFTI1_SIZE ? 1 : 2;
    fields->encoding.swapped = first_word(bytes) != size;
    if (fields->version == 2) {
        memcpy(header, bytes, sizeof *header);
        if (fields->encoding.swapped)
            nifti_swap_as_nifti2(header);
        return CTPIPE_OK;
    }
    nifti_1_header first;
    memcpy(&first, bytes, sizeof first);
    if (fields->encoding.swapped)
        nifti_swap_as_nifti1(&first);
    memcpy(fields->metadata.db_name, first.db_name, sizeof first.db_name);
    return widen_header(&first, header, error);
}

static ctpipe_status parse_magic(const char *magic, ct_nifti_fields *fields, ctpipe_error *error) {
    bool valid = magic[0] == 'n' && (magic[1] == '+' || magic[1] == 'i') &&
                 magic[2] == '0' + fields->version && magic[3] == '\0';
    if (!valid && fields->version == 1)
        return refuse(error, "not NIfTI: the header lacks its signature; if this is Analyze 7.5, "
                             "which does not tell left from right, convert it to NIfTI");
    if (!valid)
        return refuse(error, "not NIfTI: the header lacks its signature");
    /* niftilib writes zeros here. */
    if (memcmp(magic + 4, "\r\n\032\n", 4) != 0 && memcmp(magic + 4, "\0\0\0\0", 4) != 0)
        return refuse(error, "its NIfTI-2 signature is damaged, as by a transfer in text mode");
    fields->says_pair = magic[1] == 'i';
    return CTPIPE_OK;
}

static ctpipe_status parse_dimensions(const nifti_2_header *header, ct_nifti_fields *fields,
                                      ctpipe_error *error) {
    int64_t rank = header->dim[0];
    if (rank < 1 || rank > 7)
        return refuse(error, "it claims %" PRId64 " dimensions, and NIfTI has 1 to 7", rank);
    fields->rank = (int)rank;
    fields->frames = 1;
    for (int i = 1; i <= 7; i++) {
        int64_t size = i <= rank ? header->dim[i] : 1;
        if (size < 1)
            return refuse(error, "its dimension %d has the size %" PRId64, i, size);
        if (i <= 3)
            fields->size[i - 1] = size;
        else if (__builtin_mul_overflow(fields->frames, size, &fields->frames))
            return refuse(error, "its dimensions overflow");
    }
    return CTPIPE_OK;
}

static ctpipe_status parse_datatype(int code, ct_stored_type *type, ctpipe_error *error) {
    for (size_t i = 0; i < CT_COUNT(DATATYPES); i++)
        if (DATATYPES[i].code == code) {
            *type = DATATYPES[i].type;
            return CTPIPE_OK;
        }
    if (code == DT_COMPLEX64 || code == DT_COMPLEX128 || code == DT_COMPLEX256)
        return refuse(error, "complex voxels are not supported; save their magnitude instead");
    if (code == DT_FLOAT128 || code == DT_BINARY)
        return refuse(error, "%s-bit voxels are not supported", code == DT_BINARY ? "1" : "128");
    return refuse(error, "its datatype, %d, is not one of NIfTI's", code);
}

static ctpipe_status parse_scaling(double slope, double intercept, ct_nifti_fields *fields,
                                   ctpipe_error *error) {
    ct_encoding *encoding = &fields->encoding;
    encoding->slope = 1;
    /* The standard exempts colours. */
    if (encoding->type == CT_STORED_RGB24 || encoding->type == CT_STORED_RGBA32)
        return CTPIPE_OK;
    if (slope == 0 || isnan(slope)) {
        fields->unused_intercept = isfinite(intercept) ? intercept : 0;
        return CTPIPE_OK;
    }
    if (!isfinite(slope) || !isfinite(intercept))
        return refuse(error, "its %s is not finite", isfinite(slope) ? "scl_inter" : "scl_slope");
    encoding->slope = slope;
    encoding->intercept = intercept;
    return CTPIPE_OK;
}

static int space_code(int code) {
    return code >= 0 && code <= LAST_SPACE_CODE ? code : 0;
}

static void copy_placement(const nifti_2_header *header, ct_nifti_fields *fields) {
    int unit = XYZT_TO_SPACE(header->xyzt_units);
    fields->mm_per_unit = unit == NIFTI_UNITS_METER ? 1000 : unit == NIFTI_UNITS_MICRON ? 0.001 : 1;
    fields->qform_code = space_code(header->qform_code);
    fields->sform_code = space_code(header->sform_code);
    for (int i = 0; i < 4; i++) {
        fields->pixdim[i] = header->pixdim[i];
        fields->sform[0][i] = header->srow_x[i];
        fields->sform[1][i] = header->srow_y[i];
        fields->sform[2][i] = header->srow_z[i];
    }
    fields->quaternion[0] = header->quatern_b;
    fields->quaternion[1] = header->quatern_c;
    fields->quaternion[2] = header->quatern_d;
    fields->qoffset[0] = header->qoffset_x;
    fields->qoffset[1] = header->qoffset_y;
    fields->qoffset[2] = header->qoffset_z;
}

ctpipe_status ct_nifti_read_header(const uint8_t *bytes, ct_nifti_fields *fields,
                                   ctpipe_error *error) {
    *fields = (ct_nifti_fields){0};
    nifti_2_header header;
    CT_TRY(load_header(bytes, &header, fields, error));
    CT_TRY(parse_magic(header.magic, fields, error));
    CT_TRY(parse_dimensions(&header, fields, error));
    CT_TRY(parse_datatype(header.datatype, &fields->encoding.type, error));
    CT_TRY(parse_scaling(header.scl_slope, header.scl_inter, fields, error));
    if (header.vox_offset < 0)
        return refuse(error, "its vox_offset is negative");
    fields->voxel_offset = header.vox_offset;
    copy_placement(&header, fields);
    memcpy(fields->metadata.descrip, header.descrip, sizeof header.descrip);
    memcpy(fields->metadata.aux_file, header.aux_file, sizeof header.aux_file);
    memcpy(fields->metadata.intent_name, header.intent_name, sizeof header.intent_name);
    return CTPIPE_OK;
}
