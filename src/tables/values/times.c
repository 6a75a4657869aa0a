/* Dates and times, as seconds since 1970 in UTC, or since midnight for a time alone. */

static int gbti_days_in_month(int year, int month) {
    static const unsigned char days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month - 1] + (leap && month == 2);
}

static int gbti_days_before_year(int year) {
    int leap_years = (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
    return 365 * year + leap_years;
}

/* Consumes `mark` and then a number of `min_digits` to 2 digits. Returns the number, or -1. */
static int gbti_take_time_part(gbti_bytes *rest, char mark, size_t min_digits) {
    return gbti_take_char(rest, mark) ? (int)gbti_take_unsigned(rest, min_digits, 2) : -1;
}

/* Returns false for a day that does not exist. */
static bool gbti_date_to_seconds(int year, int month, int day, int64_t *seconds) {
    if (year < 0 || month < 1 || month > 12 || day < 1 || day > gbti_days_in_month(year, month)) {
        return false;
    }
    int days = gbti_days_before_year(year) - gbti_days_before_year(1970) + day - 1;
    for (int earlier = 1; earlier < month; earlier++) {
        days += gbti_days_in_month(year, earlier);
    }
    *seconds = (int64_t)days * 86400;
    return true;
}

/* Returns a year of four digits or, if allowed, of two, which as in POSIX mean 1969 to 2068.
 * Returns -1 for anything else. */
static int gbti_take_year(gbti_bytes *rest, bool may_be_short) {
    size_t before = rest->length;
    int year = (int)gbti_take_unsigned(rest, 2, 4);
    size_t digits = before - rest->length;
    if (digits == 2 && may_be_short) {
        return year + (year < 69 ? 2000 : 1900);
    }
    return digits == 4 ? year : -1;
}

/* Returns 1 to 12 for an English month, in full or by its first three letters, and otherwise -1. */
static int gbti_take_month_name(gbti_bytes *rest) {
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    gbti_bytes letters = gbti_take_letters(rest);
    for (int month = 1; month <= 12 && letters.length >= 3; month++) {
        const char *name = names[month - 1];
        if (name[0] != gbti_lower_case(letters.start[0])) {
            continue;
        }
        char abbreviation[] = {name[0], name[1], name[2], '\0'};
        if (gbti_lowercase_equals(letters, abbreviation) || gbti_lowercase_equals(letters, name)) {
            return month;
        }
    }
    return gbti_lowercase_equals(letters, "sept") ? 9 : -1;
}

/* 2024-01-31, 2024/01/31 or 2024.01.31. */
static bool gbti_take_year_first_date(gbti_bytes *rest, int64_t *seconds) {
    int year = gbti_take_year(rest, false);
    char mark = gbti_take_one_of(rest, "-/.");
    if (year < 0 || !mark) {
        return false;
    }
    int month = (int)gbti_take_unsigned(rest, 1, 2);
    return gbti_date_to_seconds(year, month, gbti_take_time_part(rest, mark, 1), seconds);
}

/* 31-Jan-24, 31 January 2024 or 31JAN2024. */
static bool gbti_take_day_and_month_name(gbti_bytes *rest, int64_t *seconds) {
    int day = (int)gbti_take_unsigned(rest, 1, 2);
    gbti_take_one_of(rest, "-/ ");
    int month = day < 0 ? -1 : gbti_take_month_name(rest);
    gbti_take_one_of(rest, "-/ ");
    return gbti_date_to_seconds(gbti_take_year(rest, true), month, day, seconds);
}

/* Jan 31, 2024. */
static bool gbti_take_month_name_and_day(gbti_bytes *rest, int64_t *seconds) {
    int month = gbti_take_month_name(rest);
    int day = gbti_take_time_part(rest, ' ', 1);
    gbti_take_char(rest, ',');
    int year = gbti_take_char(rest, ' ') ? gbti_take_year(rest, false) : -1;
    return gbti_date_to_seconds(year, month, day, seconds);
}

/* 1/2/2024, 1/2/24 or 1-2-2024 in the given order; 1.2.2024 always has the day first. */
static bool gbti_take_year_last_date(gbti_bytes *rest, bool day_first, int64_t *seconds) {
    int first = (int)gbti_take_unsigned(rest, 1, 2);
    char mark = gbti_take_one_of(rest, "-/.");
    int second = (int)gbti_take_unsigned(rest, 1, 2);
    if (!mark || !gbti_take_char(rest, mark)) {
        return false;
    }
    int year = gbti_take_year(rest, mark == '/');
    return day_first || mark == '.' ? gbti_date_to_seconds(year, second, first, seconds)
                                    : gbti_date_to_seconds(year, first, second, seconds);
}

static bool gbti_take_date(gbti_bytes *rest, bool day_first, int64_t *seconds) {
    if (rest->length < sizeof "1/1/24" - 1) {
        return false;
    }
    if (!gbti_is_digit(rest->start[0])) {
        return gbti_take_month_name_and_day(rest, seconds);
    }
    gbti_bytes start = *rest;
    if (gbti_take_year_first_date(rest, seconds)) {
        return true;
    }
    *rest = start;
    if (gbti_take_year_last_date(rest, day_first, seconds)) {
        return true;
    }
    *rest = start;
    return gbti_take_day_and_month_name(rest, seconds);
}

/* Takes any AM or PM, and returns the hour of the day, or -1 if there is no such hour. */
static int gbti_take_half_of_day(gbti_bytes *rest, int hour) {
    gbti_bytes ahead = *rest;
    gbti_take_char(&ahead, ' ');
    gbti_bytes letters = gbti_take_letters(&ahead);
    bool afternoon = gbti_lowercase_equals(letters, "pm");
    if (!afternoon && !gbti_lowercase_equals(letters, "am")) {
        return hour;
    }
    *rest = ahead;
    return hour > 12 ? -1 : hour % 12 + (afternoon ? 12 : 0);
}

/* 14:19, 14:19:05, 14:19:05.25 or 2:19 PM. */
static bool gbti_take_clock(gbti_bytes *rest, double *seconds) {
    int hour = (int)gbti_take_unsigned(rest, 1, 2);
    int minute = hour < 0 ? -1 : gbti_take_time_part(rest, ':', 2);
    if (minute < 0) {
        return false;
    }
    int second = 0;
    double fraction = 0;
    if (gbti_take_char(rest, ':')) {
        second = (int)gbti_take_unsigned(rest, 2, 2);
        const char *point = rest->start;
        if (gbti_take_char(rest, '.')) {
            gbti_parse_double(point, 1 + gbti_take_digits(rest).length, &fraction);
        }
    }
    hour = gbti_take_half_of_day(rest, hour);
    *seconds = (double)(3600 * hour + 60 * minute + second) + fraction;
    return hour >= 0 && hour <= 24 && minute < 60 && second >= 0 && second <= 60;
}

/* Nothing, Z, UTC, +01, +0100 or +01:00. */
static bool gbti_take_zone(gbti_bytes *rest, int *seconds_ahead) {
    gbti_take_char(rest, ' ');
    bool behind = gbti_take_char(rest, '-');
    if (!behind && !gbti_take_char(rest, '+')) {
        return rest->length == 0 || gbti_take_char(rest, 'Z') || gbti_take_prefix(rest, "UTC");
    }
    bool compact = rest->length == 4;
    int hours = (int)gbti_take_unsigned(rest, 2, compact ? 4 : 2);
    int minutes = gbti_take_char(rest, ':') ? (int)gbti_take_unsigned(rest, 2, 2) : 0;
    if (hours < 0 || minutes < 0) {
        return false;
    }
    if (compact) {
        minutes = hours % 100;
        hours /= 100;
    }
    *seconds_ahead = (3600 * hours + 60 * minutes) * (behind ? -1 : 1);
    return hours < 24 && minutes < 60;
}

static bool gbti_read_time(gbti_bytes text, bool day_first, double *value) {
    gbti_bytes rest = text;
    int64_t midnight = 0;
    int ahead = 0;
    double clock = 0;
    if (!gbti_take_date(&rest, day_first, &midnight)) {
        rest = text;
        if (!gbti_take_clock(&rest, &clock)) {
            return false;
        }
    } else if (gbti_take_char(&rest, 'T') || gbti_take_char(&rest, ' ')) {
        if (!gbti_take_clock(&rest, &clock) || !gbti_take_zone(&rest, &ahead)) {
            return false;
        }
    }
    *value = (double)(midnight - ahead) + clock;
    return rest.length == 0;
}
