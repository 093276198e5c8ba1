#include "storage/operation.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"

struct repair {
    struct link link;
    struct store *store;
    struct file_name name;
    ARRAY(struct completion *) waiters;
    struct completion fetched;
    struct error err;
    struct task refusal;
};

static void repair_free(struct repair *repair) {
    free(repair->waiters.items);
    free(repair);
}

static void on_fetched(struct completion *completion, int rc) {
    struct repair *repair = CONTAINER_OF(completion, struct repair, fetched);
    list_remove(&repair->store->repairs, &repair->link);
    if (rc == 0)
        log_line(LOG_WARNING, "replaced damaged file %s by a peer's copy", repair->name.text);
    else
        log_line(LOG_ERROR, "cannot repair file %s: %s", repair->name.text, repair->err.message);
    ARRAY_FOR_EACH (waiter, &repair->waiters) {
        if (rc != 0)
            *(*waiter)->err = repair->err;
        complete(*waiter, rc);
    }
    repair_free(repair);
}

static void refuse(struct task *task) {
    struct repair *repair = CONTAINER_OF(task, struct repair, refusal);
    on_fetched(&repair->fetched, FAIL(&repair->err, SQLSTATE_DATA_CORRUPTED,
                                      "no other module has file %s", repair->name.text));
}

void store_repair(struct store *store, const char *name, struct completion *completion) {
    LIST_FOR_EACH (repair, &store->repairs, struct repair, link) {
        if (strcmp(repair->name.text, name) == 0) {
            ARRAY_PUSH(NULL, &repair->waiters, completion);
            return;
        }
    }
    struct repair *repair = NEW(struct repair);
    repair->store = store;
    snprintf(repair->name.text, sizeof repair->name.text, "%s", name);
    repair->fetched = (struct completion){on_fetched, &repair->err};
    repair->refusal.run = refuse;
    ARRAY_PUSH(NULL, &repair->waiters, completion);
    list_append(&store->repairs, &repair->link);
    if (store->hooks.refetch)
        store->hooks.refetch(store->hooks.context, repair->name.text, &repair->fetched);
    else
        io_post(store->io, &repair->refusal);
}

struct repair_call {
    struct store *store;
    struct file_name name;
};

static void start_repair(void *argument, struct completion *completion) {
    const struct repair_call *call = argument;
    store_repair(call->store, call->name.text, completion);
}

static int repair_and_wait(void *context, uint64_t file_id, struct error *err) {
    struct repair_call call = {context, file_name_of(FILE_SEGMENT, file_id)};
    return io_call(call.store->io, start_repair, &call, err);
}

struct access waiting_access(struct store *store) {
    return (struct access){.may_block = true, .repair = repair_and_wait, .context = store};
}

void operation_enlist(struct store *store, struct operation *operation) {
    operation->store = store;
    pthread_mutex_lock(&store->lock);
    list_append(&store->operations, &operation->link);
    pthread_mutex_unlock(&store->lock);
}

void operation_end(struct operation *operation) {
    pthread_mutex_lock(&operation->store->lock);
    list_remove(&operation->store->operations, &operation->link);
    pthread_mutex_unlock(&operation->store->lock);
    if (operation->release)
        operation->release(operation);
    free(operation);
}

static void conclude(struct operation *operation) {
    int rc = operation->finish ? operation->finish(operation, operation->rc) : operation->rc;
    if (operation->completion) {
        if (rc != 0)
            *operation->completion->err = operation->err;
        complete(operation->completion, rc);
    } else if (rc != 0) {
        log_line(LOG_WARNING, "%s", operation->err.message);
    }
    operation_end(operation);
}

static void on_repaired(struct completion *completion, int rc) {
    struct operation *operation = CONTAINER_OF(completion, struct operation, repaired);
    if (rc == 0)
        io_submit(operation->store->io, &operation->job);
    else
        conclude(operation);
}

static void run_work(struct job *job) {
    struct operation *operation = CONTAINER_OF(job, struct operation, job);
    operation->access = (struct access){.may_block = true};
    operation->rc = operation->work(operation);
}

static void on_work_done(struct job *job) {
    struct operation *operation = CONTAINER_OF(job, struct operation, job);
    uint64_t damaged = operation->access.damaged_file_id;
    bool was_repaired = operation->repaired.done && operation->repaired_file_id == damaged;
    if (!operation->access.met_damage || was_repaired) {
        conclude(operation);
        return;
    }
    operation->repaired_file_id = damaged;
    operation->repaired = (struct completion){on_repaired, &operation->repair_err};
    store_repair(operation->store, file_name_of(FILE_SEGMENT, damaged).text, &operation->repaired);
}

void operation_submit(struct store *store, struct operation *operation) {
    operation_enlist(store, operation);
    operation->job = (struct job){.work = run_work, .done = on_work_done};
    io_submit(store->io, &operation->job);
}

void operations_discard(struct store *store) {
    LIST_FOR_EACH (repair, &store->repairs, struct repair, link)
        repair_free(repair);
    store->repairs = (struct list){0};
    LIST_FOR_EACH (operation, &store->operations, struct operation, link)
        operation_end(operation);
}
