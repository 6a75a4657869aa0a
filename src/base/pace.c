/* Notices when threads cost more than they bring, and does without them for a while.
 *
 * A loop ends only when every thread has been through it. Beside a busy process one of them may be
 * off its processor for milliseconds while the others spin, and short loops then run many times
 * slower than on one thread. Which thread runs a range never changes a result. */

#define GBTI_MOST_CREDIT 0.05 /* seconds */
#define GBTI_MOST_DEBT 0.002
#define GBTI_LONGEST_REST 1.0
#define GBTI_MOST_REST_DOUBLINGS 5

static inline bool gbti_threads_rest(const gbti_pace *pace) {
    return pace && pace->resting;
}

static inline void gbti_end_rest_when_due(gbti_pace *pace, double now) {
    pace->resting = now < pace->rest_end;
}

/* `saved` is the time that a loop's threads worked in all, less the time that the loop took. A rest
 * lasts as long as the loss that caused it, and twice as long with each relapse. */
static inline void gbti_record_loop(gbti_pace *pace, double saved, double now) {
    pace->credit += saved;
    if (pace->credit >= GBTI_MOST_CREDIT) {
        pace->credit = GBTI_MOST_CREDIT;
        pace->relapses = 0;
    } else if (pace->credit < -GBTI_MOST_DEBT) {
        double rest = -pace->credit * (1 << pace->relapses);
        pace->rest_end = now + (rest < GBTI_LONGEST_REST ? rest : GBTI_LONGEST_REST);
        pace->resting = true;
        pace->credit = 0;
        pace->relapses += pace->relapses < GBTI_MOST_REST_DOUBLINGS;
    }
}
