/* Catching up from files, for a follower that needs entries which the coordinator has trimmed.
 *
 *   CALL_INSTALL_STATE: index, names of files, description -> nothing, once the state is adopted
 *
 * A saved state holds only what was committed, so it is good whichever epoch it comes from. */
#include "base/log.h"
#include "cluster/replica/internal.h"

void install_withdraw(struct replica *replica, struct member *member) {
    rpc_cancel(&member->install_call);
    if (member->has_pin)
        replica->host.unpin(replica->host.context, member->pin);
    member->has_pin = false;
}

static void finish_offer(struct rpc_call *call, const struct error *failure,
                         struct bytes reply UNUSED) {
    struct member *member = CONTAINER_OF(call, struct member, install_call);
    struct replica *replica = member->replica;
    if (failure)
        log_line(LOG_WARNING, "could not bring %s up to date: %s",
                 replica_member_name(replica, member_number(member)), failure->message);
    sender_reset(replica, member);
}

void install_offer(struct replica *replica, struct member *member) {
    if (member->install_call.rpc || !net_is_up(replica->net, member->module))
        return;
    struct arena arena = {0};
    struct state_image image = {0};
    member->pin = replica->host.pin(replica->host.context, &arena, &image);
    member->has_pin = true;
    member->install_index = image.index;
    struct buffer request = {0};
    buffer_varint(&request, image.index);
    name_list_encode(&request, &image.files);
    buffer_bytes(&request, image.description.data, image.description.size);
    struct rpc_options options = {member->module, CALL_INSTALL_STATE,
                                  .semantics = RPC_AT_MOST_ONCE};
    rpc_start(replica->rpc, &member->install_call, &options, buffer_view(&request), finish_offer);
    buffer_release(&request);
    arena_release(&arena);
}

static void finish_installation(struct replica *replica, int rc) {
    struct installation *installation = &replica->installation;
    if (rc == 0)
        rpc_reply(installation->request, (struct bytes){0});
    else
        rpc_fail(installation->request, &installation->err);
    installation->request = NULL;
    arena_release(&installation->arena);
    replica_wake(replica);
}

static void finish_step(struct completion *completion, int rc) {
    struct replica *replica = CONTAINER_OF(completion, struct replica, installation.completion);
    if (rc != 0 || replica->installation.step == INSTALL_ADOPTING) {
        finish_installation(replica, rc);
        return;
    }
    replica->installation.step = INSTALL_WAITING;
    replica_wake(replica);
}

void install_settle(struct replica *replica) {
    struct installation *installation = &replica->installation;
    if (!installation->request || installation->step != INSTALL_WAITING || replica->is_held)
        return;
    if (installation->image.index <= replica->commit_index || replica->role != ROLE_FOLLOWER) {
        finish_installation(replica, 0);
        return;
    }
    installation->step = INSTALL_ADOPTING;
    replica->host.install(replica->host.context, &installation->image, &installation->completion);
}

void install_receive(void *context, struct rpc_request *request, struct bytes body) {
    struct replica *replica = context;
    struct installation *installation = &replica->installation;
    if (installation->request || replica_sender(replica, request->from) == NO_MEMBER) {
        struct error failure;
        error_set(&failure, SQLSTATE_OBJECT_IN_USE, "it is not ready for another state");
        rpc_fail(request, &failure);
        return;
    }
    struct arena *arena = &installation->arena;
    struct reader in =
        reader_of((struct bytes){arena_copy(arena, body.data, body.size), body.size});
    installation->image.index = reader_varint(&in);
    installation->image.files = name_list_decode(&in, arena);
    installation->image.description = reader_bytes(&in);
    if (!reader_done(&in)) {
        arena_release(arena);
        rpc_fail_malformed(request);
        return;
    }
    installation->request = request;
    installation->step = INSTALL_FETCHING;
    installation->completion = (struct completion){finish_step, &installation->err};
    files_fetch(replica->files, &installation->image.files, request->from,
                &installation->completion);
}
