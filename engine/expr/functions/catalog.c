/* What sql/catalog/ builds its functions from. None needs the catalog itself. */
#include "engine/expr/functions/catalog.h"

#include <ctype.h>
#include <strings.h>

#include "engine/expr/functions/table.h"
#include "types/format.h"

/* The array holds keys in order, each followed by its value. */
static int look_up(const struct call *call) {
    struct array map = array_argument(call, 0);
    for (uint32_t low = 0, high = map.count / 2; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        struct value key = array_get(&map, 2 * middle);
        int order = element_compare(TYPE_TEXT, &key, &call->arguments[1]);
        if (order == 0)
            return return_value(call, array_get(&map, 2 * middle + 1));
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return return_null(call);
}

/* Gives all spellings of a name one form: its parts folded or unquoted. */
static int name_key(const struct call *call) {
    const struct text *name = text_argument(call, 0);
    const char *next = text_data(name), *end = next + name->size;
    struct buffer key = {0};
    for (bool is_quoted = false; next < end; next++) {
        if (is_quoted && *next == '"' && next + 1 < end && next[1] == '"')
            buffer_u8(&key, (uint8_t)*next++);
        else if (*next == '"')
            is_quoted = !is_quoted;
        else if (is_quoted)
            buffer_u8(&key, (uint8_t)*next);
        else if (!isspace((uint8_t)*next))
            buffer_u8(&key, (uint8_t)(*next == '.' ? NAME_KEY_SEPARATOR : tolower((uint8_t)*next)));
    }
    return return_buffer(call, 0, &key);
}

static const char *missing_state(const char *kind) {
    return strcmp(kind, "relation") == 0   ? SQLSTATE_UNDEFINED_TABLE
           : strcmp(kind, "schema") == 0   ? SQLSTATE_UNDEFINED_SCHEMA
           : strcmp(kind, "function") == 0 ? SQLSTATE_UNDEFINED_FUNCTION
                                           : SQLSTATE_UNDEFINED_OBJECT;
}

static const char *string_argument(const struct call *call, uint32_t index) {
    const struct text *text = text_argument(call, index);
    return arena_format(call->arena, "%.*s", (int)text->size, text_data(text));
}

/* Takes the OID that a name was found to have, the name, and what it names. A number is an OID. */
static int require_found(const struct call *call) {
    if (call->arguments[1].is_null || call->arguments[2].is_null)
        return return_null(call);
    const char *name = string_argument(call, 1), *kind = string_argument(call, 2);
    if (strcmp(name, "-") == 0)
        return return_integer(call, 0);
    if (name[0] != '\0' && name[strspn(name, "0123456789")] == '\0')
        return value_parse(type_of(TYPE_OID), name, strlen(name), call->arena, call->result,
                           call->err);
    if (call->arguments[0].is_null)
        return FAIL(call->err, missing_state(kind), "%s \"%s\" does not exist", kind, name);
    return return_value(call, call->arguments[0]);
}

static int format_type(const struct call *call) {
    const struct value *oid = &call->arguments[0], *modifier = &call->arguments[1];
    if (oid->is_null)
        return return_null(call);
    struct type type = {type_by_oid((uint32_t)oid->integer),
                        modifier->is_null ? NO_MODIFIER
                                          : MAX((int32_t)modifier->integer, NO_MODIFIER)};
    const char *name = NULL;
    if (type.id == TYPE_COUNT)
        name = oid->integer == 0 ? "-" : "???";
    else if (type.id == TYPE_CHAR && type.modifier == NO_MODIFIER && !modifier->is_null)
        name = "bpchar";
    else
        name = type_format(type, call->arena);
    return return_text(call, arena_string(call->arena, name), strlen(name));
}

static char right_letter(const char *word, size_t size) {
    static const char *const rights[] = {"aINSERT",   "rSELECT",     "wUPDATE",  "dDELETE",
                                         "DTRUNCATE", "xREFERENCES", "tTRIGGER", "UUSAGE",
                                         "CCREATE",   "TTEMPORARY",  "TTEMP",    "cCONNECT"};
    for (size_t i = 0; i < ARRAY_COUNT(rights); i++)
        if (strlen(rights[i] + 1) == size && strncasecmp(rights[i] + 1, word, size) == 0)
            return rights[i][0];
    return '\0';
}

/* Takes the letters of some rights, and a list of words, of which any one will do. */
static int includes_right(const struct call *call) {
    const char *letters = string_argument(call, 0), *wanted = string_argument(call, 1);
    bool includes = false;
    for (const char *word = wanted + strspn(wanted, ", "); *word != '\0';
         word += strspn(word, ", ")) {
        size_t size = strcspn(word, ", ");
        char letter = right_letter(word, size);
        if (letter == '\0')
            return FAIL(call->err, SQLSTATE_INVALID_PARAMETER,
                        "unrecognized privilege type: \"%s\"", wanted);
        includes |= strchr(letters, letter) != NULL;
        word += size;
    }
    return return_integer(call, includes);
}

static int elements(const struct call *call) {
    return return_value(call, call->arguments[0]);
}

static int positions(const struct call *call) {
    struct array_builder numbers = array_start(TYPE_INT4);
    for (uint32_t i = 0, count = array_argument(call, 0).count; i < count; i++)
        array_add(&numbers, &(struct value){.integer = i + 1});
    return return_array(call, 0, &numbers);
}

/* No table is a partition. */
static int no_ancestors(const struct call *call) {
    struct array_builder none = array_start(TYPE_REGCLASS);
    return return_array(call, 0, &none);
}

const struct function catalog_functions[] = {
    FUNCTION_2("format_type", OID, INT4, TEXT, format_type, .takes_nulls = true),
    FUNCTION_1("elements list", ANY_ARRAY, ANY_ARRAY, elements),
    FUNCTION_1("positions list", ANY_ARRAY, INT4_ARRAY, positions),
    FUNCTION_2("omega_includes", TEXT, TEXT, BOOL, includes_right),
    FUNCTION_2("omega_lookup", TEXT_ARRAY, TEXT, TEXT, look_up),
    FUNCTION_1("omega_name_key", TEXT, TEXT, name_key),
    FUNCTION_3("omega_require", OID, TEXT, TEXT, OID, require_found, .takes_nulls = true),
    FUNCTION_1("pg_partition_ancestors list", REGCLASS, REGCLASS_ARRAY, no_ancestors),
    END_OF_PART,
};
