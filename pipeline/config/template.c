#include "pipeline/config/template.h"

#include "core/base/letter_case.h"
#include "core/base/text.h"
#include "io/file/path.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

const char *ct_template_next(const char *text, size_t *length) {
    for (const char *brace = strchr(text, '{'); brace; brace = strchr(brace + 1, '{')) {
        size_t word = strspn(brace + 1, LETTERS "0123456789");
        if (word > 0 && strchr(LETTERS, brace[1]) && brace[word + 1] == '}') {
            *length = word + 2;
            return brace;
        }
    }
    return NULL;
}

const char *ct_template_value(const ct_binding *bindings, const char *placeholder, size_t length) {
    for (; bindings; bindings = bindings->next)
        if (strlen(bindings->name) == length - 2 &&
            ct_same_start(bindings->name, placeholder + 1, length - 2))
            return bindings->value;
    return NULL;
}

bool ct_template_has(const char *text, const char *name) {
    const ct_binding wanted = {name, name, NULL};
    for (size_t length = 0; (text = ct_template_next(text, &length)); text += length)
        if (ct_template_value(&wanted, text, length))
            return true;
    return false;
}

bool ct_is_bound(const ct_binding *bindings, const char *name) {
    while (bindings && !ct_same_word(bindings->name, name))
        bindings = bindings->next;
    return bindings != NULL;
}

const ct_binding *ct_bind(ct_arena *arena, const char *name, const char *value,
                          const ct_binding *next, ctpipe_error *error) {
    ct_binding *binding = ct_arena_alloc(arena, 1, sizeof *binding, error);
    if (binding)
        *binding = (ct_binding){name, value, next};
    return binding;
}

static void refuse_placeholder(const char *text, const char *placeholder, size_t length,
                               const ct_binding *bindings, ctpipe_error *error) {
    ct_text known = {0};
    for (; bindings; bindings = bindings->next)
        if (!ct_is_bound(bindings->next, bindings->name))
            ct_text_printf(&known, "%s{%s}", known.length ? ", " : "; there is ", bindings->name);
    if (known.failed)
        (void)ct_fail_memory(error);
    else
        ct_set_error(error, CTPIPE_ERROR_USAGE, "nothing fills %.*s in \"%s\"%s", (int)length,
                     placeholder, text, known.data ? known.data : "");
    ct_text_free(&known);
}

char *ct_template_expand(ct_arena *arena, const char *text, const ct_binding *bindings,
                         ctpipe_error *error) {
    size_t size = strlen(text), length = 0;
    for (const char *at = text; (at = ct_template_next(at, &length)); at += length) {
        const char *value = ct_template_value(bindings, at, length);
        if (!value) {
            refuse_placeholder(text, at, length, bindings, error);
            return NULL;
        }
        size += strlen(value) - length;
    }
    char *expanded = ct_arena_alloc(arena, size + 1, 1, error), *end = expanded;
    if (!expanded)
        return NULL;
    for (const char *at; (at = ct_template_next(text, &length)); text = at + length) {
        end = mempcpy(end, text, (size_t)(at - text));
        end = stpcpy(end, ct_template_value(bindings, at, length));
    }
    memcpy(end, text, strlen(text) + 1);
    return expanded;
}

char *ct_template_input_path(ct_arena *arena, const char *folder, const char *text,
                             const ct_binding *bindings, ctpipe_error *error) {
    char *literal = ct_path_join(arena, folder, text, error);
    if (!literal || !strchr(text, '{') || access(literal, F_OK) == 0)
        return literal;
    const char *expanded = ct_template_expand(arena, text, bindings, error);
    return expanded ? ct_path_join(arena, folder, expanded, error) : NULL;
}

static bool part_is(const char *part, const char *name) {
    return strcspn(part, "/") == strlen(name) && ct_same_start(part, name, strlen(name));
}

static const char *next_part(const char *part) {
    part += strcspn(part, "/");
    return part + strspn(part, "/");
}

static void tidy(char *path) {
    char *end = path;
    for (const char *part = path, *next; *part; part = next) {
        size_t length = strcspn(part, "/");
        next = next_part(part);
        if (part_is(part, "."))
            continue;
        if (end != path)
            *end++ = '/';
        end = (char *)memmove(end, part, length) + length;
    }
    *end = '\0';
}

static const char *fault_of(const char *path) {
    if (path[0] == '/')
        return "is absolute; it must be relative to the output folder";
    const char *name = ct_path_name(path);
    for (const char *part = path; *part; part = next_part(part)) {
        if (part_is(part, ".."))
            return "leaves the output folder: it may not hold \"..\"";
        if (strcspn(part, "/") > NAME_MAX)
            return "holds a name of more than 255 bytes";
    }
    if (!*name || strcmp(name, ".") == 0 || path[strlen(path) - 1] == '/')
        return "names no file";
    return NULL;
}

ctpipe_status ct_output_path_check(char *path, ctpipe_error *error) {
    const char *fault = fault_of(path);
    if (fault)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "the output path \"%s\" %s", path, fault);
    tidy(path);
    /* In any letter case, since the output folder may be on a share that ignores it. */
    static const char *const reserved[] = {"records", ".ctpipe", "summary.csv", "report.html"};
    for (size_t i = 0; i < CT_COUNT(reserved); i++)
        if (part_is(path, reserved[i]))
            return ct_fail(error, CTPIPE_ERROR_USAGE,
                           "the output path \"%s\" takes the name %s, which ctpipe keeps for its "
                           "own files",
                           path, reserved[i]);
    return CTPIPE_OK;
}
