/* client/load/load.h: `omega load`. Every file goes into one COPY, so the load is all or nothing,
 * and the server parses it in parallel.
 *
 *     source -> records -> layout -> survey -> rows -> stream
 *     bytes     fields     columns   spellings COPY's text   and back from its errors to lines
 *
 * A record that is already in COPY's form is passed on as it is. Files are read twice only if their
 * dates or numbers turn out to need respelling. What was chosen is said on standard error. */
#pragma once

#include "base/error.h"

enum header_mode { HEADER_DETECT, HEADER_NAMES, HEADER_IGNORE, HEADER_NONE };
/* In both, what follows the first is a reading of client/load/notation.h, plus one. */
enum date_order { DATE_ORDER_DETECT, DATE_ORDER_DMY, DATE_ORDER_MDY, DATE_ORDER_YMD };
enum decimal_mark { DECIMAL_DETECT, DECIMAL_POINT, DECIMAL_COMMA };
enum quoting { QUOTING_DETECT, QUOTING_DOUBLE, QUOTING_SINGLE, QUOTING_NONE };

/* Texts are borrowed. Zero or NULL is each option's default. */
struct load_options {
    const char *target, *table;
    const char *const *paths; /* "-" is standard input. */
    uint32_t path_count;
    bool create, pad;
    char separator;
    enum quoting quoting;
    enum header_mode header;
    enum date_order date_order;
    enum decimal_mark decimal_mark;
    const char *null_text, *encoding, *rejects_path;
};

struct load_result {
    uint64_t rows, rejected_rows;
};

MUST_CHECK int load_run(const struct load_options *options, struct load_result *out,
                        struct error *err);
