/* Opening NIfTI-1 and NIfTI-2, as one file or as a .hdr and .img pair. */
#include "core/base/letter_case.h"
#include "core/base/text.h"
#include "core/volume/volume.h"
#include "io/formats/format.h"
#include "io/formats/nifti/geometry.h"
#include "io/voxels/block.h"

#include <string.h>
#include <unistd.h>

/* Small enough for NIfTI-1's float vox_offset to be exact when they are written again. */
#define EXTENSIONS_LIMIT (16 * CT_MIB)

/* ---- Pairs ---- */

/* Where `extension`, perhaps followed by .gz, ends the path; else NULL. */
static const char *find_extension(const char *path, const char *extension) {
    size_t length = strlen(path) - (ct_ends_with(path, ".gz") ? 3 : 0);
    return length >= 4 && ct_same_start(path + length - 4, extension, 4) ? path + length - 4 : NULL;
}

/* The file with `extension` in place of `old`, or NULL. Each spelling that exists is a
 * candidate, and the one most like `old` comes first. */
static ctpipe_status find_partner(ct_arena *arena, const char *path, const char *old,
                                  const char *extension, const char **partner,
                                  ctpipe_error *error) {
    char *name = ct_arena_printf(arena, error, "%s.gz", path);
    if (!name)
        return CTPIPE_ERROR_MEMORY;
    char *ending = name + (old - path);
    bool zipped = old[4] != '\0';
    const char *zips[] = {old + 4, zipped ? "" : ".gz", zipped ? ".gz" : ".GZ"};
    for (size_t zip = 0; zip < CT_COUNT(zips); zip++)
        for (int changes = 0; changes < 8; changes++) {
            for (int i = 1; i <= 3; i++) {
                bool upper = (old[i] <= 'Z') != (changes >> (i - 1) & 1);
                ending[i] = (char)(upper ? extension[i] - 'a' + 'A' : extension[i]);
            }
            memcpy(ending + 4, zips[zip], strlen(zips[zip]) + 1);
            if (access(name, F_OK) == 0) {
                *partner = name;
                return CTPIPE_OK;
            }
        }
    *partner = NULL;
    return CTPIPE_OK;
}

static ctpipe_status find_header(ct_arena *arena, const char *path, const char **header_path,
                                 ctpipe_error *error) {
    const char *extension = find_extension(path, ".img"), *partner = NULL;
    if (extension)
        CT_TRY(find_partner(arena, path, extension, ".hdr", &partner, error));
    *header_path = partner ? partner : path;
    return CTPIPE_OK;
}

/* Leaves `data_path` NULL for a single file. Writers disagree on the magic, so names count too. */
static ctpipe_status find_data(const ct_nifti_fields *fields, const char *header_path,
                               const ct_scan *scan, const char **data_path, ctpipe_error *error) {
    const char *extension = find_extension(header_path, ".hdr");
    *data_path = header_path != scan->path ? scan->path : NULL;
    if (extension && !*data_path)
        CT_TRY(
            find_partner(scan->warnings->arena, header_path, extension, ".img", data_path, error));
    if (!*data_path && fields->says_pair && (extension || fields->voxel_offset == 0))
        return ct_fail_input(error, CT_CAUSE_MISSING_FILE,
                             "%s: this is the header of a .hdr and .img pair, and the .img is "
                             "missing; put it beside the .hdr",
                             header_path);
    return CTPIPE_OK;
}

static ctpipe_status add_header_file(ct_reader *reader, ct_scan *scan, ctpipe_error *error) {
    uint8_t rest[4096];
    for (size_t got = sizeof rest; got == sizeof rest;)
        CT_TRY(ct_reader_read(reader, rest, sizeof rest, &got, error));
    ct_file_facts facts = reader->facts;
    CT_TRY(ct_infile_finish(reader->file, &facts, error));
    return ct_block_add_file(scan, &facts, error);
}

static ctpipe_status add_data_file(const char *path, ct_block *block, ct_scan *scan,
                                   ctpipe_error *error) {
    ct_reader reader;
    ctpipe_status status = ct_reader_open(path, &reader, error);
    if (status == CTPIPE_OK) {
        /* Raw voxels can start like gzip by chance, and then the size tells. */
        double raw_bytes = (double)ct_voxel_count(&scan->grid) * (double)scan->frames *
                           (double)ct_stored_traits_of(block->encoding.type)->size;
        bool is_raw =
            (double)(reader.facts.bytes - block->offset) == raw_bytes && !ct_ends_with(path, ".gz");
        block->packing = ct_reader_at_gzip(&reader) && !is_raw ? CT_PACKING_GZIP : CT_PACKING_NONE;
        status = ct_block_add_file(scan, &reader.facts, error);
    }
    ct_reader_close(&reader);
    return status;
}

/* ---- Extensions ---- */

