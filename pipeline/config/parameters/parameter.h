/* What the rows of a parameter table say, for validation, help and the schema alike. */
#ifndef CT_PIPELINE_CONFIG_PARAMETERS_PARAMETER_H
#define CT_PIPELINE_CONFIG_PARAMETERS_PARAMETER_H

#include "core/base/text.h"

#include <ctpipe/stage.h>

/* With CTPIPE_FLAG_NAMES_ROLE, a built-in stage's choice that needs labels as "labels" does. */
#define CT_LABELLED "labelled"

/* `table` may be NULL. */
#define CT_EACH_ROW(row, table)                                                                    \
    for (const ctpipe_parameter *(row) = (table); (row) && (row)->kind; (row)++)

/* Ignores letter case; NULL if there is none. */
const ctpipe_parameter *ct_parameter_find(const ctpipe_parameter *table, const char *name);
/* Whether the stage has an output path. */
bool ct_stage_writes(const ctpipe_stage *stage);
/* The member of a map, or NULL. */
const ctpipe_value *ct_value_member(const ctpipe_value *map, const char *key);
bool ct_value_is_word(const ctpipe_value *value, const char *word);

/* Infinite where there is no bound. */
typedef struct ct_bounds {
    double min, max;
    bool above_min;
} ct_bounds;
ct_bounds ct_parameter_bounds(const ctpipe_parameter *row);

/* One word of "a|b|c". Starts as {0}: for (ct_choice c = {0}; ct_choice_next(row, &c);) */
typedef struct ct_choice {
    const char *text; /* not terminated */
    int length, index;
} ct_choice;
bool ct_choice_next(const ctpipe_parameter *row, ct_choice *choice);
/* Ignores letter case. */
bool ct_choice_is(const ct_choice *choice, const char *word);
bool ct_choice_number(const ct_choice *choice, double *number);

/* Adds what the row takes, in words: "a number above 0, or a list of three". */
void ct_parameter_describe(ct_text *text, const ctpipe_parameter *row);
/* The same for the help. It leaves out bounds so large that they only keep a number in its type. */
void ct_parameter_describe_briefly(ct_text *text, const ctpipe_parameter *row);
/* Adds the rows' names: "min, max". */
void ct_parameter_list_names(ct_text *text, const ctpipe_parameter *table);

#endif
