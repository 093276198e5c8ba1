/* A table's definition: questions about it, and its stored and sent form. */
#include "storage/catalog.h"

#define TABLE_DEF_VERSION 3

const struct index_def *table_primary_key(const struct table_def *table) {
    ARRAY_FOR_EACH (index, &table->indexes)
        if (index->is_primary)
            return index;
    return NULL;
}

const struct index_def *table_index(const struct table_def *table, uint64_t index_id) {
    ARRAY_FOR_EACH (index, &table->indexes)
        if (index->id == index_id)
            return index;
    return NULL;
}

int table_find_column(const struct table_def *table, const char *name) {
    for (uint32_t i = 0; i < table->columns.count; i++)
        if (!table->columns.items[i].is_hidden && strcmp(table->columns.items[i].name, name) == 0)
            return (int)i;
    return -1;
}

int table_row_id(const struct table_def *table) {
    for (uint32_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].is_hidden && !table->columns.items[i].is_dropped)
            return (int)i;
    return -1;
}

struct value column_missing_value(const struct column_def *column) {
    struct reader in = reader_of(column->missing_value);
    return in.left > 0 ? value_decode(&in, column->type.id) : NULL_VALUE;
}

bool table_decode_row(const struct table_def *table, const struct type *types, struct bytes row,
                      struct value *out) {
    struct reader in = reader_of(row);
    uint32_t present = reader_count(&in), width = table->columns.count;
    for (uint32_t i = 0; i < width; i++)
        out[i] = i < present ? value_decode(&in, types[i].id)
                             : column_missing_value(&table->columns.items[i]);
    return present > width || reader_done(&in);
}

/* One walk of the fields serves both ways: it writes them to out, or else fills them from in. */
struct coder {
    struct buffer *out;
    struct reader *in;
    struct arena *arena;
};

#define CODE_BELOW(coder, field, bound)                \
    ((coder)->out ? buffer_varint((coder)->out, field) \
                  : (void)((field) = (__typeof__(field))reader_below((coder)->in, bound)))
#define CODE_NUMBER(coder, field)                                  \
    ((coder)->out ? buffer_varint((coder)->out, (uint64_t)(field)) \
                  : (void)((field) = (__typeof__(field))reader_varint((coder)->in)))
/* The length of an array, whose items are then zero if it is being read. */
#define CODE_LENGTH(coder, array)                                 \
    code_length(coder, (void **)&(array)->items, &(array)->count, \
                sizeof(__typeof__(*(array)->items)))

static void code_length(const struct coder *coder, void **items, uint32_t *count, size_t size) {
    if (coder->out)
        buffer_varint(coder->out, *count);
    else if ((*count = reader_count(coder->in)) > 0)
        *items = arena_new(coder->arena, *count, size);
}

static void code_text(const struct coder *coder, const char **text) {
    if (coder->out)
        buffer_string(coder->out, *text);
    else
        *text = reader_string(coder->in, coder->arena);
}

static void code_optional_text(const struct coder *coder, const char **text) {
    bool is_present = *text != NULL;
    CODE_NUMBER(coder, is_present);
    if (is_present)
        code_text(coder, text);
}

static void code_ids(const struct coder *coder, struct id_list *ids, uint64_t bound) {
    CODE_LENGTH(coder, ids);
    ARRAY_FOR_EACH (id, ids)
        CODE_BELOW(coder, *id, bound);
}

static void code_addition(const struct coder *coder, struct column_def *column) {
    struct bytes *value = &column->missing_value;
    CODE_NUMBER(coder, column->addition_id);
    if (column->addition_id == 0)
        return;
    if (coder->out) {
        buffer_bytes(coder->out, value->data, value->size);
        return;
    }
    *value = reader_bytes(coder->in);
    if (value->size > 0)
        value->data = arena_copy(coder->arena, value->data, value->size);
}

