#include "pipeline/api/sized.h"

#include "core/base/memory.h"

#include <string.h>

ctpipe_status ct_take_sized(const void *given, size_t least, const char *type_name, void *copy,
                            size_t size, ctpipe_error *error) {
    memset(copy, 0, size);
    if (given) {
        size_t given_size = *(const size_t *)given;
        if (given_size < least)
            return ct_fail(error, CTPIPE_ERROR_USAGE, "set the options' struct_size to sizeof(%s)",
                           type_name);
        for (size_t i = size; i < given_size; i++)
            if (((const char *)given)[i] != 0)
                return ct_fail(error, CTPIPE_ERROR_USAGE,
                               "an option is set that needs a later libctpipe than %s", CT_VERSION);
        memcpy(copy, given, CT_MIN(given_size, size));
    }
    *(size_t *)copy = size;
    return CTPIPE_OK;
}
