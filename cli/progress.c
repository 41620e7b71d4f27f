#include "progress.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"
#define REDRAW_SECONDS 0.1

enum { WIDEST_BAR = 40, NARROWEST_BAR = 8 };

typedef struct short_text {
    char text[48];
} short_text;

double cli_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static short_text duration(double seconds, int decimals) {
    short_text result;
    long whole = (long)(seconds + 0.5);
    if (whole < 60)
        snprintf(result.text, sizeof result.text, "%.*f s", decimals, seconds);
    else if (whole < 3600)
        snprintf(result.text, sizeof result.text, "%ld min %ld s", whole / 60, whole % 60);
    else
        snprintf(result.text, sizeof result.text, "%ld h %ld min", whole / 3600, whole / 60 % 60);
    return result;
}

void cli_progress_begin(cli_progress *progress, bool is_quiet) {
    const char *terminal = getenv("TERM");
    *progress = (cli_progress){.is_quiet = is_quiet, .began = cli_seconds()};
    progress->has_bar =
        !is_quiet && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

/* ---- The bar ---- */

static int terminal_columns(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/* Skipped cases take next to no time, so the rate leaves them out. */
static void describe_pace(const cli_progress *progress, char *text, size_t size) {
    double elapsed = cli_seconds() - progress->work_began;
    text[0] = 0;
    if (progress->worked == 0 || elapsed <= 0)
        return;
    double rate = (double)progress->worked / elapsed;
    snprintf(text, size, "  %.1f cases/%s  %s left", rate < 1 ? 60 * rate : rate,
             rate < 1 ? "min" : "s",
             duration((double)(progress->total - progress->finished) / rate, 0).text);
}

static void draw_bar(cli_progress *progress) {
    char pace[96], failed[48] = "", figures[256], bar[WIDEST_BAR + 4] = "";
    describe_pace(progress, pace, sizeof pace);
    if (progress->failed > 0)
        snprintf(failed, sizeof failed, "  %" PRId64 " failed", progress->failed);
    int length = snprintf(figures, sizeof figures, "%" PRId64 "/%" PRId64 "%s%s",
                          progress->finished, progress->total, pace, failed);
    int columns = terminal_columns() - 1; /* a line that wraps could not be cleared */
    int width = columns * 2 / 5 < WIDEST_BAR ? columns * 2 / 5 : WIDEST_BAR;
    if (width >= NARROWEST_BAR && width + 3 + length <= columns) {
        snprintf(bar, sizeof bar, "[%*s] ", width, "");
        memset(bar + 1, '#', (size_t)(width * progress->finished / progress->total));
    }
    fprintf(stderr, CLEAR_LINE "%s%.*s", bar, columns, figures);
    progress->bar_is_drawn = true;
    progress->drawn_at = cli_seconds();
}

static void clear_bar(cli_progress *progress) {
    if (progress->bar_is_drawn)
        fputs(CLEAR_LINE, stderr);
    progress->bar_is_drawn = false;
}

/* ---- Failures by cause ---- */

static void note_failure(cli_progress *progress, const ctpipe_event *event) {
    cli_cause *cause = progress->causes, *end = cause + progress->cause_count;
    while (cause < end && strcmp(cause->code, event->code) != 0)
        cause++;
    if (cause == progress->causes + CLI_MAX_CAUSES)
        return;
    if (cause == end) {
        snprintf(cause->code, sizeof cause->code, "%s", event->code);
        progress->cause_count++;
    }
    if (cause->cases < CLI_EXAMPLES &&
        asprintf(&cause->examples[cause->cases], "%s: %s", event->name, event->message) < 0)
        cause->examples[cause->cases] = NULL;
    cause->cases++;
}

static int commonest_first(const void *left, const void *right) {
    const cli_cause *a = left, *b = right;
    if (a->cases != b->cases)
        return a->cases > b->cases ? -1 : 1;
    return strcmp(a->code, b->code);
}

static void show_failures(cli_progress *progress) {
    qsort(progress->causes, progress->cause_count, sizeof *progress->causes, commonest_first);
    for (size_t i = 0; i < progress->cause_count; i++) {
        const cli_cause *cause = &progress->causes[i];
        cli_print(stderr, "  %s: %" PRId64 " case%s\n", cause->code, cause->cases,
                  cause->cases == 1 ? "" : "s");
        for (int k = 0; k < CLI_EXAMPLES; k++)
            if (cause->examples[k])
                cli_print(stderr, "    %s\n", cause->examples[k]);
        if (cause->cases > CLI_EXAMPLES)
            cli_print(stderr, "    and %" PRId64 " more\n", cause->cases - CLI_EXAMPLES);
    }
}

static void forget_failures(cli_progress *progress) {
    for (size_t i = 0; i < progress->cause_count; i++)
        for (int k = 0; k < CLI_EXAMPLES; k++)
            free(progress->causes[i].examples[k]);
    progress->cause_count = 0;
}

/* ---- Events ---- */

static void count(cli_progress *progress, const ctpipe_event *event) {
    progress->finished = event->finished;
    if (event->kind != CTPIPE_EVENT_SKIPPED)
        progress->worked++;
    else if (strcmp(event->message, "up to date") == 0)
        progress->up_to_date++;
    if (progress->worked == 0)
        progress->work_began = cli_seconds() - event->seconds;
    if (event->kind == CTPIPE_EVENT_SKIPPED || event->kind == CTPIPE_EVENT_DONE)
        return;
    note_failure(progress, event);
    progress->failed++;
}

static void log_case(const ctpipe_event *event) {
    char place[48];
    snprintf(place, sizeof place, "[%" PRId64 "/%" PRId64 "]", event->finished, event->total);
    if (event->kind == CTPIPE_EVENT_DONE)
        cli_print(stderr, "%s %s: done in %s on %s\n", place, event->name,
                  duration(event->seconds, 2).text, event->device);
    else
        cli_print(stderr, "%s %s: %s: %s\n", place, event->name,
                  event->kind == CTPIPE_EVENT_FAILED ? "failed" : "skipped", event->message);
}

void cli_progress_show(cli_progress *progress, const ctpipe_event *event) {
    bool ends_case = event->kind == CTPIPE_EVENT_DONE || event->kind == CTPIPE_EVENT_SKIPPED ||
                     event->kind == CTPIPE_EVENT_FAILED;
    if (event->kind == CTPIPE_EVENT_STARTED) {
        progress->total = event->total;
        progress->work_began = cli_seconds();
    }
    if (ends_case)
        count(progress, event);
    if (ends_case && !progress->has_bar && !progress->is_quiet) {
        log_case(event);
    } else if (event->kind == CTPIPE_EVENT_WARNING || event->kind == CTPIPE_EVENT_FAILED) {
        clear_bar(progress);
        cli_show_event(NULL, event);
    }
    if (progress->has_bar && progress->total > 0 &&
        (!progress->bar_is_drawn || cli_seconds() - progress->drawn_at >= REDRAW_SECONDS ||
         progress->finished == progress->total))
        draw_bar(progress);
}

static void show_totals(const cli_progress *progress, const ctpipe_totals *totals) {
    char skips[96] = "", left[48] = "";
    if (progress->up_to_date == totals->skipped && totals->skipped > 0)
        snprintf(skips, sizeof skips, " (up to date)");
    else if (totals->skipped > 0)
        snprintf(skips, sizeof skips, " (%" PRId64 " up to date, %" PRId64 " not selected)",
                 progress->up_to_date, totals->skipped - progress->up_to_date);
    if (progress->finished < progress->total)
        snprintf(left, sizeof left, ", %" PRId64 " left to do",
                 progress->total - progress->finished);
    cli_print(stderr, "%" PRId64 " done, %" PRId64 " skipped%s, %" PRId64 " failed%s in %s\n",
              totals->done, totals->skipped, skips, totals->failed, left,
              duration(cli_seconds() - progress->began, 2).text);
}

void cli_progress_end(cli_progress *progress, const ctpipe_totals *totals) {
    clear_bar(progress);
    if (totals && (!progress->is_quiet || totals->failed > 0))
        show_totals(progress, totals);
    if (totals && !progress->is_quiet)
        show_failures(progress);
    forget_failures(progress);
}
