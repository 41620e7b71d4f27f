#include "tests/support/finding.h"

#include "core/base/text.h"
#include "pipeline/api/load.h"
#include "pipeline/batch/preflight.h"

#include <string.h>

const char *test_folder_with(const char *files) {
    const char *folder = test_folder();
    while (*files) {
        size_t length = strcspn(files, "|");
        test_write_text(test_format("%s/%.*s", folder, (int)length, files), "");
        files += length + (files[length] == '|');
    }
    return folder;
}

static const char *relative(const char *folder, const char *path) {
    size_t length = strlen(folder);
    if (strncmp(path, folder, length) != 0)
        return path;
    return path[length] ? path + length + 1 : ".";
}

static const char *describe(const char *folder, const ct_case_list *list) {
    ct_text text = {0};
    for (size_t i = 0; i < list->count; i++) {
        const ct_case_input *item = &list->cases[i];
        ct_text_printf(&text, "%s%s=%s%s", i ? " " : "", item->name,
                       relative(folder, item->image.path), item->skip_reason ? "(skipped)" : "");
        for (size_t k = 0; k < item->label_count; k++) {
            ct_text_add(&text, "+");
            if (item->labels_are_masks)
                ct_text_printf(&text, "%d:", item->labels[k].value);
            ct_text_add(&text, relative(folder, item->labels[k].source.path));
        }
    }
    return test_keep_text(&text);
}

test_found test_find(const char *folder, const char *config_text) {
    const char *path = test_write_text(test_format("%s/config.yaml", folder), config_text);
    test_found found = {0};
    ct_registry registry;
    ct_config config;
    ct_case_list list;
    assert_ok(ct_registry_init(&registry, &found.error), &found.error);
    assert_ok(ct_config_load(&config, path, &registry, &(ct_overrides){0}, &found.error),
              &found.error);
    ct_exec *exec = test_exec_new("cpu", 2, 0);
    if (ct_find_cases(exec, &config, false, &list) != CTPIPE_OK)
        found.error = *exec->error;
    else if (ct_preflight(&config, &list, &found.error) == CTPIPE_OK)
        found.error.status = CTPIPE_OK;
    found.cases = describe(folder, &list);
    found.count = list.count;
    found.warnings = test_warning_lines(&list.warnings);
    ct_case_list_free(&list);
    test_exec_free(exec);
    ct_config_free(&config);
    ct_registry_free(&registry);
    return found;
}

test_found test_find_input(const char *folder, const char *input) {
    return test_find(folder, test_format("input: %s\noutput: out\nstages: [write_nifti]\n", input));
}
