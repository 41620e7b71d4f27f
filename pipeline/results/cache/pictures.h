/* The thumbnails of a large batch as files, of which a browser loads only those that it shows. A
 * file is named after its contents, so it is written once and never goes out of date. */
#ifndef CT_PIPELINE_RESULTS_CACHE_PICTURES_H
#define CT_PIPELINE_RESULTS_CACHE_PICTURES_H

#include "pipeline/results/folder/folder.h"

#include <stdatomic.h>

#define CT_PICTURES_FOLDER ".ctpipe/thumbnails"

typedef struct ct_pictures {
    const ct_folder *folder;
    ct_arena arena;
    char **names; /* of the files that were there at the start */
    atomic_bool *is_needed;
    size_t count;
} ct_pictures;

typedef struct ct_picture_name {
    char text[24];
} ct_picture_name;

ct_picture_name ct_picture_name_of(uint64_t picture);

/* Needs ct_arena_free(&arena), even after a failure. */
ctpipe_status ct_pictures_open(ct_pictures *pictures, const ct_folder *folder, ctpipe_error *error);
/* These two are for any thread, and mark the picture as needed. */
bool ct_pictures_have(ct_pictures *pictures, uint64_t picture);
ctpipe_status ct_pictures_write(ct_pictures *pictures, uint64_t picture, const char *base64,
                                ct_arena *scratch, ctpipe_error *error);
void ct_pictures_remove_unneeded(const ct_pictures *pictures);

#endif
