/* checkpoint and restore. */
#include <time.h>

#include "base/clock.h"
#include "cli/command.h"
#include "client/checkpoint/checkpoint.h"
#include "client/display.h"

#define MOST_KEPT 1000

static const char *time_of(const struct checkpoint_manifest *manifest, struct arena *arena) {
    time_t seconds = manifest->record.taken_wall_us / 1000000;
    struct tm utc;
    char text[64] = "";
    if (gmtime_r(&seconds, &utc))
        strftime(text, sizeof text, "%F %T UTC", &utc);
    return arena_string(arena, text);
}

/* Names every file that is missing or damaged. */
static int read_verified(const struct archive *archive, uint32_t number, struct arena *arena,
                         struct checkpoint_manifest *out, struct error *err) {
    PROPAGATE(archive_read(archive, number, arena, out, err));
    struct name_list problems = archive_verify(archive, out, arena);
    ARRAY_FOR_EACH (problem, &problems)
        fprintf(stderr, "omega: %s\n", *problem);
    if (problems.count > 0)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED,
                    "checkpoint %u cannot be restored: %u of its %u files %s missing or damaged",
                    number, problems.count, out->files.count, problems.count == 1 ? "is" : "are");
    return 0;
}

static int verify_folder(const char *folder, struct arena *arena, struct error *err) {
    struct archive archive = {vfs_system(), folder};
    struct id_list numbers;
    bool has_failed = false;
    PROPAGATE(archive_list(&archive, arena, &numbers, err));
    ARRAY_FOR_EACH (number, &numbers) {
        struct checkpoint_manifest manifest;
        if (read_verified(&archive, *number, arena, &manifest, err) != 0) {
            print_error(err);
            has_failed = true;
            continue;
        }
        uint64_t bytes = 0;
        ARRAY_FOR_EACH (file, &manifest.files)
            bytes += file->size;
        printf("Checkpoint %u of %s is whole: %u files, %s.\n", *number, time_of(&manifest, arena),
               manifest.files.count, display_bytes(arena, (double)bytes));
    }
    return has_failed ? FAIL(err, SQLSTATE_REPORTED, "the folder is damaged") : 0;
}

static int run_checkpoint(struct arguments *arguments, struct error *err) {
    struct arena *arena = &arguments->arena;
    const char *verified = arguments_text(arguments, "verify");
    struct checkpoint_copy copy = {
        .folder = arguments_text(arguments, "to"), .keep = 1, .shows_progress = true};
    if (verified && arguments->operand_count == 0 && arguments->flags.count == 1)
        return verify_folder(verified, arena, err);
    if (verified || !copy.folder || arguments->operand_count == 0)
        return FAIL(err, SQLSTATE_MISUSE,
                    "give a TARGET and --to FOLDER, or --verify FOLDER alone");
    copy.target = arguments->operands[0];
    PROPAGATE(arguments_count(arguments, "keep", 1, MOST_KEPT, &copy.keep, err));
    uint64_t start_us = monotonic_us();
    PROPAGATE(checkpoint_copy(&copy, err));
    const struct archive_totals *totals = &copy.totals;
    printf("Checkpoint %u is in %s: %u files, %s. Fetched %u of them, %s, in %.2f s.\n",
           totals->number, copy.folder, totals->file_count,
           display_bytes(arena, (double)totals->bytes), totals->files_fetched,
           display_bytes(arena, (double)totals->bytes_fetched),
           (double)(monotonic_us() - start_us) / 1e6);
    return 0;
}

const struct command checkpoint_command = {
    .name = "checkpoint",
    .operands = "[TARGET]",
    .least_operands = 0,
    .most_operands = 1,
    .summary = "Take a checkpoint of a running system and copy it to a folder, or check a copy",
    .flags = (const struct flag[]){{"to", "FOLDER", "where it goes; only new files are fetched", 0},
                                   {"keep", "N", "checkpoints that stay in the folder (1)", 0},
                                   {"verify", "FOLDER", "read every file there, and take none", 0},
                                   {0}},
    .examples = "  omega checkpoint db --to backup --keep 7\n"
                "  omega checkpoint --verify backup\n",
    .run = run_checkpoint,
};

static int run_restore(struct arguments *arguments, struct error *err) {
    struct arena *arena = &arguments->arena;
    struct archive archive = {vfs_system(), arguments->operands[0]};
    uint32_t port = 0, number = 0;
    PROPAGATE(arguments_count(arguments, "port", 1, UINT16_MAX, &port, err));
    PROPAGATE(arguments_count(arguments, "number", 1, UINT32_MAX, &number, err));
    struct id_list numbers;
    PROPAGATE(archive_list(&archive, arena, &numbers, err));
    number = number != 0 ? number : numbers.items[numbers.count - 1];
    if (id_list_find(&numbers, number) < 0)
        return FAIL(err, SQLSTATE_UNDEFINED_FILE, "\"%s\" has no checkpoint %u: its latest is %u",
                    archive.folder, number, numbers.items[numbers.count - 1]);
    struct checkpoint_manifest manifest;
    if (read_verified(&archive, number, arena, &manifest, err) != 0) {
        if (numbers.count > 1)
            error_hint(err, "The folder has others; --number picks one.");
        return -1;
    }
    struct restore_options options = {arguments->operands[1], (uint16_t)port,
                                      manifest.config.settings};
    PROPAGATE(arguments_settings(arguments, &options.settings, err));
    PROPAGATE(checkpoint_restore(&archive, &manifest, &options, err));
    printf("Restored checkpoint %u of %s. Start the system with: omega up %s\n", number,
           time_of(&manifest, arena), options.folder);
    return 0;
}

const struct command restore_command = {
    .name = "restore",
    .operands = "FOLDER DIR",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Make a new local system from a checkpoint",
    .flags =
        (const struct flag[]){{"number", "N", "which of the folder's checkpoints (the latest)", 0},
                              {"port", "P", "the first port (5500, or the next free hundred)", 0},
                              SET_FLAG,
                              {0}},
    .examples = "  omega restore backup db2 && omega up db2\n",
    .run = run_restore,
};
