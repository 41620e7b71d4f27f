/* What the values of a label volume stand for. */
#ifndef CT_IO_VOXELS_LABEL_NAMES_H
#define CT_IO_VOXELS_LABEL_NAMES_H

#include "core/base/memory.h"

typedef struct ct_label_name {
    int32_t value;
    const char *name; /* users' text */
} ct_label_name;

/* In the order of the values, each of which is there once. Starts as {0}. A copy may be read, but
 * only the original may be added to. */
typedef struct ct_label_names {
    ct_label_name *items;
    size_t count;
} ct_label_names;

/* NULL for a value without a name. */
const char *ct_label_name_of(const ct_label_names *names, int32_t value);
/* Replaces the name that the value had. Keeps the pointer `name`. */
ctpipe_status ct_label_names_set(ct_arena *arena, ct_label_names *names, int32_t value,
                                 const char *name, ctpipe_error *error);
/* For a label that is made of several things: "GTV1" and "GTV2" give "GTV1 + GTV2". */
ctpipe_status ct_label_names_join(ct_arena *arena, ct_label_names *names, int32_t value,
                                  const char *name, ctpipe_error *error);

#endif
