#include "tests/packet/world.h"

#include <stdlib.h>

#include "base/log.h"
#include "packet/rows.h"
#include "packet/signature.h"

static int64_t now_us(void *context) {
    const struct node *node = context;
    return io_wall_us(node->host.io) + node->world->clock_jump_us;
}

static void submit(void *context, struct job *job) {
    struct node *node = context;
    node->world->jobs++;
    io_submit(node->host.io, job);
}

static void append(struct buffer *list, const char *text) {
    buffer_format(list, "%s%s", list->size > 0 ? "; " : "", text);
}

/* The one row that it gives holds the query's first parameter. */
static int query(void *context, UNUSED void **session, const struct packet_query *query,
                 struct buffer *out, UNUSED struct error *err) {
    struct node *node = context;
    append(&node->world->diary, host_module_name(&node->host, node->host.module));
    buffer_format(&node->world->diary, " %s", query->sql);
    rows_put_columns(out, (const char *[]){"parameter"}, 1);
    rows_put_text(out, query->parameter_count > 0 ? query->parameters[0] : NULL);
    return 0;
}

static const char *find_low_disk(void *context) {
    return ((struct node *)context)->world->low_disk;
}

static void *start_node(void *context, struct io *io, const struct config *config,
                        uint32_t module) {
    struct error err;
    struct node *node = NEW(struct node);
    *node = (struct node){context, .budget.limit = SIZE_MAX,
                          .host = {io, config, module, &node->budget, node, now_us, submit,
                                   .query = query, .find_low_disk = find_low_disk}};
    EXPECT_OK(net_create(io, config, module, &node->net, &err));
    node->rpc = rpc_create(node->net);
    EXPECT_OK(packets_open(&node->host, node->rpc, &node->packets, &err));
    return node;
}

static void stop_node(UNUSED void *context, void *instance) {
    struct node *node = instance;
    packets_close(node->packets);
    ck_assert_uint_eq(node->budget.used, 0);
    rpc_destroy(node->rpc);
    net_destroy(node->net);
    free(node);
}

void world_start(struct world *world, int seed, uint32_t modules) {
    log_set_level(LOG_NOTHING);
    *world = (struct world){0};
    world->sim = sim_create(&(struct sim_options){(uint64_t)seed, 1, modules, .context = world,
                                                  .start = start_node, .stop = stop_node});
    sim_start_all(world->sim);
    sim_run(world->sim, SECOND_US);
}

void world_end(struct world *world) {
    sim_destroy(world->sim);
    buffer_release(&world->diary);
    arena_release(&world->arena);
}

struct node *node_of(const struct world *world, uint32_t module) {
    return sim_instance(world->sim, module);
}

struct packet make_draft(const char *manifest, const char *code) {
    struct error err;
    struct packet draft;
    EXPECT_OK(draft_begin(manifest, bytes_of_text(code), &draft, &err));
    return draft;
}

struct bytes image_of(struct world *world, struct packet *packet) {
    struct error err;
    struct buffer out = {0};
    EXPECT_OK(packet_encode(packet, &out, &err));
    struct bytes image = {arena_copy(&world->arena, out.data, out.size), out.size};
    buffer_release(&out);
    packet_release(packet);
    return image;
}

struct bytes sign(struct world *world, struct packet *draft) {
    struct error err;
    EXPECT_OK(packet_sign(draft, sim_config(world->sim), "c0m0", now_us(node_of(world, 0)), &err));
    return image_of(world, draft);
}

struct packet decode(struct bytes image) {
    struct error err;
    struct packet packet;
    EXPECT_OK(packet_decode(image, NULL, &packet, &err));
    return packet;
}

struct test_call {
    struct rpc_call call;
    struct world *world;
    struct bytes *reply;
    struct error *err;
    int rc;
};

static void take_reply(struct rpc_call *call, const struct error *failure, struct bytes reply) {
    struct test_call *test = CONTAINER_OF(call, struct test_call, call);
    test->rc = failure ? -1 : 0;
    if (failure)
        *test->err = *failure;
    else if (reply.size > 0)
        *test->reply =
            (struct bytes){arena_copy(&test->world->arena, reply.data, reply.size), reply.size};
}

static bool is_answered(void *context) {
    return ((struct test_call *)context)->call.rpc == NULL;
}

int world_call(struct world *world, uint32_t module, enum packet_message type, struct bytes request,
               struct bytes *reply, struct error *err) {
    struct test_call test = {.world = world, .reply = reply, .err = err};
    *reply = (struct bytes){0};
    rpc_start(node_of(world, module)->rpc, &test.call,
              &(struct rpc_options){module, type, .semantics = RPC_MAYBE}, request, take_reply);
    ck_assert(sim_run_until(world->sim, is_answered, &test, 60 * SECOND_US));
    return test.rc;
}

uint64_t issue_image(struct world *world, uint32_t module, struct bytes image) {
    struct error err;
    struct bytes reply;
    EXPECT_OK(world_call(world, module, CALL_PACKET_ISSUE, image, &reply, &err));
    struct reader in = reader_of(reply);
    return reader_u64(&in);
}

uint64_t issue_draft(struct world *world, struct packet *draft) {
    return issue_image(world, 0, sign(world, draft));
}

uint64_t issue(struct world *world, const char *manifest, const char *code) {
    struct packet draft = make_draft(manifest, code);
    return issue_draft(world, &draft);
}

static struct bytes call_on_family(struct world *world, uint32_t module, enum packet_message type,
                                   uint64_t family) {
    struct error err;
    struct bytes reply;
    uint8_t request[sizeof family];
    store_be64(request, family);
    EXPECT_OK(
        world_call(world, module, type, (struct bytes){request, sizeof request}, &reply, &err));
    return reply;
}

void recall(struct world *world, uint32_t module, uint64_t family) {
    call_on_family(world, module, CALL_PACKET_RECALL, family);
}

struct packet fetch(struct world *world, uint32_t module, uint64_t family) {
    return decode(call_on_family(world, module, CALL_PACKET_FETCH, family));
}

struct lister {
    const struct packet_host *host;
    uint64_t family;
    struct buffer text;
};

static void list_row(void *context, const struct dossier *dossier,
                     const struct packet_parcel *parcel) {
    struct lister *lister = context;
    if (dossier->family != lister->family)
        return;
    append(&lister->text, packet_state_names[parcel ? PACKET_PASSIVE : dossier->state]);
    buffer_format(&lister->text, " v%" PRIu64, parcel ? parcel->version : dossier->version);
    if (parcel)
        buffer_format(&lister->text, " to %s", host_module_name(lister->host, parcel->to));
    else if (dossier->note[0] != '\0')
        buffer_format(&lister->text, ": %s", dossier->note);
}

static const char *take_text(struct world *world, struct buffer *buffer) {
    const char *text = arena_string(&world->arena, buffer_terminate(buffer));
    buffer_release(buffer);
    return text;
}

const char *listing(struct world *world, uint32_t module, uint64_t family) {
    struct node *node = node_of(world, module);
    struct lister lister = {&node->host, .family = family};
    depot_list(packets_depot(node->packets), list_row, &lister);
    return take_text(world, &lister.text);
}

const char *diary(struct world *world) {
    return take_text(world, &world->diary);
}
