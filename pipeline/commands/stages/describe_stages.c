/* The stages' help, for a terminal and as the manual's page. */
#include "pipeline/api/context.h"
#include "pipeline/commands/stages/schema.h"
#include "pipeline/config/parameters/parameter.h"

#include <string.h>

enum { WIDTH = 80, INDENT = 6 };

/* A `formula` counts as one word. */
static size_t word_length(const char *word) {
    size_t length = 0;
    for (bool quoted = false; word[length] && word[length] != '\n'; length++) {
        if (word[length] == ' ' && !quoted)
            break;
        quoted ^= word[length] == '`';
    }
    return length;
}

static void add_wrapped_line(ct_text *text, const char *line, size_t length, int indent) {
    int hanging = strncmp(line, "- ", 2) == 0 ? indent + 2 : indent;
    size_t column = 0;
    for (const char *end = line + length; line < end; line += strspn(line, " ")) {
        size_t word = word_length(line);
        int spaces = column ? 1 : indent;
        if (column && column + 1 + word > WIDTH) {
            ct_text_add(text, "\n");
            column = 0;
            spaces = hanging;
        }
        ct_text_printf(text, "%*s%.*s", spaces, "", (int)word, line);
        column += (size_t)spaces + word;
        line += word;
    }
}

/* Without its full stop, which some have and some lack. */
static int summary_length(const ctpipe_stage *stage) {
    return (int)strlen(stage->summary) - ct_ends_with(stage->summary, ".");
}

/* Lines that are indented, or rows of a table, are laid out already. */
static void add_wrapped(ct_text *text, const char *prose, int indent) {
    while (*prose) {
        size_t length = strcspn(prose, "\n");
        if (*prose == ' ' || *prose == '|')
            ct_text_append(text, prose, length);
        else
            add_wrapped_line(text, prose, length, indent);
        ct_text_add(text, "\n");
        prose += length + (prose[length] == '\n');
    }
}

/* Adds what was composed in `piece`, and frees it. */
static void add_piece(ct_text *text, ct_text *piece, void (*add)(ct_text *, const char *)) {
    text->failed |= piece->failed;
    if (piece->data && !piece->failed)
        add(text, piece->data);
    ct_text_free(piece);
}

static void add_indented(ct_text *text, const char *prose) {
    add_wrapped(text, prose, INDENT);
}

static void add_cell(ct_text *text, const char *prose) {
    for (; prose && *prose; prose++) {
        if (*prose == '|')
            ct_text_add(text, "\\");
        ct_text_append(text, *prose == '\n' ? " " : prose, 1);
    }
}

static void add_kind(ct_text *text, const ctpipe_parameter *row,
                     void (*add)(ct_text *, const char *)) {
    ct_text kind = {0};
    ct_parameter_describe_briefly(&kind, row);
    add_piece(text, &kind, add);
}

static void add_text_row(ct_text *text, const char *owner, const ctpipe_parameter *row) {
    ct_text_printf(text, "  %s%s%s", owner, *owner ? "." : "", row->name);
    if (row->flags & CTPIPE_FLAG_REQUIRED)
        ct_text_add(text, " (required)");
    if (row->fallback)
        ct_text_printf(text, " = %s", row->fallback);
    ct_text_add(text, "\n");
    add_kind(text, row, add_indented);
    if (row->help)
        add_indented(text, row->help);
}

static void add_markdown_row(ct_text *text, const char *owner, const ctpipe_parameter *row) {
    ct_text_printf(text, "| `%s%s%s` | ", owner, *owner ? "." : "", row->name);
    add_kind(text, row, add_cell);
    ct_text_add(text, " | ");
    if (row->flags & CTPIPE_FLAG_REQUIRED)
        ct_text_add(text, "required");
    if (row->fallback)
        ct_text_printf(text, "`%s`", row->fallback);
    ct_text_add(text, " | ");
    add_cell(text, row->help);
    ct_text_add(text, " |\n");
}

typedef void row_writer(ct_text *text, const char *owner, const ctpipe_parameter *row);

/* The named fields inside a parameter get rows of their own. */
static void add_fields(ct_text *text, const char *owner, const ctpipe_parameter *row,
                       row_writer *add_row) {
    if (row->kind == CTPIPE_PARAMETER_LIST && row->parts->kind == CTPIPE_PARAMETER_ONE_OF)
        return; /* its items repeat the forms beside it */
    CT_EACH_ROW(part, row->parts) {
        if (row->kind == CTPIPE_PARAMETER_FIELDS)
            add_row(text, owner, part);
        add_fields(text, owner, part, add_row);
    }
}

static void add_rows(ct_text *text, const ctpipe_stage *stage, row_writer *add_row) {
    CT_EACH_ROW(row, stage->parameters) {
        add_row(text, "", row);
        add_fields(text, row->name, row, add_row);
    }
}

