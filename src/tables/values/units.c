/* The units that may follow a number, as in "39.1 mm". A list keeps "1st" and "4WD" from passing
 * for measurements. */

/* In lower case. The degree sign is in octal, since a letter would extend a hexadecimal escape. */
static const char *const gbti_units[] = {
    "mm",        "cm",   "m",    "km",    "in",    "ft",   "mi",  "mile",     "m2",
    "m\xc2\xb2", "sqm",  "sqft", "sq ft", "mg",    "g",    "kg",  "t",        "lb",
    "oz",        "ml",   "l",    "cc",    "ms",    "s",    "sec", "min",      "h",
    "hr",        "hour", "day",  "week",  "month", "year", "yr",  "\302\260", "\302\260c",
    "\302\260f", "km/h", "m/s",  "mph",   "mpg",   "kmpl", "rpm", "bpm",      "w",
    "kw",        "kwh",  "mah",  "v",     "hp",    "bhp",  "nm",  "hz",       "mhz",
    "ghz",       "kcal", "pa",   "kpa",   "hpa",   "bar",  "psi", "mmhg",     "ppm",
    "mg/dl",     "db",   "kb",   "mb",    "gb",    "tb",   "usd", "eur",      "gbp",
    "chf",       "acre", "ha"};

/* Returns the list's entry for a name in any case, or null. */
static const char *gbti_unit_named(gbti_bytes name) {
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_units); i++) {
        if (gbti_lowercase_equals(name, gbti_units[i])) {
            return gbti_units[i];
        }
    }
    return NULL;
}

/* Returns the unit that `text` ends with, or null, and sets `number` to what precedes it. Units can
 * be compared by pointer. */
static const char *gbti_find_unit(gbti_bytes text, gbti_bytes *number) {
    size_t end = 0;
    while (end < text.length &&
           (gbti_is_digit(text.start[end]) || strchr("+-.,' ", text.start[end]))) {
        end++;
    }
    *number = gbti_trim(gbti_bytes_between(text.start, text.start + end));
    if (number->length == 0 || !gbti_is_digit(number->start[number->length - 1])) {
        return NULL;
    }
    gbti_bytes suffix = {text.start + end, text.length - end};
    /* A lone capital straight after digits is more often a seat, a size or a million. */
    if (suffix.length == 0 || (suffix.length == 1 && number->length == end &&
                               gbti_lower_case(suffix.start[0]) != suffix.start[0])) {
        return NULL;
    }
    bool plural = suffix.length > 2 && gbti_lower_case(suffix.start[suffix.length - 1]) == 's';
    gbti_bytes singular = {suffix.start, suffix.length - 1};
    const char *unit = gbti_unit_named(suffix);
    return unit || !plural ? unit : gbti_unit_named(singular);
}
