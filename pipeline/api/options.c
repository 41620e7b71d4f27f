/* A context's options, from text. */
#include "core/base/letter_case.h"
#include "core/base/text.h"
#include "pipeline/api/context.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 1024, MAX_SHARDS = 1000000, MAX_DEVICES = 1024 };

/* Reads digits and returns what follows them, or NULL if they are missing or out of range. */
static const char *read_integer(const char *text, int min, int max, int *number) {
    char *end;
    long value = strtol(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || value < min || value > max)
        return NULL;
    *number = (int)value;
    return end;
}

static bool is_integer(const char *text, int min, int max, int *number) {
    const char *end = read_integer(text, min, max, number);
    return end && *end == '\0';
}

static bool is_boolean(const char *text, bool *flag) {
    *flag = strcmp(text, "true") == 0;
    return *flag || strcmp(text, "false") == 0;
}

static bool set_device(ct_options *options, const char *text) {
    options->device_index = -1;
    options->device = ct_same_word(text, "auto")  ? CT_DEVICE_AUTO
                      : ct_same_word(text, "cpu") ? CT_DEVICE_CPU
                                                  : CT_DEVICE_CUDA;
    if (options->device != CT_DEVICE_CUDA || ct_same_word(text, "cuda"))
        return true;
    return ct_same_start(text, "cuda:", 5) &&
           is_integer(text + 5, 0, MAX_DEVICES, &options->device_index);
}

static bool set_threads(ct_options *options, const char *text) {
    return is_integer(text, 1, MAX_THREADS, &options->threads);
}

static bool set_jobs(ct_options *options, const char *text) {
    return is_integer(text, 1, MAX_THREADS, &options->jobs);
}

/* K, M, G and T are powers of 1024, as Slurm has them, with or without "B" or "iB". */
static bool set_memory(ct_options *options, const char *text) {
    static const char prefixes[] = "KMGT";
    char digits[32] = "";
    size_t length = strspn(text, "0123456789.");
    double bytes;
    if (length >= sizeof digits || !ct_parse_number(memcpy(digits, text, length), &bytes))
        return false;
    const char *unit = text + length + (text[length] == ' ');
    const char *prefix = *unit ? strchr(prefixes, ct_capital(*unit)) : NULL;
    if (prefix) {
        bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
        unit += ct_same_word(unit + 1, "iB") ? 2 : 1;
    }
    if ((*unit && !ct_same_word(unit, "B")) || bytes < 1 || bytes > 0x1p60)
        return false;
    options->memory = (size_t)bytes;
    return true;
}

static bool set_shard(ct_options *options, const char *text) {
    const char *rest = read_integer(text, 0, MAX_SHARDS, &options->shard_index);
    return rest && *rest == '/' &&
           is_integer(rest + 1, options->shard_index + 1, MAX_SHARDS, &options->shard_count);
}

static bool set_force(ct_options *options, const char *text) {
    return is_boolean(text, &options->force);
}

static bool set_allow_empty(ct_options *options, const char *text) {
    return is_boolean(text, &options->allow_empty);
}

static bool set_labels(ct_options *options, const char *text) {
    options->overrides.labels = text;
    return true;
}

static bool set_output(ct_options *options, const char *text) {
    options->overrides.output = text;
    return true;
}

/* ctpipe_context_set has made room. */
static bool add_input(ct_options *options, const char *text) {
    options->overrides.inputs[options->overrides.input_count++] = text;
    return true;
}

static const struct {
    const char *name, *takes;
    bool (*set)(ct_options *options, const char *text);
} setters[] = {
    {"input", "a path or pattern", add_input},
    {"labels", "a path, a pattern or none", set_labels},
    {"output", "a folder", set_output},
    {"device", "auto, cpu, cuda or cuda:N", set_device},
    {"threads", "a number from 1 to 1024", set_threads},
    {"jobs", "a number from 1 to 1024", set_jobs},
    {"memory", "a size such as 800M or 16G", set_memory},
    {"shard", "I/N with I from 0 to N-1", set_shard},
    {"force", "true or false", set_force},
    {"allow-empty", "true or false", set_allow_empty},
};

ctpipe_status ctpipe_context_set(ctpipe_context *context, const char *name, const char *value,
                                 ctpipe_error *error) {
    size_t row = 0;
    while (row < CT_COUNT(setters) && strcmp(setters[row].name, name) != 0)
        row++;
    if (row == CT_COUNT(setters))
        return ct_fail(error, CTPIPE_ERROR_USAGE, "there is no option '%s'", name);

    /* A value that is refused leaves the options as they were. */
    ct_options options = context->options;
    ct_overrides *overrides = &options.overrides;
    const char *kept = ct_arena_copy(&context->arena, value, strlen(value), error);
    overrides->inputs = ct_arena_grow(&context->arena, overrides->inputs, overrides->input_count,
                                      sizeof *overrides->inputs, error);
    if (!kept || !overrides->inputs)
        return CTPIPE_ERROR_MEMORY;
    if (!*kept || !setters[row].set(&options, kept))
        return ct_fail(error, CTPIPE_ERROR_USAGE, "%s takes %s, not '%s'", name, setters[row].takes,
                       value);
    context->options = options;
    return CTPIPE_OK;
}
