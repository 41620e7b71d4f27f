/* Jansson values from this library's types, and JSON text that people can read.
 * Each json_t is a new reference, or NULL when memory ran out, which json_pack's "o" and
 * Jansson's _new functions pass on as their own failure. */
#ifndef CT_PIPELINE_RESULTS_JSON_H
#define CT_PIPELINE_RESULTS_JSON_H

#include "core/base/text.h"
#include "core/base/warnings.h"
#include "io/voxels/label_names.h"

#include <ctpipe/stage.h>
#include <jansson.h>

/* Bytes that are not UTF-8 become the four characters \xNN. NULL gives null. */
json_t *ct_json_string(const char *bytes);
/* An integer if it is whole, and null if it is not finite. */
json_t *ct_json_number(double number);
json_t *ct_json_numbers(const double *numbers, size_t count);
json_t *ct_json_size(const ctpipe_grid *grid);
json_t *ct_json_spacing(const ctpipe_grid *grid);
/* Four rows of four, as nibabel gives it. */
json_t *ct_json_affine(const ctpipe_grid *grid);
/* [{"code": ..., "message": ...}] */
json_t *ct_json_warnings(const ct_warnings *warnings);
/* {"1": "liver"} */
json_t *ct_json_label_names(const ct_label_names *names);
/* A parameter's value, with all its members. */
json_t *ct_json_value(const ctpipe_value *value);

/* Appends `item` and returns `array`; if that fails, frees both and returns NULL. */
json_t *ct_json_push(json_t *array, json_t *item);
/* Likewise for a member of an object. */
json_t *ct_json_put(json_t *object, const char *key, json_t *value);

/* Indented, with a list of plain values on one line, the shortest numbers that read back the
 * same, and no control characters. A NULL `value` marks the text as failed. */
void ct_json_write(ct_text *text, const json_t *value);
/* The same without spaces, for an HTML script element: with no literal <, nothing can end that. */
void ct_json_write_in_page(ct_text *text, const json_t *value);
/* Likewise for a string of UTF-8. */
void ct_json_write_string_in_page(ct_text *text, const char *string);
/* As ct_json_write, with a newline, for ct_free. */
ctpipe_status ct_json_dump(const json_t *value, char **string, ctpipe_error *error);
/* The same without the newline, in the arena. Equal values in one order give equal text. */
const char *ct_json_text(ct_arena *arena, const json_t *value, ctpipe_error *error);

#endif
