#include "cli/commands.h"

#include <nexus/doctor.h>

int cli_doctor(const cli_options *options) {
    nx_finding findings[NX_FINDINGS];
    nx_doctor(options->launch.catalog, findings);
    printf("nexus %s\n", nx_version());
    for (const nx_finding *finding = findings; finding < findings + NX_FINDINGS; finding++)
        printf("  %-10s  %-3s  %s\n", finding->topic, finding->present ? "yes" : "no", finding->text);
    return 0;
}
