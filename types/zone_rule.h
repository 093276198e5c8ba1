/* types/zone_rule.h: POSIX's way to describe a time zone, as in "CET-1CEST,M3.5.0,M10.5.0/3". */
#pragma once

#include "types/scanner.h"
#include "types/zone.h"

/* When clocks change in each year, by the time that they show until then. */
struct zone_change {
    enum { CHANGE_WEEKDAY, CHANGE_DAY_OF_YEAR, CHANGE_DAY_WITHOUT_LEAP } kind;
    int32_t month, week, day, seconds;
};

struct zone_rule {
    struct zone_offset standard, summer;
    bool has_summer;
    struct zone_change start, end;
};

bool zone_rule_parse(struct scanner text, struct zone_rule *out);
const struct zone_offset *zone_rule_at(const struct zone_rule *rule, int64_t instant);
