/* Detects when threads make loops slower, and backs off to one thread for a while.
 *
 * A loop ends only when every thread has been through it. Beside a busy process, one thread may be
 * descheduled for milliseconds while the others spin, and short loops then run many times slower
 * than on one thread. Which thread runs a range never changes a result. */

#define GBTI_MAX_TIME_SAVED 0.05 /* all three in seconds */
#define GBTI_MAX_TIME_LOST 0.002
#define GBTI_MAX_BACKOFF 1.0
#define GBTI_MAX_BACKOFF_DOUBLINGS 5

static inline bool gbti_threads_rest(const gbti_pace *pace) {
    return pace && pace->active;
}

static inline void gbti_end_rest_when_due(gbti_pace *pace, double now) {
    pace->active = now < pace->end_time;
}

/* `saved` is the total working time of a loop's threads, minus the loop's elapsed time. A back-off
 * lasts as long as the time that was lost, and doubles each time that it is needed again. */
static inline void gbti_record_loop(gbti_pace *pace, double saved, double now) {
    pace->time_saved += saved;
    if (pace->time_saved >= GBTI_MAX_TIME_SAVED) {
        pace->time_saved = GBTI_MAX_TIME_SAVED;
        pace->doublings = 0;
    } else if (pace->time_saved < -GBTI_MAX_TIME_LOST) {
        double duration = -pace->time_saved * (1 << pace->doublings);
        pace->end_time = now + (duration < GBTI_MAX_BACKOFF ? duration : GBTI_MAX_BACKOFF);
        pace->active = true;
        pace->time_saved = 0;
        pace->doublings += pace->doublings < GBTI_MAX_BACKOFF_DOUBLINGS;
    }
}
