/* The files in .ctpipe/cache/, which spare a run the reading of records that have not changed.
 *
 * Each is a list of entries in the order of their keys, which is read and written from start to
 * end. A cache is never needed, so nothing here fails: an entry that is damaged, or that another
 * release wrote, counts as absent, and a file that cannot be written stays as it was. */
#ifndef CT_PIPELINE_RESULTS_CACHE_CACHE_FILE_H
#define CT_PIPELINE_RESULTS_CACHE_CACHE_FILE_H

#include "core/base/text.h"
#include "io/file/file.h"
#include "pipeline/results/folder/folder.h"

#include <stdio.h>

#define CT_CACHE_FOLDER ".ctpipe/cache"

typedef struct ct_cache_entry {
    const char *key;
    uint64_t stamp; /* of what the entry was made from; 0 for no entry */
    const char *bytes;
    size_t size;
} ct_cache_entry;

/* Stamps are hashes, which these extend. */
uint64_t ct_stamp_bytes(uint64_t stamp, const void *bytes, size_t size);
uint64_t ct_stamp_text(uint64_t stamp, const char *text); /* takes NULL */
/* Changes whenever the file is written or replaced. 0 if it is not there. */
uint64_t ct_stamp_file(uint64_t stamp, const char *path);

typedef struct ct_cache_reader {
    FILE *file;
    ct_cache_entry next; /* its key is NULL at the end */
    char *buffer;
} ct_cache_reader;

void ct_cache_open(ct_cache_reader *reader, const char *output_folder, const char *name);
/* Moves on by one, which ends the life of `next`. */
void ct_cache_advance(ct_cache_reader *reader);
/* A copy of the entry with that key. Keys must be asked for in order. */
ct_cache_entry ct_cache_find(ct_cache_reader *reader, const char *key, ct_arena *arena);
void ct_cache_close(ct_cache_reader *reader);

typedef struct ct_cache_writer {
    const ct_folder *folder;
    char path[64], staged[72];
    ct_outfile *file;
    ct_text pending;
    ctpipe_error error;
} ct_cache_writer;

/* The caller holds CT_REPORT_LOCK. A writer that is all zeros, and not begun, drops its entries. */
void ct_cache_begin(ct_cache_writer *writer, const ct_folder *folder, const char *name);
void ct_cache_add(ct_cache_writer *writer, const ct_cache_entry *entry);
/* Puts the new file in place of the old one if it `is_complete`, and drops it otherwise. */
void ct_cache_end(ct_cache_writer *writer, bool is_complete);

#endif
