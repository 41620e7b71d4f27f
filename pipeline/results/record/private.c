#include "pipeline/results/record/private.h"

#include <string.h>
#include <xxhash.h>

#define PREFIX "private:"
#define WITHHELD "the message is not recorded under `private`"

/* A plain hash of a path could be matched against a list of patients. So the file's inode and its
 * time of change go in as well, which the output folder does not hold. */
const char *ct_private_path(ct_arena *arena, const char *absolute_path, ctpipe_error *error) {
    struct stat facts;
    if (stat(absolute_path, &facts) != 0)
        return PREFIX;
    const int64_t salt[] = {(int64_t)facts.st_ino, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec};
    uint64_t token =
        XXH3_64bits_withSeed(absolute_path, strlen(absolute_path), XXH3_64bits(salt, sizeof salt));
    return ct_arena_printf(arena, error, PREFIX "%016llx", (unsigned long long)token);
}

/* A message may quote any file name or tag, and may come from a plugin. So none is kept, rather
 * than cleaned: the codes say what happened. */
ctpipe_status ct_record_withhold(ct_arena *arena, ct_record *record, ctpipe_error *error) {
    ct_warning *warnings =
        ct_arena_alloc(arena, record->warning_count + 1, sizeof *warnings, error);
    ct_record_file *inputs = ct_arena_alloc(arena, record->input_count + 1, sizeof *inputs, error);
    if (!warnings || !inputs)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < record->warning_count; i++)
        warnings[i] = (ct_warning){record->warnings[i].code, WITHHELD};
    for (size_t i = 0; i < record->input_count; i++) {
        const char *path = ct_recorded_path(&record->inputs[i]);
        inputs[i] = record->inputs[i];
        inputs[i].facts.path = strncmp(path, PREFIX, strlen(PREFIX)) == 0 ? path : PREFIX;
        inputs[i].series = NULL;
    }
    record->warnings = warnings;
    record->inputs = inputs;
    if (!record->error)
        return CTPIPE_OK;
    record->cause = ct_record_cause(record);
    record->error = ct_arena_printf(arena, error, "%s; " WITHHELD,
                                    record->cause ? ct_cause_heading(record->cause)
                                                  : "it is not selected, or has another name now");
    return record->error ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}
