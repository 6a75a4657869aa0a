/* The fast path for a field that is a plain number. */

/* Parses up to 7 digits out of 8 bytes, and returns how many there are. It has no branches, since a
 * loop's mispredicted exit would cost more than all of this. */
static inline size_t gbti_parse_short_integer(const char *text, float *value) {
    const uint64_t each_byte = 0x0101010101010101u;
    const unsigned char *b = (const unsigned char *)text;
    uint32_t low = b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
    uint32_t high = b[4] | (uint32_t)b[5] << 8 | (uint32_t)b[6] << 16 | (uint32_t)b[7] << 24;
    uint64_t digits = (low | (uint64_t)high << 32) ^ '0' * each_byte;

    /* The top bit of each byte above 9, and of the last. Below the first of them lie the digits. */
    uint64_t stops = ((digits | (digits + 0x76 * each_byte)) & 0x80 * each_byte) | (uint64_t)1
                                                                                       << 63;
    uint64_t before_stop = ((stops & (0 - stops)) >> 7) - 1;
    size_t length = (size_t)((before_stop & each_byte) * each_byte >> 56);

    /* With zeroes before them, join the digits into pairs, fours and one eight. */
    digits = digits << 8 << (56 - 8 * length);
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffu;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffffu;
    *value = (float)(int32_t)((digits * 10000 + (digits >> 32)) & 0xffffffffu);
    return length;
}

/* The usual case, in one pass over the bytes: a number, and straight after it the separator. */
static inline bool gbti_take_plain_number(gbti_record *rest, char separator, bool likely_integer,
                                          float *dest) {
    size_t room = (size_t)(rest->end - rest->begin);
    const char *after = rest->begin;
    if (likely_integer && room >= 8) {
        after += gbti_parse_short_integer(rest->begin, dest);
    }
    if (after == rest->begin || (*after != separator && *after != '\n')) {
        after = rest->begin + gbti_parse_float(rest->begin, room, dest);
    }
    if (after == rest->begin || (*after != separator && *after != '\n')) {
        return false;
    }
    rest->begin = after + 1;
    return true;
}
