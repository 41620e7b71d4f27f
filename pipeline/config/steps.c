#include "pipeline/config/steps.h"

#include "pipeline/config/values.h"
#include "pipeline/engine/call.h"

#include <string.h>

enum { MAX_STEPS = 1000 };

static ctpipe_status refuse_second_key(const ct_document *document, const ct_registry *registry,
                                       const ct_member *first) {
    const ct_node *second = first->next->key;
    const ctpipe_stage *stage = ct_registry_find(registry, first->key->text)->stage;
    if (!ct_parameter_find(stage->parameters, second->text) &&
        ct_registry_find(registry, second->text))
        return ct_fail_at(document, second, "'%s' needs a dash of its own before it", second->text);
    return ct_fail_at(document, second,
                      "'%.80s' stands level with '%s'; indent a stage's parameters further than "
                      "its name",
                      second->text, stage->name);
}

/* An item is a stage's name, or a map from the name to its parameters. */
static ctpipe_status read_step(const ct_document *document, const ct_registry *registry,
                               const ct_node *item, ct_step *step, ctpipe_value *parameters) {
    const ct_member *entry = item->kind == CT_NODE_MAP ? item->first : NULL;
    if (!entry && item->kind != CT_NODE_SCALAR)
        return ct_fail_at(document, item,
                          "each item of 'stages' is a name, as in '- max', or a name and its "
                          "parameters, as in '- clip: {min: 0}'");
    const ct_node *name = entry ? entry->key : item;
    const ct_registered_stage *found = ct_registry_find(registry, name->text);
    if (!found) {
        ct_registry_refuse(registry, name->text, document->error);
        return ct_blame(document->error, "%s:%d:%d", document->name, name->line, name->column);
    }
    const ctpipe_stage *stage = found->stage;
    if (entry && entry->next)
        return refuse_second_key(document, registry, entry);
    ct_node fields = entry ? *entry->value : (ct_node){0};
    if (fields.kind != CT_NODE_MAP && fields.kind != CT_NODE_NULL)
        return ct_fail_at(document, &fields, "%s: its parameters need names, as in '- %s'",
                          stage->name, stage->example);
    fields.line = name->line;
    fields.column = name->column;
    *step = (ct_step){stage, found->plugin, parameters};
    return ct_read_fields(document, stage->name, stage->parameters, &fields, parameters);
}

/* Whether a member of the step's parameters chooses the volume `role`. */
static bool chooses(const ct_step *step, const ctpipe_value *member, const char *role) {
    return member && member->kind == CTPIPE_VALUE_TEXT && strcmp(member->text, role) == 0 &&
           (ct_parameter_find(step->stage->parameters, member->key->text)->flags &
            CTPIPE_FLAG_NAMES_ROLE);
}

static bool writer_chooses_labels(const ct_step *step, const char *parameter) {
    return ct_stage_writes(step->stage) &&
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

/* For --labels none: returns whether anything is left of the step. */
static bool drop_labels(const ct_step *step, ctpipe_value *parameters) {
    if (writer_chooses_labels(step, "overlay"))
        remove_member(parameters, "overlay");
    return !(step->stage->flags & CTPIPE_STAGE_ONLY_LABELS) &&
           !writer_chooses_labels(step, "volume");
}

ctpipe_status ct_read_steps(const ct_document *document, const ct_node *list,
                            const ct_registry *registry, ct_config *config) {
    if (list->count > MAX_STEPS)
        return ct_fail_at(document, list, "%d stages are past the limit of %d", list->count,
                          MAX_STEPS);
    size_t room = (size_t)list->count + 1;
    ct_step *steps = ct_arena_alloc(document->arena, room, sizeof *steps, document->error);
    ctpipe_value *maps = ct_arena_alloc(document->arena, room, sizeof *maps, document->error);
    if (!steps || !maps)
        return CTPIPE_ERROR_MEMORY;
    config->steps = steps;
    for (const ct_member *item = list->first; item; item = item->next, maps++) {
        ct_step *step = &steps[config->step_count];
        CT_TRY(read_step(document, registry, item->value, step, maps));
        CT_TRY(ct_step_check(config, step, document->error));
        if (!config->input.labels_dropped || drop_labels(step, maps))
            config->step_count++;
    }
    return CTPIPE_OK;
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
        if (!writes && ct_stage_writes(step->stage))
            continue;
        const ctpipe_value *need = need_of(step, CTPIPE_STAGE_NEEDS_LABELS, "labels");
        if (need && !has_labels)
            return ct_fail_at(&document, need, "%s needs labels, and %s", step->stage->name,
                              config->input.labels_dropped
                                  ? "--labels none has dropped them"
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
