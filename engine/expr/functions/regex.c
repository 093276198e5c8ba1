/* engine/expr/functions/regex.c: functions of regular expressions, and SIMILAR TO. */
#include "engine/expr/functions/matcher.h"
#include "engine/expr/functions/table.h"
#include "types/format.h"
#include "types/scanner.h"

enum { NEGATED = 1, IGNORES_CASE = 2 };

static const struct text no_flags = {0};

/* On the first two arguments, with the flags at this position if the call has that many. */
static int start(const struct call *call, uint32_t flags_at, struct matcher *matcher) {
    return matcher_start(
        matcher, text_argument(call, 0), text_argument(call, 1),
        flags_at < argument_count(call) ? text_argument(call, flags_at) : &no_flags, call->err);
}

static int start_single(const struct call *call, uint32_t flags_at, struct matcher *matcher) {
    PROPAGATE(start(call, flags_at, matcher));
    if (matcher->is_global)
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER,
                    "%s() does not support the \"global\" option", call->function->name);
    return 0;
}

/* An integer argument that may be left out, and then is the least that it may be. */
static int optional_integer(const struct call *call, uint32_t index, const char *name,
                            int64_t least, int64_t *out) {
    *out = index < argument_count(call) ? integer_argument(call, (int)index) : least;
    if (*out < least)
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER, "invalid value for parameter \"%s\": %d",
                    name, (int)*out);
    return 0;
}

static int skip_to_start(const struct call *call, uint32_t index, struct matcher *matcher) {
    int64_t start;
    PROPAGATE(optional_integer(call, index, "start", 1, &start));
    matcher->next = utf8_offset(matcher->subject, matcher->size, (size_t)start - 1);
    if (start > 1 && (size_t)start - 1 > utf8_length(matcher->subject, matcher->size))
        matcher->next = matcher->size + 1;
    return 0;
}

static int matches(const struct call *call) {
    struct text flags = text_of("i", call->function->variant & IGNORES_CASE ? 1 : 0);
    struct matcher matcher;
    bool is_found;
    PROPAGATE(argument_count(call) == 3 ? start_single(call, 2, &matcher)
                                        : matcher_start(&matcher, text_argument(call, 0),
                                                        text_argument(call, 1), &flags, call->err));
    PROPAGATE(matcher_next(&matcher, &is_found, call->err));
    return return_integer(call, is_found != (call->function->variant & NEGATED));
}

static int substring(const struct call *call) {
    struct matcher matcher;
    bool is_found;
    PROPAGATE(start(call, 2, &matcher));
    PROPAGATE(matcher_next(&matcher, &is_found, call->err));
    return return_value(call,
                        is_found ? matcher_group(&matcher, matcher.group_count > 0) : NULL_VALUE);
}

static int groups_of(const struct call *call, const struct matcher *matcher, struct value *out) {
    struct array_builder groups = array_start(TYPE_TEXT);
    for (uint32_t i = matcher->group_count > 0; i <= matcher->group_count; i++) {
        struct value group = matcher_group(matcher, i);
        array_add(&groups, &group);
    }
    return array_finish(&groups, call->arena, out, call->err);
}

static int first_match(const struct call *call) {
    struct matcher matcher;
    bool is_found;
    PROPAGATE(start_single(call, 2, &matcher));
    PROPAGATE(matcher_next(&matcher, &is_found, call->err));
    return is_found ? groups_of(call, &matcher, call->result) : return_null(call);
}

/* There are no arrays of arrays, so each match is given as the text of its array. */
static int add_matches(const struct call *call, struct array_builder *list) {
    struct matcher matcher;
    bool is_found;
    PROPAGATE(start(call, 2, &matcher));
    do {
        struct value groups;
        PROPAGATE(matcher_next(&matcher, &is_found, call->err));
        if (!is_found)
            break;
        PROPAGATE(groups_of(call, &matcher, &groups));
        PROPAGATE(cast_value(NULL, TYPE_TEXT_ARRAY, type_of(TYPE_TEXT), true, &groups, call->arena,
                             call->err));
        array_add(list, &groups);
    } while (matcher.is_global);
    return 0;
}

