// The targets that read the render link. An input's head lists the `messages`, each of which has the `size` of its
// body.
#include "fuzz.h"

#include "peers/renderer/renderer.h"

#include <sys/socket.h>
#include <unistd.h>

extern const nx_component nx_custom_renderer;

static slice said;
static int far_end = -1;

// What the socket has no room for is lost.
static void say_all(int socket) {
    slice rest = said;
    json_t *all = take_head(&rest), *head;
    size_t i;
    json_array_foreach(json_object_get(all, "messages"), i, head) {
        char *text = json_dumps(head, JSON_ENCODE_ANY);
        struct {
            char magic[4];
            uint32_t head_size;
            json_int_t body_size;
        } prefix = {{'N', 'X', 'R', 'L'}, (uint32_t)strlen(text), json_integer_value(json_object_get(head, "size"))};
        slice body = take(&rest, (size_t)prefix.body_size);
        struct iovec parts[] = {{&prefix, sizeof prefix}, {text, prefix.head_size}, {(void *)body.at, body.size}};
        (void)sendmsg(socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, MSG_DONTWAIT | MSG_NOSIGNAL);
        free(text);
    }
    json_decref(all);
    (void)send(socket, rest.at, rest.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    shutdown(socket, SHUT_WR);
}

static nx_status start_as_renderer(void *instance, nx_context *context, nx_error *error) {
    nx_outside_renderer *self = instance;
    NX_TRY(nx_open_render_link(self, context, error));
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    self->link.socket = ends[0];
    strcpy(self->key, "key");
    say_all(far_end = ends[1]);
    return nx_greet_renderer(self, error);
}

static nx_status start_as_run(void *instance, nx_context *context, nx_error *error) {
    nx_outside_renderer *self = instance;
    NX_TRY(nx_start_fake_renderer(self, context, error));
    say_all(self->link.socket);
    for (char answer[4096]; recv(self->link.socket, answer, sizeof answer, 0) > 0;)
        continue;
    return NX_OK;
}

static nx_status fly_with(slice input, nx_status (*start)(void *, nx_context *, nx_error *), nx_error *error) {
    nx_peer peer = *nx_custom_renderer.peer;
    peer.check_pin = nx_check_rendered_sensors;
    peer.start = start;
    nx_component renderer = nx_custom_renderer;
    renderer.peer = &peer;
    nx_launch launch = usual_launch();
    launch.registry = (const nx_component *[]){&renderer};
    launch.registry_count = 1;
    said = input;
    nx_status status = fly_briefly(launch, error);
    close(far_end);
    far_end = -1;
    return status;
}

static nx_status hear_renderer(slice input, nx_error *error) { return fly_with(input, start_as_renderer, error); }

// The input has closed the link by the time that the run wants a frame.
static nx_status hear_run(slice input, nx_error *error) {
    nx_status status = fly_with(input, start_as_run, error);
    return status == NX_PEER ? NX_OK : status;
}

const fuzz_target render_targets[] = {
    {"render_answers", hear_renderer, NULL}, {"render_requests", hear_run, NULL}, {0}};