static void add_roles(ct_text *text, const ctpipe_stage *stage) {
    if (stage->flags & CTPIPE_STAGE_NEEDS_LABELS)
        ct_text_add(text, "\nNeeds labels from the input.\n");
    if (stage->flags & CTPIPE_STAGE_NEEDS_MASK)
        ct_text_add(text, "\nNeeds a mask from an earlier stage.\n");
}

static bool has_parameters(const ctpipe_stage *stage) {
    return stage->parameters && stage->parameters->kind;
}

static void add_text_stage(ct_text *text, const ct_registered_stage *entry) {
    const ctpipe_stage *stage = entry->stage;
    ct_text_printf(text, "%s: %.*s\n", stage->name, summary_length(stage), stage->summary);
    if (entry->plugin) {
        ct_text_add(text, "From the plugin ");
        ct_text_add_printable(text, entry->plugin->path);
        ct_text_add(text, "\n");
    }
    if (stage->details) {
        ct_text_add(text, "\n");
        add_wrapped(text, stage->details, 0);
    }
    add_roles(text, stage);
    if (has_parameters(stage))
        ct_text_add(text, "\nParameters:\n");
    add_rows(text, stage, add_text_row);
    ct_text_printf(text, "\nExample:\n  - %s\n", stage->example);
}

static void add_markdown_stage(ct_text *text, const ctpipe_stage *stage) {
    ct_text_printf(text, "## %s\n\n%.*s.\n\n```yaml\n- %s\n```\n", stage->name,
                   summary_length(stage), stage->summary, stage->example);
    if (stage->details)
        ct_text_printf(text, "\n%s\n", stage->details);
    add_roles(text, stage);
    if (has_parameters(stage))
        ct_text_add(text,
                    "\n| parameter | takes | default | meaning |\n| --- | --- | --- | --- |\n");
    add_rows(text, stage, add_markdown_row);
}

static void add_text_list(ct_text *text, const ct_registry *registry) {
    int width = 0;
    for (size_t i = 0; i < registry->count; i++)
        width = CT_MAX(width, (int)strlen(registry->stages[i].stage->name));
    for (size_t i = 0; i < registry->count; i++) {
        const ct_registered_stage *entry = &registry->stages[i];
        ct_text_printf(text, "%-*s  %.*s%s\n", width, entry->stage->name,
                       summary_length(entry->stage), entry->stage->summary,
                       entry->plugin ? " (plugin)" : "");
    }
}

static void add_markdown_page(ct_text *text, const ct_registry *registry) {
    ct_text_add(text,
                "# Stages\n\n"
                "<!-- Made from pipeline/stages/ by `cmake --build build --target manual`. -->\n\n"
                "A case holds volumes on one grid: the `image`, optionally `labels` from the "
                "input, and a `mask`\n"
                "once a stage has made one. Lengths are in mm unless a parameter says voxels. A "
                "list of three numbers has one\n"
                "for each axis, in the volume's current order. A single number applies to all "
                "three. Where a stage\n"
                "reads past the edge of the volume, it repeats the edge voxel. Float results are "
                "float32. See also [the config file](config.md).\n\n"
                "| stage | what it does |\n"
                "| --- | --- |\n");
    for (size_t i = 0; i < registry->count; i++) {
        const ctpipe_stage *stage = registry->stages[i].stage;
        ct_text_printf(text, "| [`%s`](#%s) | ", stage->name, stage->name);
        ct_text summary = {0};
        ct_text_append(&summary, stage->summary, (size_t)summary_length(stage));
        add_piece(text, &summary, add_cell);
        ct_text_add(text, " |\n");
    }
    for (size_t i = 0; i < registry->count; i++) {
        ct_text_add(text, "\n");
        add_markdown_stage(text, registry->stages[i].stage);
    }
}

ctpipe_status ctpipe_describe_stages(ctpipe_context *context, const char *name,
                                     ctpipe_format format, char **text, ctpipe_error *error) {
    *text = NULL;
    const ct_registry *registry = &context->registry;
    const ct_registered_stage *entry = name ? ct_registry_find(registry, name) : NULL;
    if (name && !entry) {
        ct_registry_refuse(registry, name, error);
        return CTPIPE_ERROR_USAGE;
    }
    if (format == CTPIPE_FORMAT_JSON)
        return ct_schema(registry, entry ? entry->stage : NULL, text, error);
    ct_text help = {0};
    if (format == CTPIPE_FORMAT_MARKDOWN && entry)
        add_markdown_stage(&help, entry->stage);
    else if (format == CTPIPE_FORMAT_MARKDOWN)
        add_markdown_page(&help, registry);
    else if (entry)
        add_text_stage(&help, entry);
    else
        add_text_list(&help, registry);
    return ct_text_finish(&help, text, error);
}
