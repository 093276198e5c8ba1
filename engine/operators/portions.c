#include "engine/operators/portions.h"

int portions_next(struct portions *portions, struct op *op, const struct program *program,
                  struct batch **out, struct error *err) {
    struct op *child = op->children[0];
    struct batch *whole = *out = &child->batch;
    uint32_t pace = program_pace(program);
    if (portions->left == 0) {
        PROPAGATE(op_next(child, err));
        if (whole->count <= pace)
            return 0;
        portions->left = whole->count;
    }
    if (!portions->slice.columns)
        batch_init(&portions->slice, whole->column_count, &op->worker->arena, &op->scratch);
    batch_slice(&portions->slice, whole, &child->node->outputs, whole->count - portions->left,
                pace);
    portions->left -= portions->slice.count;
    *out = &portions->slice;
    return op_check_interrupt(op, err);
}
