#include "pipeline/inputs/search.h"

#include "io/file/path.h"
#include "io/formats/dicom/cache.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#define MAX_WARNINGS 100

typedef struct walk {
    ct_search *search;
    bool every_split;
    ct_match_function *found;
    void *context;
} walk;

/* One name held against one part of a pattern. */
typedef struct trial {
    const walk *walk;
    ct_match match;
    const char *rest; /* the pattern's later parts */
    bool is_done;
} trial;

typedef enum entry_kind { PASSED_OVER, A_FILE, A_FOLDER } entry_kind;

static ctpipe_status match_rest(const walk *self, ct_match at, const char *pattern);

bool ct_has_wildcard(const char *text) {
    return strpbrk(text, "*?[") != NULL;
}

bool ct_search_is_dicom(const ct_search *search, const char *path) {
    return ct_dicom_cache_has(search->dicom.cache, path) || ct_dicom_detect(path);
}

ctpipe_status ct_blame_pattern(const ct_config *config, const ct_pattern *pattern,
                               ctpipe_error *error) {
    if (error->status != CTPIPE_ERROR_USAGE || pattern->line == 0)
        return ct_failure(error);
    return ct_blame(error, "%s:%d:%d", config->path, pattern->line, pattern->column);
}

static char *below(ct_search *search, const char *folder, const char *name, size_t length) {
    size_t used = strlen(folder);
    return ct_arena_printf(search->arena, search->exec->error, "%s%s%.*s", folder,
                           used == 0 || folder[used - 1] == '/' ? "" : "/", (int)length, name);
}

static void start_root(ct_match *match) {
    size_t used = strlen(match->path);
    if (!match->has_root)
        match->root = used == 0 || match->path[used - 1] == '/' ? used : used + 1;
    match->has_root = true;
}

/* A broken link is a file, so that its case fails rather than goes missing. */
static entry_kind kind_of(const ct_search *search, const char *path, bool follows_links) {
    struct stat facts;
    if (lstat(path, &facts) != 0)
        return A_FILE;
    bool is_link = S_ISLNK(facts.st_mode);
    if ((is_link && stat(path, &facts) != 0) || S_ISREG(facts.st_mode))
        return A_FILE;
    bool is_output = search->has_output && facts.st_dev == search->output.st_dev &&
                     facts.st_ino == search->output.st_ino;
    if (!S_ISDIR(facts.st_mode) || is_output || (is_link && !follows_links))
        return PASSED_OVER;
    return A_FOLDER;
}

ctpipe_status ct_search_warn_unreadable(ct_search *search, const ctpipe_error *cause) {
    size_t count = search->warnings->count;
    if (count > MAX_WARNINGS)
        return CTPIPE_OK;
    return ct_warn(search->warnings, search->exec->error, "unreadable_input",
                   "%s; any scan or slice in it is left out%s", cause->message,
                   count == MAX_WARNINGS ? " (further ones are not listed)" : "");
}

static ctpipe_status list(ct_search *search, const char *folder, char ***names, size_t *count) {
    CT_TRY(ct_poll(search->exec));
    ctpipe_error cause = {0};
    ctpipe_status status =
        ct_list_folder(search->arena, *folder ? folder : ".", names, count, &cause);
    if (status == CTPIPE_OK)
        return CTPIPE_OK;
    *count = 0;
    if (status == CTPIPE_ERROR_MEMORY)
        return ct_fail_memory(search->exec->error);
    return ct_search_warn_unreadable(search, &cause);
}

/* Gives the files to `found`, or with a `rest` holds that against every folder. */
static ctpipe_status descend(const walk *self, ct_match at, const char *rest) {
    char **names = NULL;
    size_t count = 0;
    start_root(&at);
    if (rest)
        CT_TRY(match_rest(self, at, rest));
    CT_TRY(list(self->search, at.path, &names, &count));
    for (size_t i = 0; i < count; i++) {
        if (names[i][0] == '.')
            continue;
        ct_match entry = at;
        entry.is_spelled_out = false;
        entry.path = below(self->search, at.path, names[i], strlen(names[i]));
        if (!entry.path)
            return ct_failure(self->search->exec->error);
        entry_kind kind = kind_of(self->search, entry.path, false);
        entry.is_folder = kind == A_FOLDER;
        if (kind == A_FOLDER)
            CT_TRY(descend(self, entry, rest));
        else if (kind == A_FILE && !rest)
            CT_TRY(self->found(self->context, &entry));
    }
    return CTPIPE_OK;
}

static bool glob_matches(const char *glob, size_t glob_length, const char *name, size_t length) {
    char glob_copy[NAME_MAX + 1] = "", name_copy[NAME_MAX + 1] = "";
    if (glob_length > NAME_MAX || length > NAME_MAX)
        return false;
    memcpy(glob_copy, glob, glob_length);
    memcpy(name_copy, name, length);
    return fnmatch(glob_copy, name_copy, 0) == 0;
}

/* The captures of a name point into the stack until it has matched. */
static ctpipe_status keep_captures(ct_search *search, const ct_binding *captures,
                                   const ct_binding **kept) {
    if (captures == *kept)
        return CTPIPE_OK;
    CT_TRY(keep_captures(search, captures->next, kept));
    ctpipe_error *error = search->exec->error;
    const char *name = ct_arena_printf(search->arena, error, "%s", captures->name);
    const char *value = ct_arena_printf(search->arena, error, "%s", captures->value);
    *kept = name && value ? ct_bind(search->arena, name, value, *kept, error) : NULL;
    return *kept ? CTPIPE_OK : ct_failure(error);
}

