/* Fatal signals are deferred while a file is being saved or a round is being trained. At other
 * times they remove the unfinished output file and end the program. */
#define _XOPEN_SOURCE 700
#include "signals.h"

#include "macros.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

/* `timeout` and job schedulers send one signal both to the process and to its group. */
#define MILLISECONDS_FOR_DUPLICATES 300

/* A handler may run on any of the library's threads. */
static atomic_int received, holds;
static atomic_bool stops_gracefully;
static atomic_uint received_at; /* in milliseconds, which wrap */
static _Atomic(const char *) draft;

void cli_remove_draft(void) {
    const char *path = atomic_exchange(&draft, NULL);
    if (path) {
        unlink(path);
    }
}

static void end_by_signal(int number) {
    cli_remove_draft();
    signal(number, SIG_DFL);
    raise(number);
}

static unsigned milliseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (unsigned)now.tv_sec * 1000u + (unsigned)(now.tv_nsec / 1000000);
}

static void handle_signal(int number) {
    if (!received) {
        received_at = milliseconds_now();
        received = number;
    }
    bool from_keyboard = number == SIGINT || number == SIGQUIT;
    bool is_second = from_keyboard && number == received &&
                     milliseconds_now() - received_at > MILLISECONDS_FOR_DUPLICATES;
    if (holds == 0 && (!stops_gracefully || is_second)) {
        end_by_signal(number);
    }
}

static void catch_signal(int number) {
    struct sigaction action = {.sa_handler = handle_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

void cli_catch_signals(void) {
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
    for (size_t i = 0; i < CLI_COUNT_OF(fatal); i++) {
        struct sigaction inherited;
        if (sigaction(fatal[i], NULL, &inherited) == 0 && inherited.sa_handler == SIG_DFL) {
            catch_signal(fatal[i]);
        }
    }
    /* Exceeding the file size limit is then a failed write, like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
}

/* A script's background jobs start with SIGINT ignored, and `kill -INT` should still stop one. */
void cli_stop_gracefully(void) {
    stops_gracefully = true;
    catch_signal(SIGINT);
    catch_signal(SIGTERM);
    signal(SIGPIPE, SIG_IGN);
}

bool cli_is_interrupted(void) {
    return received != 0;
}

void cli_end_if_interrupted(void) {
    if (received) {
        end_by_signal(received);
    }
}

void cli_hold_signals(void) {
    holds++;
}

void cli_release_signals(void) {
    if (--holds == 0 && !stops_gracefully) {
        cli_end_if_interrupted();
    }
}

void cli_remove_on_signal(const char *path) {
    draft = path;
}
