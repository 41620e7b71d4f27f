/* The two reports, written piece by piece so that neither is ever whole in memory. */
#ifndef CT_PIPELINE_RESULTS_REPORT_FILES_H
#define CT_PIPELINE_RESULTS_REPORT_FILES_H

#include "pipeline/results/report/summary.h"

/* Whether a spreadsheet would run a cell that begins so. */
bool ct_csv_starts_formula(const char *text);

/* Each of these appends a piece to `text`. */

/* Users' text, which a spreadsheet will not take for a formula. */
void ct_csv_cell(ct_text *text, const char *string);
void ct_csv_header(ct_text *text, const ct_summary *summary);
void ct_csv_row(ct_text *text, const ct_summary *summary, const ct_summary_row *row);

/* The page's pieces come in this order. Thumbnails go first, straight from the records, since a
 * row is complete only when the whole batch is known. */
void ct_page_begin(ct_text *text);
/* One for each row. NULL, or anything that is not a small PNG in base64, leaves it without. */
void ct_page_thumbnail(ct_text *text, const char *base64);
/* In its place, for one that is a file. */
void ct_page_picture_file(ct_text *text, uint64_t picture);
void ct_page_header(ct_text *text, const ct_summary *summary);
void ct_page_row(ct_text *text, const ct_summary *summary, const ct_summary_row *row);
void ct_page_end(ct_text *text);

/* For ct_page_row: the case's cells in an exported manifest, as a JSON object. */
void ct_page_manifest_row(ct_text *text, const ct_summary_row *row);

#endif
