// Reading a QGroundControl plan.
#include "core/format.h"
#include "peers/px4/items.h"
#include "peers/px4/mavlink.h"
#include "system/file.h"
#include "system/json_file.h"

#include <errno.h>
#include <float.h>
#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#define SAVE_AGAIN "save the plan again from a current QGroundControl"

typedef struct reader {
    const char *path;
    char where[96]; // in the file: "mission.items[3]"
    nx_px4_item items[NX_PX4_MOST_ITEMS];
    double jump_ids[NX_PX4_MOST_ITEMS]; // NaN where an item has none
    size_t count;
    nx_error *error;
} reader;

NX_PRINTF(2, 3) static nx_status refuse(const reader *self, const char *format, ...) {
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    (void)nx_format_list(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return nx_fail(self->error, NX_INVALID, "%s: %s %s", self->path, self->where, cause);
}

#define ENTER(self, ...) snprintf((self)->where, sizeof(self)->where, __VA_ARGS__)

static double number_of(const json_t *value) { return json_is_number(value) ? json_number_value(value) : NAN; }
static double number_in(const json_t *object, const char *key) { return number_of(json_object_get(object, key)); }
static bool is_whole(double number, double low, double high) {
    return number >= low && number <= high && number == floor(number);
}

// Fit to print on one line.
static const char *word_in(const json_t *object, const char *key) {
    const char *word = json_string_value(json_object_get(object, key));
    for (const char *c = word; c && *c; c++)
        if ((unsigned char)*c < ' ')
            return "";
    return word ? word : "";
}

static nx_status check_version(const reader *self, const json_t *object, int oldest, int newest) {
    double version = number_in(object, "version");
    if (is_whole(version, oldest, newest))
        return NX_OK;
    if (isnan(version))
        return refuse(self, "has no \"version\" number; " SAVE_AGAIN);
    if (oldest == newest)
        return refuse(self, "has version %g, and nexus reads version %d; " SAVE_AGAIN, version, newest);
    return refuse(self, "has version %g, and nexus reads versions %d to %d; " SAVE_AGAIN, version, oldest, newest);
}

// `list` is null for an optional one that is absent.
static nx_status find_list(const reader *self, const json_t *object, const char *key, bool optional, json_t **list) {
    *list = json_object_get(object, key);
    return json_is_array(*list) || (optional && !*list) ? NX_OK : refuse(self, "has no list \"%s\"; " SAVE_AGAIN, key);
}

static nx_status find_flag(const reader *self, const json_t *object, const char *key, bool *flag) {
    const json_t *value = json_object_get(object, key);
    *flag = json_is_true(value);
    return json_is_boolean(value) ? NX_OK : refuse(self, "has no \"%s\"; give true or false, with no quotes", key);
}

static nx_status check_place(const reader *self, nx_geodetic place) {
    if (fabs(place.latitude) <= 90 && fabs(place.longitude) <= 180 && fabs(place.altitude) <= 1e5)
        return NX_OK;
    return refuse(self,
                  "is at (%g, %g, %g), which is no place; give degrees of latitude, then of longitude, and metres",
                  place.latitude, place.longitude, place.altitude);
}

static nx_status read_place(const reader *self, const json_t *point, size_t length, nx_geodetic *place) {
    *place = (nx_geodetic){number_of(json_array_get(point, 0)), number_of(json_array_get(point, 1)),
                           length > 2 ? number_of(json_array_get(point, 2)) : 0};
    if (isnan(place->latitude + place->longitude + place->altitude))
        return refuse(self, "lacks a point's numbers; give [latitude, longitude%s]", length > 2 ? ", altitude" : "");
    return check_place(self, *place);
}

static nx_status add(reader *self, nx_px4_item item, double jump_id) {
    if (self->count == NX_PX4_MOST_ITEMS)
        return refuse(self, "makes more than %d items; split the plan", NX_PX4_MOST_ITEMS);
    self->jump_ids[self->count] = jump_id;
    self->items[self->count++] = item;
    return NX_OK;
}

// ---- The mission ----

static nx_status read_params(const reader *self, const json_t *object, double params[7]) {
    const json_t *list = json_object_get(object, "params");
    if (json_array_size(list) != 7)
        return refuse(self, "has %zu \"params\" in place of 7; " SAVE_AGAIN, json_array_size(list));
    for (size_t i = 0; i < 7; i++) {
        params[i] = number_of(json_array_get(list, i));
        if (!json_is_null(json_array_get(list, i)) && !(fabs(params[i]) <= FLT_MAX))
            return refuse(self, "has an unusable params[%zu]; give a number with no quotes, or null", i);
    }
    return NX_OK;
}

static double or_zero(double number) { return isnan(number) ? 0 : number; }

// `last` is the last three params.
static nx_status read_position(const reader *self, const double last[3], nx_px4_item *item) {
    double x = or_zero(last[0]), y = or_zero(last[1]);
    bool global = nx_px4_is_global(item->frame);
    if (!global && item->frame != MAV_FRAME_MISSION)
        return refuse(self, "is in frame %d, which PX4's missions lack; use a global frame, such as 3", item->frame);
    if (nx_px4_flies_to_place(item) && (!global || isnan(last[0] + last[1] + last[2])))
        return refuse(self, "has no place to fly to; give a global frame, a latitude, a longitude and an altitude");
    if (global)
        NX_TRY(check_place(self, (nx_geodetic){x, y, or_zero(last[2])}));
    else if (!is_whole(x, INT32_MIN, INT32_MAX) || !is_whole(y, INT32_MIN, INT32_MAX))
        return refuse(self, "has %g and %g as params[4] and [5], which MAVLink sends as integers; round them", x, y);
    item->x = global ? nx_px4_scaled(x) : (int32_t)x;
    item->y = global ? nx_px4_scaled(y) : (int32_t)y;
    item->z = (float)last[2];
    return NX_OK;
}

static nx_status read_simple_item(reader *self, const json_t *object) {
    if (strcmp(word_in(object, "type"), "SimpleItem") != 0)
        return refuse(self, "has the \"type\" \"%.40s\" in place of \"SimpleItem\"; " SAVE_AGAIN,
                      word_in(object, "type"));
    double command = number_in(object, "command"), frame = number_in(object, "frame"), params[7] = {0};
    if (!is_whole(command, 0, UINT16_MAX) || !is_whole(frame, 0, UINT8_MAX))
        return refuse(self, "lacks a usable \"command\" or \"frame\"; give MAVLink's number for each");
    nx_px4_item item = {.command = (uint16_t)command, .frame = (uint8_t)frame};
    NX_TRY(find_flag(self, object, "autoContinue", &item.autocontinue));
    NX_TRY(read_params(self, object, params));
    for (size_t i = 0; i < 4; i++)
        item.params[i] = (float)params[i];
    NX_TRY(read_position(self, params + 4, &item));
    return add(self, item, number_in(object, "doJumpId"));
}

static nx_status read_complex_item(reader *self, const json_t *object, size_t index) {
    const char *kind = word_in(object, "complexItemType");
    ENTER(self, "mission.items[%zu] (%.40s)", index, kind);
    bool survey = strcmp(kind, "survey") == 0;
    if (!survey && strcmp(kind, "CorridorScan") != 0)
        return refuse(self,
                      "is a pattern whose items the plan does not store; use a survey, a corridor scan or waypoints");
    NX_TRY(check_version(self, object, survey ? 4 : 2, survey ? 5 : 3));
    const json_t *transects = json_object_get(object, "TransectStyleComplexItem");
    const json_t *items = json_object_get(transects, "Items");
    if (json_array_size(items) == 0)
        return refuse(self, "stores no \"Items\" to fly; " SAVE_AGAIN);
    NX_TRY(check_version(self, transects, 1, 2));
    for (size_t i = 0; i < json_array_size(items); i++) {
        ENTER(self, "mission.items[%zu].TransectStyleComplexItem.Items[%zu]", index, i);
        NX_TRY(read_simple_item(self, json_array_get(items, i)));
    }
    return NX_OK;
}

static nx_status resolve_jump(reader *self, size_t number) {
    float *target = &self->items[number].params[0];
    size_t found = 0, matches = 0;
    for (size_t i = 0; i < self->count; i++)
        if (self->jump_ids[i] == *target)
            found = i, matches++;
    ENTER(self, "the mission's item %zu", number);
    if (matches != 1)
        return refuse(self, "jumps to doJumpId %g, which %zu items have; give it to exactly one", *target, matches);
    *target = (float)found;
    return NX_OK;
}

static nx_status read_mission(reader *self, const json_t *root) {
    json_t *mission = json_object_get(root, "mission"), *items;
    if (!json_is_object(mission))
        return refuse(self, "has no \"mission\"; " SAVE_AGAIN);
    ENTER(self, "mission");
    NX_TRY(check_version(self, mission, 2, 2));
    NX_TRY(find_list(self, mission, "items", false, &items));
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        ENTER(self, "mission.items[%zu]", i);
        bool complex = strcmp(word_in(item, "type"), "ComplexItem") == 0;
        NX_TRY(complex ? read_complex_item(self, item, i) : read_simple_item(self, item));
    }
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].command == MAV_CMD_DO_JUMP)
            NX_TRY(resolve_jump(self, i));
    return NX_OK;
}

