#include "tests/support/dicom_files.h"

#include "core/base/text.h"

#include <string.h>

typedef struct writer {
    ct_text bytes;
    test_dicom_syntax syntax;
} writer;

static const char *position_of(int z) {
    return test_format("-10\\20\\%g", 100 + 2.5 * z);
}

test_dicom test_dicom_slice(int z) {
    return (test_dicom){.sop_class = "1.2.840.10008.5.1.4.1.1.2",
                        .image_type = "ORIGINAL\\PRIMARY\\AXIAL",
                        .modality = "CT",
                        .description = "Chest 2.5",
                        .uid = "2.25.2",
                        .number = "2",
                        .position = position_of(z),
                        .orientation = "1\\0\\0\\0\\1\\0",
                        .pixel_spacing = "0.5\\0.75",
                        .slope = "1",
                        .intercept = "-1024",
                        .photometric = "MONOCHROME2",
                        .columns = TEST_DICOM_COLUMNS,
                        .rows = TEST_DICOM_ROWS,
                        .bits_allocated = 16,
                        .bits_stored = 12,
                        .high_bit = 11,
                        .z = z};
}

int64_t test_dicom_value(const test_dicom *file, int x, int y, int z) {
    if (file->pixels)
        return file->pixels[y * file->columns + x];
    int64_t span = (int64_t)1 << file->bits_stored;
    int64_t value = (x * 37 + y * 211 + z * 1009) * (span / 4096 + 1) % span;
    return file->is_signed ? value - span / 2 : value;
}

static void put_number(writer *out, uint64_t value, int size) {
    for (int i = 0; i < size; i++) {
        int place = out->syntax == TEST_DICOM_BIG_ENDIAN ? size - 1 - i : i;
        ct_text_append(&out->bytes, &(unsigned char){(unsigned char)(value >> 8 * place)}, 1);
    }
}

/* `vr` is NULL for the item of a sequence. */
static void put_head(writer *out, uint32_t tag, const char *vr, size_t length) {
    put_number(out, tag >> 16, 2);
    put_number(out, tag, 2);
    bool has_vr = vr && out->syntax != TEST_DICOM_IMPLICIT;
    bool is_long = !has_vr || strstr("OB OW SQ", vr);
    if (has_vr)
        ct_text_add(&out->bytes, vr);
    if (has_vr && is_long)
        put_number(out, 0, 2);
    put_number(out, length, is_long ? 4 : 2);
}

static void put_text(writer *out, uint32_t tag, const char *vr, const char *text) {
    if (!text)
        return;
    size_t length = strlen(text);
    put_head(out, tag, vr, length + length % 2);
    ct_text_add(&out->bytes, text);
    ct_text_append(&out->bytes, strcmp(vr, "UI") == 0 ? "" : " ", length % 2);
}

static void put_short(writer *out, uint32_t tag, int value) {
    put_head(out, tag, "US", 2);
    put_number(out, (uint64_t)value, 2);
}

/* Empties `content` into an element. */
static void put_nested(writer *out, uint32_t tag, const char *vr, writer *content) {
    put_head(out, tag, vr, content->bytes.length);
    if (content->bytes.length > 0)
        ct_text_append(&out->bytes, content->bytes.data, content->bytes.length);
    ct_text_free(&content->bytes);
    content->bytes = (ct_text){0};
}

static void put_item(writer *out, writer *content) {
    put_nested(out, 0xfffee000, NULL, content);
}

static void put_sequence_of_one(writer *out, uint32_t tag, writer *content) {
    writer items = {.syntax = out->syntax};
    put_item(&items, content);
    put_nested(out, tag, "SQ", &items);
}

static void put_preamble(writer *out, const test_dicom *file) {
    static const char *const syntaxes[] = {"1.2.840.10008.1.2.1", "1.2.840.10008.1.2",
                                           "1.2.840.10008.1.2.2"};
    writer meta = {0}, start = {0};
    put_head(&meta, 0x00020001, "OB", 2);
    put_number(&meta, 0x100, 2);
    put_text(&meta, 0x00020002, "UI", file->sop_class);
    put_text(&meta, 0x00020003, "UI", test_format("2.25.1%d", file->z));
    put_text(&meta, 0x00020010, "UI", syntaxes[file->syntax]);
    ct_text_append(&start.bytes, (char[128]){0}, 128);
    ct_text_add(&start.bytes, "DICM");
    put_head(&start, 0x00020000, "UL", 4);
    put_number(&start, meta.bytes.length, 4);
    ct_text_append(&start.bytes, meta.bytes.data, meta.bytes.length);
    ct_text_free(&meta.bytes);
    out->bytes = start.bytes;
}

