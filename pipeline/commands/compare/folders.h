/* Comparing two folders of results, file by file. */
#ifndef CT_PIPELINE_COMMANDS_COMPARE_FOLDERS_H
#define CT_PIPELINE_COMMANDS_COMPARE_FOLDERS_H

#include "pipeline/api/context.h"

ctpipe_status ct_compare_folders(ctpipe_context *context, ct_exec *exec, ct_arena *arena,
                                 const char *const paths[2], const ctpipe_compare_options *options,
                                 bool *same, char **text);

#endif
