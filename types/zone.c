/* The database's files are in the TZif format of RFC 8536. The C library reads them only for the
 * one zone of a whole process. Each is read once, and kept. */
#include "types/zone.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "types/zone_rule.h"

#define DATABASE_FOLDER "/usr/share/zoneinfo"
#define MAX_NAME_SIZE 255
#define MAX_FILE_SIZE 16384
#define HEADER_RESERVED 15
#define OFFSET_RECORD_SIZE 6

struct zone {
    const char *name;
    uint32_t change_count;
    int64_t *changes;                   /* Seconds since 2000, ascending. */
    const struct zone_offset **offsets; /* Before each change. The rule holds after the last. */
    struct zone_rule rule;
    const struct zone *next;
};

static struct {
    pthread_mutex_t lock;
    const struct zone *_Atomic first;
    struct arena arena;
} loaded = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const struct {
    const char *name;
    int minutes;
} abbreviations[] = {
    {"z", 0},       {"zulu", 0},   {"ut", 0},     {"utc", 0},    {"uct", 0},    {"gmt", 0},
    {"wet", 0},     {"west", 60},  {"bst", 60},   {"cet", 60},   {"cest", 120}, {"met", 60},
    {"mest", 120},  {"wat", 60},   {"eet", 120},  {"eest", 180}, {"sast", 120}, {"ist", 120},
    {"idt", 180},   {"eat", 180},  {"msk", 180},  {"pkt", 300},  {"ict", 420},  {"hkt", 480},
    {"sgt", 480},   {"awst", 480}, {"jst", 540},  {"kst", 540},  {"acst", 570}, {"acdt", 630},
    {"aest", 600},  {"aedt", 660}, {"nzst", 720}, {"nzdt", 780}, {"brt", -180}, {"nst", -210},
    {"ndt", -150},  {"ast", -240}, {"adt", -180}, {"est", -300}, {"edt", -240}, {"cst", -360},
    {"cdt", -300},  {"mst", -420}, {"mdt", -360}, {"pst", -480}, {"pdt", -420}, {"akst", -540},
    {"akdt", -480}, {"hst", -600},
};

struct counts {
    size_t universal, standard, leap, change, offset, letter;
};

static struct counts read_header(struct reader *in) {
    const uint8_t *magic = reader_take(in, strlen("TZif2") + HEADER_RESERVED);
    in->failed |= !magic || memcmp(magic, "TZif", strlen("TZif")) != 0;
    struct counts counts;
    counts.universal = reader_u32(in);
    counts.standard = reader_u32(in);
    counts.leap = reader_u32(in);
    counts.change = reader_u32(in);
    counts.offset = reader_u32(in);
    counts.letter = reader_u32(in);
    return counts;
}

/* Of the first block, whose times have 32 bits. */
static size_t old_block_size(const struct counts *counts) {
    return counts->change * (sizeof(int32_t) + 1) + counts->offset * OFFSET_RECORD_SIZE +
           counts->letter + counts->leap * 2 * sizeof(int32_t) + counts->standard +
           counts->universal;
}

static struct zone_offset *decode_offsets(const struct counts *counts, const uint8_t *records,
                                          const uint8_t *letters) {
    struct zone_offset *offsets = ARENA_ARRAY(&loaded.arena, struct zone_offset, counts->offset);
    for (size_t i = 0; i < counts->offset; i++, records += OFFSET_RECORD_SIZE) {
        size_t start = MIN(records[OFFSET_RECORD_SIZE - 1], counts->letter);
        offsets[i].seconds = (int32_t)load_be32(records);
        snprintf(offsets[i].abbreviation, ZONE_ABBREVIATION_ROOM, "%.*s",
                 (int)(counts->letter - start), letters + start);
    }
    return offsets;
}

/* NULL if it is not a zone, or is one that counts leap seconds. */
static struct zone *decode_file(struct reader in) {
    struct counts counts = read_header(&in);
    reader_take(&in, old_block_size(&counts));
    counts = read_header(&in);
    const uint8_t *times = reader_take(&in, counts.change * sizeof(int64_t));
    const uint8_t *choices = reader_take(&in, counts.change);
    const uint8_t *records = reader_take(&in, counts.offset * OFFSET_RECORD_SIZE);
    const uint8_t *letters = reader_take(&in, counts.letter);
    reader_take(&in, counts.standard + counts.universal);
    struct zone_rule rule;
    if (in.failed || counts.leap > 0 || counts.offset == 0 ||
        !zone_rule_parse(scanner_trimmed((const char *)in.next, in.left), &rule))
        return NULL;

    struct zone *zone = ARENA_NEW(&loaded.arena, struct zone);
    const struct zone_offset *offsets = decode_offsets(&counts, records, letters);
    zone->rule = rule;
    zone->change_count = (uint32_t)counts.change;
    zone->changes = ARENA_ARRAY(&loaded.arena, int64_t, counts.change);
    zone->offsets = ARENA_ARRAY(&loaded.arena, const struct zone_offset *, counts.change);
    for (size_t i = 0; i < counts.change; i++) {
        zone->changes[i] = (int64_t)(load_be64(times + i * sizeof(int64_t)) +
                                     (uint64_t)(UNIX_EPOCH_MICROS / MICROS_PER_SECOND));
        zone->offsets[i] = &offsets[i == 0 ? 0 : MIN(choices[i - 1], counts.offset - 1)];
    }
    return zone;
}

/* Adds the entry of the folder at path that has this name in any case. */
static bool descend(struct buffer *path, struct scanner name) {
    DIR *folder = opendir(buffer_terminate(path));
    if (!folder)
        return false;
    const struct dirent *entry = readdir(folder);
    while (entry && (entry->d_name[0] == '.' || !scanner_is(&name, entry->d_name)))
        entry = readdir(folder);
    bool is_found = entry != NULL;
    if (is_found)
        buffer_format(path, "/%s", entry->d_name);
    closedir(folder);
    return is_found;
}

