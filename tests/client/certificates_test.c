/* The certificates that omega init makes, in sessions whose bytes arrive one at a time. */
#include "client/hosts/certificates.h"

#include <stdlib.h>
#include <unistd.h>

#include "net/tls.h"
#include "tests/support/unit.h"

struct pair {
    struct tls_context *contexts[2];
    struct tls *sessions[2];
    struct buffer received[2];
};

static const char *const hosts[] = {"db1.example", "2001:db8::1"};

static struct pair open_pair(bool shares_authority) {
    struct pair pair = {0};
    struct arena arena = {0};
    struct error err;
    char folder[] = "/tmp/omega-test-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(folder));
    struct tls_files files = {arena_format(&arena, "%s/ca.crt", folder),
                              arena_format(&arena, "%s/host.crt", folder),
                              arena_format(&arena, "%s/host.key", folder)};
    for (int i = 0; i < 2; i++) {
        if (!shares_authority)
            unlink(files.authority);
        EXPECT_OK(certificate_issue(folder, hosts[i], folder, &err));
        EXPECT_OK(tls_context_open(&files, hosts[i], &pair.contexts[i], &err));
        pair.sessions[i] =
            tls_start(pair.contexts[i], i == 0 ? TLS_SPEAKS_FIRST : TLS_SPEAKS_SECOND);
    }
    unlink(files.authority);
    unlink(files.certificate);
    unlink(files.key);
    unlink(arena_format(&arena, "%s/ca.key", folder));
    ck_assert_int_eq(rmdir(folder), 0);
    arena_release(&arena);
    EXPECT_OK(tls_decrypt(pair.sessions[0], (struct bytes){0}, &pair.received[0], &err));
    return pair;
}

static void close_pair(struct pair *pair) {
    for (int i = 0; i < 2; i++) {
        tls_end(pair->sessions[i]);
        tls_context_close(pair->contexts[i]);
        buffer_release(&pair->received[i]);
    }
}

static int deliver_all(struct pair *pair, struct error *err) {
    for (int from = 0; tls_output(pair->sessions[from])->size > 0; from = !from) {
        struct buffer *output = tls_output(pair->sessions[from]);
        for (size_t i = 0; i < output->size; i++)
            PROPAGATE(tls_decrypt(pair->sessions[!from], (struct bytes){output->data + i, 1},
                                  &pair->received[!from], err));
        output->size = 0;
    }
    return 0;
}

TEST(two_hosts_of_one_authority_know_each_other_and_notice_a_changed_byte) {
    struct pair pair = open_pair(true);
    struct error err;
    EXPECT_OK(deliver_all(&pair, &err));
    for (int i = 0; i < 2; i++) {
        ck_assert(tls_is_ready(pair.sessions[i]));
        ck_assert(tls_peer_is(pair.sessions[i], hosts[!i]));
        ck_assert(!tls_peer_is(pair.sessions[i], hosts[i]));
    }
    struct bytes text = {(const uint8_t *)"a private row", sizeof "a private row"};
    struct buffer *output = tls_output(pair.sessions[0]);
    EXPECT_OK(tls_encrypt(pair.sessions[0], text, &err));
    ck_assert_ptr_null(memmem(output->data, output->size, text.data, text.size));
    EXPECT_OK(deliver_all(&pair, &err));
    ck_assert_str_eq((const char *)pair.received[1].data, "a private row");

    EXPECT_OK(tls_encrypt(pair.sessions[0], text, &err));
    output->data[output->size / 2] ^= 1;
    ck_assert_int_ne(deliver_all(&pair, &err), 0);
    ck_assert_uint_eq(pair.received[1].size, text.size);
    close_pair(&pair);
}

TEST(hosts_of_two_authorities_never_finish_the_handshake) {
    struct pair pair = open_pair(false);
    struct error err;
    EXPECT_ERROR(deliver_all(&pair, &err), SQLSTATE_PROTOCOL_VIOLATION);
    ck_assert(!tls_is_ready(pair.sessions[0]) && !tls_is_ready(pair.sessions[1]));
    close_pair(&pair);
}
