#include "tests/cluster/ledger.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "net/safeguard.h"

#define ENTRY_VALUE ENTRY_FIRST_TXN
/* One apply in this many is held for a while. */
#define HOLD_ODDS 10
#define HOLD_US 2000
#define RETRY_US 20000

#define MUST(call)           \
    do {                     \
        struct error err;    \
        ASSERT((call) == 0); \
    } while (0)

struct operation {
    struct ledger_module *module;
    struct replica_wait wait;
    uint64_t index, time, epoch;
    struct link link;
};

static void require(struct ledger *ledger, bool holds, const char *violation) {
    if (!holds && !ledger->violation)
        ledger->violation = violation;
}

static void locate(void *context, const char *name, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%s", ((struct ledger_module *)context)->disk, name);
}

static void write_file(struct ledger_module *self, const char *name, struct bytes contents) {
    char path[PATH_MAX];
    locate(self, name, path);
    MUST(vfs_replace(io_vfs(self->io), path, contents, &err));
}

static bool read_file(struct ledger_module *self, const char *name, struct arena *arena,
                      struct bytes *out) {
    char path[PATH_MAX];
    struct error err;
    locate(self, name, path);
    return vfs_read_all(io_vfs(self->io), path, arena, out, &err) == 0;
}

static void resume(struct timer *timer) {
    struct ledger_module *self = CONTAINER_OF(timer, struct ledger_module, resume);
    replica_resume(self->replica);
}

static void flush(struct timer *timer) {
    struct ledger_module *self = CONTAINER_OF(timer, struct ledger_module, flush);
    if (self->resume.slot != 0)
        return;
    struct buffer saved = {0};
    replica_save(self->replica, &saved);
    write_file(self, "state", buffer_view(&saved));
    buffer_release(&saved);
    self->flushed_index = replica_applied_index(self->replica);
    replica_trim(self->replica, self->flushed_index);
}

static void apply(void *context, const struct log_entry *entry) {
    struct ledger_module *self = context;
    struct ledger *ledger = self->ledger;
    self->hash = hash_mix(self->hash ^ hash_memory(entry->body.data, entry->body.size)) | 1;
    struct arena arena = {0};
    struct bytes contents;
    ARRAY_FOR_EACH (name, &entry->files) {
        bool is_there = read_file(self, *name, &arena, &contents);
        require(ledger, is_there, "an entry was applied without its file");
        self->hash ^= is_there ? hash_memory(contents.data, contents.size) << 1 : 0;
    }
    arena_release(&arena);
    while (ledger->hashes.count <= entry->index)
        ARRAY_PUSH(NULL, &ledger->hashes, 0);
    uint64_t *agreed = &ledger->hashes.items[entry->index];
    require(ledger, *agreed == 0 || *agreed == self->hash, "two modules applied different entries");
    *agreed = self->hash;
    if (ledger->options.flush_entries &&
        entry->index >= self->flushed_index + ledger->options.flush_entries)
        io_timer_start(self->io, &self->flush, 0, flush);
    if (io_random(self->io) % HOLD_ODDS == 0) {
        replica_hold(self->replica);
        io_timer_start(self->io, &self->resume, io_random(self->io) % HOLD_US, resume);
    }
}

static void save(void *context, struct buffer *out) {
    buffer_u64(out, ((struct ledger_module *)context)->hash);
}

static void load(void *context, struct reader *in) {
    ((struct ledger_module *)context)->hash = reader_u64(in);
}

/* The flush travels as a file, under a name of its own that no later flush overwrites. */
static void *pin(void *context, struct arena *arena, struct state_image *out) {
    struct ledger_module *self = context;
    struct bytes saved;
    ASSERT(read_file(self, "state", arena, &saved));
    char *name = arena_format(arena, "image-%" PRIx64, hash_memory(saved.data, saved.size));
    write_file(self, name, saved);
    out->index = self->flushed_index;
    ARRAY_PUSH(arena, &out->files, name);
    return NULL;
}

static void unpin(void *context UNUSED, void *pinned UNUSED) {
}

