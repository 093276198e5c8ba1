/* The rights that a statement needs on the tables whose rows it changes or locks. */
#include "sql/access/access.h"
#include "sql/dml/statement.h"

static int require(const struct dml *dml, const struct write_target *target, enum right right,
                   struct error *err) {
    return access_require(dml->binder->catalog, dml->binder->search_path.role_id,
                          target->form.table, right, err);
}

static bool reads_target(const struct dml *dml, struct column_set named) {
    uint32_t first_found =
        dml->found.count > 0 ? dml->found.items[0].scan->columns.items[0] : dml->first_returned;
    for (uint32_t i = 0; i < dml->target->form.column_count; i++)
        if (column_set_has(named, first_found + i) ||
            column_set_has(named, dml->first_returned + i))
            return true;
    return dml->conflict && dml->conflict->updates;
}

int dml_check_rights(const struct dml *dml, struct column_set named, struct error *err) {
    static const enum right rights[] = {[DML_SELECT] = RIGHT_UPDATE,
                                        [DML_INSERT] = RIGHT_INSERT,
                                        [DML_UPDATE] = RIGHT_UPDATE,
                                        [DML_DELETE] = RIGHT_DELETE};
    enum right right = rights[dml->description.kind];
    ARRAY_FOR_EACH (found, &dml->found)
        PROPAGATE(require(dml, found->target, right, err));
    if (!dml->target)
        return 0;
    PROPAGATE(require(dml, dml->target, right, err));
    if (dml->conflict && dml->conflict->updates)
        PROPAGATE(require(dml, dml->target, RIGHT_UPDATE, err));
    return reads_target(dml, named) ? require(dml, dml->target, RIGHT_SELECT, err) : 0;
}
