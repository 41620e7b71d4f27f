/* Where an output folder keeps its records. */
#include "core/base/text.h"
#include "io/file/path.h"
#include "pipeline/results/record/record.h"

char *ct_record_path(ct_arena *arena, const char *output_folder, const char *case_name,
                     ctpipe_error *error) {
    char *relative =
        ct_arena_printf(arena, error, CT_RECORDS_FOLDER "/%s" CT_RECORD_EXTENSION, case_name);
    return relative ? ct_path_join(arena, output_folder, relative, error) : NULL;
}

ctpipe_status ct_record_check_folder(const char *output_folder, ctpipe_status refusal,
                                     ctpipe_error *error) {
    ct_arena arena = {0};
    const char *folder = ct_path_join(&arena, output_folder, CT_RECORDS_FOLDER, error);
    ctpipe_status status = folder ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
    if (folder && !ct_is_folder(folder))
        status = ct_fail(error, refusal,
                         "%s: not an output folder of ctpipe: it has no " CT_RECORDS_FOLDER "/",
                         output_folder);
    ct_arena_free(&arena);
    return status;
}

ctpipe_status ct_record_list(ct_arena *arena, const char *output_folder, char ***paths,
                             size_t *count, ctpipe_error *error) {
    *count = 0;
    CT_TRY(ct_record_check_folder(output_folder, CTPIPE_ERROR_INPUT, error));
    const char *folder = ct_path_join(arena, output_folder, CT_RECORDS_FOLDER, error);
    if (!folder)
        return CTPIPE_ERROR_MEMORY;
    size_t listed;
    CT_TRY(ct_list_folder(arena, folder, paths, &listed, error));
    for (size_t i = 0; i < listed; i++) {
        const char *name = (*paths)[i];
        /* No case's name starts with a dot; the ._ files that macOS leaves do. */
        if (name[0] != '.' && ct_ends_with(name, CT_RECORD_EXTENSION) &&
            !((*paths)[(*count)++] = ct_path_join(arena, folder, name, error)))
            return CTPIPE_ERROR_MEMORY;
    }
    return CTPIPE_OK;
}

static ctpipe_status visit_file(const char *path, ct_record_function *visit, void *context,
                                ctpipe_error *error) {
    ct_arena arena = {0};
    ct_record record;
    ctpipe_error damage;
    ctpipe_status status = ct_record_load(&arena, path, &record, &damage);
    if (status == CTPIPE_OK)
        status = visit(context, &record, error);
    else
        status = status == CTPIPE_ERROR_MEMORY ? ct_fail_memory(error) : CTPIPE_OK;
    ct_arena_free(&arena);
    return status;
}

ctpipe_status ct_record_each(const char *output_folder, ct_record_function *visit, void *context,
                             ctpipe_error *error) {
    ct_arena arena = {0};
    char **paths = NULL;
    size_t count;
    ctpipe_status status = ct_record_list(&arena, output_folder, &paths, &count, error);
    for (size_t i = 0; status == CTPIPE_OK && i < count; i++)
        status = visit_file(paths[i], visit, context, error);
    ct_arena_free(&arena);
    return status;
}
