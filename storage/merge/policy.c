/* When to merge, and what. Sizes grow by a factor from the newest group of a fragment to the
 * oldest, so a row is rewritten a logarithmic number of times, and dead rows stay a fraction of
 * all. */
#include "storage/merge/merge.h"

/* The most groups in a merge; each costs a unit of every column in memory. Wide rows make it fewer,
 * so that those units fill at most this part of the cache. */
#define MAX_FAN_IN 16
#define MIN_FAN_IN 3
#define INPUT_SHARE_DIVISOR 8
#define GROWTH_FACTOR 2
/* A table that has not changed for so long has its deltas of at least this many rows sealed. */
#define IDLE_TICKS SECONDS_AS_TICKS(2)
#define IDLE_SEAL_ROWS 256
/* Groups below both sizes scan slowly, and this many of them in a row are merged. */
#define SMALL_ROWS (UNIT_ROWS / 2)
#define SMALL_SIZE (2 * 1024 * 1024)
#define SMALL_STREAK 4
/* A fragment is rewritten once an eighth to a quarter of its rows may be dead or replace another.
 * Fragments differ in that, or even updates would have them all on the disk twice at one moment. */
#define DEAD_STEPS 16
#define DEAD_DIVISOR (8 * DEAD_STEPS)
#define LEAST_DEAD_ROWS 256
/* One job takes no further merge once it has this much. */
#define JOB_MERGES 32
#define JOB_ROWS (256 * 1024)

/* A delta, or the segments that one load entry or merge made. */
struct group {
    uint32_t first, end; /* Among the fragment's runs. */
    uint64_t rows;
    uint64_t dead_rows; /* That a merge down to the bottom would probably drop now. */
    size_t delta_size, file_size;
    bool is_vacuumed; /* VACUUM was asked for after it was made. */
    bool is_barrier;  /* An unfinished load, whose keys may yet be checked. */
};

struct window {
    uint32_t first, end; /* Among the groups. */
};

struct chooser {
    const struct store *store;
    bool is_only_vacuuming;
    const struct table *table;
    uint32_t fragment;
    bool is_idle;
    size_t seal_size; /* Deltas of a fragment that have this much are due. */
    struct arena *arena;
    ARRAY(struct group) groups;
    uint32_t fan_in;
};

static uint64_t dead_rows_of(const struct run *run, uint64_t horizon) {
    if (!run->versions.has_versions && !run->versions.may_replace)
        return 0;
    uint64_t newest = run->versions.newest_timestamp;
    bool has_aborted = false;
    ARRAY_FOR_EACH (stamp, &run->stamps) {
        uint64_t timestamp = (*stamp)->timestamp;
        if (timestamp == TIMESTAMP_PENDING)
            return 0;
        has_aborted |= timestamp == TIMESTAMP_ABORTED;
        newest = timestamp == TIMESTAMP_ABORTED ? newest : MAX(newest, timestamp);
    }
    if (newest > horizon)
        return 0;
    return has_aborted || run->versions.may_replace ? run_row_count(run) : run->versions.dead_rows;
}

static bool is_smaller_than(const struct group *group, uint64_t rows) {
    return group->rows < rows && group->file_size < SMALL_SIZE;
}

static void make_groups(struct chooser *chooser) {
    const struct run_list *runs = &chooser->table->fragments[chooser->fragment];
    uint64_t largest_unit = 1;
    chooser->groups.count = 0;
    for (uint32_t i = 0; i < runs->count; i++) {
        const struct run *run = runs->items[i];
        if (!run_is_live(run))
            continue;
        uint32_t count = chooser->groups.count;
        if (count == 0 || runs->items[chooser->groups.items[count - 1].first]->group != run->group)
            ARRAY_PUSH(chooser->arena, &chooser->groups, {.first = i});
        struct group *group = &chooser->groups.items[chooser->groups.count - 1];
        const struct stamp *load = run_load_stamp(run);
        group->end = i + 1;
        group->rows += run_row_count(run);
        group->dead_rows += dead_rows_of(run, chooser->store->horizon);
        group->delta_size += run->delta ? run->delta->arena.size : 0;
        group->file_size += run->segment ? run->segment->info.size : 0;
        group->is_vacuumed = run->id <= chooser->table->vacuum_id;
        group->is_barrier = load && load->timestamp == TIMESTAMP_PENDING;
        if (run->segment)
            largest_unit =
                MAX(largest_unit, run->segment->info.size / count_units(run_row_count(run)));
    }
    uint64_t fitting = chooser->store->cache.capacity / INPUT_SHARE_DIVISOR / largest_unit;
    chooser->fan_in = (uint32_t)MAX(MIN(fitting, MAX_FAN_IN), MIN_FAN_IN);
}

