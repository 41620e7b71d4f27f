#include "pipeline/config/settings.h"

#include "core/base/letter_case.h"
#include "io/file/path.h"
#include "pipeline/config/channels.h"
#include "pipeline/config/parameters/hints.h"
#include "pipeline/config/parameters/mistakes.h"
#include "pipeline/config/parameters/values.h"
#include "pipeline/config/segments.h"
#include "pipeline/config/selection.h"
#include "pipeline/config/template.h"

#include <float.h>
#include <string.h>

#define IMAGE_HELP "A file, folder, glob or pattern with {captures}, or a list of them."

static const ctpipe_parameter one_text[] = {{.kind = CTPIPE_PARAMETER_TEXT}, {0}};

static const ctpipe_parameter mask_entry[] = {
    {.kind = CTPIPE_PARAMETER_INTEGER, .min = INT32_MIN, .max = INT32_MAX},
    {.kind = CTPIPE_PARAMETER_TEXT},
    {0}};

static const ctpipe_parameter label_forms[] = {
    {.kind = CTPIPE_PARAMETER_TEXT},
    {.kind = CTPIPE_PARAMETER_TABLE, .parts = mask_entry, .min_count = 1},
    {0}};

static const ctpipe_parameter channel_entry[] = {
    {.kind = CTPIPE_PARAMETER_TEXT}, {.kind = CTPIPE_PARAMETER_TEXT}, {0}};

#define ALIGN_CHOICE                                                                               \
    { .kind = CTPIPE_PARAMETER_CHOICE, .choices = "strict|resample|voxels" }

static const ctpipe_parameter align_entry[] = {{.kind = CTPIPE_PARAMETER_TEXT}, ALIGN_CHOICE, {0}};

static const ctpipe_parameter align_forms[] = {
    ALIGN_CHOICE, {.kind = CTPIPE_PARAMETER_TABLE, .parts = align_entry}, {0}};

static const ctpipe_parameter non_finite_forms[] = {
    {.kind = CTPIPE_PARAMETER_CHOICE, .choices = "error"},
    {.kind = CTPIPE_PARAMETER_NUMBER, .min = -FLT_MAX, .max = FLT_MAX},
    {0}};

static const ctpipe_parameter input_fields[] = {
    {"image", CTPIPE_PARAMETER_LIST, .help = IMAGE_HELP, .parts = one_text, .min_count = 1},
    {"case", CTPIPE_PARAMETER_TEXT,
     .help = "The case's name, made from captures and DICOM keywords; by default all the "
             "captures, joined by _."},
    {"labels", CTPIPE_PARAMETER_ONE_OF, .parts = label_forms,
     .help = "The segmentation's path or pattern, or a map from label value to that of a mask."},
    {"segments", CTPIPE_PARAMETER_TABLE, .parts = ct_segment_entry, .min_count = 1,
     .help = "A map from label value to the names of the structures that get it, as globs."},
    {"missing_segments", CTPIPE_PARAMETER_CHOICE, .choices = "fail|allow", .fallback = "fail",
     .help = "What becomes of a case in which a label of segments matches no structure."},
    {"label_names", CTPIPE_PARAMETER_TABLE, .parts = ct_label_name_entry,
     .help = "A map from label value to its name, for records, tables and DICOM SEG."},
    {"channels", CTPIPE_PARAMETER_TABLE, .parts = channel_entry, .max_count = CT_MAX_CHANNELS - 1,
     .help = "Further images of each case, as a map from a name to a path or pattern."},
    {"align", CTPIPE_PARAMETER_ONE_OF, .parts = align_forms,
     .help = "What becomes of labels and channels on another grid than the image's; or a map from "
             "their names to that."},
    {"spacing", CTPIPE_PARAMETER_NUMBER, CTPIPE_FLAG_TRIPLE | CTPIPE_FLAG_ABOVE_MIN,
     .max = CT_MAX_SPACING,
     .help = "The true spacing in mm along the stored axes, in place of that in the headers."},
    {"manifest", CTPIPE_PARAMETER_TEXT,
     .help = "In place of image: a CSV with the column image, and optionally case and labels."},
    {"select", CTPIPE_PARAMETER_FIELDS, .help = "Which DICOM series are cases.", .fallback = "{}",
     .parts = ct_select_fields},
    {"tags", CTPIPE_PARAMETER_LIST, .parts = one_text, .max_count = 200,
     .help = "The keywords of further DICOM tags for the records and the summary."},
    {"keep", CTPIPE_PARAMETER_LIST, .parts = one_text, .max_count = 200,
     .help = "Columns of the manifest for the records and the summary."},
    {"uneven", CTPIPE_PARAMETER_CHOICE, .choices = "fail|interpolate", .fallback = "fail",
     .help = "What becomes of a DICOM series with gaps or mixed slice steps."},
    {"frame", CTPIPE_PARAMETER_INTEGER, .help = "Which volume of a 4D file, from 0.",
     .max = INT32_MAX},
    {"non_finite", CTPIPE_PARAMETER_ONE_OF, .help = "The number that replaces NaN and infinity.",
     .fallback = "error", .parts = non_finite_forms},
    {0}};