static void code_column(const struct coder *coder, struct column_def *column) {
    code_text(coder, &column->name);
    if (coder->out)
        type_encode(coder->out, column->type);
    else
        column->type = type_decode(coder->in);
    CODE_NUMBER(coder, column->not_null);
    CODE_NUMBER(coder, column->is_hidden);
    CODE_NUMBER(coder, column->is_dropped);
    CODE_BELOW(coder, column->identity, IDENTITY_ALWAYS + 1);
    code_optional_text(coder, &column->default_sql);
    CODE_NUMBER(coder, column->sequence_id);
    code_optional_text(coder, &column->generated_sql);
    code_addition(coder, column);
    code_optional_text(coder, &column->comment);
}

static void code_index(const struct coder *coder, struct index_def *index, uint32_t width) {
    CODE_NUMBER(coder, index->id);
    CODE_NUMBER(coder, index->constraint_id);
    code_text(coder, &index->name);
    CODE_NUMBER(coder, index->is_unique);
    CODE_NUMBER(coder, index->is_primary);
    code_ids(coder, &index->columns, (uint64_t)INDEX_EXPRESSION + 1);
    ARRAY_FOR_EACH (column, &index->columns)
        if (coder->in && *column >= width && *column != INDEX_EXPRESSION)
            coder->in->failed = true;
    CODE_LENGTH(coder, &index->parts);
    ARRAY_FOR_EACH (part, &index->parts) {
        code_optional_text(coder, &part->sql);
        CODE_NUMBER(coder, part->is_descending);
        CODE_NUMBER(coder, part->nulls_first);
    }
    code_ids(coder, &index->included, width);
    code_optional_text(coder, &index->predicate_sql);
    code_optional_text(coder, &index->method);
    CODE_NUMBER(coder, index->hidden_table);
    code_optional_text(coder, &index->comment);
    code_optional_text(coder, &index->constraint_comment);
}

static void code_check(const struct coder *coder, struct check_def *check) {
    CODE_NUMBER(coder, check->id);
    code_text(coder, &check->name);
    code_text(coder, &check->sql);
    CODE_NUMBER(coder, check->is_unvalidated);
    code_optional_text(coder, &check->comment);
}

static void code_foreign_key(const struct coder *coder, struct foreign_key_def *key,
                             uint32_t width) {
    CODE_NUMBER(coder, key->id);
    code_text(coder, &key->name);
    code_ids(coder, &key->columns, width);
    CODE_NUMBER(coder, key->parent_id);
    CODE_NUMBER(coder, key->parent_index_id);
    code_ids(coder, &key->parent_columns, UINT32_MAX);
    CODE_BELOW(coder, key->on_delete, KEY_ACTION_COUNT);
    CODE_BELOW(coder, key->on_update, KEY_ACTION_COUNT);
    CODE_NUMBER(coder, key->matches_full);
    CODE_NUMBER(coder, key->is_deferrable);
    CODE_NUMBER(coder, key->is_deferred);
    CODE_NUMBER(coder, key->is_unvalidated);
    code_optional_text(coder, &key->comment);
}

static void code_rows(const struct coder *coder, struct table_def *table) {
    CODE_LENGTH(coder, &table->columns);
    uint32_t width = table->columns.count;
    ARRAY_FOR_EACH (column, &table->columns)
        code_column(coder, column);
    code_ids(coder, &table->key, width);
    code_ids(coder, &table->fragment_key, width);
    CODE_NUMBER(coder, table->fragment_key_is_chosen);
    CODE_NUMBER(coder, table->is_replicated);
    CODE_LENGTH(coder, &table->indexes);
    ARRAY_FOR_EACH (index, &table->indexes)
        code_index(coder, index, width);
    CODE_LENGTH(coder, &table->checks);
    ARRAY_FOR_EACH (check, &table->checks)
        code_check(coder, check);
    CODE_LENGTH(coder, &table->foreign_keys);
    ARRAY_FOR_EACH (key, &table->foreign_keys)
        code_foreign_key(coder, key, width);
    code_ids(coder, &table->children, UINT32_MAX);
}

