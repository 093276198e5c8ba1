/* engine/expr/functions/collection.c: a group's rows as arrays, and the aggregates made of those.
 */
#include "engine/expr/functions/collection.h"

#include <math.h>

#include "engine/expr/functions/table.h"
#include "engine/expr/kernels/kernels.h"
#include "types/builder.h"
#include "types/datetime.h"
#include "types/row.h"
#include "types/sort.h"

enum { RECORDS = 1, ORDER, WANTED_FIELD, FIRST_FIELD };
enum bit_operation { BITS_AND, BITS_OR, BITS_XOR };

/* Records are decoded this many at a time. */
#define CHUNK_ROWS 256
/* Smaller groups charge no budget, for which all threads would contend with each. */
#define UNCHARGED_SIZE 4096

static int record(const struct call *call) {
    struct buffer bytes = {0};
    for (uint32_t i = 0; i < argument_count(call); i++)
        value_encode(&bytes, argument_type(call, i), &call->arguments[i]);
    return return_buffer(call, 0, &bytes);
}

/* Bytes that compare as the rows do. */
static int row_key(const struct call *call) {
    struct buffer bytes = {0};
    for (uint32_t i = 0; i < argument_count(call); i++) {
        buffer_u8(&bytes, call->arguments[i].is_null);
        if (!call->arguments[i].is_null)
            key_append(&bytes, argument_type(call, i), &call->arguments[i]);
    }
    return return_buffer(call, 0, &bytes);
}

struct collection {
    const struct call *call;
    struct arena scratch;
    struct builder *fields;
    uint32_t field_count;
    struct sort_key *keys;
    uint32_t key_count;
    bool is_distinct;
};

static int read_records(struct collection *collection) {
    const struct text *records = text_argument(collection->call, RECORDS);
    struct reader in =
        reader_of((struct bytes){(const uint8_t *)text_data(records), records->size});
    ASSERT(collection->field_count > 0);
    uint32_t width = collection->field_count, room = MIN(records->size / width, CHUNK_ROWS) + 1;
    struct value *values = arena_take(&collection->scratch, (size_t)width * room * sizeof *values);
    struct arena chunk = {.budget = collection->scratch.budget};
    int rc = 0;
    while (in.left > 0 && !in.failed) {
        uint32_t count = 0;
        for (; count < room && in.left > 0; count++)
            for (uint32_t k = 0; k < width; k++)
                values[k * room + count] = value_decode(&in, collection->fields[k].vector.type);
        arena_reset(&chunk);
        for (uint32_t k = 0; k < width; k++) {
            struct builder *field = &collection->fields[k];
            struct vector vector =
                vector_from_values(field->vector.type, values + (size_t)k * room, count, &chunk);
            TRY(builder_append(field, &vector, NULL, count, collection->call->err));
        }
    }
    TRY(in.failed
            ? FAIL(collection->call->err, SQLSTATE_INTERNAL, "an aggregate's rows are malformed")
            : 0);
out:
    arena_release(&chunk);
    return rc;
}

static void read_order(struct collection *collection) {
    struct array order = array_argument(collection->call, ORDER);
    collection->keys = ARENA_ARRAY(&collection->scratch, struct sort_key, order.count);
    collection->key_count = order.count;
    for (uint32_t i = 0; i < order.count; i++) {
        uint32_t key = (uint32_t)array_get(&order, i).integer;
        collection->keys[i] = (struct sort_key){
            &collection->fields[key / COLLECTED_FIELD % collection->field_count].vector,
            key & COLLECTED_DESCENDING, key & COLLECTED_NULLS_FIRST};
        collection->is_distinct = key & COLLECTED_DISTINCT;
    }
}

static bool rows_tie(const struct collection *collection, uint32_t a, uint32_t b) {
    for (const struct sort_key *key = collection->keys;
         key < collection->keys + collection->key_count; key++)
        if (sort_key_compare(key, a, key->vector, b) != 0)
            return false;
    return true;
}