// ---- The fence and the rally points ----

static nx_status add_fence_point(reader *self, const json_t *point, int command, double size) {
    nx_geodetic place;
    NX_TRY(read_place(self, point, 2, &place));
    nx_px4_item item = nx_px4_item_at(command, MAV_FRAME_GLOBAL, place);
    item.params[0] = (float)size;
    return add(self, item, NAN);
}

static nx_status add_point_above_home(reader *self, const json_t *point, int command) {
    nx_geodetic place;
    NX_TRY(read_place(self, point, 3, &place));
    return add(self, nx_px4_item_at(command, MAV_FRAME_GLOBAL_RELATIVE_ALT, place), NAN);
}

static nx_status read_polygon(reader *self, const json_t *polygon) {
    bool inside;
    NX_TRY(find_flag(self, polygon, "inclusion", &inside));
    const json_t *corners = json_object_get(polygon, "polygon");
    size_t count = json_array_size(corners);
    if (count < 3)
        return refuse(self, "has %zu corners; give 3 or more", count);
    int command = inside ? MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION : MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION;
    for (size_t i = 0; i < count; i++)
        NX_TRY(add_fence_point(self, json_array_get(corners, i), command, (double)count));
    return NX_OK;
}

static nx_status read_circle(reader *self, const json_t *object) {
    bool inside;
    NX_TRY(find_flag(self, object, "inclusion", &inside));
    const json_t *circle = json_object_get(object, "circle");
    double radius = number_in(circle, "radius");
    if (!(radius > 0 && radius <= FLT_MAX))
        return refuse(self, "has no usable \"radius\"; give a positive number of metres");
    return add_fence_point(self, json_object_get(circle, "center"),
                           inside ? MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION : MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION, radius);
}

