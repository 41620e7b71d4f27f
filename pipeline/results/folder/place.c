#include "pipeline/results/folder/place.h"

#include "io/file/path.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MARK "user.ctpipe.checksum"

enum { MAX_LIST_BYTES = 4096, ENDING_BYTES = sizeof ".nii.gz" - 1 };

typedef struct short_path {
    char text[96];
} short_path;

/* Files go by the checksum of their name, which is never too long and which no search for scans
 * matches. No case's name starts with a dot, so no case has the same staging folder. */
static short_path path_for(const char *area, const char *prefix, const char *name) {
    ct_checksum key = ct_checksum_of(name, strlen(name));
    short_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s%s", area, prefix, strchr(key.text, ':') + 1);
    return path;
}

static short_path list_path(const char *name) {
    return path_for(CT_WRITTEN_FOLDER, "", name);
}

static const char *join(ct_placement *self, const char *folder, const char *path) {
    return folder && path ? ct_path_join(&self->arena, folder, path, self->error) : NULL;
}

/* ---- The checksums ---- */

static ctpipe_status is_listed(ct_placement *self, const ct_checksum *checksum, bool *is) {
    short_path list = list_path(self->name);
    struct stat facts;
    CT_TRY(ct_folder_find_file(&self->folder, list.text, &facts, is, self->error));
    *is = *is && checksum->text[0] && facts.st_size <= MAX_LIST_BYTES;
    if (!*is)
        return CTPIPE_OK;
    const char *path = join(self, self->folder.path, list.text);
    if (!path)
        return CTPIPE_ERROR_MEMORY;
    char *text;
    size_t size;
    CT_TRY(ct_file_slurp(&self->arena, path, MAX_LIST_BYTES, &text, &size, self->error));
    *is = strstr(text, checksum->text) != NULL;
    return CTPIPE_OK;
}

/* The list also has the file that is about to be replaced, which a crash may leave standing. It is
 * not synced: losing it only costs a needless copy. */
static ctpipe_status write_list(ct_placement *self, const char *newest, const char *previous) {
    short_path list = list_path(self->name);
    const char *staged = join(self, self->staging, ".list");
    const char *path = join(self, self->folder.path, staged);
    const char *text =
        ct_arena_printf(&self->arena, self->error, "%s\n%s\n%s\n", self->name, newest, previous);
    if (!path || !text)
        return CTPIPE_ERROR_MEMORY;
    ct_outfile *file;
    CT_TRY(ct_outfile_create(path, self->final_path, &file, self->error));
    CT_TRY(ct_outfile_finish(file, ct_outfile_append(file, text, strlen(text), self->error), NULL,
                             self->error));
    return ct_folder_move(&self->folder, staged, list.text, self->error);
}

/* Not every file system takes it. As with the list, its loss only costs a needless copy. */
static void mark(const char *path, const ct_checksum *checksum) {
    (void)lsetxattr(path, MARK, checksum->text, strlen(checksum->text), 0);
}

static ctpipe_status look_at_old(ct_placement *self, ct_occupant *old, bool *is_ours) {
    CT_TRY(ct_find_occupant(&self->folder, self->name, old, self->error));
    ct_checksum marked = {0};
    *is_ours = lgetxattr(self->final_path, MARK, marked.text, sizeof marked.text - 1) > 0 &&
               ct_occupant_is(old, &marked);
    return *is_ours ? CTPIPE_OK : is_listed(self, &old->checksum, is_ours);
}

/* ---- Placing ---- */

static ctpipe_status prepare(ct_placement *self, ct_exec *exec) {
    short_path staging = path_for(CT_STAGING_FOLDER, ".", self->name);
    self->staging = join(self, ".", staging.text);
    self->staged_path = join(self, self->folder.path, join(self, self->staging, self->name));
    self->final_path = join(self, self->folder.path, self->name);
    if (!self->staged_path || !self->final_path)
        return CTPIPE_ERROR_MEMORY;
    CT_TRY(ct_folder_await_lock(&self->folder, ct_path_name(staging.text), exec));
    return ct_folder_make_empty(&self->folder, self->staging, self->error);
}

/* Closing the folder gives up the lock. */
static void close_placement(ct_placement *self) {
    ct_folder_close(&self->folder);
    ct_arena_free(&self->arena);
}

ctpipe_status ct_place_begin(ct_placement *placement, ct_exec *exec, const char *folder,
                             const char *name) {
    *placement = (ct_placement){.name = name, .error = exec->error};
    CT_TRY(ct_folder_open_without_records(&placement->folder, folder, exec->error));
    ctpipe_status status = prepare(placement, exec);
    if (status != CTPIPE_OK)
        close_placement(placement);
    return status;
}

static ctpipe_status put_in_place(ct_placement *self, ct_warnings *warnings) {
    const char *staged = join(self, self->staging, self->name);
    if (!staged)
        return CTPIPE_ERROR_MEMORY;
    ct_file_facts fresh;
    CT_TRY(ct_file_checksum(self->staged_path, &fresh, self->error));
    CT_TRY(ct_file_sync(self->staged_path, self->error));
    ct_occupant old;
    bool is_ours;
    CT_TRY(look_at_old(self, &old, &is_ours));
    CT_TRY(write_list(self, fresh.checksum.text, is_ours ? old.checksum.text : ""));
    if (old.exists && !is_ours && !ct_occupant_is(&old, &fresh.checksum))
        CT_TRY(ct_keep_replaced(&self->folder, &self->name, 1, warnings, self->error));
    return ct_folder_move(&self->folder, staged, self->name, self->error);
}

