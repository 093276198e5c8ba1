/* base/settings.h: what an operator may tune, in omega.conf or with --set. A new setting is a field
 * here and a row in the table in settings.c. */
#pragma once

#include "base/codec.h"

enum io_method { IO_METHOD_URING, IO_METHOD_POLL };
enum election_method {
    ELECTION_BULLY,
    ELECTION_RING,
    ELECTION_CHANG_ROBERTS,
    ELECTION_HIRSCHBERG_SINCLAIR,
};
enum mutex_method {
    MUTEX_RICART_AGRAWALA,
    MUTEX_LAMPORT,
    MUTEX_TOKEN_RING,
    MUTEX_RAYMOND,
    MUTEX_SUZUKI_KASAMI,
    MUTEX_MAEKAWA,
    MUTEX_METHOD_COUNT,
};
enum clock_method {
    CLOCK_BERKELEY,
    CLOCK_CRISTIAN,
    CLOCK_NTP_MULTICAST,
    CLOCK_NTP_CALL,
    CLOCK_NTP_SYMMETRIC,
    CLOCK_METHOD_COUNT,
};

#define SETTING_PATH_SIZE 256

/* Zero is every field's default. */
struct settings {
    uint32_t threads;                   /* Compute threads per module. */
    uint32_t write_quorum, read_quorum; /* 0 means a majority. */
    uint32_t disks;
    uint64_t memory_limit; /* Bytes per module. */
    enum io_method io_method;
    enum election_method election;
    enum mutex_method mutex;
    enum clock_method clock_sync;
    char checkpoint_folder[SETTING_PATH_SIZE]; /* Empty if there is no schedule. */
    uint32_t checkpoint_interval_s, checkpoint_keep;
    uint32_t sync_delay_ms; /* Makes the disk slow, for drills. */
};

/* A wrong name or value gets an error that lists the allowed ones. */
MUST_CHECK int settings_set(struct settings *settings, const char *name, const char *value,
                            struct error *err);
/* The same for "name=value". */
MUST_CHECK int settings_assign(struct settings *settings, const char *assignment,
                               struct error *err);
/* Fills in threads, memory_limit and disks for one of this many modules that share this host. */
void settings_fill_defaults(struct settings *settings, uint32_t modules_on_host);
/* Refuses quorums that a cluster of this size cannot reach, or that do not intersect. */
MUST_CHECK int settings_check_quorums(const struct settings *settings, uint32_t cluster_size,
                                      struct error *err);
/* Appends every setting as INI lines, with its meaning; those at their default are comments. */
void settings_describe(const struct settings *settings, struct buffer *out);
bool settings_equal(const struct settings *a, const struct settings *b);

/* As omega.conf spells it. */
const char *election_method_name(enum election_method method);
const char *mutex_method_name(enum mutex_method method);
const char *clock_method_name(enum clock_method method);

/* Reads a decimal number from least to most, or says that name must be one. */
MUST_CHECK int settings_parse_count(const char *name, const char *text, uint64_t least,
                                    uint64_t most, uint64_t *out, struct error *err);
/* The same for the position of text among the choices, which end with NULL. */
MUST_CHECK int settings_parse_choice(const char *name, const char *text, const char *const *choices,
                                     uint32_t *out, struct error *err);
/* The processors that this process may use. */
uint32_t processor_count(void);
