/* Which of a config's steps need labels or a mask. */
#include "pipeline/config/config.h"
#include "pipeline/config/parameters/parameter.h"
#include "pipeline/config/parameters/yaml.h"

#include <string.h>

/* Whether a member of the step's parameters chooses the volume `role`. */
static bool chooses(const ct_step *step, const ctpipe_value *member, const char *role) {
    if (!member || member->kind != CTPIPE_VALUE_TEXT)
        return false;
    bool is_labelled = !step->plugin && strcmp(member->text, CT_LABELLED) == 0;
    return strcmp(is_labelled ? "labels" : member->text, role) == 0 &&
           (ct_parameter_find(step->stage->parameters, member->key->text)->flags &
            CTPIPE_FLAG_NAMES_ROLE);
}

static bool writer_chooses_labels(const ct_step *step, const char *parameter) {
    return (ct_stage_writes(step->stage) || step->table.name) &&
           chooses(step, ct_value_member(step->parameters, parameter), "labels");
}

static void remove_member(ctpipe_value *map, const char *key) {
    const ctpipe_value *removed = ct_value_member(map, key);
    const ctpipe_value **link = &map->first;
    while (*link != removed)
        link = &((ctpipe_value *)*link)->next;
    *link = removed->next;
    map->count--;
}

void ct_config_drop_label_steps(ct_config *config) {
    size_t kept = 0;
    for (size_t i = 0; i < config->step_count; i++) {
        const ct_step *step = &config->steps[i];
        if (writer_chooses_labels(step, "overlay"))
            remove_member((ctpipe_value *)step->parameters, "overlay");
        if (!(step->stage->flags & CTPIPE_STAGE_ONLY_LABELS) &&
            !writer_chooses_labels(step, "volume"))
            config->steps[kept++] = *step;
    }
    config->step_count = kept;
}

/* The parameter, or the whole step, that needs the volume; NULL if none does. */
static const ctpipe_value *need_of(const ct_step *step, unsigned flag, const char *role) {
    for (const ctpipe_value *member = step->parameters->first; member; member = member->next)
        if (chooses(step, member, role))
            return member->line ? member : step->parameters;
    return step->stage->flags & flag ? step->parameters : NULL;
}

static ctpipe_status check_roles(const ct_config *config, bool has_labels, bool writes,
                                 ctpipe_error *error) {
    const ct_document document = {.name = config->path, .error = error};
    bool has_mask = false;
    for (size_t i = 0; i < config->step_count; i++) {
        const ct_step *step = &config->steps[i];
        if (!writes && (step->stage->flags & CTPIPE_STAGE_ONLY_WRITES))
            continue;
        const ctpipe_value *need = need_of(step, CTPIPE_STAGE_NEEDS_LABELS, "labels");
        if (need && !has_labels)
            return ct_fail_at(
                &document, need, "%s needs labels, and %s", step->stage->name,
                config->input.labels_dropped ? "--labels none has dropped them"
                : !writes
                    ? "the case has none; pass labels with the image, or give convert --labels"
                    : "the input has none; give 'labels' under 'input', or --labels");
        need = need_of(step, CTPIPE_STAGE_NEEDS_MASK, "mask");
        if (need && !has_mask)
            return ct_fail_at(&document, need,
                              "%s needs a mask, and no earlier stage makes one; put threshold or "
                              "body_mask before it",
                              step->stage->name);
        has_mask |= (step->stage->flags & CTPIPE_STAGE_MAKES_MASK) != 0;
    }
    return CTPIPE_OK;
}

ctpipe_status ct_config_check_roles(const ct_config *config, bool has_labels, ctpipe_error *error) {
    return check_roles(config, has_labels, true, error);
}

ctpipe_status ct_config_check_roles_unwritten(const ct_config *config, bool has_labels,
                                              ctpipe_error *error) {
    return check_roles(config, has_labels, false, error);
}
