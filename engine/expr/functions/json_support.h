/* engine/expr/functions/json_support.h: what the functions of JSON share. */
#pragma once

#include "engine/expr/functions/table.h"
#include "types/json.h"
#include "types/scanner.h"

MUST_CHECK static inline int json_argument(const struct call *call, uint32_t index,
                                           struct json *out) {
    const struct text *text = text_argument(call, index);
    return json_parse(text_data(text), text->size, call->arena, out, call->err);
}

/* Reads a step of a path as the position of an element. */
static inline bool json_step_index(const struct text *step, int64_t *index) {
    struct scanner in = scanner_trimmed(text_data(step), step->size);
    bool is_negative = scanner_sign(&in)<0, is_valid = scanner_digits(&in, index)> 0;
    *index = is_negative ? -*index : *index;
    return is_valid && scanner_done(&in) && *index == (int32_t)*index;
}

/* The item that a step of a path names, or NULL. */
static inline struct json *json_step(const struct json *container, const struct text *step) {
    int64_t index;
    if (container->kind == JSON_OBJECT)
        return json_member(container, step);
    return json_step_index(step, &index) ? json_element(container, index) : NULL;
}
