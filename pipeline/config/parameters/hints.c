#include "pipeline/config/parameters/hints.h"

#include "core/base/letter_case.h"
#include "core/base/memory.h"

#include <string.h>

#define HINT_NO_BREAK_SPACE "there is a no-break space here, as web pages have: type a plain one"
#define HINT_COLON "put a space after the colon"

enum { MAX_COMPARED = 48 };

typedef struct line {
    const char *text;
    size_t length;
} line;

static line find_line(const char *document, int number) {
    const char *end = strchrnul(document, '\n');
    for (; number > 1 && *end; number--) {
        document = end + 1;
        end = strchrnul(document, '\n');
    }
    return (line){document, number > 1 ? 0 : (size_t)(end - document)};
}

static bool line_has(line in, const char *part) {
    return memmem(in.text, in.length, part, strlen(part)) != NULL;
}

static bool has_bare_placeholder(line in) {
    char quote = 0;
    for (size_t i = 0; i < in.length; i++) {
        char c = in.text[i];
        if (c == quote) {
            quote = 0;
        } else if (!quote && (c == '"' || c == '\'')) {
            quote = c;
        } else if (!quote && c == '{') {
            size_t name = strspn(in.text + i + 1, "abcdefghijklmnopqrstuvwxyz_0123456789");
            if (name && in.text[i + 1 + name] == '}')
                return true;
        }
    }
    return false;
}

static const char *line_hint(line in) {
    if (memchr(in.text, '\t', strspn(in.text, " \t-")) && in.length)
        return "YAML cannot be indented with a tab: use spaces";
    if (in.length >= 3 && strncmp(in.text, "```", 3) == 0)
        return "remove the ``` lines that came with the pasted text";
    if (has_bare_placeholder(in))
        return CT_HINT_BRACES;
    if (line_has(in, ":{") || line_has(in, ":["))
        return HINT_COLON;
    return NULL;
}

const char *ct_syntax_hint(const char *document, const ct_syntax_problem *problem,
                           bool *blames_context) {
    *blames_context = false;
    if (strstr(problem->context, "an alias"))
        return CT_HINT_STAR;
    if (strstr(problem->problem, "escape") || strstr(problem->problem, "hexdecimal"))
        return CT_HINT_BACKSLASH;
    /* After a colon it joins key and value, which shows only on a later line. */
    for (int back = 0; back < 4 && back < problem->line; back++) {
        line in = find_line(document, problem->line - back);
        if (line_has(in, back ? ":" CT_NO_BREAK_SPACE : CT_NO_BREAK_SPACE))
            return back ? "a line just above has a no-break space after its colon: type a plain one"
                        : HINT_NO_BREAK_SPACE;
    }
    const char *hint = line_hint(find_line(document, problem->line));
    if (hint)
        return hint;
    if (strstr(problem->problem, "cannot start any token"))
        return "put quotes around text that starts with this character";
    if (strstr(problem->problem, "mapping values are not allowed"))
        return "this colon is out of place: check the indentation and the colon of the line "
               "above, or put quotes around text that holds a colon";
    *blames_context = true;
    if (strstr(problem->context, "quoted scalar"))
        return "this quote is never closed";
    if (strstr(problem->context, "simple key"))
        return "a key needs a colon and a space after it, and an item a dash and a space before it";
    if (strstr(problem->problem, "',' or"))
        return "a comma is missing in these brackets, or they are never closed";
    *blames_context = false;
    return "check the indentation and the brackets here";
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

const char *ct_text_hint(const char *text) {
    const char *comma = strchr(text, ',');
    const char *colon = strchr(text, ':');
    if (strstr(text, CT_NO_BREAK_SPACE))
        return HINT_NO_BREAK_SPACE;
    if (strstr(text, "\u2212") || strstr(text, "\u2013"))
        return "that is a typographic dash: type a plain -";
    if (strstr(text, "\u201C") || strstr(text, "\u2018"))
        return "those are typographic quotes: type plain ones";
    if (comma && comma > text && is_digit(comma[-1]) && is_digit(comma[1]))
        return strchr(comma + 1, ',')
                   ? "a list needs brackets, and a decimal comma a point: [1.5, 2]"
                   : CT_HINT_COMMA;
    if (comma)
        return "a list needs brackets: [1, 2]";
    if (colon && colon[1])
        return HINT_COLON;
    if (strchr(text, '='))
        return "write 'name: value' for 'name=value'";
    return NULL;
}

static char fold(char c) {
    return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

/* Letters added, dropped, changed or swapped with a neighbour. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    unsigned char cost[MAX_COMPARED + 1][MAX_COMPARED + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int best = i + j;
            if (i && j) {
                best = cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));
                best = CT_MIN(best, 1 + CT_MIN(cost[i - 1][j], cost[i][j - 1]));
            }
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
                fold(a[i - 2]) == fold(b[j - 1]))
                best = CT_MIN(best, 1 + cost[i - 2][j - 2]);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[a_length][b_length];
}

static bool holds(const char *whole, int whole_length, const char *part, int part_length) {
    for (int start = 0; part_length >= 3 && start + part_length <= whole_length; start++)
        if (ct_same_start(whole + start, part, (size_t)part_length))
            return true;
    return false;
}

void ct_nearest_offer(ct_nearest *nearest, const char *name, size_t length) {
    int wrong_length = (int)strnlen(nearest->wrong, MAX_COMPARED);
    int name_length = (int)CT_MIN(length, (size_t)MAX_COMPARED);
    int distance = edit_distance(nearest->wrong, wrong_length, name, name_length);
    /* "png" for write_png and "minimum" for min are as good as two slips. */
    if (holds(name, name_length, nearest->wrong, wrong_length) ||
        holds(nearest->wrong, wrong_length, name, name_length))
        distance = CT_MIN(distance, 2);
    if (nearest->name && distance >= nearest->distance)
        return;
    nearest->name = name;
    nearest->length = (int)length;
    nearest->distance = distance;
    nearest->is_close = distance <= (CT_MAX(wrong_length, name_length) + 1) / 3;
}
