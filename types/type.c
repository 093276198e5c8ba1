#include "types/type.h"

#include "types/datetime.h"
#include "types/numeric.h"

#define MAX_STRING_LENGTH (10 * 1024 * 1024)
#define MAX_PRECISION 1000

/* A type and its array. */
#define WITH_ARRAY(id, array_oid, name, catalog_name, ...)                       \
    [TYPE_##id] = {name, catalog_name, __VA_ARGS__, .array = TYPE_##id##_ARRAY}, \
    [TYPE_##id##                                                                 \
        _ARRAY] = {name "[]", "_" catalog_name, array_oid, -1, LAYOUT_TEXT, .element = TYPE_##id}
#define ALONE(id, ...) [TYPE_##id] = {__VA_ARGS__, .array = TYPE_UNKNOWN}

static const struct type_info types[TYPE_SIGNATURE_COUNT] = {
    ALONE(UNKNOWN, "unknown", "unknown", 705, -2, LAYOUT_TEXT),
    WITH_ARRAY(BOOL, 1000, "boolean", "bool", 16, 1, LAYOUT_I8),
    WITH_ARRAY(INT2, 1005, "smallint", "int2", 21, 2, LAYOUT_I16),
    WITH_ARRAY(INT4, 1007, "integer", "int4", 23, 4, LAYOUT_I32),
    WITH_ARRAY(INT8, 1016, "bigint", "int8", 20, 8, LAYOUT_I64),
    WITH_ARRAY(FLOAT4, 1021, "real", "float4", 700, 4, LAYOUT_DOUBLE),
    WITH_ARRAY(FLOAT8, 1022, "double precision", "float8", 701, 8, LAYOUT_DOUBLE),
    WITH_ARRAY(NUMERIC, 1231, "numeric", "numeric", 1700, -1, LAYOUT_I128),
    WITH_ARRAY(CHAR, 1014, "character", "bpchar", 1042, -1, LAYOUT_TEXT),
    WITH_ARRAY(VARCHAR, 1015, "character varying", "varchar", 1043, -1, LAYOUT_TEXT),
    WITH_ARRAY(TEXT, 1009, "text", "text", 25, -1, LAYOUT_TEXT),
    WITH_ARRAY(DATE, 1182, "date", "date", 1082, 4, LAYOUT_I32),
    WITH_ARRAY(TIMESTAMP, 1115, "timestamp without time zone", "timestamp", 1114, 8, LAYOUT_I64),
    WITH_ARRAY(TIMESTAMPTZ, 1185, "timestamp with time zone", "timestamptz", 1184, 8, LAYOUT_I64),
    WITH_ARRAY(INTERVAL, 1187, "interval", "interval", 1186, 16, LAYOUT_INTERVAL),
    ALONE(VOID, "void", "void", 2278, 4, LAYOUT_TEXT),
    WITH_ARRAY(TIME, 1183, "time without time zone", "time", 1083, 8, LAYOUT_I64),
    WITH_ARRAY(BYTEA, 1001, "bytea", "bytea", 17, -1, LAYOUT_TEXT),
    WITH_ARRAY(UUID, 2951, "uuid", "uuid", 2950, 16, LAYOUT_TEXT),
    WITH_ARRAY(JSON, 199, "json", "json", 114, -1, LAYOUT_TEXT),
    WITH_ARRAY(JSONB, 3807, "jsonb", "jsonb", 3802, -1, LAYOUT_TEXT),
    WITH_ARRAY(NAME, 1003, "name", "name", 19, 64, LAYOUT_TEXT),
    WITH_ARRAY(LETTER, 1002, "\"char\"", "char", 18, 1, LAYOUT_TEXT),
    ALONE(NODE_TREE, "pg_node_tree", "pg_node_tree", 194, -1, LAYOUT_TEXT),
    WITH_ARRAY(OID, 1028, "oid", "oid", 26, 4, LAYOUT_I64),
    WITH_ARRAY(REGCLASS, 2210, "regclass", "regclass", 2205, 4, LAYOUT_I64),
    WITH_ARRAY(REGTYPE, 2211, "regtype", "regtype", 2206, 4, LAYOUT_I64),
    ALONE(REGNAMESPACE, "regnamespace", "regnamespace", 4089, 4, LAYOUT_I64),
    ALONE(REGROLE, "regrole", "regrole", 4096, 4, LAYOUT_I64),
    ALONE(REGPROC, "regproc", "regproc", 24, 4, LAYOUT_I64),
    ALONE(INT2VECTOR, "int2vector", "int2vector", 22, -1, LAYOUT_TEXT, .element = TYPE_INT2),
    ALONE(OIDVECTOR, "oidvector", "oidvector", 30, -1, LAYOUT_TEXT, .element = TYPE_OID),
    ALONE(ANY, "\"any\"", "any", 2276, 4, LAYOUT_TEXT),
    ALONE(ANY_ELEMENT, "anycompatible", "anycompatible", 5077, 4, LAYOUT_TEXT),
    ALONE(ANY_ARRAY, "anycompatiblearray", "anycompatiblearray", 5078, -1, LAYOUT_TEXT),
};

static const struct {
    int fields;
    const char *name;
} interval_ranges[] = {
    {INTERVAL_ALL_FIELDS, ""},
    {INTERVAL_YEAR, " year"},
    {INTERVAL_MONTH, " month"},
    {INTERVAL_DAY, " day"},
    {INTERVAL_HOUR, " hour"},
    {INTERVAL_MINUTE, " minute"},
    {INTERVAL_SECOND, " second"},
    {INTERVAL_YEAR | INTERVAL_MONTH, " year to month"},
    {INTERVAL_DAY | INTERVAL_HOUR, " day to hour"},
    {INTERVAL_DAY | INTERVAL_HOUR | INTERVAL_MINUTE, " day to minute"},
    {INTERVAL_DAY | INTERVAL_HOUR | INTERVAL_MINUTE | INTERVAL_SECOND, " day to second"},
    {INTERVAL_HOUR | INTERVAL_MINUTE, " hour to minute"},
    {INTERVAL_HOUR | INTERVAL_MINUTE | INTERVAL_SECOND, " hour to second"},
    {INTERVAL_MINUTE | INTERVAL_SECOND, " minute to second"},
};

const struct type_info *type_info(enum type_id id) {
    return &types[id];
}

enum type_id type_by_name(const char *catalog_name) {
    enum type_id id = 0;
    while (id < TYPE_COUNT && strcmp(types[id].catalog_name, catalog_name) != 0)
        id++;
    return id;
}

enum type_id type_by_oid(uint32_t oid) {
    enum type_id id = 0;
    while (id < TYPE_COUNT && types[id].oid != oid)
        id++;
    return id;
}

static const char *interval_range_name(int fields) {
    for (size_t i = 0; i < ARRAY_COUNT(interval_ranges); i++)
        if (interval_ranges[i].fields == fields)
            return interval_ranges[i].name;
    return NULL;
}

static int set_length(struct type *type, int32_t length, struct error *err) {
    const char *name = type_scalar(type->id) == TYPE_CHAR ? "char" : "varchar";
    if (length < 1)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "length for type %s must be at least 1", name);
    if (length > MAX_STRING_LENGTH)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "length for type %s cannot exceed %d", name,
                    MAX_STRING_LENGTH);
    type->modifier = length + MODIFIER_BIAS;
    return 0;
}

