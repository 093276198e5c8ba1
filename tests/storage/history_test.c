/* Seeded histories of writes, loads, rollbacks, merges, flushes and power cuts, against the model.
 * Merges and flushes run in the background while entries go on being applied. */
#include <stdlib.h>

#include "tests/storage/model.h"

#define TXN_SLOTS 3

struct history {
    struct model *model;
    struct model_txn *txns[TXN_SLOTS];

    struct merge_entry merge;
    struct model_wait merging, flushing;
    bool is_merging, is_flushing;

    /* A reader that stays while the store changes. */
    struct pinned_table *pin;
    struct arena pin_arena;
    const int64_t *pin_values;
};

static uint32_t draw(struct history *history, uint64_t bound) {
    return (uint32_t)random_below(&history->model->random, bound);
}

static uint64_t draw_timestamp(struct history *history) {
    const struct model *model = history->model;
    return model->horizon + draw(history, model->clock - model->horizon + 1);
}

static struct model_txn **draw_txn(struct history *history) {
    struct model_txn **txn = &history->txns[draw(history, TXN_SLOTS)];
    if (!*txn)
        *txn = model_begin(history->model);
    return txn;
}

static void write_rows(struct history *history) {
    struct model *model = history->model;
    struct model_txn *txn = draw(history, 2) ? *draw_txn(history) : NULL;
    /* A few keys are hot, so that they have many versions in one run. */
    uint32_t span = draw(history, 3) ? model->key_count : 6;
    for (uint32_t left = 1 + draw(history, model->key_count / 8); left > 0; left--) {
        uint32_t key = draw(history, span);
        int64_t value = draw(history, 3) ? (int64_t)draw(history, 1000) : DELETED;
        if (model_may_write(model, txn, key) && txn)
            model_put(model, txn, key, value);
        else if (model_may_write(model, txn, key))
            model_set(model, key, value);
    }
}

static void load_rows(struct history *history) {
    uint32_t first = draw(history, history->model->key_count);
    uint32_t end = first + 1 + draw(history, history->model->key_count - first);
    struct model_txn *txn = *draw_txn(history);
    model_load(history->model, txn, draw(history, MODEL_FRAGMENTS), first, end);
}

static void step_txn(struct history *history) {
    struct model_txn **txn = draw_txn(history);
    uint32_t choice = draw(history, 8);
    if (choice < 3)
        model_commit(history->model, *txn);
    else if (choice == 3)
        model_abort(history->model, *txn);
    else if (choice == 4)
        model_rollback(history->model, *txn, draw(history, (*txn)->sequence + 1));
    (*txn)->sequence++;
    *txn = (*txn)->has_ended ? NULL : *txn;
}

static void raise_horizon(struct history *history) {
    model_set_horizon(history->model,
                      draw(history, 2) ? history->model->clock : draw_timestamp(history));
}

static void step_merge(struct history *history) {
    struct model *model = history->model;
    if (history->is_merging) {
        ck_assert_msg(model_finish(model, &history->merging) == 0, "%s",
                      history->merging.err.message);
        model_log_merge(model, &history->merge);
    } else {
        if (draw(history, 2))
            store_vacuum(model->store, ALL_TABLES, model->clock);
        store_build_merge(model->store, &history->merge, model_start(&history->merging));
    }
    history->is_merging = !history->is_merging;
}

static void step_flush(struct history *history) {
    if (history->is_flushing)
        ck_assert_int_eq(model_finish(history->model, &history->flushing), 0);
    else
        model_start_flush(history->model, &history->flushing);
    history->is_flushing = !history->is_flushing;
}

static void pass_time(struct history *history) {
    sim_run(history->model->sim, draw(history, 4) ? draw(history, 1000) : draw(history, 7000000));
}

static void check_now(struct history *history) {
    uint64_t timestamp = draw(history, 2) ? history->model->clock : draw_timestamp(history);
    const struct model_txn *txn = history->txns[draw(history, TXN_SLOTS)];
    model_check(history->model, MAX(timestamp, txn ? txn->written_at : 0), txn);
}

static void end_pin(struct history *history) {
    if (!history->pin)
        return;
    model_check_scan(history->model, history->pin, history->pin_values);
    store_unpin(history->model->store, history->pin);
    arena_release(&history->pin_arena);
    history->pin = NULL;
}

static void renew_pin(struct history *history) {
    end_pin(history);
    struct read_point point = model_point(history->model, draw_timestamp(history), NULL);
    history->pin = model_pin(history->model, &point);
    history->pin_values = model_expect(history->model, &point, &history->pin_arena);
}

static uint64_t hash_units(struct model *model) {
    struct read_point point = model_point(model, model->clock, NULL);
    struct pinned_table *pin = model_pin(model, &point);
    uint64_t hash = 0;
    for (const struct unit *unit = pin->units; unit < pin->units + pin->unit_count; unit++)
        hash = hash_mix(hash_mix(hash + unit->fragment) + unit->row_count);
    store_unpin(model->store, pin);
    return hash;
}

/* A module that restarts must number its units as its peers do. */
static void crash(struct history *history) {
    struct model *model = history->model;
    end_pin(history);
    uint64_t units = hash_units(model);
    model_crash(model);
    ck_assert_msg(model->store, "%s", model->open_error.message);
    if (model->saved.index > 0)
        ck_assert_uint_eq(strtoull((const char *)model->saved.sections.data, NULL, 10),
                          model->saved.index);
    ck_assert_uint_eq(hash_units(model), units);
    arena_release(&history->merge.arena);
    history->merge = (struct merge_entry){0};
    history->is_merging = history->is_flushing = false;
}

static void run_history(struct model *model, uint32_t step_count) {
    static const struct {
        void (*run)(struct history *history);
        uint32_t weight;
    } steps[] = {{write_rows, 10}, {load_rows, 3},  {step_txn, 8},  {raise_horizon, 2},
                 {crash, 1},       {step_merge, 8}, {pass_time, 3}, {check_now, 6},
                 {step_flush, 3},  {renew_pin, 1}};
    struct history history = {.model = model};
    while (step_count > 0) {
        uint32_t step = draw(&history, ARRAY_COUNT(steps));
        if (draw(&history, 10) < steps[step].weight) {
            steps[step].run(&history);
            step_count--;
        }
    }
    crash(&history);
    model_check(model, model->clock, NULL);
    model_destroy(model);
}

TEST_EACH(every_reader_sees_what_the_model_says, 40) {
    run_history(model_create((uint64_t)_i, _i % 2 ? 40 : 1000, _i % 4 < 2 ? 1 << 22 : 1 << 28),
                400);
}

TEST_EACH(so_it_does_when_runs_span_several_units, 2) {
    struct model *model = model_create((uint64_t)_i, 5 * UNIT_ROWS, 1 << 26);
    struct model_txn *txn = model_begin(model);
    model_load(model, txn, 0, 0, model->key_count);
    model_commit(model, txn);
    run_history(model, 100);
}
