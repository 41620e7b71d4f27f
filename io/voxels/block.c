#include "io/voxels/block.h"

#include "core/volume/grid.h"
#include "core/volume/volume.h"
#include "io/file/path.h"
#include "io/voxels/block_device.h"

#include <inttypes.h>

/* With the compressed bytes it comes from, a piece stays in a core's own cache. */
enum { PIECE_BYTES = 256 * 1024, READER_BYTES = 1 << 20 };

static ct_file_facts *data_file(const ct_scan *scan) {
    return &scan->files[scan->file_count - 1];
}

static int64_t frame_bytes(const ct_block *block, const ct_scan *scan) {
    return ct_voxel_count(&scan->grid) * (int64_t)ct_stored_traits_of(block->encoding.type)->size;
}

/* Where the chosen frame lies among the unpacked bytes. */
static ct_frame_place frame_place(const ct_block *block, const ct_scan *scan) {
    int64_t bytes = frame_bytes(block, scan), frame = scan->frames > 1 ? scan->settings.frame : 0;
    int64_t begin = block->offset + frame * bytes;
    return (ct_frame_place){begin, begin + bytes, block->offset + scan->frames * bytes,
                            block->start};
}

static bool suits_gunzip(const ct_block *block, const ct_scan *scan) {
    return block->packing == CT_PACKING_GZIP &&
           ct_gunzip_suits(data_file(scan)->bytes - block->start,
                           block->offset + scan->frames * frame_bytes(block, scan));
}

double ct_block_spacing(const ctpipe_grid *grid, int axis, double stated) {
    double length = ct_grid_column_length(grid, axis);
    return fabs(stated - length) <= 1e-5 * fmin(length, 1) ? stated : length;
}

ctpipe_status ct_block_add_file(ct_scan *scan, const ct_file_facts *facts, ctpipe_error *error) {
    ct_arena *arena = scan->warnings->arena;
    if (!scan->files)
        scan->files = ct_arena_alloc(arena, 2, sizeof *scan->files, error);
    char *path = scan->files ? ct_arena_copy(arena, facts->path, strlen(facts->path), error) : NULL;
    if (!path)
        return CTPIPE_ERROR_MEMORY;
    scan->files[scan->file_count++] = *facts;
    data_file(scan)->path = path;
    return CTPIPE_OK;
}

ctpipe_status ct_block_add_files(ct_scan *scan, ct_reader *reader, const char *data_name,
                                 const char *field, ctpipe_error *error) {
    ct_file_facts facts = reader->facts;
    if (!data_name)
        return ct_block_add_file(scan, &facts, error);
    CT_TRY(ct_infile_finish(reader->file, &facts, error));
    CT_TRY(ct_block_add_file(scan, &facts, error));
    ct_arena *arena = scan->warnings->arena;
    const char *folder = ct_path_folder(arena, scan->path, error);
    const char *path = folder ? ct_path_join(arena, folder, data_name, error) : NULL;
    if (!path)
        return CTPIPE_ERROR_MEMORY;
    if (ct_file_stat(path, &facts, error) != CTPIPE_OK)
        return ct_blame(error, "%s: its %s", scan->path, field);
    return ct_block_add_file(scan, &facts, error);
}

/* Settles the offset too. */
static ctpipe_status check_room(ct_block *block, const ct_scan *scan, ctpipe_error *error) {
    const ct_file_facts *file = data_file(scan);
    int64_t bytes, end;
    if (__builtin_mul_overflow(frame_bytes(block, scan), scan->frames, &bytes) ||
        __builtin_add_overflow(bytes, CT_MAX(block->offset, 0), &end))
        return ct_fail_input(error, CT_CAUSE_BAD_HEADER, "%s: its dimensions overflow", scan->path);
    int64_t ratio = block->packing == CT_PACKING_NONE ? 1 : CT_INFLATE_MAX_RATIO;
    if (end / ratio > file->bytes - block->start)
        return ct_fail_input(
            error, CT_CAUSE_CUT_SHORT,
            "%s: the file is cut short or its dimensions are wrong: they need %" PRId64
            " bytes, more than its %" PRId64 "%s bytes can hold",
            file->path, end, CT_MAX(file->bytes - block->start, 0), ratio > 1 ? " compressed" : "");
    if (block->offset == CT_BLOCK_AT_END)
        block->offset = file->bytes - block->start - bytes;
    return CTPIPE_OK;
}

ctpipe_status ct_block_plan(const ct_block *block, ct_scan *scan, ctpipe_error *error) {
    if (ct_grid_check(&scan->grid, CTPIPE_ERROR_INPUT, error) != CTPIPE_OK)
        return ct_blame(error, "%s", scan->path);
    ct_block *kept = ct_arena_alloc(scan->warnings->arena, 1, sizeof *kept, error);
    if (!kept)
        return CTPIPE_ERROR_MEMORY;
    *kept = *block;
    kept->frames = scan->frames;
    CT_TRY(check_room(kept, scan, error));
    CT_TRY(ct_values_plan(&block->encoding, 1, scan, error));
    scan->peak_bytes = scan->peak_bytes * (scan->z_fastest ? 2 : 1) + READER_BYTES;
    if (suits_gunzip(kept, scan)) {
        scan->peak_bytes += ct_gunzip_bytes(data_file(scan)->bytes);
        scan->read_speedup = CT_GUNZIP_SPEEDUP;
        if (!scan->z_fastest)
            scan->device_read_bytes = ct_block_device_bytes(
                scan, &kept->encoding, frame_place(kept, scan), data_file(scan));
    }
    scan->compressed = block->packing != CT_PACKING_NONE;
    scan->format_state = kept;
    return CTPIPE_OK;
}

