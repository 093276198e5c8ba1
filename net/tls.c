#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>

struct tls_context {
    SSL_CTX *ssl;
    uint8_t end_point[EVP_MAX_MD_SIZE];
    unsigned end_point_size;
};

struct tls {
    SSL *ssl;
    struct buffer output;
};

/* Also empties this thread's queue of errors, which OpenSSL's next call relies on. */
static const char *take_reason(void) {
    unsigned long code = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    ERR_clear_error();
    return reason ?: "the other side ended the session";
}

static int unusable(const char *path, const char *reason, struct error *err) {
    return FAIL(err, SQLSTATE_CONFIG_ERROR, "could not use \"%s\": %s", path, reason);
}

static bool names_host(X509 *certificate, const char *host) {
    return X509_check_ip_asc(certificate, host, 0) == 1 ||
           X509_check_host(certificate, host, 0, 0, NULL) == 1;
}

/* What its peers would refuse, a module had better say itself. */
static int check_certificate(SSL_CTX *ssl, const char *path, const char *host, struct error *err) {
    X509 *certificate = SSL_CTX_get0_certificate(ssl);
    STACK_OF(X509) *chain = NULL;
    SSL_CTX_get0_chain_certs(ssl, &chain);
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    ASSERT(check && X509_STORE_CTX_init(check, SSL_CTX_get_cert_store(ssl), certificate, chain));
    bool is_valid = X509_verify_cert(check) == 1;
    int problem = X509_STORE_CTX_get_error(check);
    X509_STORE_CTX_free(check);
    if (!is_valid)
        return unusable(path, X509_verify_cert_error_string(problem), err);
    if (!names_host(certificate, host))
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "\"%s\" is not a certificate for %s", path, host);
    return 0;
}

static int load_files(SSL_CTX *ssl, const struct tls_files *files, struct error *err) {
    if (SSL_CTX_load_verify_file(ssl, files->authority) != 1)
        return unusable(files->authority, take_reason(), err);
    if (SSL_CTX_use_certificate_chain_file(ssl, files->certificate) != 1)
        return unusable(files->certificate, take_reason(), err);
    if (SSL_CTX_use_PrivateKey_file(ssl, files->key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(ssl) != 1)
        return unusable(files->key, take_reason(), err);
    return 0;
}

static void hash_certificate(struct tls_context *context) {
    X509 *certificate = SSL_CTX_get0_certificate(context->ssl);
    int digest = NID_undef;
    X509_get_signature_info(certificate, &digest, NULL, NULL, NULL);
    if (digest != NID_undef)
        X509_digest(certificate, EVP_get_digestbynid(digest), context->end_point,
                    &context->end_point_size);
}

int tls_context_open(const struct tls_files *files, const char *host, struct tls_context **out,
                     struct error *err) {
    int rc = 0;
    struct tls_context *context = NEW(struct tls_context);
    SSL_CTX *ssl = context->ssl = SSL_CTX_new(TLS_method());
    ASSERT(ssl);
    SSL_CTX_set_min_proto_version(ssl, TLS1_2_VERSION);
    SSL_CTX_set_options(ssl, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(ssl, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(ssl, 0);
    SSL_CTX_set_mode(ssl, SSL_MODE_RELEASE_BUFFERS);
    TRY(load_files(ssl, files, err));
    TRY(check_certificate(ssl, files->certificate, host, err));
    hash_certificate(context);
    *out = context;
out:
    if (rc != 0)
        tls_context_close(context);
    return rc;
}

void tls_context_close(struct tls_context *context) {
    if (context)
        SSL_CTX_free(context->ssl);
    free(context);
}

struct bytes tls_end_point(const struct tls_context *context) {
    return (struct bytes){context->end_point, context->end_point_size};
}

struct tls *tls_start(const struct tls_context *context, enum tls_side side) {
    struct tls *tls = NEW(struct tls);
    BIO *in = BIO_new(BIO_s_mem()), *out = BIO_new(BIO_s_mem());
    tls->ssl = SSL_new(context->ssl);
    ASSERT(tls->ssl && in && out);
    SSL_set_bio(tls->ssl, in, out);
    if (side != TLS_FOR_CLIENT) {
        SSL_set_min_proto_version(tls->ssl, TLS1_3_VERSION);
        SSL_set_verify(tls->ssl, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    }
    if (side == TLS_SPEAKS_FIRST)
        SSL_set_connect_state(tls->ssl);
    else
        SSL_set_accept_state(tls->ssl);
    return tls;
}

void tls_end(struct tls *tls) {
    if (!tls)
        return;
    SSL_free(tls->ssl);
    buffer_release(&tls->output);
    free(tls);
}

static int finish_call(struct tls *tls, bool succeeded, struct error *err) {
    BIO *out = SSL_get_wbio(tls->ssl);
    char *data = NULL;
    long size = BIO_get_mem_data(out, &data);
    if (size > 0) {
        buffer_put(&tls->output, data, (size_t)size);
        (void)BIO_reset(out);
    }
    if (succeeded)
        return buffer_check(&tls->output, err);
    return FAIL(err, tls_is_ready(tls) ? SQLSTATE_CONNECTION_FAILURE : SQLSTATE_PROTOCOL_VIOLATION,
                "TLS failed: %s", take_reason());
}

int tls_decrypt(struct tls *tls, struct bytes received, struct buffer *plain, struct error *err) {
    ERR_clear_error();
    size_t size = 0, before = plain->size;
    if (received.size > 0 &&
        !BIO_write_ex(SSL_get_rbio(tls->ssl), received.data, received.size, &size))
        return finish_call(tls, false, err);
    for (;; plain->size += size) {
        uint8_t *to = buffer_reserve(plain, SSL3_RT_MAX_PLAIN_LENGTH);
        PROPAGATE(buffer_check(plain, err));
        if (!SSL_read_ex(tls->ssl, to, SSL3_RT_MAX_PLAIN_LENGTH, &size))
            break;
    }
    /* What came before the other side's goodbye still counts. */
    int state = SSL_get_error(tls->ssl, 0);
    return finish_call(tls,
                       state == SSL_ERROR_WANT_READ ||
                           (state == SSL_ERROR_ZERO_RETURN && plain->size > before),
                       err);
}

int tls_encrypt(struct tls *tls, struct bytes plain, struct error *err) {
    size_t size = 0;
    return finish_call(tls, SSL_write_ex(tls->ssl, plain.data, plain.size, &size), err);
}

struct buffer *tls_output(struct tls *tls) {
    return &tls->output;
}

bool tls_is_ready(const struct tls *tls) {
    return SSL_is_init_finished(tls->ssl);
}

bool tls_peer_is(const struct tls *tls, const char *host) {
    X509 *certificate = SSL_get0_peer_certificate(tls->ssl);
    return certificate && names_host(certificate, host);
}