static void load_state(struct ledger_module *self, const char *name) {
    struct arena arena = {0};
    struct bytes saved;
    if (read_file(self, name, &arena, &saved)) {
        write_file(self, "state", saved);
        MUST(replica_load(self->replica, saved, &err));
        self->flushed_index = replica_applied_index(self->replica);
    }
    arena_release(&arena);
}

static void install(void *context, const struct state_image *image, struct completion *completion) {
    struct ledger_module *self = context;
    self->ledger->installs++;
    load_state(self, image->files.items[0]);
    complete(completion, 0);
}

static void judge_new_coordinator(struct replica_watcher *watcher) {
    struct ledger_module *self = CONTAINER_OF(watcher, struct ledger_module, watcher);
    struct ledger *ledger = self->ledger;
    uint64_t epoch = replica_epoch(self->replica);
    if (!replica_is_coordinator(self->replica) || epoch < ledger->epoch)
        return;
    require(ledger, epoch > ledger->epoch, "an epoch had two coordinators");
    require(ledger, replica_applied_index(self->replica) > ledger->acknowledged_index,
            "a new coordinator lacks a commit");
    require(ledger, net_clock(self->net) > ledger->confirmed_time,
            "a new coordinator's clock is behind a read point");
    ledger->epoch = epoch;
    ledger->coordinators++;
}

static void *start_module(void *context, struct io *io, const struct config *config,
                          uint32_t module) {
    struct ledger_module *self = NEW(struct ledger_module);
    *self =
        (struct ledger_module){context, io, .disk = config->modules.items[module].disks.items[0],
                               .watcher.role_changed = judge_new_coordinator};
    self->config = *config;
    self->config.arena = (struct arena){0};
    self->config.modules.items =
        arena_copy(&self->config.arena, config->modules.items,
                   config->modules.capacity * sizeof(struct module_config));
    MUST(net_create(io, &self->config, module, &self->net, &err));
    for (enum safeguard safeguard = 0; self->ledger->options.waived >> safeguard; safeguard++)
        if (self->ledger->options.waived >> safeguard & 1)
            net_waive(self->net, safeguard);
    self->rpc = rpc_create(self->net);
    self->files = files_create(self->rpc, &(struct file_host){self, locate, NULL});
    MUST(replica_open(self->rpc, self->files, &self->replica, &err));
    replica_handle(self->replica, ENTRY_VALUE, &(struct entry_handler){self, apply, save, load});
    replica_set_host(self->replica, &(struct state_host){self, pin, unpin, install});
    replica_watch(self->replica, &self->watcher);
    load_state(self, "state");
    replica_start(self->replica);
    return self;
}

static void stop_module(void *context UNUSED, void *instance) {
    struct ledger_module *self = instance;
    LIST_FOR_EACH (operation, &self->operations, struct operation, link)
        free(operation);
    replica_close(self->replica);
    files_destroy(self->files);
    rpc_destroy(self->rpc);
    net_destroy(self->net);
    config_release(&self->config);
    free(self);
}

void ledger_start(struct ledger *ledger, const struct ledger_options *options) {
    *ledger = (struct ledger){.options = *options};
    ledger->sim = sim_create(&(struct sim_options){
        options->seed, 1, options->modules, options->settings, ledger, start_module, stop_module});
    sim_start_all(ledger->sim);
}

void ledger_end(struct ledger *ledger) {
    require(ledger, sim_halts(ledger->sim) == 0, "a module halted");
    sim_destroy(ledger->sim);
    free(ledger->hashes.items);
}

struct ledger_module *ledger_module(const struct ledger *ledger, uint32_t module) {
    return sim_instance(ledger->sim, module);
}

static struct ledger_module *coordinating(const struct ledger *ledger, uint32_t module) {
    struct ledger_module *self = module == NO_MODULE ? NULL : ledger_module(ledger, module);
    return self && replica_is_coordinator(self->replica) ? self : NULL;
}

uint32_t ledger_module_count(const struct ledger *ledger) {
    return sim_config(ledger->sim)->modules.count;
}