static ctpipe_status accept_name(trial *self, const ct_binding *captures) {
    ct_match match = self->match;
    CT_TRY(keep_captures(self->walk->search, captures, &match.captures));
    self->is_done = !self->walk->every_split;
    return match_rest(self->walk, match, self->rest);
}

static ctpipe_status match_name(trial *self, const char *part, const char *name,
                                const ct_binding *captures);

static ctpipe_status match_capture(trial *self, const char *placeholder, size_t length,
                                   const char *name, const ct_binding *captures) {
    const char *known = ct_template_value(captures, placeholder, length);
    if (known)
        return strncmp(name, known, strlen(known)) == 0
                   ? match_name(self, placeholder + length, name + strlen(known), captures)
                   : CTPIPE_OK;
    char key[NAME_MAX + 1] = "", value[NAME_MAX + 1] = "";
    size_t available = CT_MIN(strlen(name), NAME_MAX);
    memcpy(key, placeholder + 1, CT_MIN(length - 2, NAME_MAX));
    memcpy(value, name, available);
    ct_binding capture = {key, value, captures};
    for (size_t taken = available; taken > 0 && !self->is_done; taken--) {
        value[taken] = '\0';
        CT_TRY(match_name(self, placeholder + length, name + taken, &capture));
    }
    return CTPIPE_OK;
}

static ctpipe_status match_name(trial *self, const char *part, const char *name,
                                const ct_binding *captures) {
    size_t length = 0, available = strlen(name);
    const char *placeholder = ct_template_next(part, &length);
    if (!placeholder)
        return fnmatch(part, name, 0) == 0 ? accept_name(self, captures) : CTPIPE_OK;
    size_t glob_length = (size_t)(placeholder - part);
    size_t longest = memchr(part, '*', glob_length) ? available : 4 * glob_length;
    for (size_t taken = 0; taken <= longest && taken < available && !self->is_done; taken++)
        if (glob_matches(part, glob_length, name, taken))
            CT_TRY(match_capture(self, placeholder, length, name + taken, captures));
    return CTPIPE_OK;
}

static ctpipe_status match_entries(const walk *self, ct_match at, const char *part,
                                   const char *rest) {
    char **names = NULL;
    size_t count = 0, length = 0;
    const char *tail = part;
    for (const char *next; (next = ct_template_next(tail, &length));)
        tail = next + length;
    bool ends_in_capture = !*tail;
    at.is_spelled_out = *tail && !strchr("*?]", tail[strlen(tail) - 1]);
    CT_TRY(list(self->search, at.path, &names, &count));
    for (size_t i = 0; i < count; i++) {
        if (names[i][0] == '.' && part[0] != '.')
            continue;
        trial entry = {.walk = self, .match = at, .rest = rest};
        entry.match.path = below(self->search, at.path, names[i], strlen(names[i]));
        if (!entry.match.path)
            return ct_failure(self->search->exec->error);
        entry_kind kind = kind_of(self->search, entry.match.path, !at.has_root);
        entry.match.is_folder = kind == A_FOLDER;
        if (kind == A_FILE && ends_in_capture)
            names[i][strlen(names[i]) - ct_scan_extension(names[i])] = '\0';
        if (kind == A_FOLDER || (kind == A_FILE && !*rest))
            CT_TRY(match_name(&entry, part, names[i], at.captures));
    }
    return CTPIPE_OK;
}

/* `pattern` is what is left to match, from a slash on unless it is the start. */
static ctpipe_status match_rest(const walk *self, ct_match at, const char *pattern) {
    if (*pattern && !at.is_folder)
        return CTPIPE_OK;
    pattern += strspn(pattern, "/");
    if (!*pattern)
        return self->found(self->context, &at);
    size_t length = strcspn(pattern, "/"), ignored = 0;
    const char *rest = pattern + length;
    if (length == 2 && strncmp(pattern, "**", 2) == 0)
        return descend(self, at, rest[strspn(rest, "/")] ? rest : NULL);

    const char *path = below(self->search, at.path, pattern, length);
    if (!path)
        return ct_failure(self->search->exec->error);
    const char *part = path + strlen(path) - length;
    struct stat facts;
    if (lstat(path, &facts) == 0) {
        entry_kind kind = at.has_root ? kind_of(self->search, path, false) : A_FILE;
        at.path = path;
        at.is_folder = ct_is_folder(path);
        at.is_spelled_out = true;
        return kind == PASSED_OVER ? CTPIPE_OK : match_rest(self, at, rest);
    }
    if (!ct_has_wildcard(part) && !ct_template_next(part, &ignored))
        return CTPIPE_OK;
    return match_entries(self, at, part, rest);
}

ctpipe_status ct_search_pattern(ct_search *search, const ct_pattern *pattern, bool every_split,
                                ct_match_function *found, void *context) {
    walk self = {search, every_split, found, context};
    ct_match start = {.path = pattern->folder, .is_folder = true};
    if (pattern->text[0] == '/')
        start.path = "/";
    else if (strcmp(start.path, ".") == 0)
        start.path = "";
    return match_rest(&self, start, pattern->text);
}

ctpipe_status ct_search_folder(ct_search *search, const ct_match *folder, ct_match_function *found,
                               void *context) {
    walk self = {search, false, found, context};
    return descend(&self, *folder, NULL);
}
