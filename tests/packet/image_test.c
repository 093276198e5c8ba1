/* Repositories, images, signatures and manifests. */
#include "base/hash.h"
#include "packet/signature.h"
#include "tests/packet/world.h"

static void put(struct packet *packet, const char *path, const char *text, const char *origin) {
    struct error err;
    EXPECT_OK(repository_put(&packet->repository, path, ITEM_FILE, bytes_of_text(text), origin,
                             &(bool){false}, &err));
}

static struct packet sample(void) {
    struct error err;
    struct packet draft = make_draft(NAMED("sample"), "omega.sql('ran')");
    EXPECT_OK(draft_add(&draft, "lib/tools.lua", bytes_of_text("return 1"), &err));
    EXPECT_OK(draft_add(&draft, "data", bytes_of_text("original"), &err));
    return draft;
}

TEST(equal_items_are_stored_and_sent_once) {
    struct world world;
    struct error err;
    world_start(&world, 1, 1);
    /* Longer than LZ4 looks back, so compression cannot hide a second copy. */
    enum { SIZE = 200000 };
    uint8_t *noise = arena_take(&world.arena, SIZE);
    for (size_t i = 0; i < SIZE; i++)
        noise[i] = (uint8_t)hash_mix(i);
    struct packet draft = make_draft(NAMED("twins"), "");
    EXPECT_OK(draft_add(&draft, "a/one", (struct bytes){noise, SIZE}, &err));
    EXPECT_OK(draft_add(&draft, "b/two", (struct bytes){noise, SIZE}, &err));
    struct bytes image = image_of(&world, &draft);
    ck_assert_uint_lt(image.size, SIZE + SIZE / 10);

    struct packet packet = decode(image);
    ck_assert_uint_eq(packet.repository.size, SIZE);
    put(&packet, "a/one", "changed", "c0m1");
    const struct item *one = repository_find(&packet.repository, "a/one");
    const struct item *two = repository_find(&packet.repository, "b/two");
    ck_assert(one->version == 2 && two->version == 1);
    ck_assert_str_eq(one->origin, "c0m1");
    ck_assert_mem_eq(two->content->data, noise, SIZE);
    packet_release(&packet);
    world_end(&world);
}

TEST(a_path_cannot_leave_its_folder_or_be_an_item_and_a_folder) {
    struct error err;
    struct packet draft = sample();
    const char *paths[] = {"",   "/etc", "../up", "a/../b",  "a//b",
                           "a/", "a b",  "lib",   ".hidden", "data/below"};
    for (size_t i = 0; i < ARRAY_COUNT(paths); i++)
        EXPECT_ERROR(draft_add(&draft, paths[i], bytes_of_text("x"), &err), "22023");
    packet_release(&draft);
}

TEST(the_higher_version_wins_and_then_the_higher_id) {
    const struct {
        uint64_t version, id;
        const char *winner;
    } rivals[] = {{4, 99, "own"}, {6, 1, "rival"}, {5, 49, "own"}, {5, 51, "rival"}};
    for (size_t i = 0; i < ARRAY_COUNT(rivals); i++) {
        struct error err;
        struct packet own = {.version = 5, .id = 50};
        struct packet rival = {.version = rivals[i].version, .id = rivals[i].id};
        bool has_gathered = false;
        put(&own, "own", "", "");
        put(&rival, "rival", "", "");
        EXPECT_OK(packet_meet(&own, &rival, &has_gathered, &err));
        ck_assert(!has_gathered && own.repository.items.count == 1);
        ck_assert_str_eq(own.repository.items.items[0].path, rivals[i].winner);
        packet_release(&own);
        packet_release(&rival);
    }
}

static void expect_refusal(struct world *world, struct bytes image, const char *sqlstate,
                           const char *words) {
    struct error err;
    struct bytes reply;
    EXPECT_ERROR(world_call(world, 0, CALL_PACKET_ISSUE, image, &reply, &err), sqlstate);
    ck_assert_msg(strstr(err.message, words), "%s", err.message);
    ck_assert_str_eq(diary(world), "");
}

