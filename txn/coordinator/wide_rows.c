/* A keyed request is small, but a wide row that it finds is copied many times: into the reply, the
 * write set, the log and a delta. So such requests take turns, once they have their locks. */
#include "txn/coordinator/request.h"

#define WIDE_ROW_SIZE (128 << 10)
/* Of the module's budget. */
#define WIDE_ROWS_SHARE 32

/* Replies have left the coordinator's hands when they take most memory, so only the module's
 * measure sees them. One request a tick goes on regardless. */
static bool has_room(const struct coordinator *coordinator, size_t size) {
    const struct budget *budget = coordinator->service->parts.budget;
    const struct wide_rows *rows = &coordinator->wide_rows;
    if (!budget)
        return true;
    if (budget->is_cramped)
        return rows->size == 0 && !rows->has_admitted;
    return rows->size == 0 || rows->size + size <= budget->limit / WIDE_ROWS_SHARE;
}

int request_await_room(struct request *request, size_t row_size) {
    struct wide_rows *rows = &request->coordinator->wide_rows;
    if (row_size < WIDE_ROW_SIZE || request->has_room)
        return 0;
    request->wide_row_size = row_size;
    if (!has_room(request->coordinator, row_size))
        return request_poll(request);
    request->has_room = rows->has_admitted = true;
    rows->size += row_size;
    return 0;
}

void request_give_room_back(struct request *request) {
    if (!request->has_room)
        return;
    request->has_room = false;
    request->coordinator->wide_rows.size -= request->wide_row_size;
    requests_poll(request->coordinator);
}
