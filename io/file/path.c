#include "io/file/path.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

char *ct_path_join(ct_arena *arena, const char *folder, const char *path, ctpipe_error *error) {
    if (path[0] == '/' || folder[0] == '\0' || strcmp(folder, ".") == 0)
        return ct_arena_copy(arena, path, strlen(path), error);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    return ct_arena_printf(arena, error, "%s%s%s", folder, slash, path);
}

char *ct_path_folder(ct_arena *arena, const char *path, ctpipe_error *error) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ct_arena_copy(arena, ".", 1, error);
    return ct_arena_copy(arena, path, CT_MAX((size_t)(slash - path), 1), error);
}

const char *ct_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *ct_path_absolute(ct_arena *arena, const char *path, ctpipe_error *error) {
    char working[PATH_MAX] = "";
    if (path[0] != '/' && !getcwd(working, sizeof working)) {
        ct_set_errno(error, CTPIPE_ERROR_INPUT, "find the working folder", path);
        return NULL;
    }
    char *joined = ct_path_join(arena, working, path, error);
    if (!joined)
        return NULL;
    char *end = joined;
    for (const char *part = joined; *part;) {
        part += strspn(part, "/");
        size_t length = strcspn(part, "/");
        if (length > 1 || (length == 1 && part[0] != '.')) {
            *end++ = '/';
            memmove(end, part, length);
            end += length;
        }
        part += length;
    }
    *(end == joined ? end + 1 : end) = '\0';
    return joined;
}

/* Random, since machines that share a folder can have equal process numbers. */
char *ct_path_hidden_beside(ct_arena *arena, const char *path, const char *ending,
                            ctpipe_error *error) {
    uint64_t tag = (uint64_t)getpid();
    if (getrandom(&tag, sizeof tag, GRND_NONBLOCK) < 0)
        tag = tag << 32 ^ (uintptr_t)arena;
    return ct_arena_printf(arena, error, "%.*s.ctpipe-%016" PRIx64 "%s",
                           (int)(ct_path_name(path) - path), path, tag, ending);
}

bool ct_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool ct_is_same_file(const char *path, const char *other) {
    struct stat a, b;
    return path && stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* Makes the folder that `path` is in, cutting `path` short for a while. */
static ctpipe_status make_parent(char *path, ctpipe_error *error) {
    char *slash = strrchr(path, '/');
    if (!slash || slash == path)
        return CTPIPE_OK;
    *slash = '\0';
    bool made = ct_is_folder(path) || mkdir(path, 0777) == 0;
    if (!made && errno == ENOENT) {
        CT_TRY(make_parent(path, error));
        made = mkdir(path, 0777) == 0;
    }
    /* Another run may have made it meanwhile. */
    if (!made && (errno != EEXIST || !ct_is_folder(path)))
        return ct_fail_errno(error, CTPIPE_ERROR_OUTPUT, "make this folder", path);
    *slash = '/';
    return CTPIPE_OK;
}

ctpipe_status ct_make_parents(const char *path, ctpipe_error *error) {
    char copy[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof copy)
        return ct_fail(error, CTPIPE_ERROR_OUTPUT, "%.200s...: the path is too long", path);
    memcpy(copy, path, length + 1);
    return make_parent(copy, error);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static ctpipe_status read_names(ct_arena *arena, DIR *listing, const char *folder, char ***names,
                                size_t *count, ctpipe_error *error) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry)
            return errno ? ct_fail_errno(error, CTPIPE_ERROR_INPUT, "list", folder) : CTPIPE_OK;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        char *name = ct_arena_copy(arena, entry->d_name, strlen(entry->d_name), error);
        char **grown = ct_arena_grow(arena, *names, *count, sizeof *grown, error);
        if (!name || !grown)
            return CTPIPE_ERROR_MEMORY;
        grown[(*count)++] = name;
        *names = grown;
    }
}

ctpipe_status ct_list_folder(ct_arena *arena, const char *folder, char ***names, size_t *count,
                             ctpipe_error *error) {
    *names = NULL;
    *count = 0;
    DIR *listing = opendir(folder);
    if (!listing)
        return ct_fail_errno(error, CTPIPE_ERROR_INPUT, "list", folder);
    ctpipe_status status = read_names(arena, listing, folder, names, count, error);
    closedir(listing);
    if (*count > 1)
        qsort(*names, *count, sizeof **names, compare_names);
    return status;
}
