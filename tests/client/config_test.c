/* omega.conf, from local_create's writing of it to config_read's. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "bench/scratch.h"
#include "tests/support/unit.h"

#define SYSTEM \
    "[system]\nformat = 1\nid = 7\nfragments = 32\nsecret_file = key\npassword_file = key\n"
#define MODULE(name, cluster, port)                                                 \
    "[module " name "]\ncluster = " cluster "\nhost = h\nclient_port = " port "0\n" \
    "peer_port = " port "1\n"

struct folder {
    char path[sizeof "/tmp/omega-config-XXXXXX"];
    char file[PATH_MAX];
};

static const char *path_in(struct folder *folder, const char *name) {
    snprintf(folder->file, sizeof folder->file, "%s/%s", folder->path, name);
    return folder->file;
}

static void put_file(struct folder *folder, const char *name, const char *text) {
    struct error err;
    EXPECT_OK(local_write_file(path_in(folder, name),
                               (struct bytes){(const uint8_t *)text, strlen(text)}, &err));
}

static struct folder make_folder(void) {
    struct folder folder = {.path = "/tmp/omega-config-XXXXXX"};
    ck_assert_ptr_nonnull(mkdtemp(folder.path));
    return folder;
}

static int read_text(const char *text, mode_t key_mode, struct config *out, struct error *err) {
    struct folder folder = make_folder();
    put_file(&folder, "key", "open sesame\n");
    ck_assert_int_eq(chmod(folder.file, key_mode), 0);
    put_file(&folder, "omega.conf", text);
    int rc = config_read(folder.file, out, err);
    ck_assert_int_eq(remove_tree(folder.path, &(struct error){0}), 0);
    return rc;
}

TEST(a_new_system_reads_back_as_it_was_designed) {
    struct error err;
    struct folder folder = make_folder();
    struct local_design design = {.clusters = 5, .modules_per_cluster = 3};
    const char *assignments[] = {"memory_limit=1536 MB", "election=ring", "disks=2", "threads=3",
                                 "write_quorum=3"};
    for (size_t i = 0; i < ARRAY_COUNT(assignments); i++)
        EXPECT_OK(settings_assign(&design.settings, assignments[i], &err));
    EXPECT_OK(local_choose_ports(&design, 19900, &err));
    EXPECT_OK(local_create(folder.path, &design, &err));

    struct config config;
    EXPECT_OK(config_read(path_in(&folder, LOCAL_CONFIG_FILE), &config, &err));
    ck_assert(settings_equal(&config.settings, &design.settings));
    ck_assert_uint_eq(config.settings.memory_limit, (uint64_t)1536 << 20);
    ck_assert_uint_eq(config.cluster_count, 5);
    ck_assert_uint_eq(config.fragment_count, 64);
    ck_assert_int_eq(config_find_module(&config, "c4m2"), 14);
    ck_assert_str_eq(config.modules.items[14].disks.items[1], path_in(&folder, "c4m2/disk1"));
    ck_assert_str_ne(config.secret, config.password);
    config_release(&config);
    EXPECT_OK(remove_tree(folder.path, &err));
}

TEST(defaults_are_filled_in_and_listed_disks_kept) {
    struct error err;
    struct config config;
    EXPECT_OK(
        read_text(SYSTEM MODULE("a", "0", "100") "disk = /x\ndisk = /y\n", 0600, &config, &err));
    ck_assert_str_eq(config.password, "open sesame");
    ck_assert_uint_eq(config.settings.threads, processor_count());
    ck_assert_uint_gt(config.settings.memory_limit, 0);
    ck_assert_uint_eq(config.modules.items[0].disks.count, 2);
    ck_assert_str_eq(config.modules.items[0].disks.items[1], "/y");
    config_release(&config);
}

static const struct {
    const char *text, *message;
} faults[] = {
    {SYSTEM "[settings]\n\nio_method = select\n",
     "omega.conf, line 9: io_method must be one of io_uring, poll, not \"select\""},
    {SYSTEM "[settings]\nthreads = -1\n", "line 8: threads must be a whole number from 1 to 256"},
    {SYSTEM "[settings]\nmemory_limit = 512\n", "line 8: memory_limit must be 64MB or more"},
    {SYSTEM "[settings]\nmemory_limit = 99999999999TB\n", "line 8: memory_limit must be"},
    {SYSTEM "[settings]\nspeed = 11\nthreads = 0\n", "line 8: there is no setting \"speed\""},
    {SYSTEM "nonsense\nformat = 2\n", "line 7: expected NAME = VALUE"},
    {"threads = 1\n", "line 1: \"threads\" must be under [system]"},
    {"[system]\nformat = 2\n", "line 2: the file has format 2"},
    {"[system]\nfragments = 48\n", "line 2: fragments must be a power of two"},
    {"[system]\nformat = 1\n", "[system] lacks id"},
    {SYSTEM, "there is no [module NAME] section"},
    {SYSTEM "[module ../a]\ncluster = 0\n", "line 8: a module's name must be"},
    {SYSTEM "[module a]\ncluster = 0\n", "[module a] lacks host"},
    {SYSTEM MODULE("a", "1", "100"), "cluster 0 has no module"},
    {SYSTEM MODULE("a", "0", "100") MODULE("b", "0", "100"), "modules a and b use the same port"},
    {SYSTEM MODULE("a", "0", "100") "[settings]\nread_quorum = 2\n", "a cluster has only 1"},
};

TEST_EACH(a_fault_is_named_with_its_place, ARRAY_COUNT(faults)) {
    struct error err;
    struct config config;
    EXPECT_ERROR(read_text(faults[_i].text, 0600, &config, &err), SQLSTATE_CONFIG_ERROR);
    ck_assert_msg(strstr(err.message, faults[_i].message) != NULL, "%s", err.message);
}

TEST(a_secret_that_others_can_read_is_refused) {
    struct error err;
    struct config config;
    EXPECT_ERROR(read_text(SYSTEM MODULE("a", "0", "100"), 0644, &config, &err),
                 SQLSTATE_CONFIG_ERROR);
    ck_assert_ptr_nonnull(strstr(err.hint, "chmod 600"));
}

TEST(quorums_are_accepted_exactly_when_they_intersect) {
    struct error err;
    for (uint32_t size = 1; size <= 6; size++) {
        EXPECT_OK(settings_check_quorums(&(struct settings){0}, size, &err));
        for (uint32_t write = 1; write <= size; write++) {
            for (uint32_t read = 1; read <= size; read++) {
                struct settings settings = {.write_quorum = write, .read_quorum = read};
                ck_assert_int_eq(settings_check_quorums(&settings, size, &err) == 0,
                                 2 * write > size && read + write > size);
            }
        }
    }
}
