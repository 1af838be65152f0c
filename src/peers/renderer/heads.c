// What the run tells an outside renderer, as JSON. A json_pack fails whole where a member that it is given is null.
#include "peers/frames_description.h"
#include "peers/renderer/renderer.h"

// Both are released after a failure.
static json_t *append(json_t *list, json_t *item) {
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *reals(const double *values, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = append(list, json_real(values[i]));
    return list;
}

static json_t *matrix(const double rows[3][4]) {
    return json_pack("[ooo]", reals(rows[0], 4), reals(rows[1], 4), reals(rows[2], 4));
}

static json_t *texts(nx_texts given) {
    json_t *list = json_array();
    for (size_t i = 0; i < given.count; i++)
        list = append(list, json_string(given.items[i]));
    return list;
}

static json_t *light_head(const nx_scene_light *of) {
    return json_pack("{so so so so ss? sf sb so sf sf sf}", "towards_sun", reals(of->towards_sun, 3), "irradiance",
                     reals(of->irradiance, 3), "zenith", reals(of->zenith, 3), "horizon", reals(of->horizon, 3), "sky",
                     of->sky, "sky_centre", of->sky_centre, "ground", of->ground, "ground_colour",
                     reals(of->ground_colour, 3), "ground_skin", of->ground_skin, "air_radiance", of->air_radiance,
                     "sky_radiance", of->sky_radiance);
}

json_t *nx_setup_head(const nx_outside_renderer *self) {
    const nx_stages *stages = self->stages;
    json_t *bodies = json_array(), *sensors = json_array();
    for (const nx_drawn_body *body = stages->bodies; body < stages->bodies + stages->body_count; body++)
        bodies = append(bodies, json_pack("{ss so}", "prim", body->prim, "stage_to_body", matrix(body->stage_to_body)));
    for (size_t i = 0; i < self->sensor_count; i++)
        sensors = append(sensors, nx_describe_frames(self->sensors[i]));
    return json_pack("{ss si ss ss so so so so so so}", "type", "setup", "version", NX_RENDER_LINK_VERSION, "vehicle",
                     stages->vehicle, "scene", stages->scene, "layers", texts(stages->layers), "scene_to_world",
                     matrix(stages->scene_to_world), "bodies", bodies, "sensors", sensors, "light",
                     light_head(&stages->light), "options", texts(self->options));
}

json_t *nx_request_head(const nx_outside_renderer *self, size_t sensor, const nx_frame_request *request) {
    return json_pack("{ss sI sI sf sI sf sf}", "type", "render", "id", (json_int_t)self->requests, "sensor",
                     (json_int_t)sensor, "time", request->time, "moments", (json_int_t)request->of->optics.moments,
                     "coldest", (double)request->coldest, "hottest", (double)request->hottest);
}
