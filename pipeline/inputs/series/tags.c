/* DICOM tags by their keywords: which to read, and how they get into names and records. */
#include "core/base/letter_case.h"
#include "core/base/text.h"
#include "pipeline/config/selection.h"
#include "pipeline/inputs/series/series.h"

#include <string.h>

#define MAX_VALUE_BYTES 64

/* Every record has these. They describe the scanner and not the patient, so they stay under
 * `private`. The helper works out the last from several tags. */
static const char *const usual_keywords[] = {
    "Manufacturer",   "ManufacturerModelName", "ConvolutionKernel", "KVP",
    "SliceThickness", "PatientPosition",       "contrast"};

/* ---- Keywords ---- */

/* Gives their count if it is not among them. */
static size_t index_of(const ct_dicom_query *query, const char *keyword, size_t length) {
    size_t i = 0;
    while (i < query->keyword_count &&
           !(ct_same_start(query->keywords[i], keyword, length) && !query->keywords[i][length]))
        i++;
    return i;
}

static ctpipe_status add_keyword(ct_search *search, const char *keyword, size_t length) {
    ct_dicom_query *query = &search->dicom;
    ctpipe_error *error = search->exec->error;
    if (index_of(query, keyword, length) < query->keyword_count)
        return CTPIPE_OK;
    query->keywords =
        ct_arena_grow(search->arena, query->keywords, query->keyword_count, sizeof(char *), error);
    if (!query->keywords || !(query->keywords[query->keyword_count++] =
                                  ct_arena_copy(search->arena, keyword, length, error)))
        return CTPIPE_ERROR_MEMORY;
    return CTPIPE_OK;
}

