#include "bench/queries.h"

#include <string.h>

#include "base/embed.h"
#include "base/vfs.h"

#define NAME_MARK "\n-- name: "
#define SUFFIX ".sql"

EMBED_TEXT(built_in_queries, "bench/queries.sql");

static void split_built_in(struct arena *arena, struct query_set *out) {
    for (char *mark = strstr(arena_string(arena, built_in_queries), NAME_MARK); mark != NULL;) {
        *mark = '\0';
        char *sql = mark + strlen(NAME_MARK);
        const char *name = strsep(&sql, "\n");
        ARRAY_PUSH(arena, out, {name, sql});
        mark = strstr(sql, NAME_MARK);
    }
}

static int read_text(const char *path, struct arena *arena, const char **out, struct error *err) {
    int rc = 0;
    uint64_t size = 0;
    struct file *file = NULL;
    TRY(vfs_open(vfs_system(), path, FILE_READ, &file, err));
    TRY(file_size(file, &size, err));
    char *text = arena_new(arena, size + 1, 1);
    TRY(file_read(file, 0, text, size, err));
    *out = text;
out:
    file_close(file);
    return rc;
}

int query_set_read(const char *folder, struct arena *arena, struct query_set *out,
                   struct error *err) {
    *out = (struct query_set){0};
    if (folder == NULL) {
        split_built_in(arena, out);
        return 0;
    }
    struct name_list names = {0};
    PROPAGATE(vfs_list(vfs_system(), folder, arena, &names, err));
    ARRAY_FOR_EACH (name, &names) {
        char *suffix = strrchr(*name, '.');
        if (suffix == NULL || strcmp(suffix, SUFFIX) != 0)
            continue;
        struct named_query query = {.name = *name};
        PROPAGATE(read_text(arena_format(arena, "%s/%s", folder, *name), arena, &query.sql, err));
        *suffix = '\0';
        ARRAY_PUSH(arena, out, query);
    }
    if (out->count == 0)
        return FAIL(err, SQLSTATE_UNDEFINED_FILE, "\"%s\" has no " SUFFIX " files", folder);
    return 0;
}
