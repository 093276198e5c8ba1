#include "client/load/tally.h"

#include <stdio.h>

_Static_assert(MAX_READINGS <= 3, "a sum names a pair only among three readings");

struct tally tally_start(const struct notation *notation) {
    return (struct tally){.notation = notation, .possible = (1u << notation->reading_count) - 1};
}

static void keep_first(struct example *example, struct field value, uint64_t line) {
    if (example->line != 0)
        return;
    example->line = line;
    snprintf(example->text, sizeof example->text, "%.*s", (int)value.size, value.text);
}

void respelled_widen(struct respelled *extremes, const struct respelled *value) {
    extremes->whole_digits = MAX(extremes->whole_digits, value->whole_digits);
    extremes->fraction_digits = MAX(extremes->fraction_digits, value->fraction_digits);
    extremes->has_exponent |= value->has_exponent;
    extremes->is_label |= value->is_label;
    extremes->has_time |= value->has_time;
    extremes->has_zone |= value->has_zone;
}

void tally_add(struct tally *tally, struct field value, uint64_t line) {
    struct respelled values[MAX_READINGS];
    uint32_t fitting = 0;
    for (uint32_t reading = 0; reading < tally->notation->reading_count; reading++) {
        if (!tally->notation->read(value, reading, &values[reading]))
            continue;
        if (fitting == 0 && !field_equals(value, values[reading].text))
            keep_first(&tally->respelled, value, line);
        for (uint32_t earlier = 0; earlier < reading; earlier++)
            if ((fitting >> earlier & 1) && strcmp(values[earlier].text, values[reading].text) != 0)
                keep_first(&tally->doubtful[earlier + reading], value, line);
        fitting |= 1u << reading;
        if (values[reading].is_label)
            keep_first(&tally->label, value, line);
        respelled_widen(&tally->extremes[reading], &values[reading]);
    }

    tally->fit_count += fitting != 0;
    if (fitting == 0) {
        tally->misfit_count++;
        keep_first(&tally->misfit, value, line);
    } else if ((fitting & tally->possible) == 0) {
        keep_first(&tally->contrary, value, line);
    } else if ((tally->possible & ~fitting) != 0) {
        tally->possible &= fitting;
        tally->decisive.line = 0;
        keep_first(&tally->decisive, value, line);
    }
}

const struct example *tally_doubt(const struct tally *tally, uint32_t readings) {
    for (uint32_t later = 1; later < MAX_READINGS; later++)
        for (uint32_t earlier = 0; earlier < later; earlier++)
            if ((readings >> earlier & readings >> later & 1) &&
                tally->doubtful[earlier + later].line != 0)
                return &tally->doubtful[earlier + later];
    return NULL;
}
