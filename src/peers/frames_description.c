#include "peers/frames_description.h"

enum { FRAMES_VERSION = 1 };

static json_t *describe_lens(const nx_lens *lens) {
    bool fisheye = lens->model == NX_LENS_FISHEYE;
    json_t *distortion = json_array();
    for (size_t i = 0; i < (fisheye ? 4 : NX_COUNT(lens->distortion)); i++)
        json_array_append_new(distortion, json_real(lens->distortion[i]));
    return json_pack("{ss si si sf sf sf sf so}", "model", fisheye ? "fisheye" : "pinhole", "width", lens->width,
                     "height", lens->height, "fx", lens->fx, "fy", lens->fy, "cx", lens->cx, "cy", lens->cy,
                     "distortion", distortion);
}

static json_t *describe_channel(const nx_channel_form *form) {
    json_t *shape = json_array();
    for (size_t axis = 0; axis < form->rank; axis++)
        json_array_append_new(shape, json_integer((json_int_t)form->shape[axis]));
    return json_pack("{ss ss so}", "name", form->name, "type", form->number, "shape", shape);
}

json_t *nx_describe_frames(const nx_frames *frames) {
    json_t *channels = json_array(), *labels = json_array();
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++)
        if (frames->channels[channel].size)
            json_array_append_new(channels, describe_channel(&frames->channels[channel]));
    for (size_t i = 0; i < frames->labels.count; i++)
        json_array_append_new(labels, json_string(frames->labels.items[i]));
    const nx_optics *optics = &frames->optics;
    const double furthest = 3e38; // JSON has no infinity
    return json_pack("{si ss ss ss sf sf sf sf so? sI sb sb so so}", "version", FRAMES_VERSION, "key", frames->key,
                     "prim", frames->prim, "signal", frames->signal, "rate", frames->rate, "delay", frames->delay,
                     "near", optics->near, "far", optics->far < furthest ? optics->far : furthest, "intrinsics",
                     optics->rays ? NULL : describe_lens(&optics->lens), "rays", (json_int_t)optics->ray_count,
                     "shadows", optics->shadows, "smooth_edges", optics->smooth_edges, "channels", channels, "labels",
                     labels);
}
