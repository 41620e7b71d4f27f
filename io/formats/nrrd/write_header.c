#include "io/formats/nrrd/write_header.h"

#include "core/base/text.h"
#include "core/volume/volume.h"
#include "io/voxels/stored.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct vector_text {
    char text[3 * sizeof(ct_number_text) + 8];
} vector_text;

/* In LPS, as ITK and 3D Slicer write it. Adding to or subtracting from 0 gives no -0. */
static vector_text column_of(const ctpipe_grid *grid, int column) {
    vector_text vector;
    (void)snprintf(
        vector.text, sizeof vector.text, "(%s,%s,%s)", ct_number(0 - grid->affine[0][column]).text,
        ct_number(0 - grid->affine[1][column]).text, ct_number(0 + grid->affine[2][column]).text);
    return vector;
}

size_t ct_nrrd_write_header(const ctpipe_grid *grid, ctpipe_type type, int64_t stacked,
                            bool is_gzipped, char header[CT_NRRD_HEADER_LIMIT]) {
    bool is_colour = ct_type_is_colour(type), is_rgb = type == CTPIPE_RGB24;
    const char *type_name = is_colour                ? "uint8"
                            : type == CTPIPE_FLOAT32 ? "float"
                                                     : ct_type_name(type);
    const char *colour_size = !is_colour ? "" : is_rgb ? "3 " : "4 ";
    const char *colour_kind = !is_colour ? "" : is_rgb ? "RGB-color " : "RGBA-color ";
    char stack_size[32] = "";
    if (stacked)
        (void)snprintf(stack_size, sizeof stack_size, " %" PRId64, stacked);
    return (size_t)snprintf(header, CT_NRRD_HEADER_LIMIT,
                            "NRRD0004\n"
                            "type: %s\n"
                            "dimension: %d\n"
                            "space: left-posterior-superior\n"
                            "sizes: %s%" PRId64 " %" PRId64 " %" PRId64 "%s\n"
                            "space directions: %s%s %s %s%s\n"
                            "kinds: %sdomain domain domain%s\n"
                            "endian: %s\n"
                            "encoding: %s\n"
                            "space origin: %s\n\n",
                            type_name, 3 + is_colour + (stacked > 0), colour_size, grid->size[0],
                            grid->size[1], grid->size[2], stack_size, is_colour ? "none " : "",
                            column_of(grid, 0).text, column_of(grid, 1).text,
                            column_of(grid, 2).text, stacked ? " none" : "", colour_kind,
                            stacked ? " list" : "", CT_HOST_IS_BIG_ENDIAN ? "big" : "little",
                            is_gzipped ? "gzip" : "raw", column_of(grid, 3).text);
}
