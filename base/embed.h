/* base/embed.h: text files that are built into the program. */
#pragma once

/* Declares name, a C string with the contents of the file, whose path is from the project's root.
 * sources.am tells make that the object depends on the file. */
#define EMBED_TEXT(name, path)                   \
    __asm__(".pushsection .rodata\n" #name ":\n" \
            ".incbin \"" path "\"\n"             \
            ".byte 0\n"                          \
            ".popsection");                      \
    extern const char name[] __attribute__((visibility("hidden")))
