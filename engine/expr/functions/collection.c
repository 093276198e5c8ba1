/* engine/expr/functions/collection.c: a group's rows as arrays, and the aggregates made of those.
 */
#include "engine/expr/functions/collection.h"

#include "engine/expr/functions/bits.h"
#include "engine/expr/functions/table.h"
#include "engine/expr/kernels/kernels.h"
#include "types/builder.h"
#include "types/row.h"
#include "types/sort.h"

enum { RECORDS = 1, ORDER, WANTED_FIELD, FIRST_FIELD };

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
        rc = text_check_buffer(&text, call->err);
    }
    return return_buffer(call, rc, &text);
}

/* With no order to keep, AGGREGATE_CONCAT strings these together. */
static int put_after_separator(const struct call *call) {
    const struct text *value = text_argument(call, 0), *separator = text_argument(call, 1);
    size_t size = (size_t)separator->size + value->size;
    char *room = call_text_room(call, size);
    if (!room)
        return -1;
    memcpy(mempcpy(room, text_data(separator), separator->size), text_data(value), value->size);
    return return_text(call, room, size);
}

static int drop_first_separator(const struct call *call) {
    const struct text *all = text_argument(call, 0);
    size_t skipped = MIN(text_argument(call, 1)->size, all->size);
    return return_text(call, text_data(all) + skipped, all->size - skipped);
}

static int row_bits(const struct call *call) {
    int64_t bits = (int64_t)call->arguments[0].integer;
    *call->result = (struct value){.text = text_of((const char *)&bits, sizeof bits)};
    return 0;
}

static int folded_bits(const struct call *call) {
    return return_integer(call, bits_of(text_argument(call, 0)).results[call->function->variant]);
}

#define JOIN(type)                                                                            \
    FUNCTION_2("string_agg of", type##_ARRAY, type, type, join_strings, .takes_nulls = true), \
        FUNCTION_2("string_agg of", type##_ARRAY, type##_ARRAY, type, join_strings),          \
        FUNCTION_2("after separator", type, type, BYTEA, put_after_separator),                \
        FUNCTION_2("string_agg of", BYTEA, type, type, drop_first_separator)

const struct function collection_functions[] = {
    FUNCTION_1("record of", ANY, BYTEA, record, .takes_nulls = true, .is_variadic = true),
    FUNCTION_1("key of row", ANY, BYTEA, row_key, .takes_nulls = true, .is_variadic = true),
    FUNCTION_N("collected field",
               (TYPE_ANY_ELEMENT, TYPE_BYTEA, TYPE_INT4_ARRAY, TYPE_INT4, TYPE_ANY, TYPE_ANY),
               ANY_ARRAY, collected_field, .takes_nulls = true, .is_variadic = true),
    JOIN(TEXT),
    JOIN(BYTEA),
    FUNCTION_1("bits of", INT8, BYTEA, row_bits),
    FUNCTION_1("bit_and of", BYTEA, INT8, folded_bits, .variant = BITS_AND),
    FUNCTION_1("bit_or of", BYTEA, INT8, folded_bits, .variant = BITS_OR),
    FUNCTION_1("bit_xor of", BYTEA, INT8, folded_bits, .variant = BITS_XOR),
    END_OF_PART,
};
