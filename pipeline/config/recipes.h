/* The configs that come with ctpipe. They are compiled in, so that they go wherever it does. */
#ifndef CT_PIPELINE_CONFIG_RECIPES_H
#define CT_PIPELINE_CONFIG_RECIPES_H

#include "core/base/error.h"

/* Gives the text of the recipe that `path` names, or NULL if it is to be read as a file. Fails for
 * a bare name that is neither. */
ctpipe_status ct_find_recipe(const char *path, const char **text, ctpipe_error *error);

#endif
