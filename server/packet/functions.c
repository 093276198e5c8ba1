/* The functions by which a client signs, sends, fetches and recalls packets. An image travels as
 * base64. */
#include <semaphore.h>
#include <time.h>

#include "packet/signature.h"
#include "server/packet/station.h"
#include "server/packet/views.h"
#include "server/system/cells.h"

#define CHECK_INTERVAL_NS 50000000

/* A packet that could sign another could give it any permission. */
static int require_issuer(struct connection *connection, struct error *err) {
    PROPAGATE(connection_require_administrator(connection, "use packets", err));
    if (strcmp(connection->settings.values[SETTING_APPLICATION_NAME][SCOPE_DEFAULT].text,
               PACKET_APPLICATION) == 0)
        return FAIL(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                    "a packet may not sign, send, fetch or recall packets");
    return 0;
}

struct request {
    struct rpc *rpc;
    struct rpc_options options;
    struct bytes body;
    struct rpc_call call;
    sem_t is_answered;
    struct buffer *reply;
    bool has_failed;
    struct error failure;
};

static void take_reply(struct rpc_call *call, const struct error *failure, struct bytes reply) {
    struct request *request = CONTAINER_OF(call, struct request, call);
    request->has_failed = failure != NULL;
    if (failure)
        request->failure = *failure;
    else
        buffer_put(request->reply, reply.data, reply.size);
    sem_post(&request->is_answered);
}

static void start_request(void *argument, struct completion *completion) {
    struct request *request = argument;
    rpc_start(request->rpc, &request->call, &request->options, request->body, take_reply);
    complete(completion, 0);
}

static void end_request(void *argument, struct completion *completion) {
    rpc_cancel(&((struct request *)argument)->call);
    complete(completion, 0);
}

static bool await_briefly(sem_t *semaphore) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += CHECK_INTERVAL_NS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    return sem_clockwait(semaphore, CLOCK_MONOTONIC, &until) == 0;
}

/* The packet thread may be busy for long, so this heeds a cancel; the call may still take effect.
 */
static int ask(struct connection *connection, uint32_t module, enum packet_message type,
               struct bytes body, struct buffer *reply, struct error *err) {
    struct io *io = connection->parts->io;
    struct request request = {.rpc = connection->parts->rpc,
                              .options = {module, type, RPC_MAYBE, .channel = CHANNEL_BULK},
                              .body = body,
                              .reply = reply};
    sem_init(&request.is_answered, 0, 0);
    int rc = io_call(io, start_request, &request, err);
    while (rc == 0 && !await_briefly(&request.is_answered))
        rc = connection_check_interrupt(connection, err);
    ASSERT(io_call(io, end_request, &request, &(struct error){0}) == 0);
    sem_destroy(&request.is_answered);
    PROPAGATE(rc);
    if (request.has_failed)
        *err = request.failure;
    return request.has_failed ? -1 : buffer_check(reply, err);
}

static int image_argument(const struct value *argument, struct buffer *out, struct error *err) {
    return packet_from_text(text_data(&argument->text), argument->text.size, out, err);
}

static const char *name_argument(const struct value *argument, struct arena *arena) {
    return arena_format(arena, "%.*s", (int)argument->text.size, text_data(&argument->text));
}

static int family_argument(const struct value *argument, struct arena *arena, struct bytes *out,
                           struct error *err) {
    uint64_t family;
    if (!packet_parse_id(name_argument(argument, arena), &family))
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "a family is 16 hexadecimal digits");
    uint8_t *bytes = arena_take(arena, sizeof family);
    store_be64(bytes, family);
    *out = (struct bytes){bytes, sizeof family};
    return 0;
}

static int image_result(const struct buffer *image, struct arena *arena, struct value *out,
                        struct error *err) {
    const char *text = packet_to_text(buffer_view(image), arena, err);
    if (text)
        *out = (struct value){.text = text_of(text, strlen(text))};
    return text ? 0 : -1;
}

int call_packet_sign(void *context, const struct value *arguments, struct arena *arena,
                     struct value *out, struct error *err) {
    PROPAGATE(require_issuer(context, err));
    struct module_parts *parts = ((struct connection *)context)->parts;
    int rc = 0;
    struct buffer image = {0};
    struct packet packet = {0};
    TRY(image_argument(&arguments[0], &image, err));
    TRY(packet_decode(buffer_view(&image), &parts->memory.budget, &packet, err));
    TRY(packet_sign(&packet, parts->config, own_config(parts)->name,
                    host_now_us(&parts->station->host), err));
    image.size = 0;
    TRY(packet_encode(&packet, &image, err));
    TRY(image_result(&image, arena, out, err));
out:
    packet_release(&packet);
    buffer_release(&image);
    return rc;
}

int call_packet_send(void *context, const struct value *arguments, struct arena *arena,
                     struct value *out, struct error *err) {
    struct connection *connection = context;
    PROPAGATE(require_issuer(connection, err));
    int rc = 0;
    struct buffer image = {0}, family = {0};
    TRY(image_argument(&arguments[0], &image, err));
    TRY(ask(connection, connection->parts->number, CALL_PACKET_ISSUE, buffer_view(&image), &family,
            err));
    struct reader in = reader_of(buffer_view(&family));
    *out = text_cell(arena_format(arena, PACKET_ID, reader_u64(&in)), arena);
out:
    buffer_release(&family);
    buffer_release(&image);
    return rc;
}

int call_packet_fetch(void *context, const struct value *arguments, struct arena *arena,
                      struct value *out, struct error *err) {
    struct connection *connection = context;
    struct bytes family;
    PROPAGATE(require_issuer(connection, err));
    PROPAGATE(family_argument(&arguments[0], arena, &family, err));
    const char *name = name_argument(&arguments[1], arena);
    int module = config_find_module(connection->parts->config, name);
    if (module < 0)
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "this system has no module \"%s\"", name);
    int rc = 0;
    struct buffer image = {0};
    TRY(ask(connection, (uint32_t)module, CALL_PACKET_FETCH, family, &image, err));
    TRY(image_result(&image, arena, out, err));
out:
    buffer_release(&image);
    return rc;
}

int call_packet_recall(void *context, const struct value *arguments, struct arena *arena,
                       struct value *out, struct error *err) {
    struct connection *connection = context;
    struct bytes family;
    PROPAGATE(require_issuer(connection, err));
    PROPAGATE(family_argument(&arguments[0], arena, &family, err));
    struct buffer reply = {0};
    int rc = ask(connection, connection->parts->number, CALL_PACKET_RECALL, family, &reply, err);
    buffer_release(&reply);
    *out = text_cell("", arena);
    return rc;
}