/* The oldest deltas if they are due, with the segments before them that are not much larger. */
static struct window window_to_seal(const struct chooser *chooser) {
    const struct group *groups = chooser->groups.items;
    uint64_t rows = 0, size = 0;
    uint32_t first = chooser->groups.count;
    for (uint32_t i = first; i-- > 0;) {
        rows += groups[i].delta_size > 0 ? groups[i].rows : 0;
        size += groups[i].delta_size;
        first = groups[i].delta_size > 0 ? i : first;
    }
    bool is_due = rows >= UNIT_ROWS || size >= chooser->seal_size ||
                  (chooser->is_idle && rows >= IDLE_SEAL_ROWS);
    if (rows == 0 || !(groups[first].is_vacuumed || (is_due && !chooser->is_only_vacuuming)))
        return (struct window){0};

    struct window window = {first, first};
    for (rows = size = 0;
         window.end < chooser->groups.count && window.end - first < chooser->fan_in &&
         size < delta_share(chooser->store) / 2;
         window.end++) {
        const struct group *group = &groups[window.end];
        if (group->is_barrier || (group->delta_size == 0 && !is_smaller_than(group, SMALL_ROWS)))
            break;
        rows += group->rows;
        size += group->delta_size;
    }
    while (window.first > 0 && window.end - window.first < chooser->fan_in &&
           !groups[window.first - 1].is_barrier &&
           (groups[window.first - 1].rows <= GROWTH_FACTOR * rows ||
            is_smaller_than(&groups[window.first - 1], IDLE_SEAL_ROWS)))
        rows += groups[--window.first].rows;
    return window;
}

/* All segments from the bottom up if enough is dead; or, if those are too many, the cheapest step
 * towards that. */
static struct window window_to_clean(const struct chooser *chooser) {
    const struct group *groups = chooser->groups.items;
    uint64_t rows = 0, dead_rows = 0, least_rows = UINT64_MAX;
    uint32_t end = 0;
    bool is_vacuumed = false;
    for (; end < chooser->groups.count && !groups[end].is_barrier && !groups[end].delta_size;
         end++) {
        rows += groups[end].rows;
        dead_rows += groups[end].dead_rows;
        is_vacuumed |= groups[end].is_vacuumed && groups[end].dead_rows > 0;
    }
    uint64_t tolerated = rows * (DEAD_STEPS + chooser->fragment % DEAD_STEPS) / DEAD_DIVISOR;
    if (!is_vacuumed && (chooser->is_only_vacuuming || dead_rows < MAX(tolerated, LEAST_DEAD_ROWS)))
        return (struct window){0};
    struct window best = {0, end};
    rows = 0;
    for (uint32_t i = 0; i < end; i++) {
        rows += groups[i].rows - (i >= chooser->fan_in ? groups[i - chooser->fan_in].rows : 0);
        if (i + 1 >= chooser->fan_in && rows < least_rows) {
            least_rows = rows;
            best = (struct window){i + 1 - chooser->fan_in, i + 1};
        }
    }
    return best;
}

static struct window window_of_small_segments(const struct chooser *chooser) {
    uint32_t wanted = chooser->is_only_vacuuming ? 2
                      : chooser->is_idle         ? MIN(SMALL_STREAK, chooser->fan_in)
                                                 : chooser->fan_in;
    struct window window = {0};
    for (uint32_t i = 0; i < chooser->groups.count && window.end - window.first < chooser->fan_in;
         i++) {
        const struct group *group = &chooser->groups.items[i];
        if (is_smaller_than(group, SMALL_ROWS) && !group->is_barrier && group->delta_size == 0 &&
            (group->is_vacuumed || !chooser->is_only_vacuuming))
            window.end = i + 1;
        else if (window.end - window.first >= wanted)
            break;
        else
            window = (struct window){i + 1, i + 1};
    }
    return window.end - window.first >= wanted ? window : (struct window){0};
}

