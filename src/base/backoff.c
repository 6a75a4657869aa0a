/* Detects when threads make loops slower, and backs off to one thread for a while.
 *
 * A loop ends only when every thread has been through it. Beside a busy process, one thread may be
 * descheduled for milliseconds while the others spin, and short loops then run many times slower
 * than on one thread. Which thread runs a range never changes a result. */

#define GBTI_MAX_TIME_SAVED 0.05 /* all three in seconds */
#define GBTI_MAX_TIME_LOST 0.002
#define GBTI_MAX_BACKOFF 1.0
#define GBTI_MAX_BACKOFF_DOUBLINGS 5

static inline bool gbti_is_backing_off(const gbti_thread_backoff *backoff) {
    return backoff && backoff->active;
}

static inline void gbti_end_backoff_when_due(gbti_thread_backoff *backoff, double now) {
    backoff->active = now < backoff->end_time;
}

/* `saved` is the total working time of a loop's threads, minus the loop's elapsed time. A back-off
 * lasts as long as the time that was lost, and doubles each time that it is needed again. */
static inline void gbti_record_loop_saving(gbti_thread_backoff *backoff, double saved, double now) {
    backoff->time_saved += saved;
    if (backoff->time_saved >= GBTI_MAX_TIME_SAVED) {
        backoff->time_saved = GBTI_MAX_TIME_SAVED;
        backoff->doublings = 0;
    } else if (backoff->time_saved < -GBTI_MAX_TIME_LOST) {
        double duration = -backoff->time_saved * (1 << backoff->doublings);
        backoff->end_time = now + (duration < GBTI_MAX_BACKOFF ? duration : GBTI_MAX_BACKOFF);
        backoff->active = true;
        backoff->time_saved = 0;
        backoff->doublings += backoff->doublings < GBTI_MAX_BACKOFF_DOUBLINGS;
    }
}
