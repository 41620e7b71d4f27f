/* Telling users how the shape of their prediction differs from what was expected. */
#ifndef CT_PIPELINE_COMMANDS_RESTORE_SHAPE_H
#define CT_PIPELINE_COMMANDS_RESTORE_SHAPE_H

#include <ctpipe/types.h>

/* As NumPy shows it: "(z, y, x)", or "(c, z, y, x)" for several classes. */
typedef struct ct_shape_text {
    char text[96];
} ct_shape_text;
ct_shape_text ct_shape_describe(int64_t classes, const int64_t size[3]);

/* If another order of the axes would give `wanted`, a sentence to append that says so; else "". */
const char *ct_shape_advice(int64_t classes, const int64_t size[3], const int64_t wanted[3]);

#endif
