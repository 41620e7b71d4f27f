/* Paths and folders. Strings come from the arena; NULL means that `error` is set. */
#ifndef CT_IO_FILE_PATH_H
#define CT_IO_FILE_PATH_H

#include "core/base/memory.h"

/* `path` itself if it is absolute or `folder` is "" or ".". */
char *ct_path_join(ct_arena *arena, const char *folder, const char *path, ctpipe_error *error);
/* "." for a bare name. */
char *ct_path_folder(ct_arena *arena, const char *path, ctpipe_error *error);
const char *ct_path_name(const char *path);
/* Joined to the working folder, without "." parts and doubled slashes. Links are left alone. */
char *ct_path_absolute(ct_arena *arena, const char *path, ctpipe_error *error);
/* A new hidden name in the folder of `path`. */
char *ct_path_hidden_beside(ct_arena *arena, const char *path, const char *ending,
                            ctpipe_error *error);
bool ct_is_folder(const char *path);
/* Whether both exist and are one file, by whatever names. `path` may be NULL. */
bool ct_is_same_file(const char *path, const char *other);

/* Makes the missing folders above `path`. */
ctpipe_status ct_make_parents(const char *path, ctpipe_error *error);
/* The names in a folder, sorted by bytes, without "." and "..". */
ctpipe_status ct_list_folder(ct_arena *arena, const char *folder, char ***names, size_t *count,
                             ctpipe_error *error);

#endif