static int add_in_order(struct collection *collection, struct array_builder *out) {
    const struct call *call = collection->call;
    PROPAGATE(read_records(collection));
    read_order(collection);
    const struct builder *field =
        &collection
             ->fields[(uint32_t)integer_argument(call, WANTED_FIELD) % collection->field_count];
    uint32_t *rows =
        arena_alloc(&collection->scratch, (field->count + 1) * sizeof *rows, call->err);
    if (!rows)
        return -1;
    PROPAGATE(sort_rows(collection->keys, collection->key_count, field->count,
                        collection->scratch.budget, rows, call->err));
    for (uint32_t i = 0; i < field->count; i++) {
        if (i % CHUNK_ROWS == 0)
            vector_prefetch(&field->vector, rows + i, MIN(field->count - i, CHUNK_ROWS));
        struct value value = vector_get(&field->vector, rows[i]);
        if (!collection->is_distinct || i == 0 || !rows_tie(collection, rows[i - 1], rows[i]))
            array_add(out, &value);
    }
    return 0;
}

static int collected_field(const struct call *call) {
    if (call->arguments[RECORDS].is_null)
        return return_null(call);
    bool is_small = text_argument(call, RECORDS)->size < UNCHARGED_SIZE;
    struct collection collection = {call,
                                    {.budget = is_small ? NULL : call->arena->budget},
                                    .field_count = argument_count(call) - FIRST_FIELD};
    collection.fields = ARENA_ARRAY(&collection.scratch, struct builder, collection.field_count);
    for (uint32_t k = 0; k < collection.field_count; k++)
        builder_init(&collection.fields[k], argument_type(call, FIRST_FIELD + k),
                     collection.scratch.budget);
    struct array_builder array = array_start(argument_type(call, 0));
    int rc = add_in_order(&collection, &array);
    for (uint32_t k = 0; k < collection.field_count; k++)
        builder_release(&collection.fields[k]);
    arena_release(&collection.scratch);
    return return_array(call, rc, &array);
}

/* Each value but the first comes after its own separator, or after the one for all. */
static int join_strings(const struct call *call) {
    if (call->arguments[0].is_null)
        return return_null(call);
    struct array values = array_argument(call, 0), separators = {0};
    if (type_is_array(argument_type(call, 1)))
        separators = array_argument(call, 1);
    struct buffer text = {0};
    int rc = 0;
    for (uint32_t i = 0; i < values.count && rc == 0; i++) {
        struct value value = array_get(&values, i);
        struct value separator =
            i < separators.count ? array_get(&separators, i) : call->arguments[1];
        if (i > 0 && !separator.is_null)
            buffer_put_text(&text, &separator.text);
        buffer_put_text(&text, &value.text);
        rc = text_check_buffer(&text, call->arena, call->err);
    }
    return return_buffer(call, rc, &text);
}

static int fold_bits(const struct call *call) {
    enum bit_operation operation = call->function->variant;
    struct array values = array_argument(call, 0);
    int128 bits = operation == BITS_AND ? -1 : 0;
    for (uint32_t i = 0; i < values.count; i++) {
        int128 next = array_get(&values, i).integer;
        bits = operation == BITS_AND  ? bits & next
               : operation == BITS_OR ? bits | next
                                      : bits ^ next;
    }
    return return_integer(call, bits);
}

/* Of sorted values: the first of the most frequent. */
static int mode(const struct call *call) {
    struct array values = array_argument(call, 0);
    struct value current = NULL_VALUE;
    for (uint32_t i = 0, run = 0, longest = 0; i < values.count; i++) {
        struct value value = array_get(&values, i);
        if (element_compare(values.type, &value, &current) != 0) {
            current = value;
            run = 0;
        }
        if (++run > longest) {
            longest = run;
            *call->result = current;
        }
    }
    return 0;
}