static enum standing standing_of(const struct ledger *ledger, uint32_t module) {
    return sim_config(ledger->sim)->modules.items[module].standing;
}

void ledger_reconfigure(struct ledger *ledger, uint32_t module) {
    struct ledger_module *self = ledger_module(ledger, module);
    if (!self)
        return;
    MUST(config_adopt(&self->config, sim_config(ledger->sim), &err));
    net_reconfigure(self->net);
}

void ledger_reconfigure_all(struct ledger *ledger) {
    for (uint32_t module = 0; module < ledger_module_count(ledger); module++)
        ledger_reconfigure(ledger, module);
}

static bool has_wanted_voters(void *context) {
    struct ledger *ledger = context;
    struct ledger_module *coordinator = coordinating(ledger, ledger_coordinator(ledger));
    uint64_t wanted = 0;
    for (uint32_t module = 0; module < ledger_module_count(ledger); module++)
        wanted |= (uint64_t)(standing_of(ledger, module) == STANDING_SERVING) << module;
    return coordinator && replica_voters(coordinator->replica) == wanted &&
           config_revision(&coordinator->config) == config_revision(sim_config(ledger->sim)) &&
           replica_applied_index(coordinator->replica) == replica_last_index(coordinator->replica);
}

bool ledger_await_voters(struct ledger *ledger, uint64_t limit_us) {
    if (!sim_run_until(ledger->sim, has_wanted_voters, ledger, limit_us))
        return false;
    for (uint32_t module = 0; module < ledger_module_count(ledger); module++) {
        if (standing_of(ledger, module) == STANDING_LEAVING) {
            sim_kill(ledger->sim, module);
            sim_set_standing(ledger->sim, module, STANDING_REMOVED);
        }
    }
    return true;
}

uint32_t ledger_coordinator(const struct ledger *ledger) {
    for (uint32_t module = 0; module < ledger_module_count(ledger); module++) {
        struct ledger_module *self = coordinating(ledger, module);
        if (self && replica_epoch(self->replica) == ledger->epoch)
            return module;
    }
    return NO_MODULE;
}

static bool has_coordinator(void *ledger) {
    return ledger_coordinator(ledger) != NO_MODULE;
}

uint32_t ledger_await_coordinator(struct ledger *ledger, uint64_t limit_us) {
    sim_run_until(ledger->sim, has_coordinator, ledger, limit_us);
    return ledger_coordinator(ledger);
}

static bool has_agreement(void *context) {
    struct ledger *ledger = context;
    struct ledger_module *coordinator = coordinating(ledger, ledger_coordinator(ledger));
    for (uint32_t module = 0; coordinator && module < ledger_module_count(ledger); module++) {
        struct ledger_module *self = ledger_module(ledger, module);
        if (self && standing_of(ledger, module) == STANDING_SERVING &&
            (!replica_is_caught_up(self->replica) || self->hash != coordinator->hash ||
             replica_applied_index(self->replica) != replica_last_index(coordinator->replica)))
            return false;
    }
    return coordinator != NULL;
}

bool ledger_await_agreement(struct ledger *ledger, uint64_t limit_us) {
    return sim_run_until(ledger->sim, has_agreement, ledger, limit_us);
}

static struct operation *begin_operation(struct ledger_module *self) {
    struct operation *operation = NEW(struct operation);
    operation->module = self;
    list_append(&self->operations, &operation->link);
    return operation;
}

static void end_operation(struct operation *operation) {
    list_remove(&operation->module->operations, &operation->link);
    free(operation);
}

static void finish_write(struct replica_wait *wait, const struct error *failure) {
    struct operation *operation = CONTAINER_OF(wait, struct operation, wait);
    struct ledger *ledger = operation->module->ledger;
    if (!failure) {
        ledger->acknowledged_index = MAX(ledger->acknowledged_index, operation->index);
        ledger->commits++;
    }
    end_operation(operation);
}

