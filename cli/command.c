#include "cli/command.h"

#include <getopt.h>
#include <stdlib.h>

#include "client/display.h"

#define HELP_COLUMN 28
/* What getopt_long returns for a flag with no letter is this plus the flag's position. */
#define FIRST_LONG_CODE 256

static const struct flag help_flag = {"help", NULL, "show this text", 'h'};

struct flag_list {
    ARRAY_FIELDS(struct flag);
};

static struct flag_list list_flags(const struct command *command, struct arena *arena) {
    struct flag_list flags = {0};
    for (const struct flag *flag = command->flags; flag != NULL && flag->name != NULL; flag++)
        ARRAY_PUSH(arena, &flags, *flag);
    ARRAY_PUSH(arena, &flags, help_flag);
    return flags;
}

static int read_flags(const struct flag_list *flags, int argc, char **argv, struct arguments *out,
                      struct error *err) {
    struct option *options = ARENA_ARRAY(&out->arena, struct option, flags->count + 1);
    const char *letters = ":";
    for (uint32_t i = 0; i < flags->count; i++) {
        const struct flag *flag = &flags->items[i];
        options[i] =
            (struct option){.name = flag->name,
                            .has_arg = flag->value != NULL ? required_argument : no_argument,
                            .val = flag->letter != 0 ? flag->letter : FIRST_LONG_CODE + (int)i};
        if (flag->letter != 0)
            letters = arena_format(&out->arena, "%s%c%s", letters, flag->letter,
                                   flag->value != NULL ? ":" : "");
    }
    for (int code; (code = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        if (code == ':')
            return FAIL(err, SQLSTATE_MISUSE, "%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_LONG_CODE)
            return FAIL(err, SQLSTATE_MISUSE, "unknown option -%c", optopt);
        if (code == '?')
            return FAIL(err, SQLSTATE_MISUSE, "unknown option %s", argv[optind - 1]);
        for (uint32_t i = 0; i < flags->count; i++)
            if (options[i].val == code)
                ARRAY_PUSH(&out->arena, &out->flags,
                           {options[i].name, optarg != NULL ? optarg : ""});
    }
    return 0;
}

int arguments_parse(const struct command *command, int argc, char **argv, struct arguments *out,
                    struct error *err) {
    struct flag_list flags = list_flags(command, &out->arena);
    PROPAGATE(read_flags(&flags, argc, argv, out, err));
    out->operands = argv + optind;
    out->operand_count = (uint32_t)(argc - optind);
    if (arguments_text(out, help_flag.name) != NULL)
        return 0;
    if (out->operand_count < command->least_operands)
        return FAIL(err, SQLSTATE_MISUSE, "%s needs %s", command->name, command->operands);
    if (out->operand_count > command->most_operands)
        return FAIL(err, SQLSTATE_MISUSE, "unexpected argument \"%s\"",
                    out->operands[command->most_operands]);
    return 0;
}

const char *arguments_text(const struct arguments *arguments, const char *name) {
    const char *value = NULL;
    ARRAY_FOR_EACH (flag, &arguments->flags)
        if (strcmp(flag->name, name) == 0)
            value = flag->value;
    return value;
}

int misuse(struct error *err) {
    memcpy(err->sqlstate, SQLSTATE_MISUSE, sizeof err->sqlstate);
    return -1;
}

int arguments_count(const struct arguments *arguments, const char *name, uint32_t least,
                    uint32_t most, uint32_t *out, struct error *err) {
    const char *text = arguments_text(arguments, name);
    if (text == NULL)
        return 0;
    char dashed[HELP_COLUMN];
    snprintf(dashed, sizeof dashed, "--%s", name);
    uint64_t count = 0;
    if (settings_parse_count(dashed, text, least, most, &count, err) != 0)
        return misuse(err);
    *out = (uint32_t)count;
    return 0;
}

int parse_number(const char *name, const char *text, double least, double most, double *out,
                 struct error *err) {
    char *rest = NULL;
    *out = strtod(text, &rest);
    if (rest == text || *rest != '\0' || !(*out >= least && *out <= most))
        return FAIL(err, SQLSTATE_MISUSE, "--%s must be a number from %g to %g, not \"%s\"", name,
                    least, most, text);
    return 0;
}

int arguments_number(const struct arguments *arguments, const char *name, double least, double most,
                     double *out, struct error *err) {
    const char *text = arguments_text(arguments, name);
    return text != NULL ? parse_number(name, text, least, most, out, err) : 0;
}

int arguments_choice(const struct arguments *arguments, const char *name,
                     const char *const *choices, uint32_t *out, struct error *err) {
    const char *text = arguments_text(arguments, name);
    if (text == NULL)
        return 0;
    char dashed[HELP_COLUMN];
    snprintf(dashed, sizeof dashed, "--%s", name);
    return settings_parse_choice(dashed, text, choices, out, err) == 0 ? 0 : misuse(err);
}

int arguments_settings(const struct arguments *arguments, struct settings *settings,
                       struct error *err) {
    ARRAY_FOR_EACH (flag, &arguments->flags)
        if (strcmp(flag->name, "set") == 0 && settings_assign(settings, flag->value, err) != 0)
            return misuse(err);
    return 0;
}

int arguments_design(const struct arguments *arguments, struct local_design *design,
                     struct error *err) {
    uint32_t port = design->first_port;
    PROPAGATE(
        arguments_count(arguments, "clusters", 1, CONFIG_MAX_MODULES, &design->clusters, err));
    PROPAGATE(arguments_count(arguments, "modules", 1, CONFIG_MAX_MODULES,
                              &design->modules_per_cluster, err));
    PROPAGATE(arguments_count(arguments, "port", 1, UINT16_MAX, &port, err));
    design->first_port = (uint16_t)port;
    const char *threads = arguments_text(arguments, "threads");
    if (threads != NULL && settings_set(&design->settings, "threads", threads, err) != 0)
        return misuse(err);
    return arguments_settings(arguments, &design->settings, err);
}

/* Further lines of a flag's help stay in its column. */
static void print_flag(const char *form, const char *help, FILE *file) {
    for (const char *line = help; *line != '\0'; form = "") {
        int size = (int)strcspn(line, "\n");
        fprintf(file, "  %-*s %.*s\n", HELP_COLUMN, form, size, line);
        line += size + (line[size] == '\n');
    }
}

void command_print_help(const struct command *command, FILE *file) {
    struct arena arena = {0};
    struct flag_list flags = list_flags(command, &arena);
    fprintf(file, "Usage: omega %s%s%s [OPTION]...\n%s.\n\nOptions:\n", command->name,
            command->operands[0] != '\0' ? " " : "", command->operands, command->summary);
    ARRAY_FOR_EACH (flag, &flags) {
        const char *letter = flag->letter != 0 ? arena_format(&arena, "-%c,", flag->letter) : "";
        const char *form = arena_format(&arena, "%3s --%s %s", letter, flag->name,
                                        flag->value != NULL ? flag->value : "");
        print_flag(form, flag->help, file);
    }
    fprintf(file, "\nExamples:\n%s", command->examples);
    arena_release(&arena);
}

static void print_part(const char *label, const char *text) {
    if (text[0] == '\0')
        return;
    fputs(label, stderr);
    display_write(stderr, text, strlen(text));
    fputc('\n', stderr);
}

void print_error(const struct error *err) {
    print_part("omega: ", err->message);
    print_part("DETAIL: ", err->detail);
    print_part("HINT: ", err->hint);
}
