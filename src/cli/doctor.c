#include "cli/commands.h"

#include <nexus/inspect.h>

#include <string.h>

// A run's error starts by naming its subject, which here the topic does.
static const char *without_subject(const char *text) {
    static const char *const subjects[] = {"--device cuda: ", "px4_sitl: ", "containers: "};
    for (size_t i = 0; i < NX_COUNT(subjects); i++)
        if (strncmp(text, subjects[i], strlen(subjects[i])) == 0)
            return text + strlen(subjects[i]);
    return text;
}

static void print_finding(const nx_finding *finding) {
    int column = printf("  %-10s  %-3s  ", finding->topic, finding->present ? "yes" : "no");
    for (const char *c = without_subject(finding->text); *c; c++)
        printf("%c%*s", *c, *c == '\n' ? column : 0, "");
    putchar('\n');
}

static int report(const cli_options *options) {
    nx_finding findings[NX_FINDINGS];
    nx_doctor(options->launch.catalog, findings);
    printf("nexus %s\n", nx_version());
    for (const nx_finding *finding = findings; finding < findings + NX_FINDINGS; finding++)
        print_finding(finding);
    return 0;
}

const cli_command cli_doctor_command = {
    .name = "doctor",
    .usage = "Report what this machine has: CPU lanes, a GPU, PX4 and a container engine.\n\n"
             "Usage: nexus doctor [--catalog F]\n\n"
             "Example:\n"
             "  nexus doctor\n\n",
    .takes = "--catalog",
    .run = report,
};
