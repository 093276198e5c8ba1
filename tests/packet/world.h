/* Modules that have only net/ and packet/, in the simulator. Packets report to the test through
 * omega.sql(TEXT), which appends the module's name and the text to a diary. */
#pragma once

#include "packet/draft.h"
#include "packet/service.h"
#include "tests/sim/sim.h"
#include "tests/support/unit.h"

#define SECOND_US UINT64_C(1000000)
/* The start of a manifest. */
#define NAMED(name) "name = " name "\ninterface = 1\npermissions = sql\n"

struct world {
    struct sim *sim;
    struct arena arena;
    struct buffer diary;
    const char *low_disk;
    int64_t clock_jump_us;
    uint32_t jobs;
};

struct node {
    struct world *world;
    struct net *net;
    struct rpc *rpc;
    struct budget budget;
    struct packet_host host;
    struct packets *packets;
};

/* One cluster, whose modules are c0m0, c0m1 and so on. */
void world_start(struct world *world, int seed, uint32_t modules);
void world_end(struct world *world);
struct node *node_of(const struct world *world, uint32_t module);

struct packet make_draft(const char *manifest, const char *code);
/* These two release the packet. The image lives as long as the world. */
struct bytes image_of(struct world *world, struct packet *packet);
struct bytes sign(struct world *world, struct packet *draft);
struct packet decode(struct bytes image);

/* Makes the call as an administrator's connection would, and runs until it is answered. */
MUST_CHECK int world_call(struct world *world, uint32_t module, enum packet_message type,
                          struct bytes request, struct bytes *reply, struct error *err);
/* These three return the family. The last two go through c0m0. */
uint64_t issue_image(struct world *world, uint32_t module, struct bytes image);
uint64_t issue_draft(struct world *world, struct packet *draft);
uint64_t issue(struct world *world, const char *manifest, const char *code);
void recall(struct world *world, uint32_t module, uint64_t family);
struct packet fetch(struct world *world, uint32_t module, uint64_t family);

/* The family's rows of omega.packets, as in "asleep v2; passive v2 to c0m1", with any note. */
const char *listing(struct world *world, uint32_t module, uint64_t family);
/* What was written since this was last called, as in "c0m0 hello; c0m1 hello". */
const char *diary(struct world *world);
