#include "pipeline/batch/preflight.h"

#include "io/file/path.h"
#include "io/formats/dicom/dicom.h"
#include "pipeline/config/channels.h"
#include "pipeline/config/parameters/parameter.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Stands for the digits that a writer puts into a path, of which there are at least four. */
#define ANY_DIGITS "{slice}"
#define MIN_DIGITS 4
#define MAX_DIGITS 7

typedef struct output {
    const char *path; /* below the output folder */
    const char *case_name;
    const ct_step *step; /* NULL for a report or a table */
    const ctpipe_value *value;
    size_t order;
} output;

typedef struct ct_file_identity {
    dev_t device;
    ino_t inode;
    const output *output; /* NULL for an input */
} file_identity;

typedef struct preflight {
    ct_arena arena;
    const ct_config *config;
    ct_case_list *list;
    ctpipe_error *error;
    output *outputs; /* sorted by path once all are there */
    size_t output_count;
    bool has_any_digits;
    file_identity *existing; /* sorted */
    size_t existing_count;
    char real_folder[PATH_MAX]; /* "" while there is no output folder */
} preflight;

static ctpipe_status blame(const preflight *self, const ct_step *step, const ctpipe_value *value) {
    if (!step || self->error->status != CTPIPE_ERROR_USAGE)
        return ct_failure(self->error);
    if (!value || value->line == 0)
        value = step->parameters;
    return ct_blame(self->error, "%s:%d:%d: %s", self->config->path, value->line, value->column,
                    step->stage->name);
}

/* ---- The paths to be written ---- */

static ctpipe_status append_output(preflight *self, output entry) {
    output *outputs =
        ct_arena_grow(&self->arena, self->outputs, self->output_count, sizeof entry, self->error);
    if (!outputs)
        return ct_failure(self->error);
    entry.order = self->output_count;
    outputs[self->output_count++] = entry;
    self->outputs = outputs;
    self->has_any_digits |= strstr(entry.path, ANY_DIGITS) != NULL;
    return CTPIPE_OK;
}

/* Adds the placeholders that the stage fills itself: from its parameter of that name, if any. */
static ctpipe_status bind_choices(preflight *self, const ct_step *step,
                                  const ctpipe_parameter *parameter, const ct_binding **bindings) {
    if ((parameter->flags & CTPIPE_FLAG_NUMBERED) &&
        !(*bindings = ct_bind(&self->arena, "number", ANY_DIGITS, *bindings, self->error)))
        return ct_failure(self->error);
    for (ct_choice choice = {0}; ct_choice_next(parameter, &choice);) {
        const char *name =
            ct_arena_copy(&self->arena, choice.text, (size_t)choice.length, self->error);
        if (!name)
            return ct_failure(self->error);
        if ((parameter->flags & CTPIPE_FLAG_CAPTURES_FIRST) && ct_is_bound(*bindings, name))
            continue;
        const ctpipe_value *value = ct_value_member(step->parameters, name);
        *bindings = ct_bind(&self->arena, name, value && value->text ? value->text : ANY_DIGITS,
                            *bindings, self->error);
        if (!*bindings)
            return ct_failure(self->error);
    }
    return CTPIPE_OK;
}

static ctpipe_status check_braces(const char *text, ctpipe_error *error) {
    size_t length = 0;
    for (const char *brace = strchr(text, '{'); brace; brace = strchr(brace + 1, '{'))
        if (ct_template_next(brace, &length) != brace)
            return ct_fail(error, CTPIPE_ERROR_USAGE,
                           "\"%s\" has a { that opens no placeholder; a placeholder is one word "
                           "in braces, as in {case}",
                           text);
    return CTPIPE_OK;
}

static ctpipe_status add_outputs(preflight *self, const ct_step *step,
                                 const ctpipe_parameter *parameter, const ctpipe_value *value) {
    const char *text = ct_step_output_template(step, parameter->name);
    if (!text)
        return CTPIPE_OK;
    CT_TRY(check_braces(text, self->error));
    for (size_t i = 0; i < self->list->count; i++) {
        const ct_case_input *item = &self->list->cases[i];
        ct_chosen_channels chosen;
        if (item->skip_reason)
            continue;
        CT_TRY(ct_step_choose_channels(self->config, step, &self->list->channels, item->bindings,
                                       &chosen, self->error));
        for (int k = 0; k < (chosen.are_joined ? 1 : chosen.count); k++) {
            const ct_binding *bindings =
                ct_bind_channel(&self->arena, self->list->channels.names[chosen.indices[k]],
                                item->bindings, self->error);
            CT_TRY(bindings ? bind_choices(self, step, parameter, &bindings) : CTPIPE_ERROR_MEMORY);
            char *path = ct_template_expand(&self->arena, text, bindings, self->error);
            if (!path)
                return ct_failure(self->error);
            CT_TRY(ct_output_path_check(path, self->error));
            CT_TRY(append_output(self, (output){path, item->name, step, value, 0}));
        }
    }
    return CTPIPE_OK;
}

