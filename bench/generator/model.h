/* bench/generator/model.h: what the rows of all tables are drawn from. Threads only read it. */
#pragma once

#include "bench/generator/generator.h"
#include "bench/generator/words.h"
#include "bench/generator/writer.h"
#include "bench/generator/zipf.h"

#define SUPPLIERS_PER_PART 4
#define DATE_SIZE (sizeof "1992-01-01" - 1)
/* Days count from 1992-01-01. */
#define DAY_COUNT 2557       /* To the end of 1998. */
#define ORDER_DAY_COUNT 2406 /* Which leaves time for the last delivery. */
#define TODAY 1263           /* 1995-06-17. */

/* Each has random numbers of its own. */
enum subject {
    SUBJECT_REGION,
    SUBJECT_NATION,
    SUBJECT_SUPPLIER,
    SUBJECT_CUSTOMER,
    SUBJECT_PART,
    SUBJECT_SUPPLY,
    SUBJECT_ORDER,
    SUBJECT_COUNT,
};

struct model {
    uint64_t seed;
    uint64_t counts[SUBJECT_COUNT]; /* Of supplies: the parts that have them. */
    uint64_t clerk_count;
    struct zipf orders, buyers, parts, sources, order_days;
    char *prose;
    char dates[DAY_COUNT][DATE_SIZE + 1];
};

static inline struct random model_random(const struct model *model, enum subject subject,
                                         uint64_t item) {
    return (struct random){hash_mix(model->seed + item * SUBJECT_COUNT + subject)};
}

/* Both ends are included. */
static inline uint32_t random_between(struct random *random, uint32_t least, uint32_t most) {
    return least + (uint32_t)random_below(random, most - least + 1);
}

int64_t part_price_cents(uint64_t part_key);
/* The key of one of the part's suppliers, which all differ. */
uint64_t part_supplier(const struct model *model, uint64_t part_key, uint64_t which);
void put_comment(struct row_writer *out, const struct model *model, struct random *random,
                 uint32_t least_size, uint32_t most_size);

/* Their context is the model. The item of write_supplies is a part, that of write_lines an order.
 */
item_fn write_region, write_nation, write_supplier, write_customer, write_part, write_supplies,
    write_order, write_lines;
