/* Guesses at what the writer of a faulty config meant. */
#ifndef CT_PIPELINE_CONFIG_PARAMETERS_HINTS_H
#define CT_PIPELINE_CONFIG_PARAMETERS_HINTS_H

#include <stdbool.h>
#include <stddef.h>

#define CT_NO_BREAK_SPACE "\u00A0"
#define CT_HINT_STAR "put quotes around a pattern that starts with *, as in \"*.nii.gz\""
#define CT_HINT_BRACES "put quotes around a path with braces, as in \"{case}.nii.gz\""
#define CT_HINT_BACKSLASH "a backslash between double quotes is an escape: write paths with /"
/* What "scans\new" and its like turn into. */
#define CT_ESCAPED_CHARACTERS "\a\b\t\n\v\f\r\x1B"
#define CT_HINT_COMMA                                                                              \
    "this looks like a decimal comma: write 1.5 for 1,5, and put a space after a comma that "      \
    "parts two values"

/* A complaint of libyaml's, with its line from 1. */
typedef struct ct_syntax_problem {
    const char *problem, *context;
    int line;
} ct_syntax_problem;

/* Never NULL. `blames_context`: the mistake is where the context began, not where it showed. */
const char *ct_syntax_hint(const char *document, const ct_syntax_problem *problem,
                           bool *blames_context);
/* For a name or value that was refused; NULL if nothing stands out. */
const char *ct_text_hint(const char *text);

/* The search for the valid name most like a wrong one. Starts as {.wrong = ...}. */
typedef struct ct_nearest {
    const char *wrong;
    const char *name; /* the best so far, of `length` bytes; NULL before the first */
    int length, distance;
    bool is_close; /* enough to be a slip */
} ct_nearest;

void ct_nearest_offer(ct_nearest *nearest, const char *name, size_t length);

#endif
