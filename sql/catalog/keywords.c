/* The listing of SQL's keywords. The parser's tokens are named after them, and its scanner tells
 * which of those names are keywords. */
#include <ctype.h>
#include <pg_query.h>

#include "sql/catalog/listing.h"

static const struct view_column keywords_columns[] = {{"word", TYPE_TEXT},
                                                      {"category", TYPE_LETTER}};

/* A token whose name C has a use for ends in _P. */
static void put_token_names(struct buffer *out) {
    for (unsigned i = 0; i < pg_query__token__descriptor.n_values; i++) {
        const char *name = pg_query__token__descriptor.values[i].name;
        size_t size = strlen(name);
        size -= size > 2 && strcmp(name + size - 2, "_P") == 0 ? 2 : 0;
        for (size_t k = 0; k < size; k++)
            buffer_u8(out, (uint8_t)tolower((uint8_t)name[k]));
        buffer_u8(out, ' ');
    }
}

static void list_keywords(struct lister *lister) {
    static const char categories[] = {[PG_QUERY__KEYWORD_KIND__UNRESERVED_KEYWORD] = 'U',
                                      [PG_QUERY__KEYWORD_KIND__COL_NAME_KEYWORD] = 'C',
                                      [PG_QUERY__KEYWORD_KIND__TYPE_FUNC_NAME_KEYWORD] = 'T',
                                      [PG_QUERY__KEYWORD_KIND__RESERVED_KEYWORD] = 'R'};
    struct buffer names = {0};
    put_token_names(&names);
    const char *text = buffer_terminate(&names);
    PgQueryScanResult result = pg_query_scan(text);
    ProtobufCAllocator allocator = parse_allocator(lister->arena);
    const PgQuery__ScanResult *scan =
        pg_query__scan_result__unpack(&allocator, result.pbuf.len, (uint8_t *)result.pbuf.data);
    if (!scan)
        lister->rc = FAIL(lister->err, SQLSTATE_OUT_OF_MEMORY, "out of memory");
    for (size_t i = 0; scan && i < scan->n_tokens; i++) {
        const PgQuery__ScanToken *token = scan->tokens[i];
        if (token->keyword_kind == PG_QUERY__KEYWORD_KIND__NO_KEYWORD)
            continue;
        emit_text(lister, arena_format(lister->arena, "%.*s", token->end - token->start,
                                       text + token->start));
        emit_letter(lister, categories[token->keyword_kind]);
        emit_row(lister);
    }
    pg_query_free_scan_result(result);
    buffer_release(&names);
}

DEFINE_LISTING(keywords);