static void alter(struct packet *packet, int how) {
    struct error err;
    if (how == 0)
        buffer_text(&packet->code, " ");
    if (how == 1)
        EXPECT_OK(draft_add(packet, "lib/tools.lua", bytes_of_text("return 2"), &err));
    if (how == 2)
        EXPECT_OK(draft_add(packet, "extra.lua", bytes_of_text(""), &err));
    packet->charter.permissions |= (uint32_t)(how == 3) << PERMISSION_SETTINGS;
    packet->charter.lifetime_s += how == 4;
    packet->charter.most_hops += how == 5;
    packet->charter.family += how == 6;
}

TEST_EACH(altered_code_or_charter_is_refused_from_a_client_and_from_a_peer, 7) {
    struct world world;
    struct error err;
    world_start(&world, 1, 1);
    struct packet packet = sample();
    packet = decode(sign(&world, &packet));
    alter(&packet, _i);
    struct bytes image = image_of(&world, &packet), reply;
    expect_refusal(&world, image, "42501", "was altered");

    struct buffer parcel = {0};
    buffer_varint(&parcel, 0);
    buffer_u64(&parcel, 1);
    buffer_put(&parcel, image.data, image.size);
    EXPECT_ERROR(world_call(&world, 0, CALL_PACKET_DELIVER, buffer_view(&parcel), &reply, &err),
                 "42501");
    buffer_release(&parcel);
    world_end(&world);
}

TEST(only_an_intact_packet_of_this_system_gets_in_and_only_once) {
    struct world world;
    struct error err;
    world_start(&world, 1, 1);
    struct packet packet = sample();
    expect_refusal(&world, image_of(&world, &packet), "42501", "is not signed");

    struct config other = *sim_config(world.sim);
    other.secret = "another secret";
    packet = sample();
    EXPECT_OK(packet_sign(&packet, &other, "c0m0", host_now_us(&node_of(&world, 0)->host), &err));
    expect_refusal(&world, image_of(&world, &packet), "42501", "another system");

    packet = make_draft("name = future\ninterface = 2\n", "");
    expect_refusal(&world, sign(&world, &packet), "0A000", "needs interface 2");

    packet = make_draft(NAMED("brief") "lifetime_s = 1\n", "");
    struct bytes image = sign(&world, &packet);
    sim_run(world.sim, 2 * SECOND_US);
    expect_refusal(&world, image, "55000", "lifetime");

    packet = sample();
    image = sign(&world, &packet);
    packet = decode(image);
    put(&packet, "data", "forged", "c0m0");
    expect_refusal(&world, image_of(&world, &packet), "42501", "altered after");

    issue_image(&world, 0, image);
    ck_assert_str_eq(diary(&world), "c0m0 ran");
    expect_refusal(&world, image, "42710", "already");
    world_end(&world);
}

TEST(any_changed_or_missing_byte_of_an_image_is_noticed) {
    struct world world;
    struct error err;
    world_start(&world, 1, 1);
    struct packet packet = sample();
    struct bytes image = sign(&world, &packet);
    uint8_t *bytes = arena_copy(&world.arena, image.data, image.size);
    for (size_t i = 0; i < image.size; i++) {
        EXPECT_ERROR(packet_decode((struct bytes){bytes, i}, NULL, &packet, &err), "XX001");
        bytes[i] ^= 1;
        EXPECT_ERROR(packet_decode((struct bytes){bytes, image.size}, NULL, &packet, &err),
                     "XX001");
        bytes[i] ^= 1;
    }
    world_end(&world);
}

TEST(a_mistake_in_a_manifest_or_in_code_is_named) {
    const char *cases[][3] = {
        {"interface = 1", "", "lacks name"},
        {"name = a", "", "lacks interface"},
        {"name = a b\ninterface = 1", "", "name must be"},
        {NAMED("a") "sensors = start, rain", "", "not \"rain\""},
        {NAMED("a") "colour = red", "", "no key \"colour\""},
        {NAMED("a") "hops = 0", "", "hops must be"},
        {NAMED("a") "gather", "", "line 4"},
        {NAMED("a"), "\nif then", "main.lua:2:"},
        {NAMED("a"), "\x1bLua", "binary chunk"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        struct error err;
        struct packet draft;
        ck_assert(draft_begin(cases[i][0], bytes_of_text(cases[i][1]), &draft, &err) != 0);
        ck_assert_msg(strstr(err.message, cases[i][2]), "%s", err.message);
        packet_release(&draft);
    }
}