static uint64_t add_merge(struct chooser *chooser, struct window window,
                          struct merge_list *merges) {
    const struct table *table = chooser->table;
    uint32_t fragment = chooser->fragment;
    struct merge merge = {table->by_id.hash, fragment, .is_bottom = window.first == 0};
    uint64_t rows = 0;
    for (uint32_t i = chooser->groups.items[window.first].first;
         i < chooser->groups.items[window.end - 1].end; i++) {
        struct run *run = table->fragments[fragment].items[i];
        if (run_is_live(run)) {
            ARRAY_PUSH(chooser->arena, &merge.inputs,
                       {.run = run, .row_count = run_row_count(run)});
            rows += run_row_count(run);
        }
    }
    ARRAY_PUSH(chooser->arena, merges, merge);
    return rows;
}

/* Once deltas exceed their share, the fragments with at least the mean amount are due. */
static size_t choose_seal_size(const struct store *store) {
    if (store->delta_size <= delta_share(store))
        return SIZE_MAX;
    size_t fragments = 0;
    LIST_FOR_EACH (table, &store->tables, struct table, link) {
        for (uint32_t fragment = 0; fragment < store->fragment_count; fragment++) {
            bool has_delta = false;
            ARRAY_FOR_EACH (run, &table->fragments[fragment])
                has_delta |= (*run)->delta && run_is_live(*run);
            fragments += has_delta;
        }
    }
    return store->delta_size / MAX(fragments, 1);
}

static void choose_all(struct chooser *chooser, struct window (*rule)(const struct chooser *),
                       struct merge_list *merges) {
    const struct store *store = chooser->store;
    uint64_t rows = 0;
    LIST_FOR_EACH (table, &store->tables, struct table, link) {
        if (chooser->is_only_vacuuming && table->vacuum_id == 0)
            continue;
        chooser->table = table;
        chooser->is_idle = store->tick - table->changed_tick > IDLE_TICKS;
        for (chooser->fragment = 0; chooser->fragment < store->fragment_count;
             chooser->fragment++) {
            if (merges->count == JOB_MERGES || rows >= JOB_ROWS)
                return;
            make_groups(chooser);
            struct window window = rule(chooser);
            if (window.end > window.first)
                rows += add_merge(chooser, window, merges);
        }
    }
}

static struct merge_list choose(const struct store *store, bool is_only_vacuuming,
                                struct arena *arena) {
    static struct window (*const rules_by_urgency[])(const struct chooser *) = {
        window_to_seal, window_to_clean, window_of_small_segments};
    struct chooser chooser = {store, is_only_vacuuming, .seal_size = choose_seal_size(store),
                              .arena = arena};
    struct merge_list merges = {0};
    for (size_t i = 0; i < ARRAY_COUNT(rules_by_urgency) && merges.count == 0; i++)
        choose_all(&chooser, rules_by_urgency[i], &merges);
    return merges;
}

struct merge_list merges_choose(const struct store *store, struct arena *arena) {
    struct merge_list merges = {0};
    if (!store_is_congested(store))
        merges = choose(store, true, arena);
    return merges.count > 0 ? merges : choose(store, false, arena);
}

bool store_wants_merge(const struct store *store) {
    struct arena arena = {0};
    bool has_work = merges_choose(store, &arena).count > 0;
    arena_release(&arena);
    return has_work;
}

/* Only runs that exist now are concerned, so the work ends even under constant writes. */
void store_vacuum(struct store *store, uint64_t store_id, uint64_t newest_commit) {
    LIST_FOR_EACH (table, &store->tables, struct table, link) {
        if (store_id == ALL_TABLES || store_id == table->by_id.hash) {
            table->vacuum_id = store->last_id;
            table->vacuum_timestamp = newest_commit;
        }
    }
}

bool store_is_vacuuming(const struct store *store) {
    struct arena arena = {0};
    bool has_work = choose(store, true, &arena).count > 0;
    arena_release(&arena);
    return has_work;
}

void vacuums_resume(struct store *store) {
    LIST_FOR_EACH (table, &store->tables, struct table, link)
        if (table->vacuum_timestamp != 0 && table->vacuum_timestamp <= store->horizon)
            store_vacuum(store, table->by_id.hash, 0);
}