typedef ctpipe_status parameter_function(preflight *self, const ct_step *step,
                                         const ctpipe_parameter *parameter,
                                         const ctpipe_value *value);

static ctpipe_status each_parameter(preflight *self, ctpipe_parameter_kind kind,
                                    parameter_function *visit) {
    for (size_t i = 0; i < self->config->step_count; i++) {
        const ct_step *step = &self->config->steps[i];
        CT_EACH_ROW(row, step->stage->parameters) {
            const ctpipe_value *value = ct_value_member(step->parameters, row->name);
            if (row->kind == kind && visit(self, step, row, value) != CTPIPE_OK)
                return blame(self, step, value);
        }
    }
    return CTPIPE_OK;
}

/* A table's name is kept from other outputs only in a run that writes it. */
static ctpipe_status add_tables(preflight *self) {
    for (size_t i = 0; i < self->config->step_count; i++) {
        const char *name = self->config->steps[i].table.name;
        for (size_t k = 0; name && k < i; k++)
            if (self->config->steps[k].table.name &&
                !strcmp(self->config->steps[k].table.name, name))
                name = NULL;
        if (!name)
            continue;
        const char *path =
            ct_arena_printf(&self->arena, self->error, "%s" CT_TABLE_EXTENSION, name);
        CT_TRY(path ? append_output(self, (output){.path = path}) : CTPIPE_ERROR_MEMORY);
    }
    return CTPIPE_OK;
}

/* ---- Two writers or cases with one path ---- */

static int by_path(const void *a, const void *b) {
    return strcmp(((const output *)a)->path, ((const output *)b)->path);
}

static int by_path_and_order(const void *left, const void *right) {
    const output *a = left, *b = right;
    int order = by_path(a, b);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

static const output *find_exact(const preflight *self, const char *path) {
    output wanted = {.path = path};
    return bsearch(&wanted, self->outputs, self->output_count, sizeof wanted, by_path);
}

/* The output whose slice number would give `path`. */
static const output *find_numbered(const preflight *self, const char *path) {
    for (const char *at = path; self->has_any_digits && *at; at++) {
        size_t available = strspn(at, "0123456789");
        for (size_t n = MIN_DIGITS; n <= available && n <= (*at == '0' ? MIN_DIGITS : MAX_DIGITS);
             n++) {
            char general[PATH_MAX];
            snprintf(general, sizeof general, "%.*s" ANY_DIGITS "%s", (int)(at - path), path,
                     at + n);
            const output *found = find_exact(self, general);
            if (found)
                return found;
        }
    }
    return NULL;
}

static ctpipe_status refuse_clash(preflight *self, const output *first, const output *second) {
    if (!first->step)
        ct_set_error(self->error, CTPIPE_ERROR_USAGE,
                     "\"%s\" is a table that this run writes for all its cases; choose another "
                     "path",
                     second->path);
    else if (first->step == second->step && first->case_name == second->case_name &&
             first->step->channels)
        ct_set_error(self->error, CTPIPE_ERROR_USAGE,
                     "several channels would write \"%s\"; put {channel} in the path, and give "
                     "no capture of the input that name",
                     second->path);
    else if (first->step == second->step)
        ct_set_error(self->error, CTPIPE_ERROR_USAGE,
                     "the cases \"%s\" and \"%s\" would both write \"%s\"; put {case} in the path",
                     first->case_name, second->case_name, second->path);
    else
        ct_set_error(self->error, CTPIPE_ERROR_USAGE,
                     "two writers have one path: \"%s\" of case \"%s\" is also written by %s at "
                     "line %d, for case \"%s\"; give each its own `path`",
                     second->path, second->case_name, first->step->stage->name,
                     first->step->parameters->line, first->case_name);
    return blame(self, second->step, second->value);
}

static bool is_inside(const char *path, const char *folder) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

static ctpipe_status check_link(preflight *self, const output *entry, const char *folder) {
    char link[2 * PATH_MAX], target[PATH_MAX];
    struct stat facts;
    snprintf(link, sizeof link, "%s/%s", self->real_folder, folder);
    if (!*self->real_folder || lstat(link, &facts) != 0 || !S_ISLNK(facts.st_mode) ||
        (realpath(link, target) && is_inside(target, self->real_folder)))
        return CTPIPE_OK;
    return ct_fail(self->error, CTPIPE_ERROR_USAGE,
                   "the output path \"%s\" leaves the output folder through the link %s",
                   entry->path, link);
}

static ctpipe_status check_folders(preflight *self, const output *entry) {
    for (const char *slash = entry->path; (slash = strchr(slash, '/')); slash++) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - entry->path), entry->path);
        if (find_exact(self, folder))
            return ct_fail(self->error, CTPIPE_ERROR_USAGE,
                           "\"%s\" would be both a file and the folder of \"%s\"", folder,
                           entry->path);
        CT_TRY(check_link(self, entry, folder));
    }
    return CTPIPE_OK;
}

