/* Reading NRRD: a text header with the voxels after it (.nrrd) or beside it (.nhdr). */
#include "core/volume/volume.h"
#include "io/formats/format.h"
#include "io/formats/nrrd/axes.h"
#include "io/formats/nrrd/slicer.h"
#include "io/voxels/block.h"
#include "io/voxels/structures.h"

#include <string.h>

#define SAVE_AGAIN "save it again as raw or gzip, as 3D Slicer and SimpleITK do"

/* The block, and what has to be done to its voxels once they are read. */
typedef struct storage {
    const void *block;
    int64_t interleaved; /* frames to be pulled apart, since they change fastest; or 1 */
    bool are_masks;      /* see ct_slicer_add_segments */
} storage;

/* ---- Opening ---- */

static bool probe(const ct_opening *opening) {
    const ct_span *start = &opening->reader->unread;
    return start->size >= 7 && memcmp(start->bytes, "NRRD000", 7) == 0;
}

static ctpipe_status parse_encoding(const ct_nrrd_header *header, ct_encoding *encoding,
                                    ctpipe_error *error) {
    static const char *const TYPES[] = {
        [CT_STORED_UINT8] = "uchar|unsigned char|uint8|uint8_t",
        [CT_STORED_INT8] = "signed char|int8|int8_t",
        [CT_STORED_UINT16] = "ushort|unsigned short|unsigned short int|uint16|uint16_t",
        [CT_STORED_INT16] = "short|short int|signed short|signed short int|int16|int16_t",
        [CT_STORED_UINT32] = "uint|unsigned int|uint32|uint32_t",
        [CT_STORED_INT32] = "int|signed int|int32|int32_t",
        [CT_STORED_UINT64] = "ulonglong|unsigned long long|unsigned long long int|uint64|uint64_t",
        [CT_STORED_INT64] = ("longlong|long long|long long int|signed long long|"
                             "signed long long int|int64|int64_t"),
        [CT_STORED_FLOAT16] = "",
        [CT_STORED_FLOAT32] = "float",
        [CT_STORED_FLOAT64] = "double",
    };
    const char *name = header->fields[CT_NRRD_TYPE], *endian = header->fields[CT_NRRD_ENDIAN];
    ct_stored_type type = 0;
    while (type < CT_COUNT(TYPES) && !ct_nrrd_is_one_of(name, TYPES[type]))
        type++;
    if (type == CT_COUNT(TYPES))
        return ct_nrrd_refuse(error, "its type \"%.40s\" is no number type of NRRD", name);
    *encoding = (ct_encoding){.type = type, .slope = 1};
    if (ct_stored_traits_of(type)->size == 1)
        return CTPIPE_OK;
    if (!endian || !ct_nrrd_is_one_of(endian, "little|big"))
        return ct_nrrd_refuse(error, "its header needs \"endian: little\" or \"endian: big\"");
    encoding->swapped = ct_nrrd_is_one_of(endian, "big") != CT_HOST_IS_BIG_ENDIAN;
    return CTPIPE_OK;
}

static ctpipe_status parse_packing(const ct_nrrd_header *header, ct_block *block,
                                   ctpipe_error *error) {
    const char *encoding = header->fields[CT_NRRD_ENCODING];
    const char *lines = header->fields[CT_NRRD_LINE_SKIP];
    const char *bytes = header->fields[CT_NRRD_BYTE_SKIP];
    bool is_gzip = ct_nrrd_is_one_of(encoding, "gzip|gz");
    if (!is_gzip && !ct_nrrd_is_one_of(encoding, "raw"))
        return ct_nrrd_refuse(error, "its encoding \"%.40s\" is not supported; " SAVE_AGAIN,
                              encoding);
    if (lines && strcmp(lines, "0") != 0)
        return ct_nrrd_refuse(error, "a 'line skip' is not supported; " SAVE_AGAIN);
    if (bytes && !ct_nrrd_parse_whole(bytes, is_gzip ? 0 : CT_BLOCK_AT_END, 0x1p53, &block->offset))
        return ct_nrrd_refuse(error,
                              "its 'byte skip' cannot be \"%.40s\"; give the number of bytes "
                              "before the voxels",
                              bytes);
    block->packing = is_gzip ? CT_PACKING_GZIP : CT_PACKING_NONE;
    block->start = header->fields[CT_NRRD_DATA_FILE] ? 0 : header->length;
    return CTPIPE_OK;
}

/* Several values in a voxel are a colour, or else frames. */
static ctpipe_status take_components(ct_nrrd_components components, ct_block *block, ct_scan *scan,
                                     storage *stored, ctpipe_error *error) {
    if (components.may_be_colour && block->encoding.type == CT_STORED_UINT8) {
        block->encoding.type = components.count == 3 ? CT_STORED_RGB24 : CT_STORED_RGBA32;
    } else if (components.count > 1) {
        if (scan->frames > 1)
            return ct_nrrd_refuse(error, "it has further axes both before and after those of "
                                         "space; save the volume that you want as a 3D file");
        scan->frames = stored->interleaved = components.count;
    }
    return CTPIPE_OK;
}

