/* Public structs that begin with their `struct_size`, so that later releases can add members. */
#ifndef CT_PIPELINE_API_SIZED_H
#define CT_PIPELINE_API_SIZED_H

#include "core/base/error.h"

/* Copies `given` to a struct of this release's `size`, where what it lacks is 0. It may be NULL,
 * or have any size from `least` on, as long as the members that this release lacks are 0. */
ctpipe_status ct_take_sized(const void *given, size_t least, const char *type_name, void *copy,
                            size_t size, ctpipe_error *error);

#endif
