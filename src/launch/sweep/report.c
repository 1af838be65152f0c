// The report: one page that loads nothing.
#include "launch/sweep/report.h"

#include "launch/scenario/packed.h"
#include "launch/sweep/ledger.h"
#include "launch/sweep/plots.h"
#include "system/file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_PLOTS = 24, MOST_SHOWN = 4 }; // varied numbers: those plotted, and those beside a flight

static const char HEAD[] =
    "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline'\">\n<style>\n"
    ":root{color-scheme:light dark;--page:#fff;--ink:#1c2128;--soft:#59636e;--rule:#dde1e6;--fill:#f3f5f7;"
    "--bad:#c4361f;--good:#1a7f45;--odd:#9a6700;--safe:#dfebf3}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#14171c;--ink:#e6e9ed;--soft:#9aa4af;--rule:#333a44;"
    "--fill:#1e232a;--bad:#ff7b5e;--good:#56c787;--odd:#e3b341;--safe:#22303d}}\n"
    "body{font:15px/1.5 system-ui,sans-serif;background:var(--page);color:var(--ink);max-width:1080px;"
    "margin:32px auto;padding:0 20px;overflow-wrap:anywhere}\n"
    "h1{font-size:28px;margin:0}h2{font-size:19px;margin:40px 0 4px}p{margin:4px 0 12px;color:var(--soft)}\n"
    "small{color:var(--soft);font-size:12px;display:block}.bad{color:var(--bad)}.good{color:var(--good)}"
    ".odd{color:var(--odd)}\n"
    ".cards,.plots{display:grid;gap:16px;grid-template-columns:repeat(auto-fit,minmax(240px,1fr));margin:16px 0}"
    ".plots{grid-template-columns:repeat(auto-fill,minmax(300px,1fr))}\n"
    ".cards div{background:var(--fill);border-radius:8px;padding:14px 18px}.cards b{display:block;font-size:32px}\n"
    ".wide{overflow-x:auto}table{border-collapse:collapse;width:100%;overflow-wrap:normal;"
    "font-variant-numeric:tabular-nums}\n"
    "th,td{text-align:left;vertical-align:top;padding:6px 14px 6px 0;border-bottom:1px solid var(--rule)}"
    "th{font-size:13px;color:var(--soft);font-weight:600}.n{text-align:right;white-space:nowrap}"
    "th small{font-weight:400;white-space:normal;overflow-wrap:anywhere}"
    ".open td{border:0;padding-bottom:0}\n"
    "td "
    "i{display:block;height:12px;margin-top:5px;border-radius:2px;background:var(--bad)}.bar{width:24%;min-width:80px}"
    "\n"
    "code,pre{font:13px/1.5 ui-monospace,monospace;background:var(--fill);border-radius:4px;padding:3px 6px}"
    "code{user-select:all;white-space:pre-wrap;overflow-wrap:anywhere}pre{padding:12px;white-space:pre-wrap}summary{"
    "margin:32px 0 0}\n"
    "figure{margin:0}svg{display:block;width:100%}svg text{font-size:11px;fill:var(--soft)}"
    ".map{max-width:860px}svg .name{fill:var(--ink);font-size:12px}\n"
    ".grid{stroke:var(--rule)}.overall{stroke:var(--soft);stroke-dasharray:4 3}"
    ".line{fill:none;stroke:currentColor;stroke-width:1.5}.doubt{stroke:currentColor;stroke-width:3;opacity:.25}"
    "circle{fill:currentColor}figure svg{color:var(--soft)}.matters svg{color:var(--bad)}\n"
    "rect{stroke:var(--page);stroke-width:.5}.s0{fill:var(--safe)}.s1{fill:#fdf0c2}.s2{fill:#fbdc94}.s3{fill:#f9c06c}"
    ".s4{fill:#f59c4b}.s5{fill:#ea7335}.s6{fill:#d44a28}.s7{fill:#ad2a24}.s8{fill:#761321}\n"
    "@media(prefers-color-scheme:dark){.s1{fill:#46303f}.s2{fill:#683040}.s3{fill:#90343b}.s4{fill:#b94432}"
    ".s5{fill:#db612d}.s6{fill:#f08c3a}.s7{fill:#f9bb5e}.s8{fill:#fde9a6}}\n</style>\n";

