/* Any bytes as a manifest: it is refused as bad usage, or its rows survive being written as plain
 * CSV and read again. */
#include "core/base/text.h"
#include "pipeline/inputs/manifest.h"
#include "tests/fuzz/fuzz.h"

static void add_cell(ct_text *text, const char *cell, const char *end) {
    ct_text_add(text, "\"");
    for (; cell && *cell; cell++)
        ct_text_append(text, *cell == '"' ? "\"\"" : cell, *cell == '"' ? 2 : 1);
    ct_text_printf(text, "\"%s", end);
}

static bool same(const char *a, const char *b) {
    return a && b ? *a && strcmp(a, b) == 0 : a == b;
}

static void read_again(ct_arena *arena, const ct_manifest *first) {
    ct_text text = {0};
    ct_text_add(&text, "image,case,labels\n");
    for (size_t i = 0; i < first->row_count; i++) {
        add_cell(&text, first->rows[i].image, ",");
        add_cell(&text, first->rows[i].name, ",");
        add_cell(&text, first->rows[i].labels, "\n");
    }
    ct_manifest second;
    ctpipe_error error;
    const char *path = fuzz_file("again.csv", text.data, text.length);
    fuzz_require(ct_manifest_load(arena, path, &(ct_warnings){.arena = arena}, &second, &error) ==
                 CTPIPE_OK);
    fuzz_require(second.row_count == first->row_count);
    for (size_t i = 0; i < first->row_count; i++) {
        const ct_manifest_row *a = &first->rows[i], *b = &second.rows[i];
        fuzz_require(a->image && a->line > (i > 0 ? a[-1].line : 1));
        fuzz_require(same(a->image, b->image) && same(a->name, b->name) &&
                     same(a->labels, b->labels));
    }
    ct_text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ct_arena arena = {0};
    ct_manifest manifest;
    ctpipe_error error;
    const char *path = fuzz_file("list.csv", data, size);
    ctpipe_status status =
        ct_manifest_load(&arena, path, &(ct_warnings){.arena = &arena}, &manifest, &error);
    if (status == CTPIPE_OK)
        read_again(&arena, &manifest);
    else
        fuzz_require(status == CTPIPE_ERROR_USAGE && strstr(error.message, "/list.csv:"));
    ct_arena_free(&arena);
    return 0;
}

void fuzz_make_seeds(void) {
    static const char wide[] = "\xff\xfei\0m\0a\0g\0e\0\r\0\n\0\xe9\0.\0n\0i\0i\0";
    fuzz_seed(wide, sizeof wide - 1);
    fuzz_seed_text("case,image,labels\n007,s/a.nii,l/a.nii\n\nb, s\\b.nii ,\ncase,image,labels\n");
    fuzz_seed_text(
        "\ufeffTitle\r\nLabels;\"my\nnotes\";Image\r\n=\"l\";\"a \"\"b\"\"\";\u00a0x\r\n");
    fuzz_seed_text("image\tcase\nM\xfcller.nii\t\"a\tb\"\n");
}
