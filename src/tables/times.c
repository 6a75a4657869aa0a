/* ISO 8601 dates and times, as seconds since 1970 in UTC, or since midnight for a time alone. */

static int gbti_days_in_month(int year, int month) {
    static const unsigned char days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month - 1] + (leap && month == 2);
}

static int gbti_days_before_year(int year) {
    int leap_years = (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
    return 365 * year + leap_years;
}

/* `mark`, and then a number of `fewest` to 2 digits; or else -1. */
static int gbti_take_time_part(gbti_bytes *rest, char mark, size_t fewest) {
    return gbti_take_char(rest, mark) ? (int)gbti_take_whole(rest, fewest, 2) : -1;
}

/* 2024-01-31, or 2024/01/31, which can mean nothing else. */
static bool gbti_take_date(gbti_bytes *rest, int64_t *seconds) {
    int year = (int)gbti_take_whole(rest, 4, 4);
    if (year < 0) {
        return false;
    }
    char mark = rest->length > 0 && rest->start[0] == '/' ? '/' : '-';
    int month = gbti_take_time_part(rest, mark, 1);
    int day = gbti_take_time_part(rest, mark, 1);
    if (month < 1 || month > 12 || day < 1 || day > gbti_days_in_month(year, month)) {
        return false;
    }
    int days = gbti_days_before_year(year) - gbti_days_before_year(1970) + day - 1;
    for (int earlier = 1; earlier < month; earlier++) {
        days += gbti_days_in_month(year, earlier);
    }
    *seconds = (int64_t)days * 86400;
    return true;
}

/* 14:19, 14:19:05 or 14:19:05.25. */
static bool gbti_take_clock(gbti_bytes *rest, double *seconds) {
    int hour = (int)gbti_take_whole(rest, 1, 2);
    int minute = hour < 0 ? -1 : gbti_take_time_part(rest, ':', 2);
    if (minute < 0) {
        return false;
    }
    int second = 0;
    double fraction = 0;
    if (gbti_take_char(rest, ':')) {
        second = (int)gbti_take_whole(rest, 2, 2);
        const char *point = rest->start;
        if (gbti_take_char(rest, '.')) {
            gbti_parse_double(point, 1 + gbti_take_digits(rest).length, &fraction);
        }
    }
    *seconds = (double)(3600 * hour + 60 * minute + second) + fraction;
    return hour <= 24 && minute < 60 && second >= 0 && second <= 60;
}

/* Nothing, Z, UTC, +01, +0100 or +01:00. */
static bool gbti_take_zone(gbti_bytes *rest, int *seconds_ahead) {
    gbti_take_char(rest, ' ');
    bool behind = gbti_take_char(rest, '-');
    if (!behind && !gbti_take_char(rest, '+')) {
        return rest->length == 0 || gbti_take_char(rest, 'Z') || gbti_take_text(rest, "UTC");
    }
    bool compact = rest->length == 4;
    int hours = (int)gbti_take_whole(rest, 2, compact ? 4 : 2);
    int minutes = gbti_take_char(rest, ':') ? (int)gbti_take_whole(rest, 2, 2) : 0;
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

static bool gbti_read_time(gbti_bytes text, float *value) {
    gbti_bytes rest = text;
    int64_t midnight = 0;
    int ahead = 0;
    double clock = 0;
    if (!gbti_take_date(&rest, &midnight)) {
        rest = text;
        if (!gbti_take_clock(&rest, &clock)) {
            return false;
        }
    } else if (gbti_take_char(&rest, 'T') || gbti_take_char(&rest, ' ')) {
        if (!gbti_take_clock(&rest, &clock) || !gbti_take_zone(&rest, &ahead)) {
            return false;
        }
    }
    *value = (float)((double)(midnight - ahead) + clock);
    return rest.length == 0;
}
