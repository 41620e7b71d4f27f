#include "pipeline/results/folder/folder.h"

#include "io/file/path.h"
#include "pipeline/results/record/record.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#define LOCK_FILE ".ctpipe/lock"
#define LOCK_PAUSE_NS 20000000
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

enum { MAX_DEPTH = 128, MOVE_ATTEMPTS = 8 };

/* A name in an open folder. The helpers below report through errno. */
typedef struct place {
    int parent;
    char name[NAME_MAX + 1];
} place;

static void close_keeping_errno(int descriptor) {
    int saved = errno;
    close(descriptor);
    errno = saved;
}

static bool take_name(const char *path, size_t length, char name[NAME_MAX + 1]) {
    if (length > NAME_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(name, path, length);
    name[length] = 0;
    if (length == 0 || strcmp(name, ".") == 0 || strcmp(name, "..") == 0) {
        errno = EINVAL;
        return false;
    }
    return true;
}

static int enter(int parent, const char *name, bool create) {
    int child = openat(parent, name, FOLDER_FLAGS);
    if (child < 0 && errno == ENOENT && create &&
        (mkdirat(parent, name, 0777) == 0 || errno == EEXIST))
        child = openat(parent, name, FOLDER_FLAGS);
    struct stat facts;
    if (child < 0 && errno == ENOTDIR && fstatat(parent, name, &facts, AT_SYMLINK_NOFOLLOW) == 0)
        errno = S_ISLNK(facts.st_mode) ? ELOOP : ENOTDIR;
    return child;
}

static void leave(const ct_folder *folder, const place *at) {
    if (at->parent != folder->root)
        close_keeping_errno(at->parent);
}

static bool walk(const ct_folder *folder, const char *path, bool create, place *at) {
    at->parent = folder->root;
    for (;;) {
        size_t length = strcspn(path, "/");
        bool is_name = take_name(path, length, at->name);
        if (is_name && !path[length])
            return true;
        int child = is_name ? enter(at->parent, at->name, create) : -1;
        leave(folder, at);
        if (child < 0)
            return false;
        at->parent = child;
        path += length + 1;
    }
}

static ctpipe_status fail_at(const ct_folder *folder, const char *action, const char *path,
                             ctpipe_error *error) {
    int cause = errno;
    char shown[PATH_MAX];
    (void)snprintf(shown, sizeof shown, "%s/%s", folder->path, path);
    if (cause == ELOOP)
        return ct_fail(
            error, CTPIPE_ERROR_OUTPUT,
            "%s: cannot %s: a symbolic link on the way may lead out of the output folder", shown,
            action);
    errno = cause;
    return ct_fail_errno(error, CTPIPE_ERROR_OUTPUT, action, shown);
}

static ctpipe_status make_folder(const ct_folder *folder, const char *path, ctpipe_error *error) {
    place at;
    int made = -1;
    if (walk(folder, path, true, &at)) {
        made = enter(at.parent, at.name, true);
        leave(folder, &at);
    }
    if (made < 0)
        return fail_at(folder, "make the folder", path, error);
    close(made);
    return CTPIPE_OK;
}

static ctpipe_status open_root(ct_folder *folder, ctpipe_error *error) {
    char inside[PATH_MAX];
    (void)snprintf(inside, sizeof inside, "%s/" CT_RECORDS_FOLDER, folder->path);
    CT_TRY(ct_make_parents(inside, error));
    folder->root = open(folder->path, FOLDER_FLAGS & ~O_NOFOLLOW);
    if (folder->root < 0)
        return ct_fail_errno(error, CTPIPE_ERROR_OUTPUT, "open the folder", folder->path);
    return CTPIPE_OK;
}

static ctpipe_status open_lock_file(ct_folder *folder, ctpipe_error *error) {
    place at;
    if (walk(folder, LOCK_FILE, true, &at)) {
        folder->lock_file =
            openat(at.parent, at.name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        leave(folder, &at);
    }
    if (folder->lock_file < 0)
        return fail_at(folder, "open", LOCK_FILE, error);
    struct flock probe = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
    folder->has_locks = fcntl(folder->lock_file, F_OFD_GETLK, &probe) == 0;
    return CTPIPE_OK;
}

ctpipe_status ct_folder_open_without_records(ct_folder *folder, const char *path,
                                             ctpipe_error *error) {
    *folder = (ct_folder){.path = path, .root = -1, .lock_file = -1};
    ctpipe_status status = open_root(folder, error);
    if (status == CTPIPE_OK)
        status = make_folder(folder, CT_STAGING_FOLDER, error);
    if (status == CTPIPE_OK)
        status = open_lock_file(folder, error);
    if (status != CTPIPE_OK)
        ct_folder_close(folder);
    return status;
}

ctpipe_status ct_folder_open(ct_folder *folder, const char *path, ctpipe_error *error) {
    CT_TRY(ct_folder_open_without_records(folder, path, error));
    ctpipe_status status = make_folder(folder, CT_RECORDS_FOLDER, error);
    if (status != CTPIPE_OK)
        ct_folder_close(folder);
    return status;
}

ctpipe_status ct_folder_open_as_it_is(ct_folder *folder, const char *path, ctpipe_error *error) {
    *folder = (ct_folder){
        .path = path, .root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC), .lock_file = -1};
    if (folder->root < 0)
        return ct_fail_errno(error, CTPIPE_ERROR_OUTPUT, "open the folder", path);
    return CTPIPE_OK;
}

void ct_folder_close(ct_folder *folder) {
    if (folder->lock_file >= 0)
        close(folder->lock_file);
    if (folder->root >= 0)
        close(folder->root);
    folder->root = folder->lock_file = -1;
}

/* Each name has one byte of the empty lock file, so that no file is left for each case. */
static bool set_lock(const ct_folder *folder, const char *name, short type) {
    struct flock range = {.l_type = type,
                          .l_whence = SEEK_SET,
                          .l_start = (off_t)(XXH3_64bits(name, strlen(name)) >> 2),
                          .l_len = 1};
    return !folder->has_locks || fcntl(folder->lock_file, F_OFD_SETLK, &range) == 0;
}

ctpipe_status ct_folder_lock(const ct_folder *folder, const char *name, bool *granted,
                             ctpipe_error *error) {
    *granted = set_lock(folder, name, F_WRLCK);
    if (!*granted && errno != EAGAIN && errno != EACCES)
        return fail_at(folder, "lock", LOCK_FILE, error);
    return CTPIPE_OK;
}

ctpipe_status ct_folder_await_lock(const ct_folder *folder, const char *name, ct_exec *exec) {
    for (;;) {
        bool granted;
        CT_TRY(ct_poll(exec));
        CT_TRY(ct_folder_lock(folder, name, &granted, exec->error));
        if (granted)
            return CTPIPE_OK;
        ct_folder_pause();
    }
}

void ct_folder_unlock(const ct_folder *folder, const char *name) {
    (void)set_lock(folder, name, F_UNLCK);
}

void ct_folder_pause(void) {
    nanosleep(&(struct timespec){.tv_nsec = LOCK_PAUSE_NS}, NULL);
}

static bool look(const ct_folder *folder, const char *path, struct stat *facts) {
    place at;
    if (!walk(folder, path, false, &at))
        return false;
    bool exists = fstatat(at.parent, at.name, facts, AT_SYMLINK_NOFOLLOW) == 0;
    leave(folder, &at);
    return exists;
}

ctpipe_status ct_folder_look(const ct_folder *folder, const char *path, struct stat *facts,
                             ctpipe_error *error) {
    if (look(folder, path, facts))
        return CTPIPE_OK;
    facts->st_mode = 0;
    if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EINVAL ||
        errno == ENAMETOOLONG)
        return CTPIPE_OK;
    return fail_at(folder, "look at", path, error);
}