// Where the folder has been copied, the commands name the copy.
static const char TAIL[] =
    "<script>\nif (location.protocol == 'file:' && location.pathname.endsWith('/" NX_REPORT_FILE "')) {\n"
    "  const folder = decodeURIComponent(location.pathname).replace(/\\/[^/]*$/, '');\n"
    "  const word = /^[\\w./:+,@-]+$/.test(folder) ? folder : `'${folder.replaceAll(`'`, `'\\\\''`)}'`;\n"
    "  for (const each of document.querySelectorAll('.folder')) each.textContent = word;\n}\n</script>\n</html>\n";

// ---- Pieces ----

static void put_command(FILE *out, const nx_findings *self, const char *command, int64_t world) {
    nx_put(out, "<code>nexus %s <span class=folder>", command);
    nx_put_word(out, self->result->folder, nx_put_html);
    nx_put(out, "</span>");
    nx_put_consents(out, &self->flyer->launch, nx_put_html);
    if (world >= 0)
        nx_put(out, " --world %" PRId64, world);
    nx_put(out, "</code>");
}

static void put_amount(FILE *out, double value, const nx_measure *measure) {
    nx_put(out, isnan(value) ? "none" : "%.4g", value);
    nx_put(out, "%s", *measure->unit && !isnan(value) ? "&nbsp;" : "");
    nx_put_html(out, isnan(value) ? "" : measure->unit);
}

static void put_name(FILE *out, const nx_measure *measure) {
    nx_put(out, "<b>");
    nx_put_html(out, nx_short_name(measure->name));
    nx_put(out, "</b> ");
    nx_put_html(out, measure->unit);
    nx_put(out, "<small>");
    nx_put_html(out, measure->name);
    nx_put(out, "</small>");
}

static void put_bar(FILE *out, double share) {
    nx_put(out, share > 0 ? "<td class=bar><i style='width:%.1f%%'></i>" : "<td class=bar>", fmax(100 * share, 0.5));
}

static bool is_mixed(const nx_tally *tally) { return nx_not_passed(tally) && tally->counts[NX_PASSED]; }

// ---- Sections ----

static void put_top(FILE *out, const nx_findings *self) {
    const nx_launch *launch = &self->flyer->launch;
    for (int i = 0; i < 2; i++) {
        nx_put(out, i ? "<h1>" : "<title>Sweep of ");
        nx_put_html(out, nx_scenario_name(launch->scenario));
        nx_put(out, i ? "</h1>\n" : "</title>\n");
    }
    nx_put(out, "<p>A sweep of %s flights under ", nx_with_commas(nx_counted(self->tally)).text);
    nx_put_html(out, launch->controller ? launch->controller : "the vehicle's controller");
    nx_put(out, "%s, with the seed %" PRIu64 ", by nexus %s.</p>\n", launch->fakes.count ? " and with a fake" : "",
           launch->seed, nx_version());
    if (self->result->stopped) {
        nx_put(out, "<p class=odd>It was stopped short of %s. To go on: ", nx_with_commas(self->result->worlds).text);
        put_command(out, self, "sweep", -1);
        nx_put(out, "</p>\n");
    }
}

static void put_cards(FILE *out, const nx_findings *self) {
    const nx_sweep_result *result = self->result;
    int64_t failed = result->counts[NX_FAILED], errors = result->counts[NX_NO_VERDICT];
    nx_put(out, "<div class=cards><div>Failure rate");
    const char *hue = failed ? "bad" : errors || result->stopped ? "odd" : "good";
    if (!isnan(result->low))
        nx_put(out, "<b class=%s>%s</b>%s to %s, with 95%% confidence<small>Wilson's interval%s</small>", hue,
               nx_per_cent(result->rate).text, nx_per_cent(result->low).text, nx_per_cent(result->high).text,
               errors ? "; its upper end takes no verdict as a failure" : "");
    else if (nx_judged(self->tally))
        nx_put(out, "<b class=%s>%s</b>of a part of the grid, so with no interval", hue,
               nx_per_cent(result->rate).text);
    else
        nx_put(out, "<b class=odd>unknown</b>no flight had a verdict");
    nx_put(out, "</div>\n<div>Failed<b>%s</b>and %s passed</div>\n<div>No verdict<b%s>%s</b>",
           nx_with_commas(failed).text, nx_with_commas(result->counts[NX_PASSED]).text, errors ? " class=odd" : "",
           nx_with_commas(errors).text);
    if (errors)
        nx_put(out, "left out of the rate, which is %s if they count as failures",
               nx_per_cent((double)(failed + errors) / (double)nx_counted(self->tally)).text);
    nx_put(out, "</div></div>\n");
}

