/* A brief as bytes, and back. One walk over its members serves both directions, so the two cannot
 * disagree. A member of a record that the reports use needs a line here. */
#include "pipeline/results/cache/brief.h"
#include "pipeline/results/cache/cache_file.h"

#include <math.h>
#include <string.h>

/* Raise it when the walk changes. */
enum { WALK_VERSION = 1 };

typedef struct walk {
    ct_text *out; /* NULL when unpacking, which uses the rest */
    ct_arena *arena;
    const char *in;
    size_t left;
    bool has_failed;
} walk;

static void walk_bytes(walk *self, void *member, size_t size) {
    if (self->out) {
        ct_text_append(self->out, member, size);
    } else if (size <= self->left) {
        memcpy(member, self->in, size);
        self->in += size;
        self->left -= size;
    } else {
        self->has_failed = true;
    }
}

#define WALK_VALUE(self, member) walk_bytes(self, &(member), sizeof(member))

static void walk_flag(walk *self, bool *flag) {
    uint8_t byte = *flag;
    WALK_VALUE(self, byte);
    *flag = byte != 0;
}

static void walk_text(walk *self, const char **text) {
    if (self->out) {
        ct_text_append(self->out, *text, strlen(*text) + 1);
        return;
    }
    size_t length = strnlen(self->in, self->left);
    self->has_failed |= length == self->left;
    if (self->has_failed)
        return;
    *text = self->in;
    self->in += length + 1;
    self->left -= length + 1;
}

static void walk_optional_text(walk *self, const char **text) {
    bool is_there = *text != NULL;
    walk_flag(self, &is_there);
    if (is_there)
        walk_text(self, text);
}

/* Gives the list's items for the caller to walk, which are new and cleared when unpacking. */
static void *walk_list(walk *self, const void *items, size_t *count, size_t size) {
    WALK_VALUE(self, *count);
    if (self->out)
        return (void *)items;
    ctpipe_error ignored;
    void *made = *count <= self->left ? ct_arena_alloc(self->arena, *count, size, &ignored) : NULL;
    self->has_failed |= !made;
    *count = made ? *count : 0;
    return made;
}

#define WALK_LIST(self, items, count, type, walk_item)                                             \
    do {                                                                                           \
        __typeof__(type) *walked = walk_list(self, items, &(count), sizeof(type));                 \
        (items) = walked;                                                                          \
        for (size_t item = 0; item < (count); item++)                                              \
            walk_item(self, &walked[item]);                                                        \
    } while (0)

/* ---- The members ---- */

static void walk_warning(walk *self, ct_warning *warning) {
    walk_text(self, &warning->code);
    walk_text(self, &warning->message);
}

static void walk_tag(walk *self, ct_tag *tag) {
    walk_text(self, &tag->name);
    walk_text(self, &tag->text);
    WALK_VALUE(self, tag->kind);
}

static void walk_image(walk *self, ct_record_file *image) {
    if (!self->out)
        *image =
            (ct_record_file){.facts.path = "", .role = "image", .stage = -1, .is_volume = true};
    WALK_VALUE(self, image->grid);
}

static void walk_output(walk *self, ct_record_file *output) {
    walk_text(self, &output->facts.path);
}

static void walk_result(walk *self, ct_recorded *result) {
    walk_optional_text(self, &result->group);
    walk_text(self, &result->name);
    WALK_VALUE(self, result->value);
}

/* A number is packed with its digits, which spares each later report the work of finding them. */
static void walk_cell(walk *self, ct_cell *cell) {
    walk_optional_text(self, &cell->text);
    WALK_VALUE(self, cell->number);
    ct_number_text made =
        self->out && !isnan(cell->number) ? ct_number(cell->number) : (ct_number_text){""};
    const char *digits = made.text;
    walk_text(self, self->out ? &digits : &cell->digits);
}

static void walk_table(walk *self, ct_rows *table) {
    walk_optional_text(self, &table->name);
    if (!table->name)
        return;
    size_t cell_count = table->row_count * table->column_count;
    WALK_LIST(self, table->columns, table->column_count, const char *, walk_text);
    WALK_LIST(self, table->cells, cell_count, ct_cell, walk_cell);
    table->row_count = table->column_count > 0 ? cell_count / table->column_count : 0;
}

static void walk_stage(walk *self, ct_record_stage *stage) {
    walk_text(self, &stage->name);
    walk_text(self, &stage->parameters);
    walk_optional_text(self, &stage->plugin);
    WALK_LIST(self, stage->results, stage->result_count, ct_recorded, walk_result);
    walk_table(self, &stage->table);
    WALK_VALUE(self, stage->seconds);
    walk_flag(self, &stage->has_run);
    WALK_VALUE(self, stage->grid);
}

static void walk_record(walk *self, ct_record *record) {
    walk_text(self, &record->name);
    WALK_VALUE(self, record->status);
    self->has_failed |= (unsigned)record->status > CT_RECORD_INCOMPLETE;
    walk_optional_text(self, &record->error);
    walk_optional_text(self, &record->cause);
    WALK_LIST(self, record->warnings, record->warning_count, ct_warning, walk_warning);
    walk_optional_text(self, &record->device);
    WALK_LIST(self, record->acquisition, record->acquisition_count, ct_tag, walk_tag);
    WALK_LIST(self, record->inputs, record->input_count, ct_record_file, walk_image);
    WALK_LIST(self, record->outputs, record->output_count, ct_record_file, walk_output);
    walk_flag(self, &record->has_intensity);
    WALK_VALUE(self, record->min);
    WALK_VALUE(self, record->max);
    WALK_VALUE(self, record->mean);
    walk_flag(self, &record->has_mask);
    WALK_VALUE(self, record->mask_ml);
    WALK_LIST(self, record->stages, record->stage_count, ct_record_stage, walk_stage);
    walk_optional_text(self, &record->thumbnail);
}

static void walk_source(walk *self, ct_source_cell *cell) {
    walk_text(self, &cell->column);
    walk_text(self, &cell->text);
}

static void walk_brief(walk *self, ct_brief *brief) {
    walk_record(self, &brief->record);
    WALK_VALUE(self, brief->identity);
    WALK_VALUE(self, brief->picture);
    WALK_LIST(self, brief->sources, brief->source_count, ct_source_cell, walk_source);
}

uint64_t ct_brief_layout(void) {
    const size_t layout[] = {WALK_VERSION, sizeof(ct_brief), sizeof(ct_record_stage)};
    return ct_stamp_bytes(0, layout, sizeof layout);
}

void ct_brief_pack(ct_text *bytes, const ct_brief *brief) {
    /* Of the inputs, which are hundreds for a DICOM series, only the image's grid is kept. */
    ct_brief slim = *brief;
    slim.record.inputs = (ct_record_file *)ct_record_image(&brief->record);
    slim.record.input_count = slim.record.inputs ? 1 : 0;
    walk_brief(&(walk){.out = bytes}, &slim);
}

bool ct_brief_unpack(ct_arena *arena, const char *bytes, size_t size, ct_brief *brief) {
    *brief = (ct_brief){0};
    walk self = {.arena = arena, .in = bytes, .left = size};
    walk_brief(&self, brief);
    return !self.has_failed && self.left == 0;
}
