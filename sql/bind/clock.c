/* Shorthands for dates and times that read the clock, or that stand for a sum. */
#include "sql/bind/internal.h"
#include "types/scanner.h"

static int add(struct binder *binder, struct operand *sum, struct operand addend,
               struct error *err) {
    return bind_operator(binder, "+", (struct operand[]){*sum, addend}, 2, sum->location,
                         &sum->expr, err);
}

int bind_moving_literal(struct binder *binder, struct operand *operand, enum type_id type,
                        struct error *err) {
    static const char *const days[] = {"yesterday", "today", "tomorrow"};
    const struct expr *literal = operand->expr;
    if (literal->type.id != TYPE_UNKNOWN || literal->kind != EXPR_CONSTANT ||
        literal->constant.is_null || type_category(type) != CATEGORY_DATETIME)
        return 0;
    const char *text = text_data(&literal->constant.text);
    struct scanner word = {text, text + literal->constant.text.size};
    if (scanner_is(&word, "now"))
        return bind_now(binder, type, operand, err);
    for (int i = 0; i < (int)ARRAY_COUNT(days) && type != TYPE_TIME; i++) {
        if (!scanner_is(&word, days[i]))
            continue;
        PROPAGATE(bind_now(binder, TYPE_DATE, operand, err));
        return add(binder, operand,
                   (struct operand){expr_integer(binder->arena, TYPE_INT4, i - 1), -1}, err);
    }
    return 0;
}

int complete_time_operands(struct binder *binder, const char *function,
                           struct operand_list *operands, struct error *err) {
    if (operands->count == 1 && strcmp(function, "age") == 0) {
        struct operand then = operands->items[0];
        ARRAY_PUSH(binder->arena, operands, then);
        return bind_now(binder, TYPE_DATE, &operands->items[0], err);
    }
    for (uint32_t end = 1; end < operands->count && strcmp(function, "overlaps") == 0; end += 2) {
        if (operands->items[end].expr->type.id != TYPE_INTERVAL)
            continue;
        PROPAGATE(bind_for_reuse(binder, &operands->items[end - 1], err));
        PROPAGATE(add(binder, &operands->items[end], operands->items[end - 1], err));
    }
    return 0;
}
