#include "launch/sweep/ledger.h"
#include "launch/sweep/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_FACTORS = 3 };

void nx_put_consents(FILE *out, const nx_launch *launch, void (*put)(FILE *, const char *)) {
    for (size_t i = 0; i < launch->libraries.count; i++) {
        char whole[NX_PATH_SIZE];
        nx_put(out, " --library ");
        nx_put_word(out, realpath(launch->libraries.items[i], whole) ? whole : launch->libraries.items[i], put);
    }
    nx_put(out, "%s", launch->trust_policy ? " --trust-policy" : "");
}

static void put_causes(FILE *out, const nx_tally *tally, nx_verdict verdict) {
    const char *between = "";
    for (const nx_cause *each = tally->causes; each < tally->causes + tally->cause_count; each++) {
        if (each->verdict == verdict) {
            nx_put(out, "%s%s %s", between, each->name, nx_with_commas(each->flights).text);
            between = ", ";
        }
    }
    nx_put(out, "\n");
}

static void put_verdicts(FILE *out, const nx_findings *self) {
    const nx_tally *tally = self->tally;
    const nx_sweep_result *result = self->result;
    if (nx_judged(tally)) {
        nx_put(out, "  failed    %s of %s: %s ", nx_with_commas(tally->counts[NX_FAILED]).text,
               nx_with_commas(nx_judged(tally)).text, nx_per_cent(result->rate).text);
        if (isnan(result->low))
            nx_put(out, "(of a part of the grid, so with no interval)\n");
        else
            nx_put(out, "(95%% interval: %s to %s%s)\n", nx_per_cent(result->low).text, nx_per_cent(result->high).text,
                   tally->counts[NX_NO_VERDICT] ? ", if errors are failures" : "");
    }
    if (tally->counts[NX_FAILED]) {
        nx_put(out, "  by cause  ");
        put_causes(out, tally, NX_FAILED);
    }
    if (tally->counts[NX_NO_VERDICT]) {
        nx_put(out,
               "  errors    %s had no verdict, so %s did not pass: ", nx_with_commas(tally->counts[NX_NO_VERDICT]).text,
               nx_per_cent((double)nx_not_passed(tally) / (double)nx_counted(tally)).text);
        put_causes(out, tally, NX_NO_VERDICT);
    }
    for (size_t i = 0; i < tally->columns.varied && i < MOST_FACTORS && self->factors[i].matters; i++) {
        nx_put(out, "  %-10s", i ? "" : "driven by");
        nx_put_plain(out, tally->columns.measures[self->factors[i].varied].name);
        nx_put(out, " (explains %.1f%%)\n", 100 * self->factors[i].share);
    }
}

static void put_command(FILE *out, const nx_findings *self, const char *label, const char *command) {
    nx_put(out, "  %-10snexus %s ", label, command);
    nx_put_word(out, self->result->folder, nx_put_plain);
    nx_put_consents(out, &self->flyer->launch, nx_put_plain);
}

static void put_file(FILE *out, const nx_findings *self, const char *label, const char *name) {
    nx_put(out, "  %-10s", label);
    nx_put_plain(out, self->result->folder);
    nx_put(out, "/%s\n", name);
}

static void put_summary(FILE *out, const void *subject) {
    const nx_findings *self = subject;
    const nx_sweep_result *result = self->result;
    const nx_tally *tally = self->tally;
    nx_put_plain(out, nx_scenario_name(self->flyer->launch.scenario));
    nx_put(out, ": %s%s%s flight%s in %.2f s", result->stopped ? "stopped after " : "",
           nx_with_commas(nx_counted(tally)).text, self->flyer->launch.fakes.count ? " faked" : "",
           nx_counted(tally) == 1 ? "" : "s", result->wall_seconds);
    if (self->flyer->stats.backend)
        nx_put(out, ", %.2f s of it flying on the %s", result->flying_seconds,
               self->flyer->stats.device == NX_DEVICE_CUDA ? "GPU" : "CPU");
    if (result->resumed)
        nx_put(out, "; %s had flown before", nx_with_commas(result->resumed).text);
    nx_put(out, "\n");
    put_verdicts(out, self);
    if (tally->counts[NX_FAILED] || tally->counts[NX_NO_VERDICT]) {
        put_command(out, self, "replay", "replay");
        nx_put(out, " --world %" PRId64 "\n",
               tally->counts[NX_FAILED] ? tally->worst->row.world : tally->causes->first_world);
    }
    put_file(out, self, "table", result->stopped ? NX_DRAFT_FILE : NX_TABLE_FILE);
    put_file(out, self, "report", NX_REPORT_FILE);
    if (result->stopped) {
        put_command(out, self, "go on", "sweep");
        nx_put(out, "\n");
    }
}

nx_status nx_sum_up(const nx_findings *findings, char *text, size_t room, nx_error *error) {
    return nx_compose_within(put_summary, findings, text, room, error);
}