static int interpolate(enum type_id type, struct value *low, const struct value *high, double share,
                       struct error *err) {
    if (type == TYPE_FLOAT8) {
        low->real += share * (high->real - low->real);
        return 0;
    }
    struct interval step;
    PROPAGATE(interval_negate(&low->interval, &step, err));
    PROPAGATE(interval_add(&high->interval, &step, &step, err));
    PROPAGATE(interval_multiply(&step, share, &step, err));
    return interval_add(&low->interval, &step, &low->interval, err);
}

/* Of sorted values. The variant says whether it may fall between two. */
static int find_percentile(const struct call *call, double fraction, struct value *out) {
    struct array values = array_argument(call, 0);
    if (!(fraction >= 0 && fraction <= 1))
        return FAIL(call->err, SQLSTATE_NUMERIC_OUT_OF_RANGE,
                    "percentile value %g is not between 0 and 1", fraction);
    double place = call->function->variant ? fraction * (values.count - 1)
                                           : fmax(ceil(fraction * values.count) - 1, 0);
    *out = values.count > 0 ? array_get(&values, (uint32_t)place) : NULL_VALUE;
    if (out->is_null || place == floor(place))
        return 0;
    struct value high = array_get(&values, (uint32_t)place + 1);
    return interpolate(values.type, out, &high, place - floor(place), call->err);
}

static int percentile(const struct call *call) {
    return find_percentile(call, call->arguments[1].real, call->result);
}

static int percentiles(const struct call *call) {
    struct array fractions = array_argument(call, 1);
    struct array_builder results = {.type = type_scalar(argument_type(call, 0)),
                                    .lower = fractions.lower};
    int rc = 0;
    for (uint32_t i = 0; i < fractions.count && rc == 0; i++) {
        struct value value = array_get(&fractions, i);
        if (!value.is_null)
            rc = find_percentile(call, value.real, &value);
        array_add(&results, &value);
    }
    return return_array(call, rc, &results);
}

#define PERCENTILE(name, array, element, is_continuous)                                   \
    FUNCTION_2(name " of", array, FLOAT8, element, percentile, .variant = is_continuous), \
        FUNCTION_2(name " of", array, FLOAT8_ARRAY, array, percentiles, .variant = is_continuous)
#define JOIN(type)                                                                            \
    FUNCTION_2("string_agg of", type##_ARRAY, type, type, join_strings, .takes_nulls = true), \
        FUNCTION_2("string_agg of", type##_ARRAY, type##_ARRAY, type, join_strings)

const struct function collection_functions[] = {
    FUNCTION_1("record of", ANY, BYTEA, record, .takes_nulls = true, .is_variadic = true),
    FUNCTION_1("key of row", ANY, BYTEA, row_key, .takes_nulls = true, .is_variadic = true),
    FUNCTION_N("collected field",
               (TYPE_ANY_ELEMENT, TYPE_BYTEA, TYPE_INT4_ARRAY, TYPE_INT4, TYPE_ANY, TYPE_ANY),
               ANY_ARRAY, collected_field, .takes_nulls = true, .is_variadic = true),
    JOIN(TEXT),
    JOIN(BYTEA),
    FUNCTION_1("bit_and of", ANY_ARRAY, ANY_ELEMENT, fold_bits, .variant = BITS_AND),
    FUNCTION_1("bit_or of", ANY_ARRAY, ANY_ELEMENT, fold_bits, .variant = BITS_OR),
    FUNCTION_1("bit_xor of", ANY_ARRAY, ANY_ELEMENT, fold_bits, .variant = BITS_XOR),
    FUNCTION_1("mode of", ANY_ARRAY, ANY_ELEMENT, mode),
    PERCENTILE("percentile_disc", ANY_ARRAY, ANY_ELEMENT, false),
    PERCENTILE("percentile_cont", FLOAT8_ARRAY, FLOAT8, true),
    PERCENTILE("percentile_cont", INTERVAL_ARRAY, INTERVAL, true),
    END_OF_PART,
};