static int all_matches(const struct call *call) {
    struct array_builder list = array_start(TYPE_TEXT);
    return return_array(call, add_matches(call, &list), &list);
}

static int add_fields(const struct call *call, struct array_builder *fields) {
    struct matcher matcher;
    size_t taken = 0;
    PROPAGATE(start_single(call, 2, &matcher));
    for (bool is_found;;) {
        PROPAGATE(matcher_next(&matcher, &is_found, call->err));
        if (!is_found)
            break;
        if (matcher.bounds[0] < matcher.size && matcher.bounds[1] > taken) {
            array_add_text(fields, matcher.subject + taken, matcher.bounds[0] - taken);
            taken = matcher.bounds[1];
        }
    }
    array_add_text(fields, matcher.subject + taken, matcher.size - taken);
    return 0;
}

static int split(const struct call *call) {
    struct array_builder fields = array_start(TYPE_TEXT);
    return return_array(call, add_fields(call, &fields), &fields);
}

static void put_replacement(struct buffer *out, const struct matcher *matcher,
                            const struct text *replacement) {
    for (const char *at = text_data(replacement), *end = at + replacement->size; at < end; at++) {
        int next = *at == '\\' && at + 1 < end ? at[1] : 0;
        if (next == '&' || (next >= '1' && next <= '9')) {
            struct value group = matcher_group(matcher, next == '&' ? 0 : (uint32_t)(next - '0'));
            buffer_put_text(out, &group.text);
            at++;
        } else {
            buffer_u8(out, (uint8_t)*at);
            at += next == '\\';
        }
    }
}

/* The fourth argument is either the flags, or a start that a match's number and flags may follow.
 */
static int put_replaced(const struct call *call, struct buffer *out) {
    bool has_start = argument_count(call) > 3 && argument_type(call, 3) == TYPE_INT4;
    struct matcher matcher;
    PROPAGATE(start(call, has_start ? 5 : 3, &matcher));
    int64_t wanted = !matcher.is_global; /* 0 for all. */
    if (has_start)
        PROPAGATE(skip_to_start(call, 3, &matcher));
    if (argument_count(call) > 4)
        PROPAGATE(optional_integer(call, 4, "n", 0, &wanted));
    size_t taken = 0;
    for (int64_t number = 1; wanted == 0 || number <= wanted; number++) {
        bool is_found;
        PROPAGATE(matcher_next(&matcher, &is_found, call->err));
        if (!is_found)
            break;
        if (number < wanted)
            continue;
        buffer_put(out, matcher.subject + taken, matcher.bounds[0] - taken);
        put_replacement(out, &matcher, text_argument(call, 2));
        PROPAGATE(text_check_buffer(out, call->err));
        taken = matcher.bounds[1];
    }
    buffer_put(out, matcher.subject + taken, matcher.size - taken);
    return 0;
}

static int replace(const struct call *call) {
    struct buffer text = {0};
    return return_buffer(call, put_replaced(call, &text), &text);
}

static int count(const struct call *call) {
    struct matcher matcher;
    PROPAGATE(start_single(call, 3, &matcher));
    PROPAGATE(skip_to_start(call, 2, &matcher));
    for (bool is_found = true; is_found; call->result->integer += is_found)
        PROPAGATE(matcher_next(&matcher, &is_found, call->err));
    return 0;
}

