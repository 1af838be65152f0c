#include "launch/frames/files.h"

#include "core/format.h"
#include "launch/frames/formats.h"
#include "peers/frames_description.h"
#include "system/file.h"
#include "system/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { QUEUE = 4 };

typedef struct waiting_frame {
    nx_world_frame frame; // whose channels are its own
    double timeline;
} waiting_frame;

struct nx_frame_files {
    const nx_frames *frames;
    const char *folder;
    int table; // frames.csv
    waiting_frame queue[QUEUE];
    int64_t count; // of those added
    nx_worker writer;
};

// A lidar's ranges and labels are in the file of its points.
static bool has_folder(const nx_frames *frames, nx_channel channel) {
    return frames->channels[channel].size && (!frames->optics.rays || channel == NX_CHANNEL_POINTS);
}

static nx_status add_line(const nx_frame_files *self, const char *line, nx_error *error) {
    return nx_write_all(self->table, line, strlen(line)) ? NX_OK : nx_unusable_folder(self->folder, errno, error);
}

// Its row comes last, so that each row has its files even in a run that is killed.
static nx_status write_frame(const nx_frame_files *self, int64_t index, const waiting_frame *waiting, nx_error *error) {
    const nx_world_frame *frame = &waiting->frame;
    char text[PATH_MAX];
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++) {
        if (!has_folder(self->frames, channel))
            continue;
        bool points = channel == NX_CHANNEL_POINTS;
        (void)snprintf(text, sizeof text, "%s/%s/%06" PRId64 ".%s", self->folder, self->frames->channels[channel].name,
                       index, points ? "ply" : "png");
        NX_TRY(points ? nx_write_ply(text, frame, error) : nx_write_png(text, frame, channel, error));
    }
    const float *high = frame->placing.position, *low = frame->placing.position_low, *turn = frame->placing.rotation;
    (void)nx_format(text, sizeof text, "%" PRId64 ",%.15g,%.15g,%.12g,%.12g,%.12g,%.9g,%.9g,%.9g,%.9g\n", index,
                    frame->time, waiting->timeline, (double)high[0] + low[0], (double)high[1] + low[1],
                    (double)high[2] + low[2], turn[0], turn[1], turn[2], turn[3]);
    return add_line(self, text, error);
}

static nx_status write_waiting(void *files, int64_t index, nx_error *error) {
    const nx_frame_files *self = files;
    return write_frame(self, index, &self->queue[index % QUEUE], error);
}

static nx_status write_description(nx_arena *arena, const nx_frame_files *self, nx_error *error) {
    json_t *description = nx_describe_frames(self->frames);
    char *text = json_dumps(description, JSON_INDENT(2));
    json_decref(description);
    const char *path = nx_arena_format(arena, "%s/sensor.json", self->folder);
    nx_status status =
        text && path ? nx_replace_file_unsynced(path, text, strlen(text), error) : nx_out_of_memory(error);
    free(text);
    return status;
}

static nx_status prepare_channel(nx_arena *arena, nx_frame_files *self, nx_channel channel, nx_error *error) {
    const nx_channel_form *form = &self->frames->channels[channel];
    for (size_t i = 0; i < QUEUE && form->size; i++)
        if (!(self->queue[i].frame.channels[channel] = NX_NEW(arena, char, form->size)))
            return nx_out_of_memory(error);
    if (!has_folder(self->frames, channel))
        return NX_OK;
    const char *folder = nx_arena_format(arena, "%s/%s", self->folder, form->name);
    return folder ? nx_make_folders(folder, error) : nx_out_of_memory(error);
}

nx_status nx_open_frame_files(nx_arena *arena, const nx_frames *frames, const char *folder, nx_frame_files **files,
                              nx_error *error) {
    const char *table = nx_arena_format(arena, "%s/frames.csv", folder);
    nx_frame_files *self = *files = table ? NX_NEW(arena, nx_frame_files, 1) : NULL;
    if (!self)
        return nx_out_of_memory(error);
    *self = (nx_frame_files){frames, folder, -1, .writer = {write_waiting, .self = self}};
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++)
        NX_TRY(prepare_channel(arena, self, channel, error));
    if ((self->table = open(table, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0)
        return nx_unusable_folder(folder, errno, error);
    NX_TRY(add_line(self, "file,time,timeline,x,y,z,qx,qy,qz,qw\n", error));
    NX_TRY(write_description(arena, self, error));
    return nx_start_worker(&self->writer, error);
}

nx_status nx_add_to_frame_files(nx_frame_files *files, const nx_world_frame *frame, double timeline, nx_error *error) {
    NX_TRY(nx_await_jobs(&files->writer, files->count + 1 - QUEUE, error));
    waiting_frame *waiting = &files->queue[files->count % QUEUE];
    nx_world_frame copy = *frame;
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++)
        if (frame->channels[channel])
            copy.channels[channel] = memcpy((void *)waiting->frame.channels[channel], frame->channels[channel],
                                            frame->of->channels[channel].size);
    *waiting = (waiting_frame){copy, timeline};
    nx_queue_jobs(&files->writer, ++files->count);
    return NX_OK;
}

nx_status nx_close_frame_files(nx_frame_files *files, nx_error *error) {
    if (!files)
        return NX_OK;
    nx_status status = nx_await_jobs(&files->writer, files->count, error);
    nx_stop_worker(&files->writer);
    nx_close_descriptor(&files->table);
    return status;
}
