/* types/zone.h: time zones, from the system's tz database or from a POSIX rule such as "UTC+3".
 * Wherever a zone is taken, NULL means UTC. A zone never changes, and any thread may use it. */
#pragma once

#include "types/datetime.h"

#define ZONE_ABBREVIATION_ROOM 16

struct zone;

struct zone_offset {
    int32_t seconds; /* East of Greenwich. */
    char abbreviation[ZONE_ABBREVIATION_ROOM];
};

/* As the TimeZone setting reads a name, in any case. Gives NULL for "UTC". The zone lasts as long
 * as the arena. */
MUST_CHECK int zone_find(const char *name, size_t size, struct arena *arena,
                         const struct zone **out, struct error *err);
/* As AT TIME ZONE reads it: an abbreviation such as CET is a fixed offset. */
MUST_CHECK int zone_find_abbreviated(const char *name, size_t size, struct arena *arena,
                                     const struct zone **out, struct error *err);
bool zone_abbreviation_offset(const char *name, size_t size, int32_t *seconds);
/* What zone_find takes to give the same zone. */
const char *zone_name(const struct zone *zone);

/* The offset in force at a finite instant. */
const struct zone_offset *zone_at(const struct zone *zone, int64_t instant);
/* Between a timestamptz and what clocks show in the zone. Infinities stay. A time that clocks
 * skipped is read with the offset before the change, and one that they repeated with that after. */
MUST_CHECK int zone_to_local(const struct zone *zone, int64_t instant, int64_t *out,
                             struct error *err);
MUST_CHECK int zone_from_local(const struct zone *zone, int128 local, int64_t *out,
                               struct error *err);
/* As "+05", "+05:30" or "-04:56:02". */
void zone_offset_print(struct buffer *out, int32_t seconds, bool needs_minutes);
