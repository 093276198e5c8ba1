#include "engine/expr/functions/time_template.h"

#include <ctype.h>

const char *const roman_months[] = {"i",   "ii",   "iii", "iv", "v",  "vi",
                                    "vii", "viii", "ix",  "x",  "xi", "xii"};

/* A pattern comes before any that it starts with. */
static const struct pattern {
    const char *name;
    enum template_field field;
    int width;
} patterns[] = {
    {"A.D.", FIELD_ERA, 4},
    {"A.M.", FIELD_HALF, 4},
    {"AD", FIELD_ERA, 2},
    {"AM", FIELD_HALF, 2},
    {"B.C.", FIELD_ERA, 4},
    {"BC", FIELD_ERA, 2},
    {"CC", FIELD_CENTURY, 2},
    {"DAY", FIELD_WEEKDAY_NAME, 9},
    {"DDD", FIELD_DAY_OF_YEAR, 3},
    {"DD", FIELD_DAY, 2},
    {"DY", FIELD_WEEKDAY_NAME, 3},
    {"D", FIELD_WEEKDAY, 1},
    {"FF1", FIELD_FRACTION, 1},
    {"FF2", FIELD_FRACTION, 2},
    {"FF3", FIELD_FRACTION, 3},
    {"FF4", FIELD_FRACTION, 4},
    {"FF5", FIELD_FRACTION, 5},
    {"FF6", FIELD_FRACTION, 6},
    {"HH24", FIELD_HOUR, 2},
    {"HH12", FIELD_HOUR_OF_HALF, 2},
    {"HH", FIELD_HOUR_OF_HALF, 2},
    {"IDDD", FIELD_ISO_DAY_OF_YEAR, 3},
    {"ID", FIELD_ISO_WEEKDAY, 1},
    {"IW", FIELD_ISO_WEEK, 2},
    {"IYYY", FIELD_ISO_YEAR, 4},
    {"IYY", FIELD_ISO_YEAR, 3},
    {"IY", FIELD_ISO_YEAR, 2},
    {"I", FIELD_ISO_YEAR, 1},
    {"J", FIELD_JULIAN, 1},
    {"MI", FIELD_MINUTE, 2},
    {"MM", FIELD_MONTH, 2},
    {"MONTH", FIELD_MONTH_NAME, 9},
    {"MON", FIELD_MONTH_NAME, 3},
    {"MS", FIELD_FRACTION, 3},
    {"OF", FIELD_ZONE_OFFSET, 0},
    {"P.M.", FIELD_HALF, 4},
    {"PM", FIELD_HALF, 2},
    {"Q", FIELD_QUARTER, 1},
    {"RM", FIELD_ROMAN_MONTH, 4},
    {"SSSSS", FIELD_SECOND_OF_DAY, 1},
    {"SSSS", FIELD_SECOND_OF_DAY, 1},
    {"SS", FIELD_SECOND, 2},
    {"TZH", FIELD_ZONE_HOUR, 2},
    {"TZM", FIELD_ZONE_MINUTE, 2},
    {"TZ", FIELD_ZONE_NAME, 0},
    {"US", FIELD_FRACTION, 6},
    {"WW", FIELD_WEEK, 2},
    {"W", FIELD_WEEK_OF_MONTH, 1},
    {"Y,YYY", FIELD_GROUPED_YEAR, 1},
    {"YYYY", FIELD_YEAR, 4},
    {"YYY", FIELD_YEAR, 3},
    {"YY", FIELD_YEAR, 2},
    {"Y", FIELD_YEAR, 1},
};

/* In upper or in lower case; or capitalised, if that is allowed. */
static bool take_word(struct scanner *in, const char *word, bool may_be_capitalised) {
    size_t size = strlen(word);
    if (scanner_size(in) < size || strncasecmp(in->at, word, size) != 0)
        return false;
    bool is_upper = memcmp(in->at, word, size) == 0, is_lower = true;
    for (size_t i = may_be_capitalised; i < size; i++)
        is_lower &= !isupper(in->at[i]);
    in->at += is_upper || is_lower ? size : 0;
    return is_upper || is_lower;
}

static bool take_pattern(struct scanner *in, struct template_item *item) {
    item->text.at = in->at;
    for (const struct pattern *pattern = patterns; pattern < patterns + ARRAY_COUNT(patterns);
         pattern++) {
        bool is_name = pattern->field == FIELD_MONTH_NAME || pattern->field == FIELD_WEEKDAY_NAME;
        if (pattern->name[0] != toupper(scanner_peek(in)) || !take_word(in, pattern->name, is_name))
            continue;
        item->field = pattern->field;
        item->width = pattern->width;
        item->text.end = in->at;
        if (take_word(in, "TH", false))
            item->ordinal = in->at[-2];
        return true;
    }
    return false;
}

bool template_next(struct time_template *template, struct template_item *item) {
    struct scanner *in = &template->text;
    *item = (struct template_item){0};
    while (scanner_take(in, '"'))
        template->is_in_quotes = !template->is_in_quotes;
    if (!template->is_in_quotes && is_letter(scanner_peek(in))) {
        while (take_word(in, "FX", false))
            continue;
        item->is_unpadded = take_word(in, "FM", false) || take_word(in, "TM", false);
        if (take_pattern(in, item))
            return true;
    }
    if (scanner_size(in) > 1 && *in->at == '\\' && (template->is_in_quotes || in->at[1] == '"'))
        in->at++;
    if (scanner_done(in))
        return false;
    item->text = (struct scanner){in->at, in->at + 1};
    in->at++;
    return true;
}

const char *ordinal_suffix(uint64_t number, char t) {
    static const char *const suffixes[][4] = {{"th", "st", "nd", "rd"}, {"TH", "ST", "ND", "RD"}};
    return suffixes[t == 'T'][number / 10 % 10 == 1 || number % 10 > 3 ? 0 : number % 10];
}