/* Keeps the well-formed extensions at the start of `bytes`, in this machine's byte order. */
static void keep_extensions(uint8_t *bytes, size_t size, bool swapped, ct_metadata *metadata) {
    size_t end = 0;
    uint32_t head[2]; /* size and code */
    while (size - end >= sizeof head) {
        memcpy(head, bytes + end, sizeof head);
        for (int i = 0; i < 2 && swapped; i++)
            head[i] = __builtin_bswap32(head[i]);
        if (head[0] == 0 || head[0] % 16 != 0 || head[0] > size - end) {
            metadata->extensions_lost = head[0] != 0;
            break;
        }
        memcpy(bytes + end, head, sizeof head);
        end += head[0];
    }
    metadata->extensions = bytes;
    metadata->extension_bytes = end;
}

/* `room` is the most that can lie between the flag and the voxels. */
static ctpipe_status read_extensions(ct_reader *reader, int64_t room, bool swapped, ct_scan *scan,
                                     ctpipe_error *error) {
    uint8_t flag[CT_NIFTI_FLAG_SIZE] = {0};
    size_t got;
    CT_TRY(ct_reader_read(reader, flag, sizeof flag, &got, error));
    if (flag[0] == 0 || room <= 0)
        return CTPIPE_OK;
    size_t size = CT_MIN((size_t)room, EXTENSIONS_LIMIT);
    uint8_t *bytes = ct_arena_alloc(scan->warnings->arena, size, 1, error);
    if (!bytes)
        return CTPIPE_ERROR_MEMORY;
    CT_TRY(ct_reader_read(reader, bytes, size, &got, error));
    keep_extensions(bytes, got, swapped, &scan->metadata);
    return CTPIPE_OK;
}

/* ---- Opening ---- */

static ctpipe_status open_files(const ct_nifti_fields *fields, ct_reader *reader, ct_block *block,
                                ct_scan *scan, ctpipe_error *error) {
    const char *data_path;
    CT_TRY(find_data(fields, reader->facts.path, scan, &data_path, error));
    int64_t start = (fields->version == 1 ? CT_NIFTI1_SIZE : CT_NIFTI2_SIZE) + CT_NIFTI_FLAG_SIZE;
    int64_t room = reader->facts.bytes;
    if (reader->packing != CT_PACKING_NONE)
        room = CT_MIN(room, (int64_t)EXTENSIONS_LIMIT) * CT_INFLATE_MAX_RATIO;
    if (!data_path)
        room = CT_MIN(room, fields->voxel_offset - start);
    CT_TRY(read_extensions(reader, room, fields->encoding.swapped, scan, error));

    if (data_path) {
        block->offset = fields->voxel_offset;
        CT_TRY(add_header_file(reader, scan, error));
        return add_data_file(data_path, block, scan, error);
    }
    /* The standard takes an offset inside the header for the first byte after it. */
    block->offset = CT_MAX(fields->voxel_offset, start);
    block->packing = reader->packing;
    return ct_block_add_file(scan, &reader->facts, error);
}

/* NIfTI is the only format that comes gzipped as a whole. */
static bool probe(const ct_opening *opening) {
    const ct_reader *reader = opening->reader;
    return ct_reader_at_gzip(reader) ||
           ct_nifti_header_size(reader->unread.bytes, reader->unread.size) > 0;
}

static ctpipe_status read_header_bytes(ct_reader *reader, uint8_t header[CT_NIFTI2_SIZE],
                                       ctpipe_error *error) {
    if (ct_reader_at_gzip(reader))
        CT_TRY(ct_reader_unpack(reader, CT_PACKING_GZIP, error));
    size_t got;
    CT_TRY(ct_reader_read(reader, header, CT_NIFTI1_SIZE, &got, error));
    size_t size = ct_nifti_header_size(header, got);
    if (size == 0)
        return ct_format_refuse(reader->facts.path, header, got, reader->packing != CT_PACKING_NONE,
                                error);
    return ct_reader_need(reader, header + got, size - got, "header", error);
}

static ctpipe_status open_nifti(const ct_opening *opening, ct_scan *scan, ctpipe_error *error) {
    ct_reader *reader = opening->reader;
    uint8_t header[CT_NIFTI2_SIZE];
    CT_TRY(read_header_bytes(reader, header, error));
    ct_nifti_fields fields;
    if (ct_nifti_read_header(header, &fields, error) != CTPIPE_OK)
        return ct_blame(error, "%s", reader->facts.path);
    scan->format = fields.version == 1 ? "NIfTI-1" : "NIfTI-2";
    scan->frames = fields.frames;
    scan->metadata = fields.metadata;
    CT_TRY(ct_nifti_grid(&fields, scan, error));
    if (fields.unused_intercept != 0)
        CT_TRY(ct_warn(scan->warnings, error, "intercept_ignored",
                       "%s: its scl_inter of %s is not applied, because a scl_slope of 0 or NaN "
                       "means unscaled",
                       scan->path, ct_rounded(fields.unused_intercept, 7).text));
    ct_block block = {.encoding = fields.encoding};
    CT_TRY(open_files(&fields, reader, &block, scan, error));
    return ct_block_plan(&block, scan, error);
}

const ct_format ct_nifti_format = {
    .name = "NIfTI",
    .extensions = {".nii", ".nii.gz", ".hdr", ".hdr.gz"},
    .find_header = find_header,
    .probe = probe,
    .open = open_nifti,
    .read = ct_block_read,
    .read_on_device = ct_block_read_on_device,
};
