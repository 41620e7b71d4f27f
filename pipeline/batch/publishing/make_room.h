/* What comes before a case is published or withdrawn, so that neither loses a file. These add
 * their warnings to the staged case's. */
#ifndef CT_PIPELINE_BATCH_PUBLISHING_MAKE_ROOM_H
#define CT_PIPELINE_BATCH_PUBLISHING_MAKE_ROOM_H

#include "pipeline/batch/publishing/owners.h"

/* Keeps a file that stands in the record's place and is not the case's record. Warns if the case's
 * name belonged to another scan in `earlier`. If that scan has another path, no run of this config
 * would make its results again, so they are kept along with their record. */
ctpipe_status ct_make_room_for_record(ct_staging *staging, const ct_case_list *cases,
                                      const ct_record *earlier, const ct_record *record);
/* Keeps whatever stands at the paths of the outputs of `record`, unless it is as `earlier`
 * describes it or equals the new file. */
ctpipe_status ct_make_room_for_outputs(ct_staging *staging, ct_owners *owners,
                                       const ct_case_list *cases, const ct_record *earlier,
                                       const ct_record *record);

#endif