static void put_checks(FILE *out, const nx_tally *tally) {
    nx_put(out,
           "<h2>Checks</h2><p>One flight may fail several. A check's rate leaves out the flights that ended before it "
           "could be judged, and those with no verdict.</p><div class=wide><table><tr><th>Check<th class=n>Limit"
           "<th class=n>Worst<th class=n>in world<th class=n>Failed<th class=n>Not judged<th class=n>Rate<th>Share of "
           "the failures\n");
    for (size_t i = 0; i < tally->columns.width - tally->columns.varied; i++) {
        const nx_measure *measure = &tally->columns.measures[tally->columns.varied + i];
        const nx_check_tally *check = &tally->checks[i];
        double limit = isfinite(measure->low) ? measure->low : measure->high;
        nx_put(out, "<tr><td>%s<td class=n>", measure->check);
        if (isfinite(limit))
            put_amount(out, limit, measure);
        nx_put(out, "<td class=n>%s ", measure->name);
        put_amount(out, check->worst_world < 0 ? NAN : check->worst, measure);
        nx_put(out, check->worst_world < 0 ? "<td>" : "<td class=n>%" PRId64, check->worst_world);
        int64_t judged = nx_judged(tally) - check->open;
        nx_put(out, "<td class=n>%s<td class=n>%s<td class=n>%s", nx_with_commas(check->broken).text,
               nx_with_commas(nx_counted(tally) - judged).text,
               judged ? nx_per_cent((double)check->broken / (double)judged).text : "unknown");
        put_bar(out, (double)check->broken / fmax((double)tally->counts[NX_FAILED], 1));
        nx_put(out, "\n");
    }
    nx_put(out, "</table></div>\n");
}

static void put_causes(FILE *out, const nx_findings *self) {
    const nx_tally *tally = self->tally;
    nx_put(out, "<h2>Causes</h2><p>Each flight that did not pass has one: how it ended, or else its first failed check."
                "</p><div class=wide><table><tr><th>Cause<th>Verdict<th class=n>Flights<th>The first of them\n");
    for (const nx_cause *each = tally->causes; each < tally->causes + tally->cause_count; each++) {
        nx_put(out, "<tr><td>%s<td class=%s>%s<td class=n>%s<td>", each->name,
               each->verdict == NX_FAILED ? "bad" : "odd", nx_verdict_name(each->verdict),
               nx_with_commas(each->flights).text);
        put_command(out, self, "replay", each->first_world);
        nx_put(out, "\n");
    }
    nx_put(out, "</table></div>\n");
}

static void put_factors(FILE *out, const nx_findings *self) {
    const nx_tally *tally = self->tally;
    nx_put(out, "<h2>What drives failure</h2>");
    if (!is_mixed(tally) || !self->factors->matters) {
        nx_put(out, "<p>%s</p>\n",
               is_mixed(tally)         ? "No varied number alone stands out from chance. More flights may show one."
               : self->result->stopped ? "The flights so far met no boundary, but the sweep is not over."
               : nx_not_passed(tally)  ? "No flight passed, so the boundary lies outside these ranges."
                                       : "No flight failed, so the sweep met no boundary within these ranges.");
        return;
    }
    nx_put(out,
           "<p>The share of the doubt about whether a flight passes that knowing one number removes. Numbers that act "
           "only together do not show.</p><div class=wide><table><tr><th>Attribute<th class=n>Explains<th>\n");
    size_t i = 0;
    for (; i < tally->columns.varied && self->factors[i].matters; i++) {
        nx_put(out, "<tr><td>");
        nx_put_html(out, tally->columns.measures[self->factors[i].varied].name);
        nx_put(out, "<td class=n>%s", nx_per_cent(self->factors[i].share).text);
        put_bar(out, self->factors[i].share / self->factors->share);
        nx_put(out, "\n");
    }
    nx_put(out, "</table></div>");
    if (i < tally->columns.varied)
        nx_put(out, "<p>No effect beyond chance shows for the other %zu.</p>\n", tally->columns.varied - i);
}

