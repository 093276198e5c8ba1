#include "bench/usage.h"

#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define OPEN_FOLDERS 16
#define STAT_BLOCK_SIZE 512
#define SHORT_TEXT_SIZE 64

static uint64_t walked_size; /* nftw passes no context. */

static int add_file(const char *path UNUSED, const struct stat *status, int kind,
                    struct FTW *place UNUSED) {
    walked_size += kind == FTW_F ? (uint64_t)status->st_blocks * STAT_BLOCK_SIZE : 0;
    return 0;
}

uint64_t module_disk_size(const struct module_config *module) {
    walked_size = 0;
    ARRAY_FOR_EACH (folder, &module->disks)
        nftw(*folder, add_file, OPEN_FOLDERS, FTW_PHYS);
    return walked_size;
}

static uint64_t resident_size(pid_t pid) {
    char text[SHORT_TEXT_SIZE];
    snprintf(text, sizeof text, "/proc/%d/statm", pid);
    FILE *file = fopen(text, "re");
    if (file == NULL)
        return 0;
    const char *second_field = fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
    fclose(file);
    return second_field ? strtoul(second_field, NULL, 10) * (uint64_t)getpagesize() : 0;
}

static uint64_t descriptor_count(pid_t pid) {
    char pattern[SHORT_TEXT_SIZE];
    snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", pid);
    glob_t found;
    uint64_t count = glob(pattern, GLOB_NOSORT, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

struct usage system_usage(const struct local_system *system) {
    struct usage usage = {0};
    for (uint32_t i = 0; i < system->config.modules.count; i++) {
        pid_t pid = local_pid(system, i);
        usage.disk_size += module_disk_size(&system->config.modules.items[i]);
        usage.resident_size += pid ? resident_size(pid) : 0;
        usage.descriptor_count += pid ? descriptor_count(pid) : 0;
    }
    return usage;
}