static void put_functional_groups(writer *out, const test_dicom *file) {
    writer tags = {.syntax = out->syntax}, groups = tags, items = tags;
    put_text(&tags, 0x00200037, "DS", file->orientation);
    put_sequence_of_one(&groups, 0x00209116, &tags);
    put_text(&tags, 0x00280030, "DS", file->pixel_spacing);
    put_sequence_of_one(&groups, 0x00289110, &tags);
    put_sequence_of_one(out, 0x52009229, &groups);
    for (int frame = 0; frame < file->frames - file->unplaced_frames; frame++) {
        put_text(&tags, 0x00200032, "DS", position_of(file->z - frame));
        put_sequence_of_one(&groups, 0x00209113, &tags);
        put_text(&tags, 0x00281052, "DS", test_format("%d", -1000 - (file->z - frame)));
        put_text(&tags, 0x00281053, "DS", "1");
        put_sequence_of_one(&groups, 0x00289145, &tags);
        put_item(&items, &groups);
    }
    put_nested(out, 0x52009230, "SQ", &items);
}

static void put_pixels(writer *out, const test_dicom *file) {
    writer pixels = {.syntax = out->syntax};
    int shift = file->high_bit + 1 - file->bits_stored;
    uint64_t used = (((uint64_t)1 << file->bits_stored) - 1) << shift;
    for (int frame = 0; frame < CT_MAX(file->frames, 1); frame++)
        for (int i = 0; i < file->rows * file->columns; i++) {
            uint64_t word = (uint64_t)test_dicom_value(file, i % file->columns, i / file->columns,
                                                       file->z - frame)
                            << shift;
            put_number(&pixels, file->fills_unused_bits ? (word & used) | (0x5555 & ~used) : word,
                       file->bits_allocated / 8);
        }
    put_nested(out, 0x7fe00010, file->bits_allocated == 8 ? "OB" : "OW", &pixels);
}

static void put_image(writer *out, const test_dicom *file) {
    bool is_plain = file->frames == 0;
    put_text(out, 0x00200032, "DS", is_plain ? file->position : NULL);
    put_text(out, 0x00200037, "DS", is_plain ? file->orientation : NULL);
    put_short(out, 0x00280002, 1);
    put_text(out, 0x00280004, "CS", file->photometric);
    put_text(out, 0x00280008, "IS", is_plain ? NULL : test_format("%d", file->frames));
    put_short(out, 0x00280010, file->rows);
    put_short(out, 0x00280011, file->columns);
    put_text(out, 0x00280030, "DS", is_plain ? file->pixel_spacing : NULL);
    put_short(out, 0x00280100, file->bits_allocated);
    put_short(out, 0x00280101, file->bits_stored);
    put_short(out, 0x00280102, file->high_bit);
    put_short(out, 0x00280103, file->is_signed);
    for (int i = 0; i < file->padding_tags; i++) {
        put_head(out, 0x00280120 + (uint32_t)i, file->is_signed ? "SS" : "US", 2);
        put_number(out, (uint64_t)file->padding[i], 2);
    }
    put_text(out, 0x00281052, "DS", is_plain ? file->intercept : NULL);
    put_text(out, 0x00281053, "DS", is_plain ? file->slope : NULL);
    put_text(out, 0x00282110, "CS", file->lossy);
    if (!is_plain)
        put_functional_groups(out, file);
    put_pixels(out, file);
}

const char *test_dicom_write(const char *path, const test_dicom *file) {
    writer out = {.syntax = file->syntax};
    if (!file->is_bare)
        put_preamble(&out, file);
    put_text(&out, 0x00080008, "CS", file->image_type);
    put_text(&out, 0x00080016, "UI", file->sop_class);
    put_text(&out, 0x00080018, "UI", test_format("2.25.1%d", file->z));
    put_text(&out, 0x00080060, "CS", file->modality);
    put_text(&out, 0x0008103e, "LO", file->description);
    put_text(&out, 0x0020000e, "UI", file->uid);
    put_text(&out, 0x00200011, "IS", file->number);
    /* Instance numbers that are no guide to the order. */
    put_text(&out, 0x00200013, "IS", test_format("%d", file->z * 5 % 7));
    if (file->rows > 0)
        put_image(&out, file);
    assert_false(out.bytes.failed);
    test_write(path, out.bytes.data, out.bytes.length);
    ct_text_free(&out.bytes);
    return path;
}

void test_dicom_write_series(const char *folder, const char *prefix, test_dicom model, int count) {
    for (model.z = 0; model.z < count; model.z++) {
        model.position = model.position ? position_of(model.z) : NULL;
        test_dicom_write(test_format("%s/%s%d", folder, prefix, model.z), &model);
    }
}