static void put_boundary(FILE *out, const nx_findings *self) {
    const nx_tally *tally = self->tally;
    nx_put(out, "<h2>The boundary</h2>");
    if (tally->columns.varied > 1) {
        nx_put(out,
               "<p>The share that did not pass, over the two leading numbers, from %s flights. Point at a cell for its "
               "counts; "
               "none flew in a blank one.</p>",
               nx_with_commas((int64_t)tally->sampled).text);
        nx_plot_map(out, tally, self->factors[0].varied, self->factors[1].varied);
    }
    nx_put(out,
           "\n<p>The share that did not pass, against each number, with 95%% intervals. The dashed line is the whole "
           "sweep's "
           "rate, and each plot has its own scale. Grey ones show no effect beyond chance.</p><div class=plots>\n");
    for (size_t i = 0; i < tally->columns.varied && i < MOST_PLOTS; i++) {
        nx_put(out, "<figure%s><figcaption>", self->factors[i].matters ? " class=matters" : "");
        put_name(out, &tally->columns.measures[self->factors[i].varied]);
        nx_put(out, "</figcaption>");
        nx_plot_rate(out, tally, self->factors[i].varied);
        nx_put(out, "</figure>\n");
    }
    nx_put(out, "</div>\n");
}

// Its failed checks, or for a pass the one that it came nearest to failing.
static void put_metrics(FILE *out, const nx_columns *columns, const nx_notable *flight) {
    const nx_row *row = &flight->row;
    bool named = !*row->cause;
    for (size_t i = columns->varied; i < columns->width; i++) {
        const nx_measure *measure = &columns->measures[i];
        if (*row->cause ? row->flight.broken >> (i - columns->varied) & 1
                        : nx_excess(measure, row->cells[i]) == flight->badness) {
            nx_put(out, "<div><span class=%s>%s</span> ", *row->cause ? "bad" : "good", measure->check);
            put_amount(out, row->cells[i], measure);
            nx_put(out, "</div>");
            named |= strcmp(measure->check, row->cause) == 0;
        }
    }
    nx_put(out, "<span class=bad>%s</span>", named ? "" : row->cause);
}

static void put_worst(FILE *out, const nx_findings *self) {
    const nx_tally *tally = self->tally;
    size_t shown = tally->columns.varied < MOST_SHOWN ? tally->columns.varied : MOST_SHOWN;
    nx_put(out,
           "<h2>The worst flights</h2><p>%s Add <code>--view</code> to watch one, or <code>--controller px4</code> "
           "to fly it under PX4.</p><div class=wide><table><tr><th>World<th>Checks",
           tally->counts[NX_FAILED] ? "The hardest crashes come first, and then those farthest past a limit."
                                    : "None failed; these passed, and came nearest to a limit.");
    for (size_t i = 0; i < shown; i++) {
        nx_put(out, "<th class=n>");
        put_name(out, &tally->columns.measures[self->factors[i].varied]);
    }
    for (const nx_notable *each = tally->worst; each < tally->worst + tally->worst_count; each++) {
        if (tally->counts[NX_FAILED] && each->row.flight.verdict == NX_PASSED)
            break;
        nx_put(out, "\n<tr class=open><td><b>%" PRId64 "</b><td>", each->row.world);
        put_metrics(out, &tally->columns, each);
        for (const nx_factor *factor = self->factors; factor < self->factors + shown; factor++) {
            nx_put(out, "<td class=n>");
            put_amount(out, each->row.cells[factor->varied], &tally->columns.measures[factor->varied]);
        }
        nx_put(out, "<tr><td><td colspan=%zu>", shown + 1);
        put_command(out, self, "replay", each->row.world);
    }
    nx_put(out, "</table></div>\n");
}

static void put_script(FILE *out, const char *text) {
    nx_put(out, "<details><summary>The scenario</summary><pre>");
    for (; *text; text++)
        *text == '\n' ? nx_put(out, "\n") : nx_put_html(out, (char[]){*text, 0});
    nx_put(out, "</pre></details>\n");
}

static void put_page(FILE *out, const void *subject) {
    const nx_findings *self = subject;
    const nx_tally *tally = self->tally;
    nx_put(out, "%s", HEAD);
    put_top(out, self);
    put_cards(out, self);
    if (nx_judged(tally))
        put_checks(out, tally);
    if (tally->cause_count)
        put_causes(out, self);
    if (nx_judged(tally) && tally->columns.varied)
        put_factors(out, self);
    if (is_mixed(tally) && tally->columns.varied)
        put_boundary(out, self);
    if (nx_judged(tally))
        put_worst(out, self);
    put_script(out, nx_scenario_text(self->flyer->launch.scenario));
    nx_put(out, "%s", TAIL);
}

nx_status nx_write_report(const nx_findings *findings, nx_error *error) {
    char *page;
    size_t size;
    nx_status status = nx_compose_text(put_page, findings, &page, &size, error);
    if (status == NX_OK)
        status = nx_replace_file(nx_place_in(findings->result->folder, NX_REPORT_FILE).path, page, size, error);
    free(page);
    return status;
}
