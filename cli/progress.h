/* How a run shows itself on stderr: a bar on a terminal, a line per case in a log. */
#ifndef CT_CLI_PROGRESS_H
#define CT_CLI_PROGRESS_H

#include "cli.h"

enum { CLI_REASONS_SHOWN = 10 };

typedef struct cli_progress {
    bool is_quiet, has_bar, bar_is_drawn;
    double began, work_began, drawn_at;
    int64_t total, finished, worked, failed, up_to_date;
    char reasons[CLI_REASONS_SHOWN][sizeof(ctpipe_error) + 256];
} cli_progress;

double cli_seconds(void);
void cli_progress_begin(cli_progress *progress, bool is_quiet);
void cli_progress_show(cli_progress *progress, const ctpipe_event *event);
/* The closing count, with the reasons for the first failures. NULL only clears the bar. */
void cli_progress_end(cli_progress *progress, const ctpipe_totals *totals);

#endif
