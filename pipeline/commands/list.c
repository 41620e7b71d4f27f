/* The scans of an input as a table, which is a manifest too. */
#include "core/base/letter_case.h"
#include "io/file/path.h"
#include "pipeline/api/context.h"
#include "pipeline/inputs/inputs.h"
#include "pipeline/results/report/files.h"

#include <string.h>

/* What people choose a series by. The tags that every record has follow. */
static const char *const main_keywords[] = {"PatientID", "StudyDate",       "StudyDescription",
                                            "Modality",  "SeriesNumber",    "SeriesDescription",
                                            "ImageType", "StudyInstanceUID"};

typedef struct table {
    ct_text text;
    const ct_config *config;
    const ct_case_input *model; /* a case that has all the tags, or NULL */
    bool is_encoded;            /* the row that is being written */
} table;

/* Whether a manifest would give back exactly this text from its cell. */
static bool survives(const char *text) {
    ct_text cell = {0};
    ct_csv_cell(&cell, text);
    size_t length = strlen(text), quotes = strpbrk(text, ",\"") ? 2 : 0;
    for (const char *at = text; *at; at++)
        quotes += *at == '"';
    bool is_exact = cell.length == length + quotes &&
                    (length == 0 || (text[0] != ' ' && text[length - 1] != ' '));
    ct_text_free(&cell);
    return is_exact;
}

static void add_cell(table *self, const char *text) {
    if (!self->is_encoded)
        ct_csv_cell(&self->text, text);
    for (const char *at = text; self->is_encoded && *at; at++) {
        char capital = ct_capital(*at);
        bool is_plain = (capital >= 'A' && capital <= 'Z') || strchr("0123456789/._", *at);
        ct_text_printf(&self->text, is_plain ? "%c" : "%%%02X", (unsigned char)*at);
    }
    ct_text_add(&self->text, ",");
}

static void add_number(table *self, bool is_known, double number) {
    add_cell(self, is_known ? ct_rounded(number, 10).text : "");
}

/* The main tags come first, and then the others in their order. */
static void add_tags(table *self, const ct_case_input *item, bool is_header) {
    size_t count = self->model ? self->model->tag_count : 0;
    for (size_t place = 0; place <= CT_COUNT(main_keywords); place++)
        for (size_t i = 0; i < count; i++) {
            const char *name = self->model->tags[i].name;
            size_t own = 0;
            while (own < CT_COUNT(main_keywords) && !ct_same_word(name, main_keywords[own]))
                own++;
            if (own == place)
                add_cell(self, is_header ? name : i < item->tag_count ? item->tags[i].text : "");
        }
}

static void add_outcome(table *self, const ct_case_input *item) {
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    ctpipe_error fault;
    ct_scan scan;
    bool is_open = ct_scan_open(&item->image, &self->config->input.read, &warnings, &scan,
                                &fault) == CTPIPE_OK;
    for (int axis = 0; axis < 3; axis++)
        add_number(self, is_open, is_open ? (double)scan.grid.size[axis] : 0);
    for (int axis = 0; axis < 3; axis++)
        add_number(self, is_open, is_open ? scan.grid.spacing[axis] : 0);
    add_cell(self, item->skip_reason ? "skipped" : is_open ? "ok" : "failed");
    add_cell(self, item->skip_reason ? item->skip_reason : is_open ? "" : fault.message);
    ct_text codes = {0};
    for (size_t i = 0; i < warnings.count; i++)
        ct_text_printf(&codes, "%s%s", i > 0 ? ";" : "", warnings.items[i].code);
    self->text.failed |= codes.failed;
    add_cell(self, codes.data ? codes.data : "");
    ct_text_free(&codes);
    ct_arena_free(&arena);
}

static ctpipe_status add_row(table *self, ct_arena *arena, const ct_case_input *item,
                             ctpipe_error *error) {
    const ct_dicom_series *series = item->image.series;
    const char *path = ct_path_absolute(arena, item->image.path, error);
    if (!path)
        return CTPIPE_ERROR_MEMORY;
    self->is_encoded =
        !survives(item->name) || !survives(path) || (series && !survives(series->uid));
    add_cell(self, item->name);
    add_cell(self, path);
    if (series && *series->uid)
        add_cell(self, series->uid);
    else
        add_number(self, series != NULL, series ? (double)series->number : 0);
    add_number(self, series && series->acquisition > 0, series ? series->acquisition : 0);
    add_tags(self, item, false);
    add_outcome(self, item);
    ct_text_add(&self->text, self->is_encoded ? "percent\n" : "\n");
    return CTPIPE_OK;
}

static ctpipe_status write_table(table *self, ct_exec *exec, ct_case_list *list) {
    for (size_t i = 0; i < list->count && !self->model; i++)
        self->model = list->cases[i].tag_count > 0 ? &list->cases[i] : NULL;
    ct_text_add(&self->text, "case,image,image:series,image:acquisition,");
    add_tags(self, NULL, true);
    ct_text_add(
        &self->text,
        "size_x,size_y,size_z,spacing_x,spacing_y,spacing_z,status,reason,warnings,row:encoding\n");
    for (size_t i = 0; i < list->count; i++) {
        CT_TRY(ct_poll(exec));
        CT_TRY(add_row(self, &list->arena, &list->cases[i], exec->error));
    }
    return CTPIPE_OK;
}

ctpipe_status ctpipe_pipeline_list(ctpipe_pipeline *pipeline, char **csv, ctpipe_error *error) {
    *csv = NULL;
    ct_exec exec;
    CT_TRY(ct_context_exec(pipeline->context, &exec, error));
    ct_config config = pipeline->config;
    ctpipe_value keywords[CT_COUNT(main_keywords)];
    const ctpipe_value *further = config.input.tags ? config.input.tags->first : NULL;
    for (size_t i = 0; i < CT_COUNT(keywords); i++)
        keywords[i] =
            (ctpipe_value){CTPIPE_VALUE_TEXT, main_keywords[i],
                           .next = i + 1 < CT_COUNT(keywords) ? &keywords[i + 1] : further};
    config.input.tags = &(ctpipe_value){CTPIPE_VALUE_LIST, .first = keywords};
    config.input.keep = NULL;
    config.is_private = false; /* the table is the key to a private folder, and no part of it */

    ct_case_list list;
    table self = {.config = &config};
    ctpipe_status status =
        ct_find_cases(&exec, &config, pipeline->context->options.allow_empty, &list);
    if (status == CTPIPE_OK) {
        ct_context_emit_warnings(pipeline->context, NULL, &list.warnings);
        status = write_table(&self, &exec, &list);
    }
    if (status == CTPIPE_OK)
        status = ct_text_finish(&self.text, csv, error);
    ct_text_free(&self.text);
    ct_case_list_free(&list);
    return status;
}
