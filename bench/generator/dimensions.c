/* The tables that orders refer to. The numbers in this file are the specification's. */
#include "bench/generator/model.h"

#include <inttypes.h>

#define COLOURS_PER_NAME 5
/* One supplier in this many draws complaints, and another is recommended. */
#define SUPPLIERS_PER_REMARK 2000
#define REMARK_OPENING "Customer "

int64_t part_price_cents(uint64_t part_key) {
    return (int64_t)(90000 + part_key / 10 % 20001 + 100 * (part_key % 1000));
}

uint64_t part_supplier(const struct model *model, uint64_t part_key, uint64_t which) {
    uint64_t count = model->counts[SUBJECT_SUPPLIER];
    /* A longer step would come round to the first supplier again. */
    uint64_t least_step = count / SUPPLIERS_PER_PART,
             most_step = (count - 1) / (SUPPLIERS_PER_PART - 1);
    uint64_t step = least_step + (part_key - 1) / count % (most_step - least_step + 1);
    return (part_key + which * step) % count + 1;
}

void put_comment(struct row_writer *out, const struct model *model, struct random *random,
                 uint32_t least_size, uint32_t most_size) {
    uint32_t size = random_between(random, least_size, most_size);
    put_text(out, model->prose + random_below(random, PROSE_BYTES - size), size);
}

void write_region(const void *model, uint64_t item, struct row_writer *out) {
    struct random random = model_random(model, SUBJECT_REGION, item);
    put_number(out, item);
    put_word(out, region_names[item]);
    put_comment(out, model, &random, 31, 115);
    end_row(out);
}

void write_nation(const void *model, uint64_t item, struct row_writer *out) {
    struct random random = model_random(model, SUBJECT_NATION, item);
    put_number(out, item);
    put_word(out, nations[item].name);
    put_number(out, nations[item].region);
    put_comment(out, model, &random, 31, 114);
    end_row(out);
}

/* The key, name, address, nation, phone and balance, which suppliers and customers both have. */
static void put_business(struct row_writer *out, const char *kind, uint64_t key,
                         struct random *random) {
    static const char symbols[] =
        "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ, ";
    char address[40];
    uint32_t size = random_between(random, 10, sizeof address);
    for (uint32_t i = 0; i < size; i++)
        address[i] = symbols[random_below(random, sizeof symbols - 1)];
    uint32_t nation = (uint32_t)random_below(random, NATION_COUNT);
    uint32_t area = random_between(random, 100, 999), exchange = random_between(random, 100, 999);

    put_number(out, key);
    put_format(out, "%s#%09" PRIu64, kind, key);
    put_text(out, address, size);
    put_number(out, nation);
    put_format(out, "%u-%u-%u-%u", nation + 10, area, exchange, random_between(random, 1000, 9999));
    put_cents(out, (int64_t)random_between(random, 0, 99999 + 999999) - 99999);
}

void write_supplier(const void *model, uint64_t item, struct row_writer *out) {
    struct random random = model_random(model, SUBJECT_SUPPLIER, item);
    put_business(out, "Supplier", item + 1, &random);
    char *comment = out->next;
    put_comment(out, model, &random, 25, 100);
    if (item % (SUPPLIERS_PER_REMARK / 2) == 0) {
        const char *remark = item % SUPPLIERS_PER_REMARK == 0 ? " Complaints" : " Recommends";
        memcpy(comment, REMARK_OPENING, sizeof REMARK_OPENING - 1);
        out->next -= strlen(remark) + 1;
        put_word(out, remark);
    }
    end_row(out);
}

void write_customer(const void *model, uint64_t item, struct row_writer *out) {
    struct random random = model_random(model, SUBJECT_CUSTOMER, item);
    put_business(out, "Customer", item + 1, &random);
    put_word(out, words_pick(&market_segments, &random));
    put_comment(out, model, &random, 29, 116);
    end_row(out);
}

static void put_part_name(struct row_writer *out, struct random *random) {
    const char *name[COLOURS_PER_NAME];
    for (uint32_t count = 0; count < COLOURS_PER_NAME;) {
        name[count] = words_pick(&colours, random);
        uint32_t first = 0;
        while (name[first] != name[count])
            first++;
        count += first == count;
    }
    put_format(out, "%s %s %s %s %s", name[0], name[1], name[2], name[3], name[4]);
}

/* No call has two draws among its arguments: compilers differ in which they make first. */
void write_part(const void *model, uint64_t item, struct row_writer *out) {
    struct random random = model_random(model, SUBJECT_PART, item);
    uint32_t maker = random_between(&random, 1, 5);
    const char *size = words_pick(&type_sizes, &random);
    const char *finish = words_pick(&type_finishes, &random);
    const char *container_size = words_pick(&container_sizes, &random);
    put_number(out, item + 1);
    put_part_name(out, &random);
    put_format(out, "Manufacturer#%u", maker);
    put_format(out, "Brand#%u%u", maker, random_between(&random, 1, 5));
    put_format(out, "%s %s %s", size, finish, words_pick(&type_metals, &random));
    put_number(out, random_between(&random, 1, 50));
    put_format(out, "%s %s", container_size, words_pick(&container_kinds, &random));
    put_cents(out, part_price_cents(item + 1));
    put_comment(out, model, &random, 5, 22);
    end_row(out);
}

void write_supplies(const void *model, uint64_t item, struct row_writer *out) {
    struct random random = model_random(model, SUBJECT_SUPPLY, item);
    for (uint32_t which = 0; which < SUPPLIERS_PER_PART; which++) {
        put_number(out, item + 1);
        put_number(out, part_supplier(model, item + 1, which));
        put_number(out, random_between(&random, 1, 9999));
        put_cents(out, random_between(&random, 100, 100000));
        put_comment(out, model, &random, 49, 198);
        end_row(out);
    }
}
