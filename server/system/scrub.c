/* CALL omega.scrub(). */
#include <stdlib.h>

#include "server/system/questions.h"
#include "server/system/system.h"
#include "storage/store.h"

struct requested_scrub {
    struct rpc_request *request;
    struct completion completion;
    struct error err;
};

static void finish_scrub(struct completion *completion, int rc) {
    struct requested_scrub *scrub = CONTAINER_OF(completion, struct requested_scrub, completion);
    if (rc == 0)
        rpc_reply(scrub->request, (struct bytes){0});
    else
        rpc_fail(scrub->request, &scrub->err);
    free(scrub);
}

void answer_scrub(void *context, struct rpc_request *request, UNUSED struct bytes body) {
    const struct module_parts *parts = context;
    struct requested_scrub *scrub = NEW(struct requested_scrub);
    scrub->request = request;
    scrub->completion = (struct completion){finish_scrub, &scrub->err};
    store_scrub(parts->store, &scrub->completion);
}

int system_scrub(struct connection *connection, struct error *err) {
    struct module_parts *parts = connection->parts;
    struct question_list questions =
        questions_ask_all(parts, QUESTION_SCRUB, 0, &connection->arena);
    ARRAY_FOR_EACH (question, &questions) {
        if (question->is_answered)
            continue;
        const char *name = module_name(parts, question->module);
        if (!error_is(&question->failure, SQLSTATE_CONNECTION_FAILURE)) {
            *err = question->failure;
            error_context(err, "scrubbing module %s", name);
            return -1;
        }
        connection_warn(
            connection, SQLSTATE_WARNING,
            arena_format(&connection->arena, "module %s is down, and was not scrubbed", name));
    }
    return 0;
}