static nx_status read_shapes(reader *self, const json_t *fence, const char *key,
                             nx_status read_shape(reader *, const json_t *)) {
    json_t *shapes;
    ENTER(self, "geoFence");
    NX_TRY(find_list(self, fence, key, true, &shapes));
    for (size_t i = 0; i < json_array_size(shapes); i++) {
        ENTER(self, "geoFence.%s[%zu]", key, i);
        NX_TRY(read_shape(self, json_array_get(shapes, i)));
    }
    return NX_OK;
}

static nx_status read_fence(reader *self, const json_t *root) {
    const json_t *fence = json_object_get(root, "geoFence");
    if (!fence)
        return NX_OK;
    ENTER(self, "geoFence");
    bool has_old_polygon = json_array_size(json_object_get(fence, "polygon")) > 0; // version 1's only shape
    NX_TRY(check_version(self, fence, has_old_polygon ? 2 : 1, 2));
    NX_TRY(read_shapes(self, fence, "polygons", read_polygon));
    NX_TRY(read_shapes(self, fence, "circles", read_circle));
    const json_t *breach_return = json_object_get(fence, "breachReturn");
    ENTER(self, "geoFence.breachReturn");
    return breach_return ? add_point_above_home(self, breach_return, MAV_CMD_NAV_FENCE_RETURN_POINT) : NX_OK;
}

