// What the run tells an outside renderer, as JSON. A json_pack fails whole where a member that it is given is null.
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

static json_t *channels(const nx_frames *frames) {
    json_t *list = json_array();
    for (const nx_channel_form *form = frames->channels; form < frames->channels + NX_CHANNELS; form++) {
        if (!form->size)
            continue;
        json_t *shape = json_array();
        for (size_t i = 0; i < form->rank; i++)
            shape = append(shape, json_integer((json_int_t)form->shape[i]));
        list = append(list, json_pack("{ss ss so}", "name", form->name, "number", form->number, "shape", shape));
    }
    return list;
}

static json_t *lens(const nx_lens *of) {
    bool fisheye = of->model == NX_LENS_FISHEYE;
    return json_pack("{ss si si sf sf sf sf so}", "model", fisheye ? "fisheye" : "pinhole", "width", of->width,
                     "height", of->height, "fx", of->fx, "fy", of->fy, "cx", of->cx, "cy", of->cy, "distortion",
                     reals(of->distortion, fisheye ? 4 : NX_COUNT(of->distortion)));
}

static json_t *sensor_head(const nx_frames *frames) {
    const nx_optics *optics = &frames->optics;
    const double furthest = 3e38; // JSON has no infinity
    return json_pack("{ss ss sf so sI sf sf sb sb so so}", "prim", frames->prim, "signal", frames->signal, "rate",
                     frames->rate, "lens", optics->ray_count ? json_null() : lens(&optics->lens), "rays",
                     (json_int_t)optics->ray_count, "near", optics->near, "far",
                     optics->far < furthest ? optics->far : furthest, "shadows", optics->shadows, "smooth_edges",
                     optics->smooth_edges, "channels", channels(frames), "labels", texts(frames->labels));
}

json_t *nx_setup_head(const nx_outside_renderer *self) {
    const nx_stages *stages = self->stages;
    json_t *bodies = json_array(), *sensors = json_array();
    for (const nx_drawn_body *body = stages->bodies; body < stages->bodies + stages->body_count; body++)
        bodies = append(bodies, json_pack("{ss so}", "prim", body->prim, "stage_to_body", matrix(body->stage_to_body)));
    for (size_t i = 0; i < self->sensor_count; i++)
        sensors = append(sensors, sensor_head(self->sensors[i]));
    return json_pack("{ss si ss ss so so so so so}", "type", "setup", "version", NX_RENDER_LINK_VERSION, "vehicle",
                     stages->vehicle, "scene", stages->scene, "layers", texts(stages->layers), "scene_to_world",
                     matrix(stages->scene_to_world), "bodies", bodies, "sensors", sensors, "options",
                     texts(self->options));
}

json_t *nx_request_head(const nx_outside_renderer *self, size_t sensor, const nx_frame_request *request) {
    return json_pack("{ss sI sI sf sI sf sf}", "type", "render", "id", (json_int_t)self->requests, "sensor",
                     (json_int_t)sensor, "time", request->time, "moments", (json_int_t)request->of->optics.moments,
                     "coldest", (double)request->coldest, "hottest", (double)request->hottest);
}
