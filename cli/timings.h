/* The table of --timings: each step's time, summed over the cases. */
#ifndef CT_CLI_TIMINGS_H
#define CT_CLI_TIMINGS_H

#include "cli.h"

enum { CLI_TIMED_STEPS = 256 };

typedef struct cli_timed_step {
    char name[64];
    int64_t count;
    double seconds, longest;
} cli_timed_step;

/* Starts as {0}. The steps stand in the order in which they were first seen. */
typedef struct cli_timings {
    cli_timed_step steps[CLI_TIMED_STEPS];
    int count;
} cli_timings;

void cli_timings_add(cli_timings *timings, const ctpipe_event *event);
void cli_timings_print(const cli_timings *timings, double wall_seconds);

#endif
