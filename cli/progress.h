/* How a run shows itself on stderr: a bar on a terminal, a line per case in a log. */
#ifndef CT_CLI_PROGRESS_H
#define CT_CLI_PROGRESS_H

#include "cli.h"

/* There are fewer codes than CLI_MAX_CAUSES. */
enum { CLI_MAX_CAUSES = 64, CLI_EXAMPLES = 3 };

/* The cases that failed for one cause, with the reasons of the first few. */
typedef struct cli_cause {
    char code[48];
    int64_t cases;
    char *examples[CLI_EXAMPLES];
} cli_cause;

typedef struct cli_progress {
    bool is_quiet, has_bar, bar_is_drawn;
    double began, work_began, drawn_at;
    int64_t total, finished, worked, failed, up_to_date;
    cli_cause causes[CLI_MAX_CAUSES];
    size_t cause_count;
} cli_progress;

double cli_seconds(void);
void cli_progress_begin(cli_progress *progress, bool is_quiet);
void cli_progress_show(cli_progress *progress, const ctpipe_event *event);
/* The closing count, and the failures by cause. NULL only clears the bar. */
void cli_progress_end(cli_progress *progress, const ctpipe_totals *totals);

#endif
