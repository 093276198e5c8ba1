#include "bench/drill/report.h"

#include <errno.h>

#include "client/display.h"
#include "client/grid.h"

#define SECOND_US 1000000
#define BAR_WIDTH 24
#define VIOLATIONS_SHOWN 10
#define USAGE_ROWS 10
/* The page's chart has this many bars, in units of a pixel. */
#define CHART_BARS 240
#define CHART_BAR_WIDTH 4
#define CHART_HEIGHT 200

struct timeline {
    uint64_t step_us;
    uint32_t step_count, most;
    uint32_t *commits; /* In each step. */
};

static double seconds_of(uint64_t time_us) {
    return (double)time_us / SECOND_US;
}

static struct timeline make_timeline(struct history *history, const struct commit_times *commits,
                                     uint64_t step_us) {
    struct timeline timeline = {step_us, (uint32_t)(history->duration_us / step_us + 1), 1, NULL};
    timeline.commits = ARENA_ARRAY(&history->arena, uint32_t, timeline.step_count);
    for (uint32_t i = 0; i < timeline.step_count; i++) {
        timeline.commits[i] =
            moments_before(commits, (i + 1) * step_us) - moments_before(commits, i * step_us);
        timeline.most = MAX(timeline.most, timeline.commits[i]);
    }
    return timeline;
}

static double outage_seconds(const struct history *history, const struct commit_times *commits,
                             const struct incident *incident) {
    return seconds_of(moments_longest_gap(commits, incident->start_us, incident->healed_us,
                                          history->duration_us));
}

static const char *verdict(struct history *history) {
    uint32_t counts[OUTCOME_UNKNOWN + 1] = {0};
    ARRAY_FOR_EACH (attempt, &history->attempts)
        counts[attempt->outcome]++;
    return arena_format(&history->arena,
                        "%s: %u violations in %u transfers that committed, %u that failed, %u with "
                        "no answer, and %u scans.",
                        history->violations.count == 0 ? "PASSED" : "FAILED",
                        history->violations.count, counts[OUTCOME_COMMITTED],
                        counts[OUTCOME_ABORTED], counts[OUTCOME_UNKNOWN], history->audits.count);
}

static const char *events_in_second(struct history *history, uint32_t second) {
    const char *events = "";
    ARRAY_FOR_EACH (incident, &history->incidents) {
        const char *texts[] = {incident->what, "whole again"};
        uint64_t times_us[] = {incident->start_us, incident->healed_us};
        for (size_t i = 0; i < ARRAY_COUNT(texts); i++)
            if (times_us[i] / SECOND_US == second)
                events = arena_format(&history->arena, "%s%s%s", events,
                                      events[0] != '\0' ? "; " : "", texts[i]);
    }
    return events;
}

static void print_timeline(struct history *history, const struct commit_times *commits,
                           FILE *file) {
    struct timeline timeline = make_timeline(history, commits, SECOND_US);
    struct grid grid = {0};
    grid_column(&grid, "second", ALIGN_RIGHT);
    grid_column(&grid, "commits", ALIGN_RIGHT);
    grid_column(&grid, "", ALIGN_LEFT);
    grid_column(&grid, "events", ALIGN_LEFT);
    for (uint32_t i = 0; i < timeline.step_count; i++) {
        grid_format(&grid, "%u", i);
        grid_cell(&grid, display_count(&grid.arena, timeline.commits[i]));
        grid_cell(&grid,
                  display_bar(&grid.arena, (double)timeline.commits[i] / timeline.most, BAR_WIDTH));
        grid_cell(&grid, events_in_second(history, i));
    }
    grid_finish(&grid, file);
}

static void add_mean_usage(struct grid *grid, const struct usage_sample *samples, uint32_t count) {
    ASSERT(count > 0);
    struct usage sum = {0};
    for (uint32_t i = 0; i < count; i++) {
        sum.resident_size += samples[i].usage.resident_size;
        sum.descriptor_count += samples[i].usage.descriptor_count;
        sum.disk_size += samples[i].usage.disk_size;
    }
    grid_format(grid, "%.0f", seconds_of(samples[count - 1].time_us));
    grid_cell(grid, display_bytes(&grid->arena, (double)sum.resident_size / count));
    grid_cell(grid, display_count(&grid->arena, sum.descriptor_count / count));
    grid_cell(grid, display_bytes(&grid->arena, (double)sum.disk_size / count));
}

static void print_usage(const struct history *history, FILE *file) {
    struct grid grid = {0};
    grid_column(&grid, "until, s", ALIGN_RIGHT);
    grid_column(&grid, "memory", ALIGN_RIGHT);
    grid_column(&grid, "descriptors", ALIGN_RIGHT);
    grid_column(&grid, "disk", ALIGN_RIGHT);
    uint32_t count = history->samples.count, rows = MIN(count, USAGE_ROWS);
    for (uint32_t row = 0; row < rows; row++) {
        uint32_t first = row * count / rows, end = (row + 1) * count / rows;
        add_mean_usage(&grid, history->samples.items + first, end - first);
    }
    grid_finish(&grid, file);
    fputs("What all modules together took, on average between faults.\n\n", file);
}

