#include "bench/generator/model.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/embed.h"
#include "base/settings.h"
#include "base/vfs.h"

#define FIRST_YEAR 1992
#define SUPPLIERS_AT_SCALE_1 10000
#define CUSTOMERS_PER_SUPPLIER 15
#define PARTS_PER_SUPPLIER 20
#define ORDERS_PER_CUSTOMER 10
#define SUPPLIERS_PER_CLERK 10

EMBED_TEXT(schema_text, "bench/generator/schema.sql");

static const struct generated_table {
    const char *name;
    enum subject subject;
    item_fn *write_item;
} tables[] = {
    {"region", SUBJECT_REGION, write_region},
    {"nation", SUBJECT_NATION, write_nation},
    {"supplier", SUBJECT_SUPPLIER, write_supplier},
    {"customer", SUBJECT_CUSTOMER, write_customer},
    {"part", SUBJECT_PART, write_part},
    {"partsupp", SUBJECT_SUPPLY, write_supplies},
    {"orders", SUBJECT_ORDER, write_order},
    {"lineitem", SUBJECT_ORDER, write_lines},
};

const char *generator_table_name(uint32_t index) {
    return index < ARRAY_COUNT(tables) ? tables[index].name : NULL;
}

const char *generator_schema(void) {
    return schema_text;
}

static struct model *model_make(const struct generator_options *options) {
    struct model *model = NEW(struct model);
    uint64_t *counts = model->counts;
    counts[SUBJECT_REGION] = REGION_COUNT;
    counts[SUBJECT_NATION] = NATION_COUNT;
    counts[SUBJECT_SUPPLIER] = (uint64_t)llround(options->scale * SUPPLIERS_AT_SCALE_1);
    counts[SUBJECT_CUSTOMER] = counts[SUBJECT_SUPPLIER] * CUSTOMERS_PER_SUPPLIER;
    counts[SUBJECT_PART] = counts[SUBJECT_SUPPLY] = counts[SUBJECT_SUPPLIER] * PARTS_PER_SUPPLIER;
    counts[SUBJECT_ORDER] = counts[SUBJECT_CUSTOMER] * ORDERS_PER_CUSTOMER;
    model->clerk_count = counts[SUBJECT_SUPPLIER] / SUPPLIERS_PER_CLERK;

    struct random seeds = {options->seed};
    double skew = options->skew;
    model->seed = random_next(&seeds);
    model->orders = zipf_make(counts[SUBJECT_ORDER], skew, random_next(&seeds));
    model->buyers = zipf_make(counts[SUBJECT_CUSTOMER] / 3 * 2, skew, random_next(&seeds));
    model->parts = zipf_make(counts[SUBJECT_PART], skew, random_next(&seeds));
    model->sources = zipf_make(SUPPLIERS_PER_PART, skew, random_next(&seeds));
    model->order_days = zipf_make(ORDER_DAY_COUNT, skew, random_next(&seeds));
    model->prose = prose_make(random_next(&seeds));
    for (int day = 0; day < DAY_COUNT; day++) {
        struct tm date = {.tm_year = FIRST_YEAR - 1900, .tm_mday = 1 + day};
        timegm(&date); /* Carries the days into months and years. */
        strftime(model->dates[day], sizeof model->dates[day], "%Y-%m-%d", &date);
    }
    return model;
}

int generator_write_tables(const struct generator_options *options, const char *name,
                           const char *folder, struct error *err) {
    int rc = 0;
    struct model *model = model_make(options);
    uint32_t threads = options->threads > 0 ? options->threads : processor_count();
    for (const struct generated_table *table = tables; table < tables + ARRAY_COUNT(tables);
         table++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s.tbl", folder, table->name);
        if (name == NULL || strcmp(name, table->name) == 0)
            TRY(writer_run(path, model->counts[table->subject], table->write_item, model, threads,
                           err));
    }
out:
    free(model->prose);
    free(model);
    return rc;
}

int generator_write_all(const struct generator_options *options, const char *folder,
                        struct error *err) {
    int rc = 0;
    char path[PATH_MAX];
    struct file *schema = NULL;
    snprintf(path, sizeof path, "%s/schema.sql", folder);
    TRY(vfs_make_directory(vfs_system(), folder, err));
    TRY(vfs_open(vfs_system(), path, FILE_CREATE, &schema, err));
    TRY(file_write(schema, 0, schema_text, strlen(schema_text), err));
    TRY(generator_write_tables(options, NULL, folder, err));
out:
    file_close(schema);
    return rc;
}
