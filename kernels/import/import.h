/* From another library's array, of any strides and number type, to packed voxels of a working
 * type. A survey of the values decides the type, by the rules that files are read with
 * (io/voxels/values.h), and a second pass stores them. */
#ifndef CT_KERNELS_IMPORT_IMPORT_H
#define CT_KERNELS_IMPORT_IMPORT_H

#include "core/exec/exec.h"
#include "kernels/import/import_value.h"

ctpipe_status ct_import_survey(ct_exec *exec, const ct_array *in, const ct_import_rule *rule,
                               ct_survey *survey);
/* Packs the elements in the order of their axes, the first fastest. The survey must have found
 * that `type` holds them. */
ctpipe_status ct_import_convert(ct_exec *exec, const ct_array *in, const ct_import_rule *rule,
                                ctpipe_type type, void *out);
/* The same for elements of 1, 2 or 4 bytes that keep their bits. */
ctpipe_status ct_import_pack(ct_exec *exec, const ct_array *in, void *out);

/* `survey` is on the device, and starts as CT_EMPTY_SURVEY. */
ctpipe_status ct_import_survey_cuda(ct_exec *exec, const ct_array *in, const ct_import_rule *rule,
                                    ct_survey *survey);
ctpipe_status ct_import_convert_cuda(ct_exec *exec, const ct_array *in, const ct_import_rule *rule,
                                     ctpipe_type type, void *out);
ctpipe_status ct_import_pack_cuda(ct_exec *exec, const ct_array *in, void *out);

#endif
