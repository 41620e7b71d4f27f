#include "pipeline/config/recipes.h"

#include "core/base/text.h"
#include "io/file/path.h"

#include <string.h>
#include <unistd.h>

/* From cmake/Embed.cmake: the name and text of each file of configs/, and then NULL. */
extern const char *const ct_recipe_files[][2];

static int stem_length(const char *file_name) {
    return (int)strcspn(file_name, ".");
}

static ctpipe_status refuse(const char *path, ctpipe_error *error) {
    ct_text names = {0};
    for (size_t i = 0; ct_recipe_files[i][0]; i++) {
        const char *name = ct_recipe_files[i][0];
        ct_text_printf(&names, "%s%.*s", i > 0 ? ", " : "", stem_length(name), name);
    }
    char *list;
    CT_TRY(ct_text_finish(&names, &list, error));
    ct_set_error(error, CTPIPE_ERROR_USAGE,
                 "%s: there is no such file, and no such recipe; the recipes are %s", path, list);
    ct_free(list);
    return CTPIPE_ERROR_USAGE;
}

ctpipe_status ct_find_recipe(const char *path, const char **text, ctpipe_error *error) {
    *text = NULL;
    /* A folder of that name is no config, and may well be the output of the recipe's last run. */
    bool is_folder = ct_is_folder(path);
    if (strpbrk(path, "/.") || (!is_folder && access(path, F_OK) == 0))
        return CTPIPE_OK;
    for (size_t i = 0; ct_recipe_files[i][0]; i++) {
        const char *name = ct_recipe_files[i][0];
        if ((size_t)stem_length(name) == strlen(path) && strncmp(name, path, strlen(path)) == 0)
            *text = ct_recipe_files[i][1];
    }
    return *text || is_folder ? CTPIPE_OK : refuse(path, error);
}
