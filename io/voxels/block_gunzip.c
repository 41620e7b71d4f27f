#include "io/voxels/block_gunzip.h"

#include "core/exec/buffers.h"
#include "core/volume/volume.h"
#include "io/file/reader.h"

#include <stdatomic.h>

typedef struct frame_sink {
    ct_values *values;
    const ct_encoding *encoding;
    ct_frame_place place;
    int64_t passed;
    uint8_t split[sizeof(double)]; /* the start of a voxel that the next bytes complete */
    size_t split_size;
    /* Bytes of the volume: those that it is sure to fill, and where the next page is cleared. */
    size_t certain;
    atomic_size_t cleared;
} frame_sink;

static bool add_bytes(frame_sink *sink, const uint8_t *bytes, const uint8_t *end) {
    size_t size = ct_stored_traits_of(sink->encoding->type)->size;
    while (bytes < end) {
        const uint8_t *voxels = bytes;
        size_t count = (size_t)(end - bytes) / size;
        if (count > 0 && sink->split_size == 0) {
            bytes += count * size;
        } else {
            sink->split[sink->split_size++] = *bytes++;
            if (sink->split_size < size)
                continue;
            voxels = sink->split;
            count = 1;
            sink->split_size = 0;
        }
        if (ct_values_add(sink->values, sink->encoding, voxels, (int64_t)count) != CTPIPE_OK)
            return false;
    }
    return true;
}

static bool take_bytes(void *context, const uint8_t *bytes, size_t size) {
    frame_sink *sink = context;
    int64_t begin = CT_MAX(sink->place.begin - sink->passed, 0);
    int64_t end = CT_MIN(sink->place.end - sink->passed, (int64_t)size);
    sink->passed += (int64_t)size;
    /* The page being filled and the next are left to this thread, or both would clear them. */
    size_t taken = (size_t)sink->values->count * ct_type_size(sink->values->type) + CT_HUGE_PAGE;
    if (atomic_load(&sink->cleared) < taken)
        atomic_store(&sink->cleared, taken);
    return begin >= end || add_bytes(sink, bytes + begin, bytes + end);
}

/* Clearing fresh pages takes longer than filling them, and need not go in order. */
static bool clear_a_page(void *context) {
    frame_sink *sink = context;
    char *voxels = sink->values->voxels;
    size_t at = atomic_fetch_add(&sink->cleared, CT_HUGE_PAGE);
    if (at < sink->certain)
        ct_buffer_populate(voxels + at, voxels + sink->certain);
    return at < sink->certain;
}

static bool read_whole(frame_sink *sink, ct_infile *file, ct_file_facts *facts) {
    ct_exec *exec = sink->values->exec;
    if (ct_infile_skip(file, sink->place.plain, exec->error) != CTPIPE_OK)
        return false;
    ct_gunzip_request request = {.source = ct_infile_as_gzip_source(file),
                                 .size = sink->place.total,
                                 .take = take_bytes,
                                 .prepare = clear_a_page,
                                 .context = sink};
    return ct_infile_check_same(file, facts, exec->error) == CTPIPE_OK &&
           ct_gunzip(exec, &request) && ct_infile_finish(file, facts, exec->error) == CTPIPE_OK;
}

bool ct_block_gunzip(ct_values *values, const ct_encoding *encoding, ct_frame_place place,
                     ct_file_facts *file) {
    ctpipe_error *error = values->exec->error, before = *error;
    frame_sink sink = {.values = values,
                       .encoding = encoding,
                       .place = place,
                       .certain = ct_volume_bytes(&values->scan->grid, values->type)};
    ct_infile *opened;
    bool is_read =
        ct_infile_open(file->path, &opened, error) == CTPIPE_OK && read_whole(&sink, opened, file);
    ct_infile_close(opened);
    if (!is_read) {
        *error = before;
        ct_values_restart(values);
    }
    return is_read;
}
