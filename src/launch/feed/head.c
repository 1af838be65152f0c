#include "launch/feed/head.h"

#include "model/geometry.h"
#include "peers/frames_description.h"

#include <nexus/trajectory.h>

#include <nexus/profile.h>
#include <nexus/signals.h>

#include <jansson.h>

enum { FEED_VERSION = 1 };

static const char *unit_of(const nx_history_source *source, const nx_column *column) {
    static const struct {
        const nx_type *type;
        const char *field, *unit; // the first is null for any
    } units[] = {
        {&nx_pose_twist_type, "position", "m"},
        {&nx_pose_twist_type, "linear_velocity", "m/s"},
        {&nx_pose_twist_type, "angular_velocity", "rad/s"},
        {&nx_position_type, NULL, "m"},
        {&nx_imu_sample_type, "accel", "m/s²"},
        {&nx_imu_sample_type, "gyro", "rad/s"},
        {&nx_mag_sample_type, "field", "gauss"},
        {&nx_baro_sample_type, "pressure", "hPa"},
        {&nx_baro_sample_type, "altitude", "m"},
        {&nx_baro_sample_type, "temperature", "°C"},
        {&nx_gps_sample_type, "lat", "°"},
        {&nx_gps_sample_type, "lon", "°"},
        {&nx_gps_sample_type, "alt", "m"},
        {&nx_gps_sample_type, "velocity", "m/s"},
        {&nx_gps_sample_type, "ground_speed", "m/s"},
    };
    for (size_t i = 0; i < NX_COUNT(units); i++)
        if (units[i].type == source->port->type && (!units[i].field || strcmp(units[i].field, column->name) == 0))
            return units[i].unit;
    bool of_a_rotor_joint = source->part->declared.component->role == NX_ROLE_STATE && column->length == 1;
    return !of_a_rotor_joint ? "" : strcmp(column->name, "q") == 0 ? "rad" : "rad/s";
}

static json_t *describe_history(const nx_history *history, const nx_history_source *source) {
    static const char *const types[] = {[NX_FLOAT32] = "<f4", [NX_INT32] = "<i4", [NX_FLOAT64] = "<f8"};
    json_t *columns = json_array();
    for (size_t i = 0; i < history->column_count; i++) {
        const nx_column *column = &history->columns[i];
        bool is_time = i == 0 || source->port->type->fields[i - 1].kind == NX_FIELD_TIME;
        json_array_append_new(columns, json_pack("{ss ss si si ss}", "name", column->name, "type",
                                                 types[column->number], "length", (int)column->length, "offset",
                                                 (int)column->offset, "unit", is_time ? "s" : unit_of(source, column)));
    }
    return json_pack("{ss ss si so}", "key", history->key, "prim", source->part->declared.prim, "row_size",
                     (int)history->row_size, "columns", columns);
}

static json_t *describe_body(const nx_airframe *airframe, const nx_body *body, const char *key) {
    nx_dmat turn = nx_dquat_matrix(nx_dquat_inverse(nx_dquat_load(body->frame.rotation)));
    nx_affine vehicle_to_body = {turn, nx_dvec_scale(nx_dmat_apply(turn, nx_dvec_load(body->frame.position)), -1)};
    double rows[3][4];
    nx_affine_store(rows, nx_affine_mul(vehicle_to_body, nx_affine_load(airframe->stage_to_vehicle)));
    json_t *matrix = json_array();
    for (int i = 0; i < 3; i++)
        json_array_append_new(matrix, json_pack("[ffff]", rows[i][0], rows[i][1], rows[i][2], rows[i][3]));
    return json_pack("{ss ss sb so}", "key", key, "prim", body->prim->path, "rotor", body->is_rotor, "stage_to_body",
                     matrix);
}

static json_t *describe_waypoints(const nx_built *built) {
    const nx_attribute *attribute =
        built->guidance ? nx_find_attribute(built->guidance->declared.component, "nexus:waypoints") : NULL;
    json_t *all = json_array();
    if (!attribute || attribute->type != NX_DOUBLE3_ARRAY)
        return all;
    const nx_points *waypoints = nx_attribute_home(built->assembly, built->guidance, attribute);
    for (size_t i = 0; i < waypoints->count; i++) {
        const double *point = waypoints->points[i];
        json_array_append_new(all, json_pack("[fff]", point[0], point[1], point[2]));
    }
    return all;
}

static json_t *describe_reference(const nx_trajectory *trajectory) {
    json_t *all = json_array();
    for (size_t i = 0; trajectory && i < trajectory->outline_count; i++) {
        const float *point = trajectory->outline[i];
        json_array_append_new(all, json_pack("[fff]", point[0], point[1], point[2]));
    }
    return all;
}

static const char *keep_text(nx_arena *arena, json_t *value) {
    char *text = json_dumps(value, JSON_COMPACT);
    const char *kept = text ? nx_arena_format(arena, "%s", text) : NULL;
    free(text);
    json_decref(value);
    return kept;
}

const char *nx_feed_head(nx_run *run, const nx_sender *sender, bool debug) {
    const nx_built *built = &run->built;
    json_t *histories = json_array(), *bodies = json_array();
    for (size_t i = 0; i < run->histories.count; i++)
        json_array_append_new(histories, describe_history(&run->histories.all[i], &run->histories.sources[i]));
    for (size_t i = 0; i < sender->body_count; i++)
        json_array_append_new(bodies, describe_body(&built->airframe, &built->airframe.bodies[i],
                                                    run->histories.all[sender->first_body + i].key));
    json_t *head =
        json_pack("{si so sb sf sI si sI so so so so}", "feed_version", FEED_VERSION, "receipt",
                  json_loads(run->receipt, 0, NULL), "debug", debug, "dt", (double)built->assembly->tick_ns / 1e9,
                  "worlds", (json_int_t)run->loop.worlds, "shown_worlds", (int)sender->shown_worlds, "recorded_world",
                  (json_int_t)built->ring.layout.recorded_world, "histories", histories, "bodies", bodies, "waypoints",
                  describe_waypoints(built), "reference", describe_reference(built->trajectory));
    json_t *sensors = json_array();
    for (size_t i = 0; i < nx_run_frames_count(run); i++)
        json_array_append_new(sensors, nx_describe_frames(nx_run_frames_at(run, i)));
    json_object_set_new(head, "frames", sensors);
    return keep_text(&run->arena, head);
}

const char *nx_feed_done(nx_run *run) {
    const nx_services *services = &run->outside.services;
    size_t length = strlen(run->folder);
    const char *ulog = NULL;
    for (size_t i = 0; i < services->artifact_count; i++) {
        const char *path = services->artifacts[i].path;
        if (strcmp(services->artifacts[i].name, "ulog") == 0 && strncmp(path, run->folder, length) == 0 &&
            path[length] == '/')
            ulog = path + length + 1;
    }
    const nx_profile *profile = nx_run_profile(run);
    return keep_text(&run->arena, json_pack("{so? so?}", "ulog", json_string(ulog), "profile",
                                            profile ? json_string(profile->table) : NULL));
}
