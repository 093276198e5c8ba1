#include "admin/checkpoint/manifest.h"

#include <inttypes.h>

#include "base/hash.h"
#include "storage/disk.h"

#define MAGIC "OMEGACKP"
#define MAGIC_SIZE 8
#define CHECKSUM_SIZE 8
#define MANIFEST_FORMAT 1

void manifest_describe_system(struct checkpoint_manifest *manifest, const struct config *config,
                              struct arena *arena) {
    const struct settings *settings = &config->settings;
    manifest->config = (struct config){.system_id = config->system_id,
                                       .fragment_count = config->fragment_count,
                                       .cluster_count = config->cluster_count,
                                       .founding_modules = config->founding_modules,
                                       .settings = {.write_quorum = settings->write_quorum,
                                                    .read_quorum = settings->read_quorum,
                                                    .election = settings->election,
                                                    .mutex = settings->mutex,
                                                    .clock_sync = settings->clock_sync}};
    ARRAY_FOR_EACH (module, &config->modules)
        ARRAY_PUSH(arena, &manifest->config.modules,
                   {.name = arena_string(arena, module->name),
                    .cluster = module->cluster,
                    .standing = module->standing});
}

static void write_system(struct buffer *out, const struct config *config) {
    buffer_u64(out, config->system_id);
    buffer_varint(out, config->fragment_count);
    buffer_varint(out, config->cluster_count);
    buffer_varint(out, config->founding_modules);
    buffer_varint(out, config->settings.write_quorum);
    buffer_varint(out, config->settings.read_quorum);
    buffer_varint(out, config->settings.election);
    buffer_varint(out, config->settings.mutex);
    buffer_varint(out, config->settings.clock_sync);
    buffer_varint(out, config->modules.count);
    ARRAY_FOR_EACH (module, &config->modules) {
        buffer_string(out, module->name);
        buffer_varint(out, module->cluster);
        buffer_varint(out, module->standing);
    }
}

/* A module's name becomes that of a folder, and a heading in omega.conf. */
static bool is_plain_name(const char *name) {
    return name[0] != '\0' && name[0] != '.' && strpbrk(name, "/]\r\n") == NULL;
}

static void read_system(struct reader *in, struct arena *arena, struct config *config) {
    config->system_id = reader_u64(in);
    config->fragment_count = reader_below(in, CONFIG_MAX_FRAGMENTS + 1);
    config->cluster_count = reader_below(in, NO_MODULE);
    config->founding_modules = reader_below(in, NO_MODULE);
    config->settings.write_quorum = reader_below(in, NO_MODULE);
    config->settings.read_quorum = reader_below(in, NO_MODULE);
    config->settings.election = reader_below(in, ELECTION_HIRSCHBERG_SINCLAIR + 1);
    config->settings.mutex = reader_below(in, MUTEX_METHOD_COUNT);
    config->settings.clock_sync = reader_below(in, CLOCK_METHOD_COUNT);
    for (uint32_t left = reader_count(in); left > 0; left--) {
        struct module_config module = {.name = reader_string(in, arena)};
        module.cluster = reader_below(in, config->cluster_count);
        module.standing = reader_below(in, STANDING_REMOVED + 1);
        in->failed |= !is_plain_name(module.name);
        ARRAY_PUSH(arena, &config->modules, module);
    }
}

void checkpoint_manifest_encode(struct buffer *out, const struct checkpoint_manifest *manifest) {
    buffer_text(out, MAGIC);
    buffer_varint(out, MANIFEST_FORMAT);
    write_system(out, &manifest->config);
    checkpoint_record_encode(out, &manifest->record);
    buffer_varint(out, manifest->files.count);
    ARRAY_FOR_EACH (file, &manifest->files) {
        buffer_string(out, file->name);
        buffer_varint(out, file->cluster);
        buffer_varint(out, file->size);
        buffer_u64(out, file->checksum);
    }
    buffer_u64(out, hash_memory(out->data, out->size));
}

static void read_files(struct reader *in, struct arena *arena, struct checkpoint_manifest *out) {
    for (uint32_t left = reader_count(in); left > 0; left--) {
        struct checkpoint_file file = {.name = reader_string(in, arena)};
        file.cluster = reader_below(in, out->config.cluster_count);
        file.size = reader_varint(in);
        file.checksum = reader_u64(in);
        enum file_kind kind;
        uint64_t id;
        in->failed |= !file_name_parse(file.name, &kind, &id);
        ARRAY_PUSH(arena, &out->files, file);
    }
}

int checkpoint_manifest_decode(struct bytes bytes, struct arena *arena,
                               struct checkpoint_manifest *out, struct error *err) {
    *out = (struct checkpoint_manifest){0};
    if (bytes.size < MAGIC_SIZE + CHECKSUM_SIZE || memcmp(bytes.data, MAGIC, MAGIC_SIZE) != 0)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "it is not the manifest of a checkpoint");
    size_t size = bytes.size - CHECKSUM_SIZE;
    if (load_be64(bytes.data + size) != hash_memory(bytes.data, size))
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "its checksum is wrong");
    struct reader in = reader_of((struct bytes){bytes.data + MAGIC_SIZE, size - MAGIC_SIZE});
    uint64_t format = reader_varint(&in);
    if (format != MANIFEST_FORMAT)
        return FAIL(err, SQLSTATE_UNSUPPORTED,
                    "it has format %" PRIu64 ", and this version reads format %d", format,
                    MANIFEST_FORMAT);
    read_system(&in, arena, &out->config);
    out->record = checkpoint_record_decode(&in, arena);
    read_files(&in, arena, out);
    ARRAY_FOR_EACH (cluster, &out->record.clusters)
        in.failed |= cluster->coordinator >= out->config.modules.count ||
                     out->config.modules.items[cluster->coordinator].cluster != cluster->cluster;
    return reader_done(&in) ? 0 : FAIL(err, SQLSTATE_DATA_CORRUPTED, "it is malformed");
}
