#include "client/display.h"

#include "tests/support/unit.h"

TEST(nothing_that_steers_a_terminal_is_left_raw) {
    const char text[] = "é\t\n\033[\x7f\xc2\x9b\xe2\x80\xae\xff\0z";
    struct buffer out = {0};
    display_escape(&out, text, sizeof text - 1, "\t");
    ck_assert_str_eq(buffer_terminate(&out), "é\t\\n\\x1B[\\x7F\\u009B\\u202E\\xFF\\x00z");
    buffer_release(&out);
}

TEST(width_counts_wide_and_combining_characters) {
    const char *text = "e\u0301日本";
    ck_assert_uint_eq(display_width(text, strlen(text)), 5);
}

TEST(figures_are_written_for_people) {
    struct arena arena = {0};
    ck_assert_str_eq(display_count(&arena, 1002003), "1,002,003");
    ck_assert_str_eq(display_bytes(&arena, 1250000), "1.2 MB");
    ck_assert_str_eq(display_bar(&arena, 0.375, 4), "█▌  ");
    ck_assert_str_eq(display_bar(&arena, 7, 2), "██");
    arena_release(&arena);
}