static const ctpipe_parameter input_forms[] = {
    {.kind = CTPIPE_PARAMETER_LIST, .parts = one_text, .min_count = 1},
    {.kind = CTPIPE_PARAMETER_FIELDS, .parts = input_fields},
    {0}};

const ctpipe_parameter ct_config_table[] = {
    {"version", CTPIPE_PARAMETER_INTEGER, .help = "The version of the config format.",
     .fallback = "1", .min = 1, .max = 1},
    {"input", CTPIPE_PARAMETER_ONE_OF, .help = IMAGE_HELP " A map says more.",
     .parts = input_forms},
    {"output", CTPIPE_PARAMETER_TEXT, .help = "The folder to write into."},
    {"private", CTPIPE_PARAMETER_BOOLEAN, .fallback = "false",
     .help = "Keeps source paths, UIDs, free-text tags and messages out of the output folder."},
    {"stages", CTPIPE_PARAMETER_LIST, .help = "What to do to each case, in order."},
    {0}};

/* `value` has line 0 if it comes from the command line. */
static ctpipe_status make_pattern(const ct_document *document, const char *folder,
                                  const ctpipe_value *value, ct_pattern *pattern) {
    const char *text = value->text;
    if (!*text)
        return ct_fail_at(document, value, "a path %s is empty",
                          value->line ? "here" : "from the command line");
    if (value->line && strpbrk(text, CT_ESCAPED_CHARACTERS))
        return ct_fail_at(document, value,
                          "this path holds a control character; " CT_HINT_BACKSLASH);
    const char *home = ct_home_of(text, &text);
    text = *text ? text : ".";
    *pattern = (ct_pattern){.line = value->line, .column = value->column};
    pattern->text = ct_arena_copy(document->arena, text, strlen(text), document->error);
    pattern->folder =
        home ? ct_arena_copy(document->arena, home, strlen(home), document->error) : folder;
    return pattern->text && pattern->folder ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

static ctpipe_status make_override(const ct_document *document, const char *text,
                                   ct_pattern *pattern) {
    return make_pattern(document, ".", &(ctpipe_value){.text = text}, pattern);
}

static ct_pattern *make_images(const ct_document *document, size_t count,
                               ct_input_settings *input) {
    ct_pattern *images = ct_arena_alloc(document->arena, count, sizeof *images, document->error);
    input->images = images;
    input->image_count = count;
    return images;
}

static ctpipe_status read_images(const ct_document *document, const ctpipe_value *list,
                                 ct_config *config) {
    ct_pattern *images = make_images(document, (size_t)list->count, &config->input);
    if (!images)
        return CTPIPE_ERROR_MEMORY;
    for (const ctpipe_value *item = list->first; item; item = item->next)
        CT_TRY(make_pattern(document, config->folder, item, images++));
    return CTPIPE_OK;
}

static ctpipe_status read_labels(const ct_document *document, const char *folder,
                                 const ctpipe_value *value, ct_input_settings *input) {
    input->labels_are_masks = value->kind == CTPIPE_VALUE_MAP;
    input->label_count = input->labels_are_masks ? (size_t)value->count : 1;
    ct_label_pattern *labels =
        ct_arena_alloc(document->arena, input->label_count, sizeof *labels, document->error);
    input->labels = labels;
    if (!labels)
        return CTPIPE_ERROR_MEMORY;
    if (!input->labels_are_masks)
        return make_pattern(document, folder, value, &labels->pattern);
    for (const ctpipe_value *mask = value->first; mask; mask = mask->next, labels++) {
        labels->value = (int32_t)mask->key->number;
        CT_TRY(make_pattern(document, folder, mask, &labels->pattern));
    }
    return CTPIPE_OK;
}

static ctpipe_status read_channels(const ct_document *document, const ctpipe_value *map,
                                   ct_config *config) {
    ct_channel_names names = CT_IMAGE_ALONE;
    ct_channel_pattern *channels =
        ct_arena_alloc(document->arena, (size_t)map->count, sizeof *channels, document->error);
    if (!channels)
        return CTPIPE_ERROR_MEMORY;
    config->input.channels = channels;
    config->input.channel_count = (size_t)map->count;
    for (const ctpipe_value *entry = map->first; entry; entry = entry->next, channels++) {
        channels->name = entry->key->text;
        if (ct_channel_add(&names, channels->name, document->error) != CTPIPE_OK)
            return ct_blame(document->error, "%s:%d:%d: channels", document->name, entry->key->line,
                            entry->key->column);
        CT_TRY(make_pattern(document, config->folder, entry, &channels->pattern));
    }
    return CTPIPE_OK;
}

static const char *member_text(const ctpipe_value *map, const char *key) {
    const ctpipe_value *member = ct_value_member(map, key);
    return member ? member->text : NULL;
}

static void read_options(const ctpipe_value *map, ct_input_settings *input) {
    input->case_name = member_text(map, "case");

    const ctpipe_value *spacing = ct_value_member(map, "spacing");
    double *along = input->spacing;
    for (const ctpipe_value *axis = spacing ? spacing->first : NULL; axis; axis = axis->next)
        *along++ = axis->number;
    input->align = ct_value_member(map, "align");

    const ctpipe_value *frame = ct_value_member(map, "frame");
    const ctpipe_value *non_finite = ct_value_member(map, "non_finite");
    input->read.has_frame = frame != NULL;
    input->read.frame = frame ? (int64_t)frame->number : 0;
    input->read.replaces_non_finite = non_finite->kind == CTPIPE_VALUE_NUMBER;
    input->read.non_finite = input->read.replaces_non_finite ? non_finite->number : 0;
}

/* `value` is NULL, a list of images, or the map. */
static ctpipe_status read_input(const ct_document *document, const ctpipe_value *value,
                                ct_config *config) {
    ctpipe_value defaults;
    const ctpipe_value *map = value, *images = value;
    if (value && value->kind == CTPIPE_VALUE_MAP) {
        images = ct_value_member(map, "image");
    } else {
        CT_TRY(ct_read_fields(document, "input", input_fields, &(ct_node){0}, &defaults));
        map = &defaults;
    }
    const ctpipe_value *manifest = ct_value_member(map, "manifest");
    const ctpipe_value *labels = ct_value_member(map, "labels");
    if (images && manifest)
        return ct_fail_at(document, manifest, "input: give either 'image' or 'manifest', not both");
    if (manifest && ct_value_member(map, "case"))
        return ct_fail_at(document, ct_value_member(map, "case"),
                          "input: 'case' is made from the captures of 'image'; a manifest names "
                          "its cases in a column `case`");
    if (images)
        CT_TRY(read_images(document, images, config));
    if (manifest)
        CT_TRY(make_pattern(document, config->folder, manifest, &config->input.manifest));
    if (labels)
        CT_TRY(read_labels(document, config->folder, labels, &config->input));
    CT_TRY(ct_read_segments(document, map, &config->input));
    if (ct_value_member(map, "channels"))
        CT_TRY(read_channels(document, ct_value_member(map, "channels"), config));
    read_options(map, &config->input);
    return ct_read_selection(document, map, &config->input);
}

static bool captures(const char *pattern, const char *placeholder, size_t length) {
    const char *capture = strchr(pattern, '{');
    while (capture && !ct_same_start(capture, placeholder, length))
        capture = strchr(capture + 1, '{');
    return capture != NULL;
}

/* Whether `pattern` has every {placeholder} of the config's `case` that is no DICOM keyword. */
static bool captures_all(const char *pattern, const ct_input_settings *own) {
    const char *name = own->case_name;
    for (size_t length = 0; (name = ct_template_next(name, &length)); name += length) {
        bool is_keyword = ct_looks_like_keyword(name);
        for (size_t i = 0; i < own->image_count; i++)
            is_keyword &= !captures(own->images[i].text, name, length);
        if (!is_keyword && !captures(pattern, name, length))
            return false;
    }
    return true;
}

static ctpipe_status override_images(const ct_document *document, const ct_overrides *overrides,
                                     ct_input_settings *input) {
    const ct_input_settings own = *input;
    ct_pattern *images = make_images(document, overrides->input_count, input);
    if (!images)
        return CTPIPE_ERROR_MEMORY;
    input->manifest = (ct_pattern){0};
    for (size_t i = 0; i < overrides->input_count; i++) {
        CT_TRY(make_override(document, overrides->inputs[i], &images[i]));
        if (input->case_name && !captures_all(images[i].text, &own))
            input->case_name = NULL;
    }
    return CTPIPE_OK;
}

static ctpipe_status override_labels(const ct_document *document, const char *labels,
                                     ct_input_settings *input) {
    if (!ct_same_word(labels, "none"))
        return read_labels(document, ".", &(ctpipe_value){.text = labels}, input);
    input->labels = NULL;
    input->label_count = 0;
    input->labels_are_masks = false;
    input->labels_dropped = true;
    return CTPIPE_OK;
}

static ctpipe_status read_output(const ct_document *document, const ctpipe_value *value,
                                 const char *override, ct_config *config) {
    ct_pattern output = {0};
    if (value)
        CT_TRY(make_pattern(document, config->folder, value, &output));
    if (override)
        CT_TRY(make_override(document, override, &output));
    if (!output.text)
        return CTPIPE_OK;
    config->output = ct_path_join(document->arena, output.folder, output.text, document->error);
    return config->output ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

/* Release 0.1.0 let a key like `private` hold anchors. It still may, unless it holds a word for
 * true or false: that may be meant as the switch, which must never be passed over in silence. */
static bool is_private_of_their_own(const ct_member *member) {
    static const ctpipe_parameter later_keys[] = {{"private", .kind = CTPIPE_PARAMETER_BOOLEAN},
                                                  {0}};
    return !ct_boolean_word(member->value->text) &&
           ct_key_is_misspelt(later_keys, member->key->text);
}

/* Anchors need somewhere to stand. */
static bool is_aside(const ct_member *member) {
    const char *key = member->key->text;
    return ct_same_start(key, "x-", 2) ||
           (member->value->holds_anchor &&
            (!ct_key_is_misspelt(ct_config_table, key) || is_private_of_their_own(member)));
}

static ctpipe_status read_known_keys(const ct_document *document, const ct_node *root,
                                     ctpipe_value *top) {
    ct_node known = *root;
    ct_member **tail = &known.first;
    for (const ct_member *member = root->first; member; member = member->next) {
        if (is_aside(member))
            continue;
        *tail = ct_arena_alloc(document->arena, 1, sizeof **tail, document->error);
        if (!*tail)
            return CTPIPE_ERROR_MEMORY;
        **tail = *member;
        tail = &(*tail)->next;
    }
    *tail = NULL;
    return ct_read_fields(document, "", ct_config_table, &known, top);
}

ctpipe_status ct_read_top_level(const ct_document *document, const ct_node *root,
                                const ct_overrides *overrides, ct_config *config) {
    ctpipe_value top;
    CT_TRY(read_known_keys(document, root, &top));
    config->is_private = ct_value_member(&top, "private")->number != 0;
    CT_TRY(read_input(document, ct_value_member(&top, "input"), config));
    if (overrides->input_count)
        CT_TRY(override_images(document, overrides, &config->input));
    if (overrides->labels)
        CT_TRY(override_labels(document, overrides->labels, &config->input));
    return read_output(document, ct_value_member(&top, "output"), overrides->output, config);
}
