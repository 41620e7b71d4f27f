#include "timings.h"

#include <inttypes.h>
#include <string.h>

void cli_timings_add(cli_timings *timings, const ctpipe_event *event) {
    cli_timed_step *step = timings->steps;
    while (step < timings->steps + timings->count &&
           strncmp(step->name, event->message, sizeof step->name - 1) != 0)
        step++;
    if (step == timings->steps + CLI_TIMED_STEPS)
        return;
    if (step->count++ == 0) {
        snprintf(step->name, sizeof step->name, "%s", event->message);
        timings->count++;
    }
    step->seconds += event->seconds;
    if (event->seconds > step->longest)
        step->longest = event->seconds;
}

void cli_timings_print(const cli_timings *timings, double wall_seconds) {
    cli_print(stdout, "%-32s %7s %10s %10s %10s\n", "step", "times", "total ms", "mean ms",
              "max ms");
    for (const cli_timed_step *step = timings->steps; step < timings->steps + timings->count;
         step++)
        cli_print(stdout, "%-32s %7" PRId64 " %10.1f %10.2f %10.2f\n", step->name, step->count,
                  1e3 * step->seconds, 1e3 * step->seconds / (double)step->count,
                  1e3 * step->longest);
    cli_print(stdout, "%-32s %7s %10.1f\n", "wall clock", "", 1e3 * wall_seconds);
}
