#include "cli/commands.h"

#include <string.h>

static void print_flag(FILE *stream, const cli_flag *flag) {
    enum { MEANING_COLUMN = 32 };
    int width =
        fprintf(stream, "  %s %s%s", flag->name, flag->value ? flag->value : "", cli_repeats(flag) ? " ..." : "");
    if (width >= MEANING_COLUMN) {
        fputc('\n', stream);
        width = 0;
    }
    fprintf(stream, "%*s  %s\n", MEANING_COLUMN - 1 - width, "", flag->meaning);
}

static void print_commands(FILE *stream) {
    enum { LINE = 100 };
    int width = fprintf(stream, "\nCommands, each with --help:");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        if (width + (int)strlen((*command)->name) + 2 > LINE)
            width = fprintf(stream, "\n ");
        width += fprintf(stream, " %s%s", (*command)->name, command[1] ? "," : "\n");
    }
}

void cli_print_help(FILE *stream, const cli_command *command) {
    fputs(command->usage, stream);
    for (const cli_flag *flag = cli_next_flag(command, NULL); flag; flag = cli_next_flag(command, flag)) {
        if (flag->heading && (flag->home != CLI_IN_OPTIONS || command == &cli_run_command))
            fprintf(stream, "\n%s:\n", flag->heading);
        if (flag->meaning)
            print_flag(stream, flag);
    }
    if (command == &cli_run_command)
        print_commands(stream);
}
