/* Letter case by ASCII's rules. The C library's own functions follow the locale of the program that
 * embeds us, and in a Turkish one "I" is not the capital of "i". */
#ifndef CT_CORE_BASE_LETTER_CASE_H
#define CT_CORE_BASE_LETTER_CASE_H

#include <stdbool.h>
#include <stddef.h>

char ct_capital(char letter);
/* These two ignore letter case. */
bool ct_same_word(const char *a, const char *b);
/* Compares at most `length` bytes. */
bool ct_same_start(const char *a, const char *b, size_t length);
/* For users' text in UTF-8, so it ignores the case of all Unicode's letters. */
bool ct_glob_matches_any_case(const char *glob, const char *text);

#endif