static ctpipe_status parse_header(ct_nrrd_header *header, const ctpipe_grid *image_grid,
                                  ct_block *block, ct_scan *scan, storage *stored,
                                  ctpipe_error *error) {
    for (ct_nrrd_field field = CT_NRRD_DIMENSION; field <= CT_NRRD_ENCODING; field++)
        if (!header->fields[field])
            return ct_nrrd_refuse(error, "its header has no '%s'", ct_nrrd_field_name(field));
    ct_nrrd_components components;
    CT_TRY(parse_packing(header, block, error));
    CT_TRY(parse_encoding(header, &block->encoding, error));
    CT_TRY(ct_nrrd_read_axes(header, scan, &components, error));
    bool is_segmentation = ct_slicer_is_segmentation(header);
    components.may_be_colour &= !is_segmentation;
    CT_TRY(take_components(components, block, scan, stored, error));
    if (!is_segmentation || !scan->settings.as_labels)
        return CTPIPE_OK;
    CT_TRY(ct_slicer_add_segments(header, image_grid, scan, &stored->are_masks, error));
    if (scan->structures) {
        scan->structures->layers_are_interleaved = stored->interleaved > 1;
        stored->interleaved = 1;
    }
    return CTPIPE_OK;
}

static ctpipe_status open_header(ct_nrrd_header *header, const ct_opening *opening, ct_scan *scan,
                                 ctpipe_error *error) {
    storage *stored = ct_arena_alloc(scan->warnings->arena, 1, sizeof *stored, error);
    if (!stored)
        return CTPIPE_ERROR_MEMORY;
    stored->interleaved = 1;
    ct_block block = {0};
    CT_TRY(ct_nrrd_read_header(opening->reader, header, error));
    if (parse_header(header, opening->image_grid, &block, scan, stored, error) != CTPIPE_OK)
        return ct_blame(error, "%s", scan->path);
    CT_TRY(ct_block_add_files(scan, opening->reader, header->fields[CT_NRRD_DATA_FILE], "data file",
                              error));
    CT_TRY(ct_block_plan(&block, scan, error));
    stored->block = scan->format_state;
    scan->format_state = stored;
    if (stored->interleaved > 1 || stored->are_masks)
        scan->device_read_bytes = 0;
    if (stored->interleaved == 1)
        return CTPIPE_OK;
    if (scan->frames > CT_MAX_VOXELS / ct_voxel_count(&scan->grid))
        return ct_fail_input(error, CT_CAUSE_PAST_LIMIT,
                             "%s: its frames together are past the limit of %lld voxels",
                             scan->path, (long long)CT_MAX_VOXELS);
    scan->peak_bytes += ct_volume_bytes(&scan->grid, scan->type) * (size_t)scan->frames;
    return CTPIPE_OK;
}

static ctpipe_status open_nrrd(const ct_opening *opening, ct_scan *scan, ctpipe_error *error) {
    ct_nrrd_header header = {0};
    ctpipe_status status = open_header(&header, opening, scan, error);
    ct_arena_free(&header.arena);
    return status;
}

/* ---- Reading ---- */

CT_INLINE void pick(char *restrict to, const char *restrict from, size_t size, int64_t step,
                    int64_t count) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + (size_t)i * size, from + (size_t)(i * step) * size, size);
}

/* Replaces `volume`, which has all the frames as they are stored, by what the scan asks for: one
 * frame, or all of them one after another. */
static ctpipe_status pull_apart(ct_exec *exec, const ct_scan *scan, int64_t frames,
                                ctpipe_volume *volume) {
    int64_t count = ct_voxel_count(&volume->grid) / frames;
    int64_t first = scan->frames > 1 ? scan->settings.frame : 0;
    size_t size = ct_type_size(volume->type);
    char *stored = volume->voxels;
    volume->grid = scan->grid;
    volume->voxels =
        exec->host->take(exec->host, ct_volume_bytes(&scan->grid, volume->type), exec->error);
    for (int64_t i = 0; volume->voxels && i < frames / scan->frames; i++) {
        char *to = (char *)volume->voxels + (size_t)(i * count) * size;
        const char *from = stored + (size_t)(first + i) * size;
        /* A constant size turns the copy into one move. */
        if (size == 1)
            pick(to, from, 1, frames, count);
        else if (size == 2)
            pick(to, from, 2, frames, count);
        else
            pick(to, from, 4, frames, count);
    }
    exec->host->give(exec->host, stored);
    return volume->voxels ? CTPIPE_OK : ct_failure(exec->error);
}

static ctpipe_status read_nrrd(ct_exec *exec, ct_scan *scan, const ct_voxel_observer *observer,
                               ctpipe_volume *volume) {
    const storage *stored = scan->format_state;
    bool is_final = stored->interleaved == 1 && !stored->are_masks;
    ct_scan block = *scan;
    block.format_state = stored->block;
    if (stored->interleaved > 1) {
        block.grid.size[2] *= scan->frames;
        block.frames = 1;
    }
    CT_TRY(ct_block_read(exec, &block, is_final ? observer : NULL, volume));
    scan->read_in_pieces = block.read_in_pieces;
    if (stored->interleaved > 1)
        CT_TRY(pull_apart(exec, scan, stored->interleaved, volume));
    int64_t count = ct_voxel_count(&volume->grid);
    for (int64_t i = 0; stored->are_masks && i < count; i++)
        ct_store_key(volume->voxels, volume->type, i,
                     ct_load_key(volume->voxels, volume->type, i) != 0);
    if (!is_final && observer)
        observer->see(observer->context, volume->voxels, volume->type, count);
    return CTPIPE_OK;
}

static bool read_on_device(ct_exec *exec, ct_scan *scan, ct_view *view) {
    ct_scan block = *scan;
    block.format_state = ((const storage *)scan->format_state)->block;
    return ct_block_read_on_device(exec, &block, view);
}

const ct_format ct_nrrd_format = {
    .name = "NRRD",
    .extensions = {".nrrd", ".nhdr"},
    .yields_in_searches = true,
    .probe = probe,
    .open = open_nrrd,
    .read = read_nrrd,
    .read_on_device = read_on_device,
};
