/* client/display.h: text as a terminal shows it. Data may hold control characters and bytes that
 * are not UTF-8, and neither may reach a terminal raw. */
#pragma once

#include <stdio.h>

#include "base/codec.h"

/* Appends the text with such characters as escapes, like \n and \x1B, but for those in `kept`. */
void display_escape(struct buffer *out, const char *text, size_t size, const char *kept);
/* Writes the text likewise, keeping its line breaks and tabs. */
void display_write(FILE *file, const char *text, size_t size);
/* The columns that escaped text takes. */
size_t display_width(const char *text, size_t size);
/* The bytes of escaped text that go on a line of this width: up to a space if one is near, and at
 * least a character. */
size_t display_line_size(const char *text, size_t width);

/* A bar that fills this fraction of width columns, padded to all of them. */
const char *display_bar(struct arena *arena, double fraction, uint32_t width);
/* Such as "1,234,567". */
const char *display_count(struct arena *arena, uint64_t count);
/* Such as "12.3 MB". */
const char *display_bytes(struct arena *arena, double bytes);
