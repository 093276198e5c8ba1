#include "types/type.h"

#include "types/datetime.h"
#include "types/numeric.h"

#define MAX_STRING_LENGTH (10 * 1024 * 1024)
#define MAX_PRECISION 1000

static const struct type_info types[TYPE_COUNT] = {
    [TYPE_UNKNOWN] = {"unknown", "unknown", 705, -2, LAYOUT_TEXT},
    [TYPE_BOOL] = {"boolean", "bool", 16, 1, LAYOUT_I8},
    [TYPE_INT2] = {"smallint", "int2", 21, 2, LAYOUT_I16},
    [TYPE_INT4] = {"integer", "int4", 23, 4, LAYOUT_I32},
    [TYPE_INT8] = {"bigint", "int8", 20, 8, LAYOUT_I64},
    [TYPE_FLOAT4] = {"real", "float4", 700, 4, LAYOUT_DOUBLE},
    [TYPE_FLOAT8] = {"double precision", "float8", 701, 8, LAYOUT_DOUBLE},
    [TYPE_NUMERIC] = {"numeric", "numeric", 1700, -1, LAYOUT_I128},
    [TYPE_CHAR] = {"character", "bpchar", 1042, -1, LAYOUT_TEXT},
    [TYPE_VARCHAR] = {"character varying", "varchar", 1043, -1, LAYOUT_TEXT},
    [TYPE_TEXT] = {"text", "text", 25, -1, LAYOUT_TEXT},
    [TYPE_DATE] = {"date", "date", 1082, 4, LAYOUT_I32},
    [TYPE_TIMESTAMP] = {"timestamp without time zone", "timestamp", 1114, 8, LAYOUT_I64},
    [TYPE_TIMESTAMPTZ] = {"timestamp with time zone", "timestamptz", 1184, 8, LAYOUT_I64},
    [TYPE_INTERVAL] = {"interval", "interval", 1186, 16, LAYOUT_INTERVAL},
    [TYPE_VOID] = {"void", "void", 2278, 4, LAYOUT_TEXT},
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
    const char *name = type->id == TYPE_CHAR ? "char" : "varchar";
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
    switch (type->id) {
    case TYPE_CHAR:
    case TYPE_VARCHAR:
        if (count > 1)
            break;
        return set_length(type, arguments[0], err);
    case TYPE_NUMERIC:
        if (count > 2)
            break;
        return set_precision(type, arguments[0], count == 2 ? arguments[1] : 0, err);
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
    switch (type.id) {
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
