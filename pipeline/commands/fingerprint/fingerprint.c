/* Measuring every case of a data set, side by side within the memory limit. */
#include "pipeline/commands/fingerprint/fingerprint.h"

#include "pipeline/api/load.h"
#include "pipeline/batch/driver.h"
#include "pipeline/results/json.h"
#include "pipeline/results/report/tally.h"

#include <unistd.h>

typedef struct data_survey {
    ct_driver driver;
    ct_case_list list;
    ct_config config; /* the user's input, with the stages that find the foreground */
    ct_case_measures *all_measures;
    ct_channel_survey *channels; /* one for each of the list's */
    ct_tally orientations;
} data_survey;

static ctpipe_status measure(data_survey *survey, ct_turn *turn, ct_case *item) {
    ct_exec *exec = &turn->exec;
    CT_TRY(ct_case_open(item, &survey->config, &survey->list.cases[turn->index], ct_threads(exec),
                        exec->error));
    size_t counts = (size_t)(ct_threads(exec) + 1) * sizeof(ct_foreground_histogram);
    ct_share_reserve(turn->share, item->cost.cpu_unwritten_bytes + counts);
    ct_share_take_core(turn->share);
    CT_TRY(ct_case_load(item, exec));
    CT_TRY(ct_case_run(item, exec, NULL));
    return ct_fingerprint_case(item, turn->index, exec,
                               survey->list.has_labels ? CTPIPE_LABELS : CTPIPE_MASK,
                               &survey->all_measures[turn->index], survey->channels);
}

/* What the engine says of a scan's values and grid advises stages, and the config's are not run. */
static ctpipe_status redirect_advice(ct_case *item, ctpipe_status status, ctpipe_error *error) {
    static const char note[] = "A fingerprint runs none of the config's stages: write the scans "
                               "through them with `ctpipe run`, and measure those";
    for (size_t i = 0; i < item->warnings.count; i++) {
        ct_warning *each = &item->warnings.items[i];
        if (strcmp(each->code, "not_hu") != 0 && strcmp(each->code, "shear") != 0)
            continue;
        const char *longer = ct_arena_printf(&item->arena, error, "%s. %s", each->message, note);
        if (!longer)
            return CTPIPE_ERROR_MEMORY;
        each->message = longer;
    }
    if (status == CTPIPE_ERROR_STAGE && ct_cause_of(error) == CT_CAUSE_STAGE_FAILED)
        ct_set_error(error, status, "%s. %s", error->message, note);
    return status;
}

static ctpipe_status survey_case(void *user, ct_turn *turn) {
    data_survey *survey = user;
    const ct_case_input *input = &survey->list.cases[turn->index];
    turn->name = input->name;
    turn->skip_reason = input->skip_reason;
    strcpy(turn->device, "cpu");
    if (input->skip_reason)
        return CTPIPE_OK;
    ct_case item;
    ctpipe_status status = redirect_advice(&item, measure(survey, turn, &item), turn->exec.error);
    if (!ct_cancelled(&turn->exec))
        ct_context_emit_warnings(survey->driver.context, input->name, &item.warnings);
    ct_case_close(&item);
    return status;
}

static ctpipe_status prepare_channels(data_survey *survey, ctpipe_error *error) {
    ct_case_list *list = &survey->list;
    survey->channels =
        ct_arena_alloc(&list->arena, (size_t)list->channels.count, sizeof *survey->channels, error);
    if (!survey->channels)
        return CTPIPE_ERROR_MEMORY;
    for (int i = 0; i < list->channels.count; i++) {
        ct_channel_survey *channel = &survey->channels[i];
        channel->name = list->channels.names[i];
        channel->histogram = ct_arena_alloc(&list->arena, 1, sizeof *channel->histogram, error);
        channel->cases = ct_arena_alloc(&list->arena, list->count, sizeof *channel->cases, error);
        if (!channel->histogram || !channel->cases)
            return CTPIPE_ERROR_MEMORY;
    }
    return CTPIPE_OK;
}

static ctpipe_status survey_cases(data_survey *survey, const ct_config *source) {
    ctpipe_context *context = survey->driver.context;
    ctpipe_error *error = survey->driver.exec.error;
    CT_TRY(
        ct_find_cases(&survey->driver.exec, source, context->options.allow_empty, &survey->list));
    ct_context_emit_warnings(context, NULL, &survey->list.warnings);
    const char *stages = survey->list.has_labels ? "stages: [{crop: {to: nonzero}}]"
                                                 : "stages: [{crop: {to: nonzero}}, body_mask]";
    CT_TRY(
        ct_config_parse(&survey->config, stages, strlen(stages), &context->registry, NULL, error));
    survey->config.input = source->input;
    ct_arena *arena = &survey->list.arena;
    survey->all_measures =
        ct_arena_alloc(arena, survey->list.count, sizeof *survey->all_measures, error);
    if (!survey->all_measures)
        return CTPIPE_ERROR_MEMORY;
    CT_TRY(prepare_channels(survey, error));
    return ct_driver_run(
        &survey->driver,
        (ct_work){.count = survey->list.count, .take = survey_case, .user = survey});
}

