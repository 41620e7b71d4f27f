#include "pipeline/config/steps.h"

#include "pipeline/config/parameters/values.h"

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
    CT_TRY(ct_read_fields(document, stage->name, stage->parameters, &fields, parameters));
    *step =
        (ct_step){stage, found->plugin, parameters,
                  .channels = found->takes_channel ? ct_value_member(parameters, "channel") : NULL};
    return CTPIPE_OK;
}

ctpipe_status ct_read_steps(const ct_document *document, const ct_node *list,
                            const ct_registry *registry, ct_config *config) {
    if (list->count > MAX_STEPS)
        return ct_fail_at(document, list, "%d stages are past the limit of %d", list->count,
                          MAX_STEPS);
    size_t count = (size_t)list->count;
    ct_step *steps = ct_arena_alloc(document->arena, count, sizeof *steps, document->error);
    ctpipe_value *maps = ct_arena_alloc(document->arena, count, sizeof *maps, document->error);
    if (!steps || !maps)
        return CTPIPE_ERROR_MEMORY;
    config->steps = steps;
    config->step_count = count;
    for (const ct_member *item = list->first; item; item = item->next)
        CT_TRY(read_step(document, registry, item->value, steps++, maps++));
    return CTPIPE_OK;
}
