/* types/type.h: SQL types. The numbers are stored, so new types go at the end. */
#pragma once

#include "base/codec.h"

enum type_id {
    TYPE_UNKNOWN, /* A quoted literal or NULL that the binder has not yet given a type. */
    TYPE_BOOL,
    TYPE_INT2,
    TYPE_INT4,
    TYPE_INT8,
    TYPE_FLOAT4,
    TYPE_FLOAT8,
    TYPE_NUMERIC,
    TYPE_CHAR, /* Held with its padding, which comparing and hashing ignore. */
    TYPE_VARCHAR,
    TYPE_TEXT,
    TYPE_DATE,        /* Days since 2000-01-01; INT32_MIN and INT32_MAX are the infinities. */
    TYPE_TIMESTAMP,   /* Microseconds since then; INT64_MIN and INT64_MAX are the infinities. */
    TYPE_TIMESTAMPTZ, /* The same, in UTC. */
    TYPE_INTERVAL,
    TYPE_VOID, /* What a function gives that is called for its effect: empty text. */
    TYPE_TIME, /* Microseconds since midnight, up to a whole day. */
    TYPE_BYTEA,
    TYPE_UUID,      /* Its 16 bytes. */
    TYPE_JSON,      /* The text as it was written. */
    TYPE_JSONB,     /* The text as it prints. */
    TYPE_NAME,      /* Text of at most NAME_MAX_SIZE bytes. */
    TYPE_LETTER,    /* PostgreSQL's "char": text of at most one character. */
    TYPE_NODE_TREE, /* Text. */
    TYPE_OID,       /* An unsigned 32-bit integer, like the next five. */
    TYPE_REGCLASS,
    TYPE_REGTYPE,
    TYPE_REGNAMESPACE,
    TYPE_REGROLE,
    TYPE_REGPROC,
    TYPE_INT2VECTOR, /* An array (types/array.h), like all that follow. */
    TYPE_OIDVECTOR,
    TYPE_BOOL_ARRAY,
    TYPE_INT2_ARRAY,
    TYPE_INT4_ARRAY,
    TYPE_INT8_ARRAY,
    TYPE_FLOAT4_ARRAY,
    TYPE_FLOAT8_ARRAY,
    TYPE_NUMERIC_ARRAY,
    TYPE_CHAR_ARRAY,
    TYPE_VARCHAR_ARRAY,
    TYPE_TEXT_ARRAY,
    TYPE_DATE_ARRAY,
    TYPE_TIMESTAMP_ARRAY,
    TYPE_TIMESTAMPTZ_ARRAY,
    TYPE_INTERVAL_ARRAY,
    TYPE_TIME_ARRAY,
    TYPE_BYTEA_ARRAY,
    TYPE_UUID_ARRAY,
    TYPE_JSON_ARRAY,
    TYPE_JSONB_ARRAY,
    TYPE_NAME_ARRAY,
    TYPE_LETTER_ARRAY,
    TYPE_OID_ARRAY,
    TYPE_REGCLASS_ARRAY,
    TYPE_REGTYPE_ARRAY,
    TYPE_COUNT,
    /* No value has these. In a function's signature, the last two stand for one type of element. */
    TYPE_ANY,
    TYPE_ANY_ELEMENT,
    TYPE_ANY_ARRAY,
    TYPE_SIGNATURE_COUNT,
};

#define NAME_MAX_SIZE 63

/* How values lie in memory. Booleans, integers, dates, timestamps and most numerics are integers,
 * in any of the five widths that holds them, whatever their SQL type. */
enum layout {
    LAYOUT_I8,
    LAYOUT_I16,
    LAYOUT_I32,
    LAYOUT_I64,
    LAYOUT_I128,
    LAYOUT_DOUBLE, /* A real is widened to this. */
    LAYOUT_INTERVAL,
    LAYOUT_TEXT,
    LAYOUT_COUNT,
};

#define NO_MODIFIER (-1)
/* PostgreSQL adds this to the modifiers of char, varchar and numeric. */
#define MODIFIER_BIAS 4

struct type {
    enum type_id id;
    int32_t modifier; /* PostgreSQL's typmod, as it goes on the wire. */
};

struct type_info {
    const char *name;         /* As in messages: "integer". */
    const char *catalog_name; /* As the parser gives it: "int4". */
    uint32_t oid;
    int16_t wire_size;           /* -1 if it varies. */
    enum layout layout;          /* For integers, the widest that the type needs. */
    enum type_id array, element; /* Each is TYPE_UNKNOWN if there is none. */
};

const struct type_info *type_info(enum type_id id);
/* Each gives TYPE_COUNT if there is no such type. */
enum type_id type_by_name(const char *catalog_name);
enum type_id type_by_oid(uint32_t oid);
/* Validates what was written in brackets, as in numeric(15, 2), and sets the modifier. */
MUST_CHECK int type_set_modifier(struct type *type, const int32_t *arguments, uint32_t count,
                                 struct error *err);
/* As format_type does: "character varying(40)". */
const char *type_format(struct type type, struct arena *arena);
void type_encode(struct buffer *out, struct type type);
struct type type_decode(struct reader *in);

static inline struct type type_of(enum type_id id) {
    return (struct type){id, NO_MODIFIER};
}

static inline bool type_is_integer(enum type_id id) {
    return id == TYPE_INT2 || id == TYPE_INT4 || id == TYPE_INT8;
}

static inline bool type_is_float(enum type_id id) {
    return id == TYPE_FLOAT4 || id == TYPE_FLOAT8;
}

static inline bool type_is_string(enum type_id id) {
    return id == TYPE_CHAR || id == TYPE_VARCHAR || id == TYPE_TEXT;
}

/* A string, or one of the catalog's kinds of text. */
static inline bool type_is_textual(enum type_id id) {
    return type_is_string(id) || id == TYPE_NAME || id == TYPE_LETTER || id == TYPE_NODE_TREE;
}

static inline bool type_is_oid(enum type_id id) {
    return id >= TYPE_OID && id <= TYPE_REGPROC;
}

static inline bool type_is_json(enum type_id id) {
    return id == TYPE_JSON || id == TYPE_JSONB;
}

static inline bool type_is_array(enum type_id id) {
    return id >= TYPE_INT2VECTOR && id < TYPE_COUNT;
}

/* The element's type for an array, and otherwise the type itself. */
static inline enum type_id type_scalar(enum type_id id) {
    return type_is_array(id) ? type_info(id)->element : id;
}

/* For a type in LAYOUT_TEXT: whether its values are equal, and in order, just as their bytes are.
 */
static inline bool type_compares_by_bytes(enum type_id id) {
    return id != TYPE_CHAR && id != TYPE_NUMERIC && id != TYPE_JSONB && !type_is_array(id);
}

static inline bool type_is_timestamp(enum type_id id) {
    return id == TYPE_TIMESTAMP || id == TYPE_TIMESTAMPTZ;
}

/* The greatest value of an integer type. The least is one below its negation. */
static inline int64_t integer_type_max(enum type_id id) {
    return id == TYPE_INT2 ? INT16_MAX : id == TYPE_INT4 ? INT32_MAX : INT64_MAX;
}

static inline bool integer_fits_type(int128 integer, enum type_id id) {
    return integer <= integer_type_max(id) && integer >= -integer_type_max(id) - 1;
}

static inline bool layout_is_integer(enum layout layout) {
    return layout <= LAYOUT_I128;
}

static inline size_t layout_size(enum layout layout) {
    return layout_is_integer(layout) ? (size_t)1 << layout : layout == LAYOUT_DOUBLE ? 8 : 16;
}
