/* The text of an NRRD header, as https://teem.sourceforge.net/nrrd/format.html defines it. Errors
 * other than those of ct_nrrd_read_header do not name the file. */
#ifndef CT_IO_FORMATS_NRRD_HEADER_H
#define CT_IO_FORMATS_NRRD_HEADER_H

#include "io/file/reader.h"

#define CT_NRRD_MAX_AXES 16
#define ct_nrrd_refuse(error, ...) ct_fail_input(error, CT_CAUSE_BAD_HEADER, __VA_ARGS__)

/* The fields that bear on the voxels or their position. Others are passed over. */
typedef enum ct_nrrd_field {
    CT_NRRD_DIMENSION,
    CT_NRRD_SIZES,
    CT_NRRD_TYPE,
    CT_NRRD_ENCODING,
    CT_NRRD_ENDIAN,
    CT_NRRD_KINDS,
    CT_NRRD_SPACE,
    CT_NRRD_DIRECTIONS,
    CT_NRRD_ORIGIN,
    CT_NRRD_SPACE_UNITS,
    CT_NRRD_SPACINGS,
    CT_NRRD_AXIS_MINS,
    CT_NRRD_CENTERS,
    CT_NRRD_UNITS,
    CT_NRRD_LINE_SKIP,
    CT_NRRD_BYTE_SKIP,
    CT_NRRD_DATA_FILE,
    CT_NRRD_FIELD_COUNT
} ct_nrrd_field;

/* A line "key:=value", with which programs add what they like. */
typedef struct ct_nrrd_pair {
    const char *key, *value;
} ct_nrrd_pair;

/* Starts as {0}, and ends with ct_arena_free. */
typedef struct ct_nrrd_header {
    ct_arena arena;
    const char *fields[CT_NRRD_FIELD_COUNT]; /* NULL where absent */
    ct_nrrd_pair *pairs;
    size_t pair_count;
    int64_t length; /* in bytes, with the empty line that ends it */
} ct_nrrd_header;

ctpipe_status ct_nrrd_read_header(ct_reader *reader, ct_nrrd_header *header, ctpipe_error *error);
const char *ct_nrrd_field_name(ct_nrrd_field field);
/* Whether `word` is among `choices`, which are separated by "|". Ignores letter case. */
bool ct_nrrd_is_one_of(const char *word, const char *choices);
bool ct_nrrd_parse_whole(const char *word, double min, double max, int64_t *number);

/* The items of a field: words, "quoted text" without its quotes, and (vectors) with their
 * brackets. Those past `count` are "", as are all for a field that is absent. */
typedef struct ct_nrrd_items {
    const char *items[CT_NRRD_MAX_AXES];
    int count;
} ct_nrrd_items;

/* A field that is there must have `expected` items, unless that is 0. */
ctpipe_status ct_nrrd_split(ct_nrrd_header *header, ct_nrrd_field field, int expected,
                            ct_nrrd_items *items, ctpipe_error *error);

#endif