static ctpipe_status add_placeholders(ct_search *search, const ct_input_settings *input) {
    const char *at = input->case_name;
    for (size_t length = 0; at && (at = ct_template_next(at, &length)); at += length) {
        const char *name = ct_arena_copy(search->arena, at + 1, length - 2, search->exec->error);
        if (!name)
            return CTPIPE_ERROR_MEMORY;
        bool is_captured = true;
        for (size_t i = 0; i < input->image_count; i++)
            is_captured &= ct_template_has(input->images[i].text, name);
        if (!is_captured && ct_looks_like_keyword(at))
            CT_TRY(add_keyword(search, name, length - 2));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_list_keywords(ct_search *search, const ct_config *config) {
    const ct_input_settings *input = &config->input;
    for (size_t i = 0; i < CT_COUNT(usual_keywords); i++)
        CT_TRY(add_keyword(search, usual_keywords[i], strlen(usual_keywords[i])));
    for (const ctpipe_value *tag = input->tags ? input->tags->first : NULL; tag; tag = tag->next)
        CT_TRY(add_keyword(search, tag->text, strlen(tag->text)));
    search->recorded_keywords = search->dicom.keyword_count;
    for (const ctpipe_value *test = input->where ? input->where->first : NULL; test;
         test = test->next)
        CT_TRY(add_keyword(search, test->key->text, strlen(test->key->text)));
    return add_placeholders(search, input);
}

const ct_tag *ct_series_tag(const ct_search *search, const ct_dicom_series *series,
                            const char *keyword, size_t length) {
    size_t index = index_of(&search->dicom, keyword, length);
    return series->tags && index < search->dicom.keyword_count ? &series->tags[index] : NULL;
}

/* ---- Names ---- */

bool ct_is_keyword_placeholder(const char *placeholder, size_t length, const ct_binding *captures) {
    return !ct_template_value(captures, placeholder, length) && ct_looks_like_keyword(placeholder);
}

/* A tag can hold anything, and a name becomes a path and a word in commands. Letters of any script
 * stay, but not those controls of Unicode that turn text around or break its line. */
static bool is_safe_in_name(const unsigned char *at, bool is_first, bool is_last) {
    if (*at >= 0x80)
        return !(at[0] == 0xc2 && at[1] <= 0xa0) &&
               !(at[0] == 0xe2 && (at[1] == 0x80 || at[1] == 0x81));
    if (*at == '-' || *at == '.')
        return !is_first && !(*at == '.' && (is_last || at[-1] == '.'));
    char capital = ct_capital((char)*at);
    return (capital >= 'A' && capital <= 'Z') || (*at >= '0' && *at <= '9');
}

static const char *name_part(ct_arena *arena, const char *text, ctpipe_error *error) {
    size_t length = CT_MIN(strlen(text), MAX_VALUE_BYTES);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    if (length == 0)
        return "unknown";
    char part[MAX_VALUE_BYTES], *out = part;
    for (size_t at = 0, width; at < length; at += width) {
        int valid = ct_utf8_length(text + at, length - at);
        width = (size_t)CT_MAX(valid, 1);
        if (valid > 0 &&
            is_safe_in_name((const unsigned char *)text + at, at == 0, at + width == length))
            out = mempcpy(out, text + at, width);
        else
            *out++ = '_';
    }
    return ct_arena_copy(arena, part, (size_t)(out - part), error);
}

const char *ct_name_from_tags(ct_search *search, const ct_config *config,
                              const ct_found_scan *scan) {
    ctpipe_error *error = search->exec->error;
    const ct_binding *bindings = scan->origin->match.captures;
    const char *at = config->input.case_name;
    for (size_t length = 0; (at = ct_template_next(at, &length)); at += length) {
        if (!ct_is_keyword_placeholder(at, length, bindings))
            continue;
        const ct_tag *tag = ct_series_tag(search, scan->source.series, at + 1, length - 2);
        const char *name = ct_arena_copy(search->arena, at + 1, length - 2, error);
        const char *part = name_part(search->arena, tag ? tag->text : "", error);
        if (!name || !part || !(bindings = ct_bind(search->arena, name, part, bindings, error)))
            return NULL;
    }
    return ct_template_expand(search->arena, config->input.case_name, bindings, error);
}

/* ---- Records ---- */

static ctpipe_status add_series_tags(ct_search *search, const ct_config *config,
                                     const ct_dicom_series *series, ct_tag *tags, size_t *count) {
    for (size_t i = 0; series && series->tags && i < search->recorded_keywords; i++) {
        const ct_tag *tag = &series->tags[i];
        if (!config->is_private || i < CT_COUNT(usual_keywords) || tag->kind != CT_TAG_FREE_TEXT)
            tags[(*count)++] = *tag;
        else
            CT_TRY(ct_warn(search->warnings, search->exec->error, "tag_withheld",
                           "%s is free text or a UID, which `private` keeps out of the records",
                           tag->name));
    }
    return CTPIPE_OK;
}

/* A column overrules the tag of the same name. */
static void add_kept_cell(const char *name, const char *cell, ct_tag *tags, size_t *count) {
    size_t at = 0;
    while (at < *count && !ct_same_word(tags[at].name, name))
        at++;
    tags[at] = (ct_tag){name, cell, CT_TAG_FREE_TEXT};
    *count += at == *count;
}

static bool names_a_source(const char *column) {
    return ct_same_word(column, "image") || ct_same_word(column, "labels") ||
           ct_same_start(column, "channel:", strlen("channel:")) ||
           ct_ends_with(column, ":series") || ct_ends_with(column, "UID");
}

static ctpipe_status check_kept(const ct_config *config, const ct_manifest *manifest,
                                const ctpipe_value *column, ctpipe_error *error) {
    if (ct_manifest_column(manifest, column->text) < 0)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "%s:%d:%d: keep: %s has no column `%s`",
                       config->path, column->line, column->column, manifest->path, column->text);
    if (config->is_private && names_a_source(column->text))
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "%s:%d:%d: keep: `%s` holds paths or UIDs, which `private` keeps out of the "
                       "records; remove it here",
                       config->path, column->line, column->column, column->text);
    return CTPIPE_OK;
}

ctpipe_status ct_gather_tags(ct_search *search, const ct_config *config,
                             const ct_manifest *manifest, const ct_found_scan *scans,
                             ct_case_list *list) {
    ctpipe_error *error = search->exec->error;
    const ctpipe_value *keep = manifest->path ? config->input.keep : NULL;
    for (const ctpipe_value *column = keep ? keep->first : NULL; column; column = column->next)
        CT_TRY(check_kept(config, manifest, column, error));
    for (size_t i = 0; i < list->count; i++) {
        ct_case_input *item = &list->cases[i];
        if (!keep && !item->image.series)
            continue;
        ct_tag *tags = ct_arena_alloc(search->arena,
                                      search->recorded_keywords + (size_t)(keep ? keep->count : 0),
                                      sizeof *tags, error);
        if (!(item->tags = tags))
            return CTPIPE_ERROR_MEMORY;
        CT_TRY(add_series_tags(search, config, item->image.series, tags, &item->tag_count));
        for (const ctpipe_value *column = keep ? keep->first : NULL; column; column = column->next)
            add_kept_cell(
                column->text,
                ct_manifest_cell(scans[i].origin->row, ct_manifest_column(manifest, column->text)),
                tags, &item->tag_count);
    }
    return CTPIPE_OK;
}