static ctpipe_status check_clashes(preflight *self) {
    qsort(self->outputs, self->output_count, sizeof *self->outputs, by_path_and_order);
    for (size_t i = 0; i < self->output_count; i++) {
        const output *entry = &self->outputs[i];
        const output *other =
            i > 0 && by_path(entry - 1, entry) == 0 ? entry - 1 : find_numbered(self, entry->path);
        if (other)
            return refuse_clash(self, other, entry);
        if (check_folders(self, entry) != CTPIPE_OK)
            return blame(self, entry->step, entry->value);
    }
    return CTPIPE_OK;
}

/* ---- An output that is an input ---- */

static int by_identity(const void *left, const void *right) {
    const file_identity *a = left, *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static ctpipe_status find_existing(preflight *self) {
    self->existing =
        ct_arena_alloc(&self->arena, self->output_count, sizeof *self->existing, self->error);
    if (!self->existing)
        return ct_failure(self->error);
    for (size_t i = 0; i < self->output_count && *self->real_folder; i++) {
        char path[2 * PATH_MAX];
        struct stat facts;
        snprintf(path, sizeof path, "%s/%s", self->real_folder, self->outputs[i].path);
        if (stat(path, &facts) == 0)
            self->existing[self->existing_count++] =
                (file_identity){facts.st_dev, facts.st_ino, &self->outputs[i]};
    }
    qsort(self->existing, self->existing_count, sizeof *self->existing, by_identity);
    return CTPIPE_OK;
}

static const file_identity *find_identity(const file_identity *sorted, size_t count,
                                          const struct stat *file) {
    file_identity wanted = {file->st_dev, file->st_ino, NULL};
    return count > 0 ? bsearch(&wanted, sorted, count, sizeof wanted, by_identity) : NULL;
}

static const output *output_that_is(const preflight *self, const char *input,
                                    const struct stat *facts) {
    const file_identity *same = find_identity(self->existing, self->existing_count, facts);
    if (same)
        return same->output;
    /* Numbered files cannot be listed beforehand, so they go by the input's real path. */
    char real[PATH_MAX];
    if (!self->has_any_digits || !realpath(input, real) || !is_inside(real, self->real_folder))
        return NULL;
    const char *relative = real + strlen(self->real_folder);
    return find_numbered(self, relative + (*relative == '/'));
}

/* Adds an input to the list's, or fails with `entry` set to the output that would overwrite it. */
static ctpipe_status note_input(preflight *self, const char *input, const output **entry) {
    ct_case_list *list = self->list;
    struct stat facts;
    *entry = NULL;
    if (!input || !*self->real_folder || stat(input, &facts) != 0)
        return CTPIPE_OK;
    if ((*entry = output_that_is(self, input, &facts)))
        return ct_fail(self->error, CTPIPE_ERROR_USAGE,
                       "the output \"%s\" in %s is the input %s, which it would overwrite; choose "
                       "another output folder or path",
                       (*entry)->path, self->config->output, input);
    file_identity *inputs =
        ct_arena_grow(&list->arena, list->inputs, list->input_count, sizeof *inputs, self->error);
    if (!inputs)
        return ct_failure(self->error);
    inputs[list->input_count++] = (file_identity){facts.st_dev, facts.st_ino, NULL};
    list->inputs = inputs;
    return CTPIPE_OK;
}

static ctpipe_status check_input(preflight *self, const char *input) {
    const output *entry;
    ctpipe_status status = note_input(self, input, &entry);
    return entry ? blame(self, entry->step, entry->value) : status;
}

static ctpipe_status check_source(preflight *self, const ct_source *source) {
    CT_TRY(check_input(self, source->path));
    for (size_t i = 0; source->series && i < source->series->file_count; i++)
        CT_TRY(check_input(self, source->series->files[i]));
    return CTPIPE_OK;
}

static ctpipe_status check_case_inputs(preflight *self, const ct_case_input *item) {
    CT_TRY(check_source(self, &item->image));
    for (size_t i = 0; i < item->label_count; i++)
        CT_TRY(check_source(self, &item->labels[i].source));
    for (size_t i = 0; i < item->channel_count; i++)
        CT_TRY(check_source(self, &item->channels[i].source));
    return CTPIPE_OK;
}

static ctpipe_status check_volume_files(preflight *self, const ct_step *step,
                                        const ctpipe_parameter *parameter,
                                        const ctpipe_value *value) {
    for (size_t i = 0; value && i < self->list->count; i++) {
        const ct_case_input *item = &self->list->cases[i];
        if (item->skip_reason)
            continue;
        const char *path = ct_template_input_path(&self->arena, self->config->folder, value->text,
                                                  item->bindings, self->error);
        if (!path)
            return ct_failure(self->error);
        const output *entry;
        CT_TRY(note_input(self, path, &entry));
    }
    return CTPIPE_OK;
}

static ctpipe_status check_inputs(preflight *self) {
    CT_TRY(find_existing(self));
    for (size_t i = 0; i < self->list->count; i++)
        CT_TRY(check_case_inputs(self, &self->list->cases[i]));
    const ct_pattern *manifest = &self->config->input.manifest;
    if (manifest->text) {
        const char *path =
            ct_path_join(&self->arena, manifest->folder, manifest->text, self->error);
        CT_TRY(path ? check_input(self, path) : ct_failure(self->error));
    }
    CT_TRY(check_input(self, self->config->path));
    for (size_t i = 0; i < self->config->step_count; i++)
        CT_TRY(check_input(self, self->config->steps[i].loaded_path));
    return each_parameter(self, CTPIPE_PARAMETER_VOLUME_FILE, check_volume_files);
}

static ctpipe_status check_all(preflight *self) {
    const ct_config *config = self->config;
    CT_TRY(ct_config_check_roles(config, self->list->has_labels, self->error));
    CT_TRY(ct_config_check_channels(config, &self->list->channels, self->error));
    if (!config->output)
        return ct_fail(self->error, CTPIPE_ERROR_USAGE,
                       "%s: no output folder: set `output` in the config, or give -o DIR",
                       config->path);
    if (!realpath(config->output, self->real_folder))
        self->real_folder[0] = '\0';
    else if (!ct_is_folder(self->real_folder))
        return ct_fail(self->error, CTPIPE_ERROR_USAGE, "the output %s is a file, not a folder%s",
                       config->output,
                       ct_scan_extension(config->output)
                           ? "; for one file, use `ctpipe convert IN OUT [STAGE...]`"
                           : "");
    CT_TRY(append_output(self, (output){.path = "summary.csv"}));
    CT_TRY(append_output(self, (output){.path = "report.html"}));
    CT_TRY(add_tables(self));
    CT_TRY(each_parameter(self, CTPIPE_PARAMETER_OUTPUT_PATH, add_outputs));
    CT_TRY(check_clashes(self));
    return check_inputs(self);
}

ctpipe_status ct_preflight(const ct_config *config, ct_case_list *list, ctpipe_error *error) {
    preflight self = {.config = config, .list = list, .error = error};
    ctpipe_status status = check_all(&self);
    ct_arena_free(&self.arena);
    if (list->input_count > 0)
        qsort(list->inputs, list->input_count, sizeof *list->inputs, by_identity);
    return status;
}

bool ct_case_list_reads(const ct_case_list *list, const struct stat *file) {
    return find_identity(list->inputs, list->input_count, file) != NULL;
}
