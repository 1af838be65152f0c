#include "launch/frames/formats.h"

#include "system/file.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

nx_status nx_write_png(const char *path, const nx_world_frame *frame, nx_channel channel, nx_error *error) {
    const nx_channel_form *form = &frame->of->channels[channel];
    size_t pixel = form->size / (form->shape[0] * form->shape[1]);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)form->shape[1],
                       .height = (png_uint_32)form->shape[0],
                       .format = pixel == 1   ? PNG_FORMAT_GRAY
                                 : pixel == 3 ? PNG_FORMAT_RGB
                                              : PNG_FORMAT_RGBA,
                       .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *bytes = malloc(size);
    bool made = bytes && png_image_write_to_memory(&image, bytes, &size, 0, frame->channels[channel], 0, NULL);
    nx_status status = made ? nx_replace_file_unsynced(path, bytes, size, error) : nx_out_of_memory(error);
    free(bytes);
    return status;
}

nx_status nx_write_ply(const char *path, const nx_world_frame *frame, nx_error *error) {
    const float (*points)[3] = frame->channels[NX_CHANNEL_POINTS];
    const float *ranges = frame->channels[NX_CHANNEL_DEPTH];
    const uint32_t *labels = frame->channels[NX_CHANNEL_LABEL];
    size_t rays = frame->of->optics.ray_count, returns = 0;
    for (size_t ray = 0; ray < rays; ray++)
        returns += !isnan(points[ray][0]);
    enum { LONGEST_HEADER = 256 };
    char *bytes = malloc(LONGEST_HEADER + returns * sizeof(float[6]));
    if (!bytes)
        return nx_out_of_memory(error);
    char *end =
        bytes + snprintf(bytes, LONGEST_HEADER,
                         "ply\nformat binary_little_endian 1.0\nelement vertex %zu\nproperty float x\n"
                         "property float y\nproperty float z\nproperty uint ray\n%s%send_header\n",
                         returns, ranges ? "property float range\n" : "", labels ? "property uint label\n" : "");
    for (uint32_t ray = 0; ray < rays; ray++) {
        if (isnan(points[ray][0]))
            continue;
        end = mempcpy(mempcpy(end, points[ray], sizeof *points), &ray, sizeof ray);
        end = ranges ? mempcpy(end, &ranges[ray], sizeof *ranges) : end;
        end = labels ? mempcpy(end, &labels[ray], sizeof *labels) : end;
    }
    nx_status status = nx_replace_file_unsynced(path, bytes, (size_t)(end - bytes), error);
    free(bytes);
    return status;
}
