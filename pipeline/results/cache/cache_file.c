#include "pipeline/results/cache/cache_file.h"

#include "io/file/path.h"

#include <string.h>
#include <xxhash.h>

enum { MAX_ENTRY_BYTES = 64 << 20, FLUSH_BYTES = 256 << 10 };

/* The key follows, with its zero byte, and then the bytes. The file is not synced, so each entry
 * has a checksum. */
typedef struct entry_header {
    uint64_t checksum, stamp, key_size, size;
} entry_header;

uint64_t ct_stamp_bytes(uint64_t stamp, const void *bytes, size_t size) {
    return XXH3_64bits_withSeed(bytes, size, stamp);
}

uint64_t ct_stamp_text(uint64_t stamp, const char *text) {
    return ct_stamp_bytes(stamp, text, text ? strlen(text) + 1 : 0);
}

uint64_t ct_stamp_file(uint64_t stamp, const char *path) {
    struct stat file;
    if (stat(path, &file) != 0)
        return 0;
    const int64_t facts[] = {(int64_t)file.st_ino, file.st_size,        file.st_mtim.tv_sec,
                             file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
    return ct_stamp_bytes(stamp, facts, sizeof facts);
}

static uint64_t checksum_of(const ct_cache_entry *entry) {
    uint64_t sum = ct_stamp_text(ct_stamp_text(entry->stamp, CT_VERSION), entry->key);
    return ct_stamp_bytes(sum, entry->bytes, entry->size);
}

/* ---- Reading ---- */

void ct_cache_open(ct_cache_reader *reader, const char *output_folder, const char *name) {
    ct_arena arena = {0};
    ctpipe_error ignored;
    ct_file_facts facts;
    const char *path =
        ct_arena_printf(&arena, &ignored, "%s/" CT_CACHE_FOLDER "/%s", output_folder, name);
    bool is_file = path && ct_file_stat(path, &facts, &ignored) == CTPIPE_OK;
    *reader = (ct_cache_reader){.file = is_file ? fopen(path, "rbe") : NULL};
    ct_arena_free(&arena);
    ct_cache_advance(reader);
}

void ct_cache_advance(ct_cache_reader *reader) {
    reader->next = (ct_cache_entry){0};
    entry_header header;
    if (!reader->file || fread(&header, sizeof header, 1, reader->file) != 1 ||
        header.key_size == 0 || header.key_size > MAX_ENTRY_BYTES || header.size > MAX_ENTRY_BYTES)
        return;
    ctpipe_error ignored;
    char *buffer = ct_resize(reader->buffer, header.key_size + header.size, 1, &ignored);
    if (!buffer)
        return;
    reader->buffer = buffer;
    ct_cache_entry entry = {buffer, header.stamp, buffer + header.key_size, header.size};
    if (fread(buffer, header.key_size + header.size, 1, reader->file) == 1 &&
        buffer[header.key_size - 1] == '\0' && checksum_of(&entry) == header.checksum)
        reader->next = entry;
}

ct_cache_entry ct_cache_find(ct_cache_reader *reader, const char *key, ct_arena *arena) {
    const ct_cache_entry *next = &reader->next;
    while (next->key && strcmp(next->key, key) < 0)
        ct_cache_advance(reader);
    ctpipe_error ignored;
    bool is_found = next->key && strcmp(next->key, key) == 0;
    const char *bytes = is_found ? ct_arena_copy(arena, next->bytes, next->size, &ignored) : NULL;
    return bytes ? (ct_cache_entry){key, next->stamp, bytes, next->size}
                 : (ct_cache_entry){.key = key};
}

void ct_cache_close(ct_cache_reader *reader) {
    if (reader->file)
        (void)fclose(reader->file);
    ct_free(reader->buffer);
    *reader = (ct_cache_reader){0};
}

/* ---- Writing ---- */

void ct_cache_begin(ct_cache_writer *writer, const ct_folder *folder, const char *name) {
    *writer = (ct_cache_writer){.folder = folder};
    (void)snprintf(writer->path, sizeof writer->path, CT_CACHE_FOLDER "/%s", name);
    (void)snprintf(writer->staged, sizeof writer->staged, "%s.new", writer->path);
    ct_arena arena = {0};
    const char *path = ct_path_join(&arena, folder->path, writer->staged, &writer->error);
    struct stat area;
    /* A link in the folder's place could lead anywhere. */
    if (path && ct_folder_look(folder, CT_CACHE_FOLDER, &area, &writer->error) == CTPIPE_OK &&
        (area.st_mode == 0 || S_ISDIR(area.st_mode)))
        (void)ct_outfile_create(path, path, &writer->file, &writer->error);
    ct_arena_free(&arena);
}

static void flush(ct_cache_writer *writer) {
    ct_text *pending = &writer->pending;
    if (pending->failed)
        (void)ct_fail_memory(&writer->error);
    if (writer->error.status == CTPIPE_OK)
        (void)ct_outfile_append(writer->file, pending->data, pending->length, &writer->error);
    pending->length = 0;
}

void ct_cache_add(ct_cache_writer *writer, const ct_cache_entry *entry) {
    if (!writer->file || entry->stamp == 0)
        return;
    entry_header header = {checksum_of(entry), entry->stamp, strlen(entry->key) + 1, entry->size};
    ct_text_append(&writer->pending, &header, sizeof header);
    ct_text_append(&writer->pending, entry->key, header.key_size);
    ct_text_append(&writer->pending, entry->bytes, entry->size);
    if (writer->pending.length >= FLUSH_BYTES)
        flush(writer);
}

void ct_cache_end(ct_cache_writer *writer, bool is_complete) {
    if (writer->file) {
        flush(writer);
        ctpipe_status status = is_complete ? writer->error.status : CTPIPE_ERROR_CANCELLED;
        if (ct_outfile_finish(writer->file, status, NULL, &writer->error) == CTPIPE_OK)
            (void)ct_folder_move(writer->folder, writer->staged, writer->path, &writer->error);
    }
    ct_text_free(&writer->pending);
}