static int set_precision(struct type *type, int32_t precision, int32_t scale, struct error *err) {
    if (precision < 1 || precision > MAX_PRECISION)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                    "NUMERIC precision %d must be between 1 and %d", precision, MAX_PRECISION);
    if (scale < -MAX_PRECISION || scale > MAX_PRECISION)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "NUMERIC scale %d must be between %d and %d",
                    scale, -MAX_PRECISION, MAX_PRECISION);
    type->modifier = numeric_modifier(precision, scale);
    return 0;
}

int type_set_modifier(struct type *type, const int32_t *arguments, uint32_t count,
                      struct error *err) {
    type->modifier = NO_MODIFIER;
    if (count == 0)
        return 0;
    switch (type_scalar(type->id)) {
    case TYPE_CHAR:
    case TYPE_VARCHAR:
        if (count > 1)
            break;
        return set_length(type, arguments[0], err);
    case TYPE_NUMERIC:
        if (count > 2)
            break;
        return set_precision(type, arguments[0], count == 2 ? arguments[1] : 0, err);
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        if (count > 1 || arguments[0] < 0)
            break;
        type->modifier = MIN(arguments[0], SECOND_DIGITS);
        return 0;
    case TYPE_INTERVAL:
        if (count > 2 || !interval_range_name(arguments[0]) || (count == 2 && arguments[1] < 0))
            break;
        if (count == 2)
            type->modifier = arguments[0] << 16 | MIN(arguments[1], SECOND_DIGITS);
        else if (arguments[0] != INTERVAL_ALL_FIELDS)
            type->modifier = arguments[0] << 16 | INTERVAL_ALL_DIGITS;
        return 0;
    default:
        return FAIL(err, SQLSTATE_SYNTAX_ERROR, "type modifier is not allowed for type \"%s\"",
                    types[type->id].catalog_name);
    }
    return FAIL(err, SQLSTATE_INVALID_PARAMETER, "invalid type modifier");
}

static const char *format_interval(int32_t modifier, struct arena *arena) {
    const char *range = interval_range_name(interval_modifier_fields(modifier));
    const char *name = arena_format(arena, "interval%s", range ? range : "");
    int digits = interval_modifier_digits(modifier);
    return digits == INTERVAL_ALL_DIGITS ? name : arena_format(arena, "%s(%d)", name, digits);
}

const char *type_format(struct type type, struct arena *arena) {
    const char *name = types[type.id].name;
    if (type.modifier < 0)
        return name;
    if (type_is_array(type.id))
        return arena_format(arena, "%s[]",
                            type_format((struct type){type_scalar(type.id), type.modifier}, arena));
    switch (type.id) {
    case TYPE_TIME:
        return arena_format(arena, "time(%d)%s", type.modifier, name + strlen("time"));
    case TYPE_CHAR:
    case TYPE_VARCHAR:
        return arena_format(arena, "%s(%d)", name, type.modifier - MODIFIER_BIAS);
    case TYPE_NUMERIC:
        return arena_format(arena, "%s(%d,%d)", name, numeric_modifier_precision(type.modifier),
                            numeric_modifier_scale(type.modifier));
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return arena_format(arena, "timestamp(%d)%s", type.modifier, name + strlen("timestamp"));
    case TYPE_INTERVAL:
        return format_interval(type.modifier, arena);
    default:
        return name;
    }
}

void type_encode(struct buffer *out, struct type type) {
    buffer_varint(out, type.id);
    buffer_varint(out, (uint64_t)((int64_t)type.modifier - NO_MODIFIER));
}

struct type type_decode(struct reader *in) {
    enum type_id id = reader_below(in, TYPE_COUNT);
    int64_t modifier = (int64_t)reader_below(in, (uint64_t)INT32_MAX + 2) + NO_MODIFIER;
    return (struct type){id, (int32_t)modifier};
}