static nx_status read_rally_points(reader *self, const json_t *root) {
    json_t *rally = json_object_get(root, "rallyPoints"), *points;
    if (!rally)
        return NX_OK;
    ENTER(self, "rallyPoints");
    NX_TRY(check_version(self, rally, 1, 2));
    NX_TRY(find_list(self, rally, "points", true, &points));
    for (size_t i = 0; i < json_array_size(points); i++) {
        ENTER(self, "rallyPoints.points[%zu]", i);
        NX_TRY(add_point_above_home(self, json_array_get(points, i), MAV_CMD_NAV_RALLY_POINT));
    }
    return NX_OK;
}

// ---- The file ----

static nx_status read_root(reader *self, const json_t *root, nx_px4_plan *plan) {
    nx_status (*const read_list[NX_PX4_LISTS])(reader *, const json_t *) = {read_mission, read_fence,
                                                                            read_rally_points};
    ENTER(self, "the file");
    if (strcmp(word_in(root, "fileType"), "Plan") != 0)
        return refuse(self, "lacks \"fileType\": \"Plan\"; give a .plan file that QGroundControl saved");
    NX_TRY(check_version(self, root, 1, 1));
    for (size_t list = 0; list < NX_PX4_LISTS; list++) {
        self->count = 0;
        NX_TRY(read_list[list](self, root));
        if (!nx_px4_copy_items((nx_px4_items){self->items, self->count}, &plan->lists[list]))
            return nx_out_of_memory(self->error);
    }
    ENTER(self, "mission.plannedHomePosition");
    return read_place(self, json_object_get(json_object_get(root, "mission"), "plannedHomePosition"), 3, &plan->home);
}

static nx_status parse(const char *path, int file, size_t size, json_t **root, nx_error *error) {
    if (size > NX_PX4_LARGEST_PLAN)
        return nx_fail(error, NX_INVALID, "%s: is over %d MiB; split the plan", path, NX_PX4_LARGEST_PLAN >> 20);
    char *text = calloc(size + 1, 1);
    if (!text)
        return nx_out_of_memory(error);
    nx_status status = read(file, text, size) == (ssize_t)size ? NX_OK : nx_cannot_read(path, errno, error);
    if (status == NX_OK)
        status = nx_parse_json_file(path, text, size, JSON_DECODE_INT_AS_REAL,
                                    "give a .plan file that QGroundControl saved", root, error);
    free(text);
    return status;
}

nx_status nx_px4_read_plan(const char *path, nx_px4_plan *plan, nx_error *error) {
    *plan = (nx_px4_plan){0};
    int file;
    size_t size;
    NX_TRY(nx_open_file(path, &file, &size, error));
    json_t *root = NULL;
    nx_status status = parse(path, file, size, &root, error);
    close(file);
    NX_TRY(status);

    reader *self = calloc(1, sizeof *self);
    if (self) {
        self->path = path;
        self->error = error;
    }
    status = self ? read_root(self, root, plan) : nx_out_of_memory(error);
    free(self);
    json_decref(root);
    if (status != NX_OK)
        nx_px4_free_plan(plan);
    return status;
}

void nx_px4_free_plan(nx_px4_plan *plan) {
    for (size_t list = 0; list < NX_PX4_LISTS; list++)
        free((void *)plan->lists[list].items);
    *plan = (nx_px4_plan){0};
}
