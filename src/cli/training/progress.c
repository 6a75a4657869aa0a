/* Draws the progress bar, and prints the scores. */
#define _POSIX_C_SOURCE 200809L
#include "progress.h"

#include "../common/messages.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define BAR_WIDTH 20
#define SECONDS_BETWEEN_DRAWS 0.1

double cli_seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

cli_progress cli_progress_start(void) {
    const char *terminal = getenv("TERM");
    bool dumb = terminal && strcmp(terminal, "dumb") == 0;
    return (cli_progress){isatty(STDERR_FILENO) && !dumb, cli_seconds_now(), 0};
}

/* One short of the terminal's width, so that the line never wraps. */
static int usable_width(void) {
    struct winsize size;
    bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    return known ? size.ws_col - 1 : 79;
}

/* Formats the scores from index `first` on, as they were after `rounds` rounds. */
static void format_scores(char *out, size_t size, const gbt_progress *progress, size_t first,
                          size_t rounds) {
    out[0] = '\0';
    for (size_t i = first; i < progress->score_count && rounds > progress->first_round; i++) {
        gbt_score score = progress->scores[i];
        size_t row = rounds - progress->first_round - 1;
        size_t used = strlen(out);
        snprintf(out + used, size - used, "  %s-%s %.6g", score.set, score.metric,
                 progress->history[row * progress->score_count + i]);
    }
}

static void draw_bar(const gbt_progress *progress, double elapsed) {
    double done = (double)(progress->rounds - progress->first_round);
    double left = (double)(progress->final_rounds - progress->rounds);
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++) {
        bar[i] = (i + 1) * (done + left) <= done * BAR_WIDTH ? '#' : '.';
    }
    char score[128];
    size_t last_score = progress->score_count > 0 ? progress->score_count - 1 : 0;
    format_scores(score, sizeof score, progress, last_score, progress->rounds);
    long seconds = (long)(elapsed * left / done + 0.5);
    char line[256];
    snprintf(line, sizeof line, "[%s] %zu/%zu%s  %ld:%02ld left", bar, progress->rounds,
             progress->final_rounds, score, seconds / 60, seconds % 60);
    int width = usable_width();
    if (width < (int)sizeof line) {
        line[width] = '\0';
    }
    fputc('\r', stderr);
    cli_put_string(stderr, line);
    fputs("\033[K", stderr);
    fflush(stderr);
}

void cli_progress_show(cli_progress *display, const gbt_progress *progress) {
    if (cli_is_quiet() || progress->rounds == progress->first_round) {
        return;
    }
    if (!display->on_terminal) {
        char scores[1024];
        format_scores(scores, sizeof scores, progress, 0, progress->rounds);
        cli_note("round %zu/%zu%s", progress->rounds, progress->final_rounds, scores);
        return;
    }
    double now = cli_seconds_now();
    if (now - display->drawn >= SECONDS_BETWEEN_DRAWS) {
        display->drawn = now;
        draw_bar(progress, now - display->started);
    }
}

static void explain_nans(const gbt_progress *progress) {
    for (size_t i = 0; progress->rounds > progress->first_round && i < progress->score_count; i++) {
        gbt_score score = progress->scores[i];
        if (isnan(score.value) && strncmp(score.metric, "auc", 3) == 0) {
            cli_warn("%s-%s is nan, since %s", score.set, score.metric,
                     progress->deviations
                         ? "a fold has no row of some class; try --stratified or fewer --folds"
                         : "that set has no row of some class");
        }
    }
}

void cli_progress_end(const cli_progress *display, const gbt_progress *progress) {
    if (display->drawn > 0) {
        fputs("\r\033[K", stderr);
    }
    char scores[1024];
    format_scores(scores, sizeof scores, progress, 0, progress->best_rounds);
    size_t rounds = progress->rounds - progress->first_round;
    char best[64] = "";
    if (progress->best_rounds < progress->rounds) {
        snprintf(best, sizeof best, "; kept the best, round %zu", progress->best_rounds);
    }
    cli_note("trained %zu round%s in %.2f s%s%s%s", rounds, cli_plural(rounds),
             cli_seconds_now() - display->started, best, scores[0] ? ":" : "",
             scores[0] ? scores + 1 : "");
    explain_nans(progress);
}
