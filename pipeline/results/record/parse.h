/* Jansson's parser, made safe against running out of memory. */
#ifndef CT_PIPELINE_RESULTS_RECORD_PARSE_H
#define CT_PIPELINE_RESULTS_RECORD_PARSE_H

#include "core/base/error.h"

#include <jansson.h>

/* Gives a new reference. Text that is not JSON is CTPIPE_ERROR_INPUT: "line 3: cause". */
ctpipe_status ct_parse_json(const char *text, size_t size, json_t **value, ctpipe_error *error);

#endif