typedef struct reading {
    ct_exec *exec;
    ct_scan *scan;
    const ct_block *block;
    ct_reader reader;
    uint8_t *piece;
    ct_values values;
} reading;

/* Reads rather than seeks, since every byte goes into a checksum. */
static ctpipe_status skip(reading *r, int64_t bytes) {
    for (; bytes > 0; bytes -= PIECE_BYTES) {
        CT_TRY(ct_poll(r->exec));
        CT_TRY(ct_reader_need(&r->reader, r->piece, (size_t)CT_MIN(bytes, PIECE_BYTES), "data",
                              r->exec->error));
    }
    return CTPIPE_OK;
}

static ctpipe_status read_frame(reading *r) {
    int64_t size = (int64_t)ct_stored_traits_of(r->block->encoding.type)->size;
    for (int64_t left = ct_voxel_count(&r->scan->grid); left > 0;) {
        CT_TRY(ct_poll(r->exec));
        int64_t count = CT_MIN(left, PIECE_BYTES / size);
        void *place = ct_values_place(&r->values);
        void *stored = place ? place : r->piece;
        CT_TRY(ct_reader_need(&r->reader, stored, (size_t)(count * size), "data", r->exec->error));
        CT_TRY(ct_values_add(&r->values, &r->block->encoding, stored, count));
        left -= count;
    }
    return CTPIPE_OK;
}

/* Only the very end proves compressed data whole. */
static ctpipe_status read_to_end(reading *r) {
    ctpipe_error *error = r->exec->error;
    uint8_t extra = 0;
    for (size_t got = PIECE_BYTES; got == PIECE_BYTES;) {
        CT_TRY(ct_poll(r->exec));
        CT_TRY(ct_reader_read(&r->reader, r->piece, PIECE_BYTES, &got, error));
        for (size_t i = 0; i < got; i++)
            extra |= r->piece[i];
    }
    if (extra || r->reader.has_junk)
        CT_TRY(
            ct_warn(r->scan->warnings, error, "trailing_data",
                    "%s: more data follows the voxels that the header describes; it was left out",
                    r->reader.facts.path));
    return ct_infile_finish(r->reader.file, data_file(r->scan), error);
}

static ctpipe_status read_file(reading *r) {
    ctpipe_error *error = r->exec->error;
    const ct_file_facts *file = data_file(r->scan);
    r->piece = ct_resize(NULL, PIECE_BYTES, 1, error);
    if (!r->piece)
        return CTPIPE_ERROR_MEMORY;
    CT_TRY(ct_reader_open(file->path, &r->reader, error));
    CT_TRY(ct_infile_check_same(r->reader.file, file, error));

    ct_frame_place place = frame_place(r->block, r->scan);
    CT_TRY(skip(r, r->block->start));
    CT_TRY(ct_reader_unpack(&r->reader, r->block->packing, error));
    CT_TRY(skip(r, place.begin));
    CT_TRY(read_frame(r));
    CT_TRY(skip(r, place.total - place.end));
    return read_to_end(r);
}

/* Replaces voxels stored z fastest by the same ones x fastest. */
static ctpipe_status reverse_axes(reading *r) {
    ct_allocator *host = r->exec->host;
    const int64_t *n = r->scan->grid.size;
    int64_t depth = n[2] / r->block->frames; /* of one frame: they are read as a stack */
    const char *from = r->values.voxels;
    size_t size = ct_type_size(r->values.type);
    char *to = host->take(host, ct_volume_bytes(&r->scan->grid, r->values.type), r->exec->error);
    if (!to)
        return CTPIPE_ERROR_MEMORY;
    for (int64_t y = 0; y < n[1] && !ct_cancelled(r->exec); y++)
        for (int64_t z = 0; z < n[2]; z++) {
            int64_t stored_z = z % depth * r->block->frames + z / depth;
            for (int64_t x = 0; x < n[0]; x++)
                memcpy(to + (size_t)((z * n[1] + y) * n[0] + x) * size,
                       from + (size_t)((x * n[1] + y) * n[2] + stored_z) * size, size);
        }
    host->give(host, r->values.voxels);
    r->values.voxels = to;
    return ct_poll(r->exec);
}

ctpipe_status ct_block_read(ct_exec *exec, ct_scan *scan, const ct_voxel_observer *observer,
                            ctpipe_volume *volume) {
    reading r = {.exec = exec, .scan = scan, .block = scan->format_state};
    if (scan->z_fastest && scan->frames > 1)
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT,
                       "%s: its volumes are interleaved, so one cannot be read alone; save it in "
                       "C order",
                       scan->path);
    CT_TRY(ct_values_begin(&r.values, exec, scan, observer));
    scan->read_in_pieces =
        suits_gunzip(r.block, scan) &&
        ct_block_gunzip(&r.values, &r.block->encoding, frame_place(r.block, scan), data_file(scan));
    ctpipe_status status = scan->read_in_pieces ? CTPIPE_OK : read_file(&r);
    ct_reader_close(&r.reader);
    ct_free(r.piece);
    if (status == CTPIPE_OK && scan->z_fastest)
        status = reverse_axes(&r);
    return ct_values_finish(&r.values, status, volume);
}

bool ct_block_read_on_device(ct_exec *exec, ct_scan *scan, ct_view *view) {
    const ct_block *block = scan->format_state;
    return ct_block_to_device(exec, scan, &block->encoding, frame_place(block, scan),
                              data_file(scan), view);
}