static void code_view(const struct coder *coder, struct table_def *view) {
    code_optional_text(coder, &view->view_sql);
    CODE_NUMBER(coder, view->is_unpopulated);
    CODE_LENGTH(coder, &view->sources);
    ARRAY_FOR_EACH (source, &view->sources) {
        CODE_NUMBER(coder, source->table_id);
        code_text(coder, &source->written_schema);
        code_text(coder, &source->written_name);
        CODE_LENGTH(coder, &source->column_names);
        ARRAY_FOR_EACH (name, &source->column_names)
            code_text(coder, name);
        code_ids(coder, &source->used_columns, source->column_names.count);
    }
}

static void code_sequence(const struct coder *coder, struct sequence_def *sequence) {
    CODE_BELOW(coder, sequence->type, TYPE_COUNT);
    CODE_NUMBER(coder, sequence->start);
    CODE_NUMBER(coder, sequence->increment);
    CODE_NUMBER(coder, sequence->min);
    CODE_NUMBER(coder, sequence->max);
    CODE_NUMBER(coder, sequence->cache);
    CODE_NUMBER(coder, sequence->cycles);
    CODE_NUMBER(coder, sequence->owner_table);
    CODE_NUMBER(coder, sequence->owner_column);
}

static void code_role(const struct coder *coder, struct role_def *role) {
    CODE_NUMBER(coder, role->can_sign_in);
    CODE_NUMBER(coder, role->is_administrator);
    code_optional_text(coder, &role->password);
    code_ids(coder, &role->groups, UINT32_MAX);
}

static void code_grants(const struct coder *coder, struct grant_list *grants) {
    CODE_LENGTH(coder, grants);
    ARRAY_FOR_EACH (grant, grants) {
        CODE_NUMBER(coder, grant->role_id);
        CODE_NUMBER(coder, grant->rights);
        CODE_NUMBER(coder, grant->creator_id);
        CODE_BELOW(coder, grant->kind, TABLE_KIND_COUNT);
    }
}

static void code_table(const struct coder *coder, struct table_def *table) {
    CODE_NUMBER(coder, table->id);
    CODE_NUMBER(coder, table->version);
    CODE_NUMBER(coder, table->store_id);
    CODE_NUMBER(coder, table->schema_id);
    code_text(coder, &table->name);
    CODE_BELOW(coder, table->kind, TABLE_KIND_COUNT);
    CODE_NUMBER(coder, table->owner_id);
    code_grants(coder, &table->grants);
    code_grants(coder, &table->default_grants);
    code_optional_text(coder, &table->comment);
    CODE_NUMBER(coder, table->is_temporary);
    CODE_BELOW(coder, table->on_commit, ON_COMMIT_COUNT);
    code_rows(coder, table);
    if (table->kind == TABLE_VIEW || table->kind == TABLE_ORDINARY)
        code_view(coder, table);
    if (table->kind == TABLE_SEQUENCE)
        code_sequence(coder, &table->sequence);
    if (table->kind == TABLE_ROLE)
        code_role(coder, &table->role);
}

void table_def_encode(struct buffer *out, const struct table_def *table) {
    buffer_u8(out, TABLE_DEF_VERSION);
    code_table(&(struct coder){.out = out}, (struct table_def *)table);
}

struct table_def *table_def_decode(struct reader *in, struct arena *arena) {
    if (reader_u8(in) != TABLE_DEF_VERSION)
        in->failed = true;
    struct table_def *table = ARENA_NEW(arena, struct table_def);
    code_table(&(struct coder){.in = in, .arena = arena}, table);
    return in->failed ? NULL : table;
}

struct table_def *table_def_copy(const struct table_def *table, struct arena *arena) {
    struct buffer encoded = {0};
    table_def_encode(&encoded, table);
    struct reader in = reader_of(buffer_view(&encoded));
    struct table_def *copy = table_def_decode(&in, arena);
    buffer_release(&encoded);
    ASSERT(copy);
    return copy;
}