static void finish(ct_placement *self) {
    ctpipe_error ignored; /* the file's next writer tries again */
    (void)ct_folder_remove(&self->folder, self->staging, &ignored);
    close_placement(self);
}

ctpipe_status ct_place_end(ct_placement *placement, ctpipe_status status, ct_warnings *warnings) {
    if (status == CTPIPE_OK)
        status = put_in_place(placement, warnings);
    finish(placement);
    return status;
}

static ctpipe_status remove_if_ours(ct_placement *self) {
    ct_occupant old;
    bool is_ours;
    CT_TRY(ct_find_occupant(&self->folder, self->name, &old, self->error));
    CT_TRY(is_listed(self, &old.checksum, &is_ours));
    if (is_ours)
        CT_TRY(ct_folder_remove(&self->folder, self->name, self->error));
    return ct_folder_remove(&self->folder, list_path(self->name).text, self->error);
}

ctpipe_status ct_place_withdraw(ct_exec *exec, const char *folder, const char *name) {
    char list[PATH_MAX];
    (void)snprintf(list, sizeof list, "%s/%s", folder, list_path(name).text);
    if (access(list, F_OK) != 0)
        return CTPIPE_OK;
    ct_placement placement;
    CT_TRY(ct_place_begin(&placement, exec, folder, name));
    ctpipe_status status = remove_if_ours(&placement);
    finish(&placement);
    return status;
}

/* ---- A file alone ---- */

static ctpipe_status write_marked(ct_exec *exec, const char *path, ct_file_writer *write_file,
                                  void *context, ct_file_facts *fresh) {
    CT_TRY(write_file(exec, context, path));
    CT_TRY(ct_file_checksum(path, fresh, exec->error));
    mark(path, &fresh->checksum);
    return CTPIPE_OK;
}

/* The old file stays where it is until the new one is whole and known to differ. */
static ctpipe_status write_past(ct_placement *self, ct_exec *exec, const ct_occupant *old,
                                ct_file_writer *write_file, void *context, ct_warnings *warnings) {
    size_t length = strlen(self->name);
    const char *ending = self->name + length - CT_MIN(length, (size_t)ENDING_BYTES);
    const char *hidden = ct_path_hidden_beside(&self->arena, self->final_path, ending, self->error);
    if (!hidden)
        return CTPIPE_ERROR_MEMORY;
    ct_file_facts fresh;
    ctpipe_status status = write_marked(exec, hidden, write_file, context, &fresh);
    if (status == CTPIPE_OK && !ct_occupant_is(old, &fresh.checksum))
        status = ct_keep_replaced(&self->folder, &self->name, 1, warnings, self->error);
    if (status == CTPIPE_OK)
        status = ct_folder_move(&self->folder, ct_path_name(hidden), self->name, self->error);
    if (status != CTPIPE_OK)
        unlink(hidden);
    return status;
}

ctpipe_status ct_place_alone(ct_exec *exec, const char *path, ct_file_writer *write_file,
                             void *context, ct_warnings *warnings) {
    ct_file_facts fresh;
    struct stat facts;
    if (lstat(path, &facts) != 0)
        return write_marked(exec, path, write_file, context, &fresh);
    ct_placement self = {.final_path = path, .name = ct_path_name(path), .error = exec->error};
    const char *folder = ct_path_folder(warnings->arena, path, self.error);
    CT_TRY(folder ? ct_folder_open_as_it_is(&self.folder, folder, self.error)
                  : CTPIPE_ERROR_MEMORY);
    ct_occupant old;
    bool is_ours;
    ctpipe_status status = look_at_old(&self, &old, &is_ours);
    if (status == CTPIPE_OK)
        status = old.exists && !is_ours
                     ? write_past(&self, exec, &old, write_file, context, warnings)
                     : write_marked(exec, path, write_file, context, &fresh);
    close_placement(&self);
    return status;
}

/* ---- Files from before there were checksums ---- */

bool ct_place_is_unlisted(const ct_folder *folder, const char *name) {
    struct stat facts;
    ctpipe_error ignored;
    bool has_file = false, has_list = true;
    return ct_folder_find_file(folder, name, &facts, &has_file, &ignored) == CTPIPE_OK &&
           has_file &&
           ct_folder_find_file(folder, list_path(name).text, &facts, &has_list, &ignored) ==
               CTPIPE_OK &&
           !has_list;
}

bool ct_place_was_used(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, list_path(name).text) < (int)sizeof path &&
           access(path, F_OK) == 0;
}

ctpipe_status ct_place_adopt(ct_exec *exec, const char *folder, const char *name,
                             const ct_checksum *checksum) {
    ct_placement placement;
    CT_TRY(ct_place_begin(&placement, exec, folder, name));
    ctpipe_status status = write_list(&placement, checksum->text, "");
    finish(&placement);
    return status;
}
