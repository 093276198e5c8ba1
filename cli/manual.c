#include "cli/manual.h"

#include "base/embed.h"

EMBED_TEXT(manual_text, "cli/manual.roff");

#define COMMANDS_MARK ".\\\" COMMANDS\n"

static void put_text(const char *text, FILE *file) {
    for (bool starts_line = true; *text != '\0'; starts_line = *text++ == '\n') {
        const char *escape = *text == '\\'                 ? "\\e"
                             : *text == '-'                ? "\\-"
                             : *text == '\''               ? "\\(aq"
                             : *text == '.' && starts_line ? "\\&."
                                                           : NULL;
        if (escape != NULL)
            fputs(escape, file);
        else
            fputc(*text, file);
    }
}

static void put_flag(const struct flag *flag, FILE *file) {
    fputs(".TP\n\\fB", file);
    if (flag->letter != 0)
        fprintf(file, "\\-%c, ", flag->letter);
    put_text("--", file);
    put_text(flag->name, file);
    fprintf(file, "\\fR \\fI%s\\fR\n", flag->value != NULL ? flag->value : "");
    put_text(flag->help, file);
    fputc('\n', file);
}

static void put_command(const struct command *command, FILE *file) {
    fputs(".SS omega ", file);
    put_text(command->name, file);
    fprintf(file, " %s\n", command->operands);
    put_text(command->summary, file);
    fputs(".\n", file);
    for (const struct flag *flag = command->flags; flag != NULL && flag->name != NULL; flag++)
        put_flag(flag, file);
    fputs(".PP\n.EX\n", file);
    put_text(command->examples, file);
    fputs(".EE\n", file);
}

void manual_print(const struct command *const *commands, size_t count, FILE *file) {
    const char *mark = strstr(manual_text, COMMANDS_MARK);
    fputs(".TH OMEGA 1 \"\" \"Omega " PACKAGE_VERSION "\"\n", file);
    fwrite(manual_text, 1, (size_t)(mark - manual_text), file);
    for (size_t i = 0; i < count; i++)
        put_command(commands[i], file);
    fputs(mark + strlen(COMMANDS_MARK), file);
}
