#include "pipeline/results/cache/pictures.h"

#include "io/file/path.h"
#include "pipeline/results/record/record.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

ct_picture_name ct_picture_name_of(uint64_t picture) {
    ct_picture_name name;
    (void)snprintf(name.text, sizeof name.text, "%016" PRIx64 ".png", picture);
    return name;
}

ctpipe_status ct_pictures_open(ct_pictures *pictures, const ct_folder *folder,
                               ctpipe_error *error) {
    *pictures = (ct_pictures){.folder = folder};
    const char *path = ct_path_join(&pictures->arena, folder->path, CT_PICTURES_FOLDER, error);
    struct stat area;
    CT_TRY(path ? ct_folder_look(folder, CT_PICTURES_FOLDER, &area, error) : CTPIPE_ERROR_MEMORY);
    if (area.st_mode == 0)
        return CTPIPE_OK;
    if (!S_ISDIR(area.st_mode))
        return ct_fail(error, CTPIPE_ERROR_OUTPUT,
                       "%s: this is no folder, and the report's pictures go there; remove it",
                       path);
    CT_TRY(ct_list_folder(&pictures->arena, path, &pictures->names, &pictures->count, error));
    pictures->is_needed =
        ct_arena_alloc(&pictures->arena, pictures->count, sizeof(atomic_bool), error);
    return pictures->is_needed ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

static int compare_with_listed(const void *name, const void *listed) {
    return strcmp(name, *(char *const *)listed);
}

bool ct_pictures_have(ct_pictures *pictures, uint64_t picture) {
    if (pictures->count == 0)
        return false;
    char **found = bsearch(ct_picture_name_of(picture).text, pictures->names, pictures->count,
                           sizeof *pictures->names, compare_with_listed);
    if (found)
        atomic_store_explicit(&pictures->is_needed[found - pictures->names], true,
                              memory_order_relaxed);
    return found != NULL;
}

/* Reading the record has checked the digits. */
static size_t decode_base64(const char *base64, uint8_t *bytes) {
    static const char digits[] = CT_BASE64_DIGITS;
    size_t size = 0;
    uint32_t bits = 0;
    for (int held = 0; *base64 && *base64 != '='; base64++) {
        bits = bits << 6 | (uint32_t)(strchr(digits, *base64) - digits);
        held += 6;
        if (held >= 8) {
            held -= 8;
            bytes[size++] = (uint8_t)(bits >> held);
        }
    }
    return size;
}

ctpipe_status ct_pictures_write(ct_pictures *pictures, uint64_t picture, const char *base64,
                                ct_arena *scratch, ctpipe_error *error) {
    (void)ct_pictures_have(pictures, picture);
    const char *path = ct_arena_printf(scratch, error, "%s/" CT_PICTURES_FOLDER "/%s",
                                       pictures->folder->path, ct_picture_name_of(picture).text);
    uint8_t *png = ct_arena_alloc(scratch, strlen(base64), 1, error);
    if (!path || !png)
        return CTPIPE_ERROR_MEMORY;
    ct_outfile *file;
    CT_TRY(ct_outfile_create(path, path, &file, error));
    return ct_outfile_finish(file, ct_outfile_append(file, png, decode_base64(base64, png), error),
                             NULL, error);
}

void ct_pictures_remove_unneeded(const ct_pictures *pictures) {
    for (size_t i = 0; i < pictures->count; i++) {
        if (atomic_load(&pictures->is_needed[i]) ||
            fnmatch("????????????????.png", pictures->names[i], 0) != 0)
            continue;
        char path[sizeof CT_PICTURES_FOLDER + sizeof(ct_picture_name)];
        ctpipe_error ignored; /* the next report tries again */
        (void)snprintf(path, sizeof path, CT_PICTURES_FOLDER "/%s", pictures->names[i]);
        (void)ct_folder_remove(pictures->folder, path, &ignored);
    }
}