static struct buffer fresh_bytes(struct ledger *ledger, size_t size) {
    struct buffer bytes = {0};
    buffer_u64(&bytes, ++ledger->last_value);
    memset(buffer_reserve(&bytes, size + 1), 0, size);
    bytes.size += size;
    return bytes;
}

static void append(struct ledger_module *self, size_t size, const struct name_list *files) {
    struct operation *operation = begin_operation(self);
    struct buffer body = fresh_bytes(self->ledger, size);
    operation->index = replica_append(self->replica, ENTRY_VALUE, buffer_view(&body), files,
                                      &operation->wait, finish_write);
    buffer_release(&body);
}

void ledger_write(struct ledger *ledger, uint32_t module, size_t size) {
    if (coordinating(ledger, module))
        append(ledger_module(ledger, module), size, NULL);
}

void ledger_write_file(struct ledger *ledger, uint32_t module, size_t size) {
    struct ledger_module *self = coordinating(ledger, module);
    if (!self)
        return;
    struct buffer contents = fresh_bytes(ledger, size);
    char text[NAME_MAX], *name = text;
    snprintf(text, sizeof text, "file-%" PRIu64, ledger->last_value);
    write_file(self, name, buffer_view(&contents));
    buffer_release(&contents);
    append(self, 0, &(struct name_list){.items = &name, .count = 1});
}

static void finish_read(struct replica_wait *wait, const struct error *failure) {
    struct operation *operation = CONTAINER_OF(wait, struct operation, wait);
    struct ledger *ledger = operation->module->ledger;
    if (!failure) {
        require(ledger,
                operation->epoch <= replica_epoch(operation->module->replica) &&
                    replica_commit_index(operation->module->replica) >= operation->index,
                "a deposed coordinator gave a read point");
        ledger->confirmed_time = MAX(ledger->confirmed_time, operation->time);
        ledger->reads++;
    }
    end_operation(operation);
}

void ledger_read(struct ledger *ledger, uint32_t module) {
    struct ledger_module *self = coordinating(ledger, module);
    if (!self)
        return;
    struct operation *operation = begin_operation(self);
    operation->index = ledger->acknowledged_index;
    operation->epoch = ledger->epoch;
    operation->time = net_tick(self->net);
    replica_confirm(self->replica, &operation->wait, finish_read);
}

bool ledger_commit(struct ledger *ledger, uint64_t limit_us) {
    uint32_t commits = ledger->commits;
    for (uint64_t waited_us = 0; ledger->commits == commits && waited_us < limit_us;
         waited_us += RETRY_US) {
        ledger_write(ledger, ledger_coordinator(ledger), 0);
        sim_run(ledger->sim, RETRY_US);
    }
    return ledger->commits > commits;
}

void ledger_rot_log(struct ledger *ledger, uint32_t module, bool is_random) {
    struct vfs *vfs = sim_vfs(ledger->sim, module);
    struct arena arena = {0};
    struct name_list names;
    const char *folder = arena_format(
        &arena, "%s/log", sim_config(ledger->sim)->modules.items[module].disks.items[0]);
    MUST(vfs_list(vfs, folder, &arena, &names, &err));
    if (is_random && names.count > 0)
        names.count = 1 + (uint32_t)sim_random(ledger->sim, names.count);
    for (struct bytes contents = {0}; contents.size == 0 && names.count > 0;) {
        const char *path = arena_format(&arena, "%s/%s", folder, names.items[--names.count]);
        if (!is_random && strcmp(names.items[names.count], "ballot") == 0)
            continue;
        MUST(vfs_read_all(vfs, path, &arena, &contents, &err));
        while (contents.size > 0 && contents.data[contents.size - 1] == 0)
            contents.size--;
        if (contents.size == 0)
            continue;
        size_t offset = is_random ? sim_random(ledger->sim, contents.size) : contents.size - 1;
        struct file *file;
        MUST(vfs_open(vfs, path, FILE_WRITE, &file, &err));
        MUST(file_write(file, offset, &(uint8_t){contents.data[offset] ^ 1}, 1, &err));
        MUST(file_sync(file, &err));
        file_close(file);
    }
    arena_release(&arena);
}
