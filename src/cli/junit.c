// A suite's results as JUnit XML.
#include "cli/suite.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <nexus/files.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The bytes of the character at `text`, or 0 where that is no UTF-8 or is one that XML forbids.
static size_t measure_character(const unsigned char *text) {
    static const uint32_t least[] = {0, ' ', 0x80, 0x800, 0x10000};
    size_t size = *text < 0x80 ? 1 : *text < 0xc0 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : *text < 0xf8 ? 4 : 0;
    uint32_t code = size > 1 ? *text & 0xffU >> (size + 1) : *text;
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool forbidden = (code >= 0xd800 && code < 0xe000) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
    return code < least[size] || forbidden ? 0 : size;
}

static void put_text(FILE *file, const char *text, size_t length) {
    for (const char *end = text + length; text < end;) {
        size_t size = measure_character((const unsigned char *)text);
        if (strchr("<>&\"'\t\n\r", *text))
            fprintf(file, "&#%d;", *text);
        else if (size)
            fwrite(text, 1, size, file);
        else
            fputc('?', file);
        text += size ? size : 1;
    }
}

static void put_attribute(FILE *file, const char *name, const char *value) {
    fprintf(file, " %s=\"", name);
    put_text(file, value, strlen(value));
    fputc('"', file);
}

static void put_properties(FILE *file, const cli_case *self) {
    const nx_test_result *result = &self->result;
    fprintf(file,
            "      <properties>\n        <property name=\"world\" value=\"%" PRId64 "\"/>\n"
            "        <property name=\"hash\" value=\"0x%016" PRIx64 "\"/>\n",
            result->world, result->hash);
    for (size_t i = 0; i < result->metric_count; i++) {
        if (isnan(result->metrics[i].value))
            continue;
        fputs("        <property", file);
        put_attribute(file, "name", result->metrics[i].name);
        fprintf(file, " value=\"%.7g\"/>\n", result->metrics[i].value);
    }
    for (size_t i = 0; i < self->launch.fakes.count; i++) {
        fputs("        <property name=\"fake\"", file);
        put_attribute(file, "value", self->launch.fakes.items[i]);
        fputs("/>\n", file);
    }
    fputs("      </properties>\n", file);
}

// One that did not fly is an error, as readers count a skipped case as no trouble.
static void put_case(FILE *file, const cli_case *self) {
    const nx_test_result *result = &self->result;
    const char *reason = self->done ? result->reason : "it did not fly";
    const char *element = result->verdict == NX_FAILED ? "failure" : "error";
    fputs("    <testcase", file);
    put_attribute(file, "name", cli_case_name(self));
    put_attribute(file, "classname", self->path);
    put_attribute(file, "file", self->path);
    fprintf(file, " time=\"%.3f\">\n", result->wall_seconds);
    if (result->metric_count)
        put_properties(file, self);
    if (result->verdict != NX_PASSED) {
        fprintf(file, "      <%s message=\"", element);
        put_text(file, reason, strcspn(reason, "\n"));
        fputs("\">", file);
        put_text(file, reason, strlen(reason));
        fputs(*result->folder ? "\nkept in " : "", file);
        put_text(file, result->folder, strlen(result->folder));
        fprintf(file, "</%s>\n", element);
    }
    fputs("    </testcase>\n", file);
}

static void put_suite(FILE *file, const cli_suite *suite) {
    size_t counts[NX_PASSED + 1] = {0};
    for (size_t i = 0; i < suite->count; i++)
        counts[suite->cases[i].result.verdict]++;
    fprintf(file,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"nexus\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"0\" time=\"%.3f\">\n",
            suite->count, counts[NX_FAILED], counts[NX_NO_VERDICT], suite->wall_seconds);
    for (size_t i = 0; i < suite->count; i++)
        put_case(file, &suite->cases[i]);
    fputs("  </testsuite>\n</testsuites>\n", file);
}

nx_status cli_write_junit(const cli_suite *suite, const char *path, nx_error *error) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (stream)
        put_suite(stream, suite);
    bool written = stream && fclose(stream) == 0 && nx_replace_file(path, text, size, NULL) == NX_OK;
    int cause = errno;
    free(text);
    return written ? NX_OK
                   : nx_fail(error, NX_SYSTEM,
                             "--junit %s: it cannot be written (%s); name a file in a folder that exists and has room",
                             path, strerror(cause));
}