ctpipe_status ct_folder_is_free(const ct_folder *folder, const char *path, bool *is_free,
                                ctpipe_error *error) {
    struct stat facts;
    bool exists = look(folder, path, &facts);
    *is_free = !exists && errno == ENOENT;
    if (exists || errno == ENOENT || errno == ENOTDIR || errno == ELOOP)
        return CTPIPE_OK;
    return fail_at(folder, "look at", path, error);
}

ctpipe_status ct_folder_find_file(const ct_folder *folder, const char *path, struct stat *facts,
                                  bool *found, ctpipe_error *error) {
    ctpipe_status status = ct_folder_look(folder, path, facts, error);
    *found = S_ISREG(facts->st_mode);
    return status;
}

static bool remove_tree(int parent, const char *name, int depth) {
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno == ENOENT)
        return true;
    if (errno == ENOTDIR)
        return unlinkat(parent, name, 0) == 0 || errno == ENOENT;
    if ((errno != ENOTEMPTY && errno != EEXIST) || depth == MAX_DEPTH)
        return false;
    int child = openat(parent, name, FOLDER_FLAGS);
    if (child < 0)
        return false;
    DIR *listing = fdopendir(child);
    if (!listing) {
        close_keeping_errno(child);
        return false;
    }
    bool removed = true;
    for (const struct dirent *entry; removed && (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            removed = remove_tree(child, entry->d_name, depth + 1);
    int cause = errno;
    closedir(listing);
    errno = cause;
    return removed && unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

ctpipe_status ct_folder_remove(const ct_folder *folder, const char *path, ctpipe_error *error) {
    place at;
    if (!walk(folder, path, false, &at))
        return errno == ENOENT ? CTPIPE_OK : fail_at(folder, "remove", path, error);
    bool removed = remove_tree(at.parent, at.name, 0);
    leave(folder, &at);
    return removed ? CTPIPE_OK : fail_at(folder, "remove", path, error);
}

ctpipe_status ct_folder_make_empty(const ct_folder *folder, const char *path, ctpipe_error *error) {
    place at;
    bool made = false;
    if (walk(folder, path, true, &at)) {
        made = mkdirat(at.parent, at.name, 0777) == 0 ||
               (errno == EEXIST && remove_tree(at.parent, at.name, 0) &&
                mkdirat(at.parent, at.name, 0777) == 0);
        leave(folder, &at);
    }
    return made ? CTPIPE_OK : fail_at(folder, "make the folder", path, error);
}

/* NFS and others lack RENAME_NOREPLACE, and there a look beforehand has to do. */
static bool rename_to_new(const place *from, const place *to) {
    if (renameat2(from->parent, from->name, to->parent, to->name, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    struct stat facts;
    if (fstatat(to->parent, to->name, &facts, AT_SYMLINK_NOFOLLOW) == 0)
        errno = EEXIST;
    return errno == ENOENT && renameat(from->parent, from->name, to->parent, to->name) == 0;
}

static bool move_to(const ct_folder *folder, const place *from, const char *to, bool replaces) {
    place at;
    if (!walk(folder, to, true, &at))
        return false;
    bool moved = replaces ? renameat(from->parent, from->name, at.parent, at.name) == 0
                          : rename_to_new(from, &at);
    leave(folder, &at);
    return moved;
}

static ctpipe_status move(const ct_folder *folder, const char *from, const char *to, bool replaces,
                          ctpipe_error *error) {
    place at;
    if (!walk(folder, from, false, &at))
        return fail_at(folder, "move", from, error);
    /* Another case may prune a folder between its making and the rename. */
    bool moved = move_to(folder, &at, to, replaces);
    for (int attempt = 1; !moved && errno == ENOENT && attempt < MOVE_ATTEMPTS; attempt++)
        moved = move_to(folder, &at, to, replaces);
    leave(folder, &at);
    return moved ? CTPIPE_OK : fail_at(folder, "write", to, error);
}

ctpipe_status ct_folder_move(const ct_folder *folder, const char *from, const char *to,
                             ctpipe_error *error) {
    return move(folder, from, to, true, error);
}

ctpipe_status ct_folder_move_to_new(const ct_folder *folder, const char *from, const char *to,
                                    ctpipe_error *error) {
    return move(folder, from, to, false, error);
}

void ct_folder_prune(const ct_folder *folder, const char *path) {
    char above[PATH_MAX];
    if (snprintf(above, sizeof above, "%s", path) >= (int)sizeof above)
        return;
    bool removed = true;
    for (char *slash; removed && (slash = strrchr(above, '/'));) {
        *slash = 0;
        place at;
        if (!walk(folder, above, false, &at))
            return;
        removed = unlinkat(at.parent, at.name, AT_REMOVEDIR) == 0;
        leave(folder, &at);
    }
}
