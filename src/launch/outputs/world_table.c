#include "launch/outputs/world_table.h"

#include "launch/attributes/attributes.h"
#include "launch/attributes/own_attributes.h"
#include "launch/worlds/outcomes.h"
#include "system/file.h"
#include "system/numbers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// Prints a cell for each number that varies: its name, or the shown world's value.
static void print_varied(FILE *stream, const nx_built *built, bool names) {
    const nx_assembly *assembly = built->assembly;
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        for (size_t a = 0; a < part->declared.component->attribute_count; a++) {
            const nx_attribute *attribute = &part->declared.component->attributes[a];
            const nx_live *live = nx_can_vary(attribute) ? nx_live_at(built, nx_attribute_slot(part, attribute)) : NULL;
            if (!live || (live->first != live->now && !live->by_hand.count)) // --at alone is the same in all
                continue;
            for (size_t element = 0, width = nx_attribute_width(attribute); element < width; element++) {
                float value;
                memcpy(&value, &assembly->area[live->first + element], sizeof value);
                if (names) // USD allows no comma or quote in them
                    fprintf(stream, width > 1 ? ",%s.%s[%zu]" : ",%s.%s", part->declared.prim, attribute->name,
                            element);
                else
                    fprintf(stream, ",%.9g", value);
            }
        }
    }
    fputc('\n', stream);
}

static void print_world(nx_run *run, size_t world, const uint32_t *stored, void *stream) {
    nx_outcome outcome = nx_outcome_of(run, stored);
    fprintf(stream, "%" PRId64 ",%s,%d,%d,%.9g,%.9g,%.9g,%.9g,%016" PRIx64, run->first_world + (int64_t)world,
            nx_ending_name(outcome.ending), outcome.ticks, outcome.reached, outcome.position[0], outcome.position[1],
            outcome.position[2], outcome.impact_speed, outcome.hash);
    print_varied(stream, &run->built, false);
}

static nx_status print_table(nx_run *run, FILE *stream, nx_error *error) {
    locale_t plain = nx_plain_locale();
    if (!plain)
        return nx_out_of_memory(error);
    locale_t callers = uselocale(plain);
    fputs("world,ending,ticks,reached,x,y,z,impact_speed,state_hash", stream);
    print_varied(stream, &run->built, true);
    nx_status status = nx_read_whole_worlds(run, 0, run->loop.worlds, print_world, stream, error);
    uselocale(callers);
    freelocale(plain);
    return status;
}

nx_status nx_write_world_table(nx_run *run, nx_error *error) {
    const char *path = nx_arena_format(&run->arena, "%s/worlds.csv", run->folder);
    const char *draft = nx_arena_format(&run->arena, "%s/worlds.csv" NX_DRAFT_SUFFIX, run->folder);
    if (!path || !draft)
        return nx_out_of_memory(error);
    FILE *stream = fopen(draft, "we");
    nx_status status = stream ? print_table(run, stream, error) : NX_OK;
    bool failed = !stream || ferror(stream);
    if ((stream && fclose(stream) != 0) || failed || (status == NX_OK && rename(draft, path) != 0))
        status = nx_fail(error, NX_SYSTEM, "%s: it cannot be written (%s); free some disk", path, strerror(errno));
    (void)remove(draft);
    return status;
}
