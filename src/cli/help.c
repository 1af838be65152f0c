#include "cli/commands.h"

static void print_flag(const cli_flag *flag) {
    enum { MEANING_COLUMN = 32 };
    int width = printf("  %s %s%s", flag->name, flag->value ? flag->value : "", cli_repeats(flag) ? " ..." : "");
    if (width >= MEANING_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s  %s\n", MEANING_COLUMN - 1 - width, "", flag->meaning);
}

void cli_print_help(const cli_options *options) {
    fputs(options->command->usage, stdout);
    for (const cli_flag *flag = options->flags; flag->name; flag++) {
        if (flag->heading && (flag->home != CLI_IN_OPTIONS || options->command == &cli_run_command))
            printf("\n%s:\n", flag->heading);
        if (flag->meaning)
            print_flag(flag);
    }
}

void cli_print_commands(FILE *stream) {
    fputs("Usage: nexus COMMAND [flags], nexus COMMAND --help, or nexus --version\n\n", stream);
#define COMMAND(command, summary) fprintf(stream, "  %-14s %s\n", (command).name, summary);
#include "cli/commands.inc"
    fputs("\nExample:\n  nexus run --vehicle quad --scene empty --controller pid --waypoint 0,0,2\n", stream);
}
