/* Orders and their lines. An order's status and price come from its lines, so both tables draw
 * them, from the same random numbers. The numbers in this file are the specification's. */
#include "bench/generator/model.h"

#include <inttypes.h>

/* Beyond its first, an order has this many lines on average, and at most twice as many. */
#define MEAN_MORE_LINES 3
/* So that an order's price fits its column. */
#define MAX_LINES 50000000
/* An order with this many times its share of lines gets just that, or chance would decide how
 * large the table is. */
#define LARGE_ORDER_WEIGHT 4
/* Only the first few of every run of keys are used. */
#define KEYS_USED 8
#define KEY_RUN 32

struct order {
    uint64_t key, customer_key;
    uint32_t day, line_count;
    struct random random;
};

struct line {
    uint64_t part_key, supplier_key;
    uint32_t quantity, discount_percent, tax_percent;
    int64_t price_cents;
    uint32_t ship_day, commit_day, receipt_day;
    struct random random; /* For the rest, which the order does not need. */
};

static uint32_t draw_line_count(const struct model *model, uint64_t item, struct random *random) {
    double more = random_between(random, 0, 2 * MEAN_MORE_LINES);
    if (model->orders.exponent != 0) {
        double weight = zipf_share(&model->orders, item) * (double)model->orders.count;
        more = (weight >= LARGE_ORDER_WEIGHT ? MEAN_MORE_LINES : more) * weight +
               random_fraction(random);
    }
    return 1 + (uint32_t)MIN(more, MAX_LINES);
}

static struct order draw_order(const struct model *model, uint64_t item) {
    struct order order = {.key = (item + 1) / KEYS_USED * KEY_RUN + (item + 1) % KEYS_USED,
                          .random = model_random(model, SUBJECT_ORDER, item)};
    /* Every third customer never orders. */
    uint64_t buyer = zipf_draw(&model->buyers, &order.random);
    order.customer_key = buyer + buyer / 2 + 1;
    order.day = (uint32_t)zipf_draw(&model->order_days, &order.random);
    order.line_count = draw_line_count(model, item, &order.random);
    return order;
}

static struct line draw_line(const struct model *model, struct order *order) {
    struct line line = {.random = {random_next(&order->random)}};
    line.part_key = zipf_draw(&model->parts, &line.random) + 1;
    line.supplier_key =
        part_supplier(model, line.part_key, zipf_draw(&model->sources, &line.random));
    line.quantity = random_between(&line.random, 1, 50);
    line.price_cents = line.quantity * part_price_cents(line.part_key);
    line.discount_percent = random_between(&line.random, 0, 10);
    line.tax_percent = random_between(&line.random, 0, 8);
    line.ship_day = order->day + random_between(&line.random, 1, 121);
    line.commit_day = order->day + random_between(&line.random, 30, 90);
    line.receipt_day = line.ship_day + random_between(&line.random, 1, 30);
    return line;
}

void write_order(const void *context, uint64_t item, struct row_writer *out) {
    const struct model *model = context;
    struct order order = draw_order(model, item);
    int64_t total_cents = 0;
    uint32_t open_count = 0;
    for (uint32_t i = 0; i < order.line_count; i++) {
        struct line line = draw_line(model, &order);
        total_cents +=
            line.price_cents * (100 - line.discount_percent) * (100 + line.tax_percent) / 10000;
        open_count += line.ship_day > TODAY;
    }
    put_number(out, order.key);
    put_number(out, order.customer_key);
    put_word(out, open_count == 0 ? "F" : open_count == order.line_count ? "O" : "P");
    put_cents(out, total_cents);
    put_text(out, model->dates[order.day], DATE_SIZE);
    put_word(out, words_pick(&order_priorities, &order.random));
    put_format(out, "Clerk#%09" PRIu64, random_below(&order.random, model->clerk_count) + 1);
    put_number(out, 0);
    put_comment(out, model, &order.random, 19, 78);
    end_row(out);
}

void write_lines(const void *context, uint64_t item, struct row_writer *out) {
    const struct model *model = context;
    struct order order = draw_order(model, item);
    for (uint32_t number = 1; number <= order.line_count; number++) {
        struct line line = draw_line(model, &order);
        put_number(out, order.key);
        put_number(out, line.part_key);
        put_number(out, line.supplier_key);
        put_number(out, number);
        put_number(out, line.quantity);
        put_cents(out, line.price_cents);
        put_cents(out, line.discount_percent);
        put_cents(out, line.tax_percent);
        put_word(out, line.receipt_day > TODAY ? "N" : random_below(&line.random, 2) ? "R" : "A");
        put_word(out, line.ship_day > TODAY ? "O" : "F");
        put_text(out, model->dates[line.ship_day], DATE_SIZE);
        put_text(out, model->dates[line.commit_day], DATE_SIZE);
        put_text(out, model->dates[line.receipt_day], DATE_SIZE);
        put_word(out, words_pick(&ship_instructions, &line.random));
        put_word(out, words_pick(&ship_modes, &line.random));
        put_comment(out, model, &line.random, 10, 43);
        end_row(out);
    }
}
