#include "client/hosts/certificates.h"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include "base/vfs.h"
#include "client/local/system.h"

#define AUTHORITY_KEY_FILE "ca.key"

/* It is valid from a day ago, as the hosts' clocks may be behind. */
enum { VALID_DAYS = 3650, DAYS_OF_SLACK = 1 };

struct signer {
    EVP_PKEY *key;
    X509 *certificate;
};

static void signer_release(struct signer *signer) {
    EVP_PKEY_free(signer->key);
    X509_free(signer->certificate);
}

static void extend(X509 *certificate, X509 *issuer, int kind, const char *value) {
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, kind, value);
    ASSERT(extension && X509_add_ext(certificate, extension, -1));
    X509_EXTENSION_free(extension);
}

/* With a new key. An authority is its own issuer, and gives NULL. */
static struct signer draft(const char *kind, X509 *issuer, struct arena *arena) {
    struct signer made = {EVP_EC_gen("P-256"), X509_new()};
    X509 *certificate = made.certificate;
    uint64_t serial = 0;
    ASSERT(made.key && certificate && RAND_bytes((uint8_t *)&serial, sizeof serial) == 1);
    const char *name = arena_format(arena, "Omega %s %016llx", kind, (unsigned long long)serial);
    issuer = issuer ?: certificate;
    ASSERT(X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial) &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), -DAYS_OF_SLACK, 0, NULL) &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), VALID_DAYS, 0, NULL) &&
           X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                      (const uint8_t *)name, -1, -1, 0) &&
           X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
           X509_set_pubkey(certificate, made.key));
    extend(certificate, issuer, NID_subject_key_identifier, "hash");
    return made;
}

static void name_host(X509 *certificate, const char *host) {
    ASN1_OCTET_STRING *address = a2i_IPADDRESS(host);
    GENERAL_NAME *name = a2i_GENERAL_NAME(NULL, NULL, NULL, address ? GEN_IPADD : GEN_DNS, host, 0);
    GENERAL_NAMES *names = GENERAL_NAMES_new();
    ASSERT(name && names && sk_GENERAL_NAME_push(names, name) &&
           X509_add1_ext_i2d(certificate, NID_subject_alt_name, names, 0, X509V3_ADD_DEFAULT) == 1);
    GENERAL_NAMES_free(names);
    ASN1_OCTET_STRING_free(address);
}

/* Writes the key, or if that is NULL the certificate. */
static int save(const char *folder, const char *name, EVP_PKEY *key, X509 *certificate,
                struct arena *arena, struct error *err) {
    BIO *text = BIO_new(BIO_s_mem());
    ASSERT(text && (key ? PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL)
                        : PEM_write_bio_X509(text, certificate)));
    char *data = NULL;
    size_t size = (size_t)BIO_get_mem_data(text, &data);
    int rc = local_write_file(arena_format(arena, "%s/%s", folder, name),
                              (struct bytes){(const uint8_t *)data, size}, err);
    BIO_free(text);
    return rc;
}

static int make_authority(const char *folder, struct arena *arena, struct signer *out,
                          struct error *err) {
    *out = draft("authority", NULL, arena);
    extend(out->certificate, out->certificate, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
    extend(out->certificate, out->certificate, NID_key_usage, "critical,keyCertSign");
    ASSERT(X509_sign(out->certificate, out->key, EVP_sha256()));
    PROPAGATE(save(folder, AUTHORITY_KEY_FILE, out->key, NULL, arena, err));
    return save(folder, HOST_TLS_FILES.authority, NULL, out->certificate, arena, err);
}

static int open_authority(const char *folder, struct arena *arena, struct signer *out,
                          struct error *err) {
    const char *path = arena_format(arena, "%s/%s", folder, HOST_TLS_FILES.authority);
    const char *key_path = arena_format(arena, "%s/" AUTHORITY_KEY_FILE, folder);
    if (access(path, F_OK) != 0)
        return make_authority(folder, arena, out, err);
    struct bytes certificate, key;
    PROPAGATE(vfs_read_all(vfs_system(), path, arena, &certificate, err));
    PROPAGATE(vfs_read_all(vfs_system(), key_path, arena, &key, err));
    BIO *text = BIO_new_mem_buf(certificate.data, (int)certificate.size);
    out->certificate = text ? PEM_read_bio_X509(text, NULL, NULL, NULL) : NULL;
    BIO_free(text);
    text = BIO_new_mem_buf(key.data, (int)key.size);
    out->key = text ? PEM_read_bio_PrivateKey(text, NULL, NULL, NULL) : NULL;
    BIO_free(text);
    if (out->certificate && out->key && X509_check_private_key(out->certificate, out->key))
        return 0;
    return FAIL(err, SQLSTATE_CONFIG_ERROR, "\"%s\" and \"%s\" are not a certificate and its key",
                path, key_path);
}

int certificate_issue(const char *authority_folder, const char *host, const char *host_folder,
                      struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    struct signer authority = {0}, own = {0};
    TRY(open_authority(authority_folder, &arena, &authority, err));
    X509 *issuer = authority.certificate;
    own = draft("host", issuer, &arena);
    extend(own.certificate, issuer, NID_authority_key_identifier, "keyid");
    extend(own.certificate, issuer, NID_basic_constraints, "critical,CA:FALSE");
    extend(own.certificate, issuer, NID_key_usage, "critical,digitalSignature");
    extend(own.certificate, issuer, NID_ext_key_usage, "serverAuth,clientAuth");
    name_host(own.certificate, host);
    ASSERT(X509_sign(own.certificate, authority.key, EVP_sha256()));
    TRY(save(host_folder, HOST_TLS_FILES.key, own.key, NULL, &arena, err));
    TRY(save(host_folder, HOST_TLS_FILES.certificate, NULL, own.certificate, &arena, err));
    TRY(save(host_folder, HOST_TLS_FILES.authority, NULL, issuer, &arena, err));
out:
    signer_release(&own);
    signer_release(&authority);
    arena_release(&arena);
    return rc;
}
