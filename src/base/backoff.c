/* Notices when threads cost more than they bring, and does without them for a while.
 *
 * A loop ends only when every thread has been through it. Beside a busy process one of them may be
 * off its processor for milliseconds while the others spin, and short loops then run many times
 * slower than on one thread. Which thread runs a range never changes a result. */

#define GBTI_MAX_TIME_SAVED 0.05 /* seconds */
#define GBTI_MAX_TIME_LOST 0.002
#define GBTI_MAX_BACKOFF 1.0
#define GBTI_MAX_BACKOFF_DOUBLINGS 5

static inline bool gbti_threads_rest(const gbti_pace *pace) {
    return pace && pace->active;
}

static inline void gbti_end_rest_when_due(gbti_pace *pace, double now) {
    pace->active = now < pace->end_time;
}

/* `saved` is the time that a loop's threads worked in all, less the time that the loop took. A rest
 * lasts as long as the loss that caused it, and twice as long with each relapse. */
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
