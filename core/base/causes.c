#include "core/base/causes.h"

#include <string.h>

static const struct {
    const char *code, *heading;
} causes[CT_CAUSE_COUNT] = {{"", ""},
#define CAUSE_ROW(name, code, heading) {code, heading},
                            CT_EACH_CAUSE(CAUSE_ROW)};

const char *ct_cause_code(ct_cause cause) {
    return causes[cause].code;
}

const char *ct_cause_heading(const char *code) {
    for (int cause = 0; cause < CT_CAUSE_COUNT; cause++)
        if (strcmp(causes[cause].code, code) == 0)
            return causes[cause].heading;
    return "";
}
