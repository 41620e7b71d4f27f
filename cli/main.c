/* Picks the command, sets up its context and turns signals into a cancel. */
#include "cli.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLI_COMMAND(name) extern const cli_command cli_command_##name;
#include "commands.h"
#undef CLI_COMMAND

static const cli_command *const commands[] = {
#define CLI_COMMAND(name) &cli_command_##name,
#include "commands.h"
#undef CLI_COMMAND
    NULL};

static atomic_int caught_signal;

static void on_signal(int number) {
    atomic_store(&caught_signal, number);
}

static bool was_signalled(void *user) {
    return atomic_load_explicit(&caught_signal, memory_order_relaxed) != 0;
}

/* A second signal of the same kind ends the program at once. */
static void catch_signals(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* A file-size limit, or a log reader that has gone, then fails a write and not the batch. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
}

static void print_overview(FILE *stream) {
    fputs("Usage: ctpipe COMMAND [ARGUMENT...]\n\n"
          "Preprocesses CT scans as a YAML config describes, on the CPU or a GPU.\n\nCommands:\n",
          stream);
    for (const cli_command *const *command = commands; *command; command++)
        fprintf(stream, "  %-13s%s\n", (*command)->name, (*command)->summary);
    fputs("\n`ctpipe COMMAND --help` describes a command. `ctpipe --version` lists what is built "
          "in.\n",
          stream);
}

static int run_command(const cli_command *command, int count, char **words) {
    ctpipe_error error;
    cli_arguments arguments = {.command = command};
    if (ctpipe_context_new(&arguments.context, &error) != CTPIPE_OK)
        return cli_fail(&error);
    catch_signals();
    /* Two hardware queues keep a GPU busy, and CUDA starts and ends 0.1 s sooner than with 8. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", 0);
    ctpipe_context_on_cancel(arguments.context, was_signalled, NULL);
    ctpipe_context_on_progress(arguments.context, cli_show_event, NULL);
    int status;
    if (cli_parse(&arguments, count, words, &status))
        status = command->run(&arguments);
    ctpipe_context_free(arguments.context);
    return status;
}

static int dispatch(int count, char **words) {
    if (count == 0) {
        print_overview(stderr);
        return CLI_USAGE;
    }
    if (strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0 ||
        strcmp(words[0], "help") == 0) {
        print_overview(stdout);
        return CLI_OK;
    }
    if (strcmp(words[0], "--version") == 0) {
        printf("ctpipe %s (%s)\n", ctpipe_version(), ctpipe_features());
        return CLI_OK;
    }
    for (const cli_command *const *command = commands; *command; command++)
        if (strcmp(words[0], (*command)->name) == 0)
            return run_command(*command, count, words);
    cli_print(stderr, "ctpipe: there is no command '%s'\n", words[0]);
    print_overview(stderr);
    return CLI_USAGE;
}

/* If a standard stream is closed, the next file to be opened would get its number, and with it our
 * messages. What takes the number instead can be neither read nor written. */
static void reserve_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            (void)open("/", O_PATH);
}

int main(int argc, char **argv) {
    reserve_closed_streams();
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fputs("ctpipe: cannot write to standard output\n", stderr);
        status = status == CLI_OK ? CLI_FAILED : status;
    }
    return was_signalled(NULL) ? 128 + atomic_load(&caught_signal) : status;
}