static const struct zone *load(struct scanner name) {
    struct buffer path = {0};
    buffer_text(&path, DATABASE_FOLDER);
    bool exists = true;
    do {
        const char *start = name.at, *slash = memchr(start, '/', scanner_size(&name));
        name.at = slash ? slash : name.end;
        exists = descend(&path, (struct scanner){start, name.at});
    } while (exists && scanner_take(&name, '/'));

    FILE *file = exists ? fopen(buffer_terminate(&path), "rbe") : NULL;
    struct zone *zone = NULL;
    if (file) {
        uint8_t bytes[MAX_FILE_SIZE];
        zone = decode_file(reader_of((struct bytes){bytes, fread(bytes, 1, sizeof bytes, file)}));
        fclose(file);
    }
    if (zone) {
        zone->name = arena_string(&loaded.arena, buffer_terminate(&path) + sizeof DATABASE_FOLDER);
        zone->next = loaded.first;
        loaded.first = zone;
    }
    buffer_release(&path);
    return zone;
}

static const struct zone *find_loaded(struct scanner name) {
    const struct zone *zone = loaded.first;
    while (zone && !scanner_is(&name, zone->name))
        zone = zone->next;
    return zone;
}

static const struct zone *find_in_database(struct scanner name) {
    const struct zone *zone = find_loaded(name);
    if (zone)
        return zone;
    pthread_mutex_lock(&loaded.lock);
    zone = find_loaded(name);
    zone = zone ? zone : load(name);
    pthread_mutex_unlock(&loaded.lock);
    return zone;
}

static const struct zone *zone_of_rule(const char *name, size_t size, const struct zone_rule *rule,
                                       struct arena *arena) {
    struct zone *zone = ARENA_NEW(arena, struct zone);
    zone->name = arena_format(arena, "%.*s", (int)size, name);
    zone->rule = *rule;
    return zone;
}

int zone_find(const char *name, size_t size, struct arena *arena, const struct zone **out,
              struct error *err) {
    struct scanner text = {name, name + size};
    struct zone_rule rule;
    *out = NULL;
    if (scanner_is(&text, "utc"))
        return 0;
    if (size <= MAX_NAME_SIZE) {
        /* A rule with summer time, such as EST5EDT, may also have a file, with its history. */
        bool is_rule = zone_rule_parse(text, &rule);
        if (!is_rule || rule.has_summer)
            *out = find_in_database(text);
        if (is_rule && !*out)
            *out = zone_of_rule(name, size, &rule, arena);
    }
    return *out ? 0
                : FAIL(err, SQLSTATE_INVALID_PARAMETER, "time zone \"%.*s\" not recognized",
                       (int)size, name);
}

bool zone_abbreviation_offset(const char *name, size_t size, int32_t *seconds) {
    for (size_t i = 0; i < ARRAY_COUNT(abbreviations); i++) {
        if (scanner_is(&(struct scanner){name, name + size}, abbreviations[i].name)) {
            *seconds = abbreviations[i].minutes * 60;
            return true;
        }
    }
    return false;
}

int zone_find_abbreviated(const char *name, size_t size, struct arena *arena,
                          const struct zone **out, struct error *err) {
    struct zone_rule rule = {0};
    if (size > strlen("AEST") || !zone_abbreviation_offset(name, size, &rule.standard.seconds))
        return zone_find(name, size, arena, out, err);
    *out = rule.standard.seconds == 0 ? NULL : zone_of_rule(name, size, &rule, arena);
    return 0;
}

const char *zone_name(const struct zone *zone) {
    return zone ? zone->name : "UTC";
}

const struct zone_offset *zone_at(const struct zone *zone, int64_t instant) {
    static const struct zone_offset utc = {0, "UTC"};
    if (!zone)
        return &utc;
    int64_t second = floor_divide(instant, MICROS_PER_SECOND);
    uint32_t low = 0, high = zone->change_count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (zone->changes[middle] <= second)
            low = middle + 1;
        else
            high = middle;
    }
    return low < zone->change_count ? zone->offsets[low] : zone_rule_at(&zone->rule, instant);
}

static int64_t offset_micros(const struct zone *zone, int128 instant) {
    return zone_at(zone, (int64_t)MAX(MIN(instant, TIMESTAMP_END), TIMESTAMP_FIRST))->seconds *
           MICROS_PER_SECOND;
}

int zone_to_local(const struct zone *zone, int64_t instant, int64_t *out, struct error *err) {
    *out = instant;
    if (!zone || !timestamp_is_finite(instant))
        return 0;
    *out += offset_micros(zone, instant);
    return timestamp_check(*out, err);
}

int zone_from_local(const struct zone *zone, int128 local, int64_t *out, struct error *err) {
    if (timestamp_is_finite(local)) {
        int64_t later = offset_micros(zone, local + MICROS_PER_DAY);
        local -= offset_micros(zone, local - later) == later
                     ? later
                     : offset_micros(zone, local - MICROS_PER_DAY);
        PROPAGATE(timestamp_check(local, err));
    }
    *out = (int64_t)local;
    return 0;
}

void zone_offset_print(struct buffer *out, int32_t seconds, bool needs_minutes) {
    int32_t size = abs(seconds);
    buffer_format(out, "%c%02d", seconds < 0 ? '-' : '+', size / 3600);
    if (needs_minutes || size % 3600 != 0)
        buffer_format(out, ":%02d", size / 60 % 60);
    if (size % 60 != 0)
        buffer_format(out, ":%02d", size % 60);
}
