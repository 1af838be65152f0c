#include "launch/scenario/records.h"

#include "launch/readers/paths.h"
#include "system/file.h"
#include "system/json_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_RECORD_MIB = 16 };
#define REMEDY "copy the folder again"

nx_place nx_place_in(const char *folder, const char *name) {
    nx_place place;
    (void)snprintf(place.path, sizeof place.path, "%.*s/%.280s", NX_PATH_SIZE, folder, name);
    return place;
}

bool nx_holds(const char *folder, const char *name) { return access(nx_place_in(folder, name).path, F_OK) == 0; }

nx_status nx_read_record(nx_arena *arena, const char *folder, const char *name, const char *version_key, int version,
                         json_t **record, nx_error *error) {
    nx_place place = nx_place_in(folder, name);
    char *text;
    size_t size;
    NX_TRY(nx_read_file_within(arena, place.path, MOST_RECORD_MIB, &text, &size, error));
    NX_TRY(nx_parse_json_file(place.path, text, size, 0, REMEDY, record, error));
    NX_TRY(nx_json_adopt(arena, *record, error));
    json_int_t found = json_integer_value(json_object_get(*record, version_key));
    if (found > version)
        return nx_fail(error, NX_UNSUPPORTED, "%s: its %s is %lld, and this nexus reads %d; upgrade nexus", place.path,
                       version_key, found, version);
    return found == version ? NX_OK
                            : nx_fail(error, NX_INVALID, "%s: it is not as nexus wrote it; " REMEDY, place.path);
}

nx_status nx_write_record(const char *folder, const char *name, json_t *record, nx_error *error) {
    char *text = json_dumps(record, JSON_INDENT(1));
    json_decref(record);
    nx_status status =
        text ? nx_replace_file(nx_place_in(folder, name).path, text, strlen(text), error)
             : nx_fail(error, NX_INVALID, "%s: a path or a name for it is not UTF-8; rename that file", name);
    free(text);
    return status;
}