static ctpipe_status count_orientations(data_survey *survey, ctpipe_error *error) {
    ct_tally *tally = &survey->orientations;
    ct_warnings warnings = {.arena = &survey->list.arena};
    for (size_t i = 0; i < survey->list.count; i++)
        if (survey->all_measures[i].orientation[0])
            CT_TRY(ct_tally_add(tally, warnings.arena, survey->all_measures[i].orientation, error));
    ct_tally_sort(tally);
    if (tally->count < 2)
        return CTPIPE_OK;
    const char *counts = ct_tally_text(tally, warnings.arena, error);
    if (!counts)
        return CTPIPE_ERROR_MEMORY;
    CT_TRY(ct_warn(
        &warnings, error, "mixed_orientations",
        "the scans are stored in different orientations (%s), and sizes and spacings "
        "are taken in storage order; first write them with `reorient: {to: %s}`, and measure those",
        counts, tally->kinds[0].name));
    ct_context_emit_warnings(survey->driver.context, NULL, &warnings);
    return CTPIPE_OK;
}

static json_t *tally_json(const ct_tally *tally) {
    json_t *object = json_object();
    for (size_t i = 0; i < tally->count; i++)
        object = ct_json_put(object, tally->kinds[i].name,
                             json_integer((json_int_t)tally->kinds[i].cases));
    return object;
}

static json_t *spread_json(const ct_spread *spread) {
    return json_pack("{so so so}", "min", ct_json_numbers(spread->min, 3), "median",
                     ct_json_numbers(spread->median, 3), "max", ct_json_numbers(spread->max, 3));
}

static json_t *foreground_json(const ct_fingerprint *summary, const ct_channel_survey *channel,
                               bool has_labels) {
    if (summary->foreground_cases == 0)
        return json_null();
    return json_pack("{ss sI so so s{so so so}}", "within", has_labels ? "labels" : "body", "cases",
                     (json_int_t)summary->foreground_cases, "mean", ct_json_number(channel->mean),
                     "std", ct_json_number(channel->std), "percentiles", "0.5",
                     ct_json_number(channel->low), "50", ct_json_number(channel->median), "99.5",
                     ct_json_number(channel->high));
}

static json_t *channels_json(const ct_fingerprint *summary, bool has_labels) {
    json_t *object = json_object();
    for (int i = 1; i < summary->channel_count; i++)
        object = ct_json_put(object, summary->channels[i].name,
                             foreground_json(summary, &summary->channels[i], has_labels));
    return object;
}

static ctpipe_status publish(const data_survey *survey, const ct_config *source,
                             const char *config_path, char **json, ctpipe_error *error) {
    ct_fingerprint summary;
    bool has_labels = survey->list.has_labels;
    CT_TRY(ct_fingerprint_summarise(survey->all_measures, survey->list.count, survey->channels,
                                    survey->list.channels.count, &summary, error));
    if (config_path)
        CT_TRY(ct_fingerprint_write_config(&summary, source, has_labels, config_path, error));
    json_t *root = json_pack("{sI sI so so so so so}", "cases", (json_int_t)summary.cases, "failed",
                             (json_int_t)survey->driver.totals.failed, "orientations",
                             tally_json(&survey->orientations), "size", spread_json(&summary.size),
                             "spacing", spread_json(&summary.spacing), "target_spacing",
                             ct_json_numbers(summary.target_spacing, 3), "foreground",
                             foreground_json(&summary, summary.channels, has_labels));
    if (summary.channel_count > 1)
        root = ct_json_put(root, "channels", channels_json(&summary, has_labels));
    ctpipe_status status = ct_json_dump(root, json, error);
    json_decref(root);
    return status;
}

ctpipe_status ctpipe_pipeline_fingerprint(ctpipe_pipeline *pipeline, const char *config_path,
                                          ctpipe_totals *totals, char **json, ctpipe_error *error) {
    data_survey survey = {0};
    *totals = (ctpipe_totals){0};
    *json = NULL;
    if (config_path && !pipeline->context->options.force && access(config_path, F_OK) == 0)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "%s: exists already; --force replaces it",
                       config_path);
    CT_TRY(ct_driver_init(&survey.driver, pipeline->context, error));
    ctpipe_status status = survey_cases(&survey, &pipeline->config);
    *totals = survey.driver.totals;
    if (status == CTPIPE_OK)
        status = count_orientations(&survey, error);
    if (status == CTPIPE_OK)
        status = publish(&survey, &pipeline->config, config_path, json, error);
    ct_config_free(&survey.config);
    ct_case_list_free(&survey.list);
    return status;
}
