#include "packet/draft.h"

#include <ini.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/settings.h"
#include "packet/sandbox.h"

struct manifest_parser {
    struct charter *charter;
    struct error *err;
    bool has_failed;
};

static int parse_set(const char *key, const char *value, const char *const *names, uint32_t *out,
                     struct error *err) {
    int rc = 0;
    char *words = memory_string(value), *rest = NULL;
    for (char *word = strtok_r(words, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
        uint32_t bit;
        TRY(settings_parse_choice(key, word, names, &bit, err));
        *out |= 1u << bit;
    }
out:
    free(words);
    return rc;
}

static int parse_count(const char *key, const char *value, uint32_t most, uint32_t *out,
                       struct error *err) {
    uint64_t count;
    PROPAGATE(settings_parse_count(key, value, 1, most, &count, err));
    *out = (uint32_t)count;
    return 0;
}

static int set_key(struct charter *charter, const char *key, const char *value, struct error *err) {
    if (strcmp(key, "name") == 0) {
        snprintf(charter->name, sizeof charter->name, "%s", value);
        if (packet_name_is_valid(value))
            return 0;
        return FAIL(err, SQLSTATE_CONFIG_ERROR,
                    "name must be up to %d letters, digits, dots, _ and -, not \"%s\"",
                    PACKET_NAME_SIZE - 1, value);
    }
    if (strcmp(key, "interface") == 0)
        return parse_count(key, value, INT32_MAX, &charter->interface, err);
    if (strcmp(key, "permissions") == 0)
        return parse_set(key, value, permission_names, &charter->permissions, err);
    if (strcmp(key, "sensors") == 0)
        return parse_set(key, value, sensor_names, &charter->sensors, err);
    if (strcmp(key, "hops") == 0)
        return parse_count(key, value, PACKET_MOST_HOPS, &charter->most_hops, err);
    if (strcmp(key, "lifetime_s") == 0)
        return parse_count(key, value, PACKET_MOST_LIFETIME_S, &charter->lifetime_s, err);
    if (strcmp(key, "gather") == 0) {
        uint32_t choice;
        PROPAGATE(
            settings_parse_choice(key, value, (const char *[]){"no", "yes", NULL}, &choice, err));
        charter->gathers = choice;
        return 0;
    }
    error_set(err, SQLSTATE_CONFIG_ERROR, "there is no key \"%s\"", key);
    error_hint(err,
               "The keys are name, interface, permissions, sensors, hops, lifetime_s and gather.");
    return -1;
}

static int on_key(void *context, UNUSED const char *section, const char *key, const char *value) {
    struct manifest_parser *parser = context;
    if (!parser->has_failed)
        parser->has_failed = set_key(parser->charter, key, value, parser->err) != 0;
    return !parser->has_failed;
}

static int parse_manifest(const char *text, struct charter *out, struct error *err) {
    *out =
        (struct charter){.most_hops = PACKET_DEFAULT_HOPS, .lifetime_s = PACKET_DEFAULT_LIFETIME_S};
    struct manifest_parser parser = {out, err, false};
    int bad_line = ini_parse_string(text, on_key, &parser);
    if (parser.has_failed)
        return -1;
    if (bad_line != 0)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "line %d is not NAME = VALUE", bad_line);
    if (out->name[0] == '\0' || out->interface == 0)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "it lacks %s",
                    out->name[0] == '\0' ? "name" : "interface");
    return 0;
}

static int check_code(const char *path, struct bytes code, struct error *err) {
    if (code.size > PACKET_MOST_CODE)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "%s has more than 1 MB of code", path);
    return sandbox_check_syntax(path, code, err);
}

int draft_begin(const char *manifest, struct bytes code, struct packet *out, struct error *err) {
    *out = (struct packet){0};
    if (parse_manifest(manifest, &out->charter, err) != 0)
        return error_prefix(err, MANIFEST_FILE);
    PROPAGATE(check_code(START_UP_FILE, code, err));
    buffer_put(&out->code, code.data, code.size);
    return buffer_check(&out->code, err);
}

static int check_nested(const char *path, struct bytes image, struct error *err) {
    struct packet nested;
    int rc = packet_decode(image, NULL, &nested, err);
    packet_release(&nested);
    return rc == 0 ? 0 : error_prefix(err, "%s", path);
}

int draft_add(struct packet *draft, const char *path, struct bytes bytes, struct error *err) {
    const char *ending = strrchr(path, '.') ?: "";
    enum item_kind kind = strcmp(ending, ".lua") == 0      ? ITEM_CODE
                          : strcmp(ending, ".sql") == 0    ? ITEM_QUERY
                          : strcmp(ending, ".packet") == 0 ? ITEM_PACKET
                                                           : ITEM_FILE;
    if (kind == ITEM_CODE)
        PROPAGATE(check_code(path, bytes, err));
    if (kind == ITEM_PACKET)
        PROPAGATE(check_nested(path, bytes, err));
    bool has_changed;
    return repository_put(&draft->repository, path, kind, bytes, "", &has_changed, err);
}
