#include "bench/rig.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "bench/generator/generator.h"
#include "client/load/load.h"
#include "types/type.h"

static int start_system(struct rig *rig, struct local_design design, struct error *err) {
    struct rig_system *system = &rig->systems[rig->system_count];
    const char *name = arena_format(&rig->arena, "system%u", rig->system_count);
    PROPAGATE(scratch_add_system(&rig->scratch, name, design, &system->local, err));
    rig->system_count++;
    PROPAGATE(local_up(&system->local, err));
    return connection_open(system->local.folder, &system->connection, err);
}

int rig_run(const struct bench_options *options, const struct local_design *designs, uint32_t count,
            int (*benchmark)(struct rig *rig, struct error *err), struct error *err) {
    ASSERT(count <= RIG_MAX_SYSTEMS);
    int rc = 0;
    struct rig rig = {.options = options};
    PROPAGATE(scratch_create(&rig.scratch, err));
    for (uint32_t i = 0; i < count; i++)
        TRY(start_system(&rig, designs[i], err));
    TRY(benchmark(&rig, err));
out:
    for (uint32_t i = 0; i < rig.system_count; i++) {
        PQfinish(rig.systems[i].connection);
        local_close(&rig.systems[i].local);
    }
    scratch_end(&rig.scratch, false);
    arena_release(&rig.arena);
    return rc;
}

static int reset_tables(struct rig *rig, PGconn *connection, struct error *err) {
    PROPAGATE(connection_run(connection, "SET client_min_messages = warning", err));
    for (uint32_t i = 0; generator_table_name(i) != NULL; i++)
        PROPAGATE(connection_run(
            connection,
            arena_format(&rig->arena, "DROP TABLE IF EXISTS %s", generator_table_name(i)), err));
    return connection_run(connection, generator_schema(), err);
}

static int load_table(struct rig *rig, double skew, const char *table, struct error *err) {
    struct generator_options generator = {.scale = rig->options->scale, .skew = skew};
    const char *path = arena_format(&rig->arena, "%s/%s.tbl", rig->scratch.folder, table);
    PROPAGATE(generator_write_tables(&generator, table, rig->scratch.folder, err));
    for (uint32_t i = 0; i < rig->system_count; i++) {
        struct load_options load = {.target = rig->systems[i].local.folder,
                                    .table = table,
                                    .paths = &path,
                                    .path_count = 1};
        struct load_result result;
        PROPAGATE(load_run(&load, &result, err));
    }
    remove(path);
    return 0;
}

int rig_load(struct rig *rig, double skew, const char *table, struct error *err) {
    fflush(stdout);
    fprintf(stderr, "Generating and loading scale %g with skew %g.\n", rig->options->scale, skew);
    for (uint32_t i = 0; i < rig->system_count; i++)
        PROPAGATE(reset_tables(rig, rig->systems[i].connection, err));
    for (uint32_t i = 0; generator_table_name(i) != NULL; i++)
        if (table == NULL || strcmp(table, generator_table_name(i)) == 0)
            PROPAGATE(load_table(rig, skew, generator_table_name(i), err));
    /* Copies that are still being made would compete with what is timed. */
    for (uint32_t i = 0; i < rig->system_count; i++)
        PROPAGATE(local_up(&rig->systems[i].local, err));
    return 0;
}

const char *rig_describe(struct rig *rig, const struct rig_system *system) {
    const struct config *config = &system->local.config;
    return arena_format(&rig->arena, "%u x %u modules of %u thread%s", config->cluster_count,
                        config_cluster_size(config, 0), config->settings.threads,
                        config->settings.threads == 1 ? "" : "s");
}

/* Floating-point columns are left out: their sums depend on the order in which rows were added. */
static uint64_t hash_rows(const PGresult *result) {
    uint64_t sum = 0;
    for (int row = 0; row < PQntuples(result); row++) {
        uint64_t hash = 1;
        for (int column = 0; column < PQnfields(result); column++)
            if (!type_is_float(type_by_oid(PQftype(result, column))))
                hash = hash_mix(hash + hash_memory(PQgetvalue(result, row, column),
                                                   (size_t)PQgetlength(result, row, column)));
        sum += hash;
    }
    return sum;
}

int rig_time(PGconn *connection, bool steals, const char *sql, struct timing *timing,
             struct error *err) {
    PROPAGATE(connection_run(
        connection, steals ? "SET omega.work_stealing = on" : "SET omega.work_stealing = off",
        err));
    PGresult *result = NULL;
    uint64_t start_us = monotonic_us();
    PROPAGATE(connection_query(connection, sql, &result, err));
    double elapsed_ms = (double)(monotonic_us() - start_us) / 1000;
    if (timing->best_ms == 0 || elapsed_ms < timing->best_ms)
        timing->best_ms = elapsed_ms;
    timing->answer = hash_rows(result);
    PQclear(result);
    return 0;
}
