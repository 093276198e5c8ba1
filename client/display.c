#include "client/display.h"

#include <inttypes.h>
#include <math.h>
#include <utf8proc.h>

#define INVALID_BYTE (-1)
#define LAST_ASCII 0x7f

/* Steps past a character, or past one invalid byte. */
static int32_t next_character(const char **text, const char *end) {
    int32_t character = 0;
    ssize_t size = utf8proc_iterate((const uint8_t *)*text, end - *text, &character);
    *text += size > 0 ? size : 1;
    return size > 0 ? character : INVALID_BYTE;
}

/* Besides the controls, the marks that would turn the rest of a line round. */
static bool is_unsafe(int32_t character) {
    const utf8proc_property_t *property = utf8proc_get_property(character);
    switch (property->bidi_class) {
    case UTF8PROC_BIDI_CLASS_LRE:
    case UTF8PROC_BIDI_CLASS_LRO:
    case UTF8PROC_BIDI_CLASS_RLE:
    case UTF8PROC_BIDI_CLASS_RLO:
    case UTF8PROC_BIDI_CLASS_LRI:
    case UTF8PROC_BIDI_CLASS_RLI:
    case UTF8PROC_BIDI_CLASS_FSI:
        return true;
    default:
        return property->category == UTF8PROC_CATEGORY_CC;
    }
}

void display_escape(struct buffer *out, const char *text, size_t size, const char *kept) {
    for (const char *end = text + size; text < end;) {
        const char *start = text;
        int32_t character = next_character(&text, end);
        bool is_kept = *start != '\0' && strchr(kept, *start) != NULL;
        if (character != INVALID_BYTE && (is_kept || !is_unsafe(character)))
            buffer_put(out, start, (size_t)(text - start));
        else if (character == '\n')
            buffer_text(out, "\\n");
        else if (character == '\r')
            buffer_text(out, "\\r");
        else if (character == '\t')
            buffer_text(out, "\\t");
        else if (character <= LAST_ASCII)
            buffer_format(out, "\\x%02X", (uint8_t)*start);
        else
            buffer_format(out, "\\u%04X", character);
    }
}

void display_write(FILE *file, const char *text, size_t size) {
    struct buffer escaped = {0};
    display_escape(&escaped, text, size, "\n\t");
    fputs(buffer_terminate(&escaped), file);
    buffer_release(&escaped);
}

size_t display_width(const char *text, size_t size) {
    size_t width = 0;
    for (const char *end = text + size; text < end;)
        width += (size_t)utf8proc_charwidth(next_character(&text, end));
    return width;
}

size_t display_line_size(const char *text, size_t width) {
    const char *end = text, *after_space = NULL;
    for (size_t used = 0; *end != '\0';) {
        const char *next = end;
        size_t columns =
            (size_t)utf8proc_charwidth(next_character(&next, end + strnlen(end, sizeof(int32_t))));
        if (columns > 0 && used > 0 && used + columns > width)
            return (size_t)((after_space != NULL ? after_space : end) - text);
        used += columns;
        if (*end == ' ' && used > width / 2)
            after_space = next;
        end = next;
    }
    return (size_t)(end - text);
}

const char *display_bar(struct arena *arena, double fraction, uint32_t width) {
    static const char *const eighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    const long full = (long)ARRAY_COUNT(eighths) - 1;
    long left = fraction > 0 ? lround(MIN(fraction, 1) * width * (double)full) : 0;
    char *bar = arena_new(arena, width + 1, strlen(eighths[full]));
    char *next = bar;
    for (uint32_t i = 0; i < width; i++) {
        next = stpcpy(next, eighths[MIN(left, full)]);
        left -= MIN(left, full);
    }
    return bar;
}

const char *display_count(struct arena *arena, uint64_t count) {
    if (count < 1000)
        return arena_format(arena, "%" PRIu64, count);
    return arena_format(arena, "%s,%03" PRIu64, display_count(arena, count / 1000), count % 1000);
}

const char *display_bytes(struct arena *arena, double bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    size_t unit = 0;
    for (; bytes >= 1000 && unit + 1 < ARRAY_COUNT(units); unit++)
        bytes /= 1000;
    return arena_format(arena, "%.*f %s", unit > 0, bytes, units[unit]);
}
