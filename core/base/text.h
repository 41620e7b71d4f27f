/* Building text, and making users' text safe to show. */
#ifndef CT_CORE_BASE_TEXT_H
#define CT_CORE_BASE_TEXT_H

#include "core/base/memory.h"

/* Starts as {0}. A failed append is remembered and reported by ct_text_finish. */
typedef struct ct_text {
    char *data; /* ends with a zero byte once anything has been appended */
    size_t length, capacity;
    bool failed;
} ct_text;

void ct_text_append(ct_text *text, const void *bytes, size_t length);
void ct_text_add(ct_text *text, const char *string);
void ct_text_printf(ct_text *text, const char *format, ...) CT_PRINTF(2);
/* Writes control characters and bytes that are not UTF-8 as \xNN. */
void ct_text_add_printable(ct_text *text, const char *string);
/* Hands over the string, for ct_free, and resets `text`. */
ctpipe_status ct_text_finish(ct_text *text, char **string, ctpipe_error *error);
void ct_text_free(ct_text *text);

/* How many printable ASCII characters it begins with. */
size_t ct_plain_length(const char *string);
/* The length of the UTF-8 character at `bytes`, or 0 if it is not one. */
int ct_utf8_length(const char *bytes, size_t available);
bool ct_is_utf8(const char *string);
/* Ignores ASCII letter case. */
bool ct_ends_with(const char *string, const char *suffix);

/* Whatever the process's locale. The whole string must be one finite decimal number. */
bool ct_parse_number(const char *string, double *number);
/* The shortest decimal that reads back as `number`, whatever the locale: ct_number(x).text */
typedef struct ct_number_text {
    char text[32];
} ct_number_text;
ct_number_text ct_number(double number);
/* At most `digits` significant digits. */
ct_number_text ct_rounded(double number, int digits);
/* "1.5 GiB" */
ct_number_text ct_byte_size(size_t bytes);

#endif