void report_print(struct history *history, FILE *file) {
    struct commit_times commits = history_commit_times(history);
    print_timeline(history, &commits, file);
    fputc('\n', file);

    struct grid grid = {0};
    grid_column(&grid, "at, s", ALIGN_RIGHT);
    grid_column(&grid, "fault", ALIGN_LEFT);
    grid_column(&grid, "lasted, s", ALIGN_RIGHT);
    grid_column(&grid, "outage, s", ALIGN_RIGHT);
    ARRAY_FOR_EACH (incident, &history->incidents) {
        grid_format(&grid, "%.2f", seconds_of(incident->start_us));
        grid_cell(&grid, incident->what);
        grid_format(&grid, "%.2f", seconds_of(incident->healed_us - incident->start_us));
        grid_format(&grid, "%.2f", outage_seconds(history, &commits, incident));
    }
    grid_finish(&grid, file);
    fputs("An outage is the longest time in which no client committed.\n\n", file);
    print_usage(history, file);
    for (uint32_t i = 0; i < MIN(history->violations.count, VIOLATIONS_SHOWN); i++)
        fprintf(file, "Violation: %s\n", history->violations.items[i]);
    fprintf(file, "%s\n", verdict(history));
}

static void write_escaped(FILE *file, const char *text) {
    for (; *text != '\0'; text++)
        fprintf(file, strchr("<>&", *text) != NULL ? "&#%d;" : "%c", *text);
}

static void write_chart(struct history *history, const struct commit_times *commits, FILE *file) {
    struct timeline timeline =
        make_timeline(history, commits, history->duration_us / CHART_BARS + 1);
    double pixels_per_us = (double)CHART_BAR_WIDTH / (double)timeline.step_us;
    fprintf(file,
            "<h2>Commits</h2>\n<p>Over %.0f s; the top is %.0f a second. Faults are shaded.</p>\n"
            "<svg viewBox='0 0 %d %d' role='img' aria-label='Commits over time'>\n",
            seconds_of(history->duration_us), timeline.most / seconds_of(timeline.step_us),
            CHART_BARS * CHART_BAR_WIDTH, CHART_HEIGHT);
    ARRAY_FOR_EACH (incident, &history->incidents)
        fprintf(file,
                "<rect class='fault' x='%.1f' width='%.1f' height='%d'><title>%s</title></rect>\n",
                (double)incident->start_us * pixels_per_us,
                (double)(incident->healed_us - incident->start_us) * pixels_per_us, CHART_HEIGHT,
                incident->what);
    for (uint32_t i = 0; i < timeline.step_count; i++) {
        uint32_t height = timeline.commits[i] * CHART_HEIGHT / timeline.most;
        fprintf(file, "<rect x='%u' y='%u' width='%d' height='%u'/>\n", i * CHART_BAR_WIDTH,
                CHART_HEIGHT - height, CHART_BAR_WIDTH - 1, height);
    }
    fputs("</svg>\n", file);
}

static void write_outages(struct history *history, const struct commit_times *commits, FILE *file) {
    double longest = 1;
    ARRAY_FOR_EACH (incident, &history->incidents)
        longest = MAX(longest, outage_seconds(history, commits, incident));
    fputs("<h2>Outages</h2>\n<table>\n<tr><th>At<th>Fault<th>Longest time with no commit\n", file);
    ARRAY_FOR_EACH (incident, &history->incidents) {
        double outage = outage_seconds(history, commits, incident);
        fprintf(file, "<tr><td>%.2f s<td>%s<td><meter value='%.3f' max='%.3f'></meter> %.2f s\n",
                seconds_of(incident->start_us), incident->what, outage, longest, outage);
    }
    fputs("</table>\n", file);
}

int report_write_html(struct history *history, const char *path, struct error *err) {
    FILE *file = fopen(path, "we");
    if (file == NULL)
        return FAIL_SYSTEM(err, errno, "could not write \"%s\"", path);
    struct commit_times commits = history_commit_times(history);
    fprintf(
        file,
        "<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n<title>Omega drill</title>\n"
        "<style>\nbody { font: 16px sans-serif; max-width: 60em; margin: 2em auto }\n"
        "rect { fill: #2a6f97 } .fault { fill: #f6d5d0 } meter { width: 20em }\n"
        "th, td { text-align: left; padding-right: 2em }\n</style>\n"
        "<h1>Omega drill</h1>\n<p><b>%s</b></p>\n",
        verdict(history));
    for (uint32_t i = 0; i < MIN(history->violations.count, VIOLATIONS_SHOWN); i++) {
        fputs("<p>Violation: ", file);
        write_escaped(file, history->violations.items[i]);
        fputs("</p>\n", file);
    }
    write_chart(history, &commits, file);
    write_outages(history, &commits, file);
    bool has_failed = ferror(file);
    if (fclose(file) != 0 || has_failed)
        return FAIL_SYSTEM(err, errno, "could not write \"%s\"", path);
    return 0;
}