/* By the arguments start and n, and the number of a group, which follows the flags. */
static int find_numbered(const struct call *call, uint32_t flags_at, struct matcher *matcher,
                         const size_t **bounds) {
    int64_t number, group;
    PROPAGATE(start_single(call, flags_at, matcher));
    PROPAGATE(skip_to_start(call, 2, matcher));
    PROPAGATE(optional_integer(call, 3, "n", 1, &number));
    PROPAGATE(optional_integer(call, flags_at + 1, "subexpr", 0, &group));
    bool is_found = true;
    while (is_found && number-- > 0)
        PROPAGATE(matcher_next(matcher, &is_found, call->err));
    group = group == 1 && matcher->group_count == 0 ? 0 : group;
    is_found = is_found && !matcher_group(matcher, (uint32_t)group).is_null;
    *bounds = is_found ? matcher->bounds + 2 * group : NULL;
    return 0;
}

static int numbered_text(const struct call *call) {
    struct matcher matcher;
    const size_t *bounds;
    PROPAGATE(find_numbered(call, 4, &matcher, &bounds));
    return bounds ? return_text(call, matcher.subject + bounds[0], bounds[1] - bounds[0])
                  : return_null(call);
}

static int numbered_position(const struct call *call) {
    struct matcher matcher;
    const size_t *bounds;
    int64_t wants_end;
    PROPAGATE(optional_integer(call, 4, "endoption", 0, &wants_end));
    if (wants_end > 1)
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER,
                    "invalid value for parameter \"endoption\": %d", (int)wants_end);
    PROPAGATE(find_numbered(call, 5, &matcher, &bounds));
    return return_integer(call, bounds ? utf8_length(matcher.subject, bounds[wants_end]) + 1 : 0);
}

/* Two escaped quotes mark the part that substring gives. What stands before it takes least. */
static int put_similar(struct buffer *out, const struct text *pattern, const struct text *escape,
                       struct error *err) {
    static const char *const separators[] = {")(?-U)(", ")(?:"};
    size_t separator_count = 0;
    bool is_in_class = false;
    bool has_quote = memchr(text_data(pattern), '"', pattern->size) != NULL;
    buffer_text(out, has_quote ? "(?U)^(?:" : "^(?:");
    for (const char *at = text_data(pattern), *end = at + pattern->size; at < end; at++) {
        if (escape->size > 0 && (size_t)(end - at) >= escape->size &&
            memcmp(at, text_data(escape), escape->size) == 0) {
            if ((at += escape->size) == end)
                break;
            if (*at != '"' || is_in_class)
                buffer_format(out, "\\%c", *at);
            else if (separator_count < ARRAY_COUNT(separators))
                buffer_text(out, separators[separator_count++]);
            else
                return FAIL(
                    err, SQLSTATE_INVALID_ESCAPE_USE,
                    "SQL regular expression may not contain more than two escape-double-quote separators");
        } else if (!is_in_class && strchr("%_(", *at)) {
            buffer_text(out, *at == '%' ? ".*" : *at == '_' ? "." : "(?:");
        } else {
            buffer_text(out, strchr(is_in_class ? "\\" : "\\.^$", *at) ? "\\" : "");
            buffer_u8(out, (uint8_t)*at);
            is_in_class = is_in_class ? *at != ']' : *at == '[';
        }
    }
    buffer_text(out, ")$");
    return 0;
}

static int similar_to_regex(const struct call *call, uint32_t first, struct text *out) {
    struct text escape =
        first + 1 < argument_count(call) ? *text_argument(call, first + 1) : text_of("\\", 1);
    if (utf8_length(text_data(&escape), escape.size) > 1)
        return FAIL(call->err, SQLSTATE_INVALID_ESCAPE, "invalid escape string");
    struct buffer regex = {0};
    if (put_similar(&regex, text_argument(call, first), &escape, call->err) == 0)
        return text_from_buffer(&regex, call->arena, out, call->err);
    buffer_release(&regex);
    return -1;
}

static int similar_to_escape(const struct call *call) {
    return similar_to_regex(call, 0, &call->result->text);
}

