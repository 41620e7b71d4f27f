#include "core/base/letter_case.h"

#include <fnmatch.h>
#include <locale.h>
#include <stdint.h>

char ct_capital(char letter) {
    return (char)(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
}

bool ct_same_word(const char *a, const char *b) {
    return ct_same_start(a, b, SIZE_MAX);
}

bool ct_same_start(const char *a, const char *b, size_t length) {
    for (size_t i = 0; i < length && (a[i] || b[i]); i++)
        if (ct_capital(a[i]) != ct_capital(b[i]))
            return false;
    return true;
}

bool ct_glob_matches_any_case(const char *glob, const char *text) {
    locale_t plain = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), previous = uselocale(plain);
    bool matches = fnmatch(glob, text, FNM_CASEFOLD) == 0;
    uselocale(previous);
    if (plain)
        freelocale(plain);
    return matches;
}