static int similar_substring(const struct call *call) {
    struct text regex;
    struct matcher matcher;
    bool is_found;
    PROPAGATE(similar_to_regex(call, 1, &regex));
    PROPAGATE(matcher_start(&matcher, text_argument(call, 0), &regex, &no_flags, call->err));
    PROPAGATE(matcher_next(&matcher, &is_found, call->err));
    return return_value(call,
                        is_found ? matcher_group(&matcher, matcher.group_count > 0) : NULL_VALUE);
}

#define OPERATOR(name, how)                                      \
    FUNCTION_2(name, TEXT, TEXT, BOOL, matches, .variant = how), \
        FUNCTION_2(name, CHAR, TEXT, BOOL, matches, .variant = how)
#define WITH_FLAGS(name, result, scalar) \
    FUNCTION_2(name, TEXT, TEXT, result, scalar), FUNCTION_3(name, TEXT, TEXT, TEXT, result, scalar)
#define WITH_START(name, result, scalar) \
    FUNCTION_2(name, TEXT, TEXT, result, scalar), FUNCTION_3(name, TEXT, TEXT, INT4, result, scalar)
#define LONGER(name, result, scalar, ...) \
    FUNCTION_N(name, (TYPE_TEXT, TYPE_TEXT, __VA_ARGS__), result, scalar)

const struct function regex_functions[] = {
    OPERATOR("~", 0),
    OPERATOR("!~", NEGATED),
    OPERATOR("~*", IGNORES_CASE),
    OPERATOR("!~*", IGNORES_CASE | NEGATED),
    WITH_FLAGS("regexp_like", BOOL, matches),
    WITH_FLAGS("regexp_match", TEXT_ARRAY, first_match),
    WITH_FLAGS("regexp_matches list", TEXT_ARRAY, all_matches),
    WITH_FLAGS("regexp_split_to_array", TEXT_ARRAY, split),
    FUNCTION_2("substring", TEXT, TEXT, TEXT, substring),
    FUNCTION_3("substring", TEXT, TEXT, TEXT, TEXT, similar_substring),
    FUNCTION_1("similar_to_escape", TEXT, TEXT, similar_to_escape),
    FUNCTION_2("similar_to_escape", TEXT, TEXT, TEXT, similar_to_escape),
    LONGER("regexp_replace", TEXT, replace, TYPE_TEXT),
    LONGER("regexp_replace", TEXT, replace, TYPE_TEXT, TYPE_TEXT),
    LONGER("regexp_replace", TEXT, replace, TYPE_TEXT, TYPE_INT4),
    LONGER("regexp_replace", TEXT, replace, TYPE_TEXT, TYPE_INT4, TYPE_INT4),
    LONGER("regexp_replace", TEXT, replace, TYPE_TEXT, TYPE_INT4, TYPE_INT4, TYPE_TEXT),
    WITH_START("regexp_count", INT4, count),
    LONGER("regexp_count", INT4, count, TYPE_INT4, TYPE_TEXT),
    WITH_START("regexp_substr", TEXT, numbered_text),
    LONGER("regexp_substr", TEXT, numbered_text, TYPE_INT4, TYPE_INT4),
    LONGER("regexp_substr", TEXT, numbered_text, TYPE_INT4, TYPE_INT4, TYPE_TEXT),
    LONGER("regexp_substr", TEXT, numbered_text, TYPE_INT4, TYPE_INT4, TYPE_TEXT, TYPE_INT4),
    WITH_START("regexp_instr", INT4, numbered_position),
    LONGER("regexp_instr", INT4, numbered_position, TYPE_INT4, TYPE_INT4),
    LONGER("regexp_instr", INT4, numbered_position, TYPE_INT4, TYPE_INT4, TYPE_INT4),
    LONGER("regexp_instr", INT4, numbered_position, TYPE_INT4, TYPE_INT4, TYPE_INT4, TYPE_TEXT),
    LONGER("regexp_instr", INT4, numbered_position, TYPE_INT4, TYPE_INT4, TYPE_INT4, TYPE_TEXT,
           TYPE_INT4),
    END_OF_PART,
};
