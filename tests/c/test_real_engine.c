// Containers on the engine that $DOCKER_HOST names, which must run on this machine. The image is made here, from this
// machine's shell, so nothing is pulled.
#include "child_fixture.h"

#include "peers/container/engine.h"
#include "peers/serial.h"

#include <fcntl.h>
#include <poll.h>

enum { SKIPPED = 77 };
#define WAIT "while :; do sleep 0.02; done"

static char tag[NX_IMAGE_NAME_SIZE], label[64]; // the label marks this program's containers
static const nx_container plain = {.image = tag, .labels = WORDS(label)};

static nx_engine_client engine(void) {
    nx_engine_client client;
    assert_ok(nx_engine_connect(&client, &peer.arena, &peer.error));
    return client;
}

static size_t count_containers(void) {
    nx_engine_client client = engine();
    json_t *list = NULL;
    const char *filters = nx_arena_format(&peer.arena, "{\"label\":[\"%s\"]}", label);
    assert_ok(nx_engine_send(&client, (nx_engine_call){.purpose = "list", .answer = &list}, &peer.error,
                             "/containers/json?all=true&filters=%s",
                             nx_http_escape(client.http, &peer.arena, filters)));
    size_t count = json_array_size(list);
    json_decref(list);
    return count;
}

static void an_image_builds_once_and_a_bad_one_says_why(void **state) {
    (void)state;
    assert_ok(start((nx_child_description){
        .argv =
            SHELL("mkdir -p image/root bad; echo $PWD > image/root/unique; "
                  "cp -L --parents /bin/sh /bin/sleep $(ldd /bin/sh /bin/sleep | grep -o '/[^ :]*lib[^ :]*' | "
                  "sort -u) image/root; printf 'FROM scratch\\nCOPY absent /\\n' > bad/Dockerfile; "
                  "printf 'FROM scratch\\nCOPY root /\\nENTRYPOINT [\"/bin/sh\", \"-c\"]\\n' > image/Dockerfile")}));
    assert_soon(has_ended());
    assert_refused(nx_ensure_image(NULL, "bad", "test", tag, &peer.error), NX_PEER, "absent");
    assert_ok(nx_ensure_image(&peer.context, "image", "test", tag, &peer.error));
    assert_contains(peer.notes, "COPY root");
    *peer.notes = '\0';
    assert_ok(nx_ensure_image(&peer.context, "image", "test", tag, &peer.error));
    assert_string_equal(peer.notes, "");
    nx_image image;
    assert_ok(nx_inspect_image(tag, &image, &peer.error));
    assert_string_equal(image.entrypoint[1], "-c");
    assert_contains(image.digest, "sha256:");
}

static void a_brief_container_leaves_its_status_console_and_files(void **state) {
    nx_container container = plain;
    container.mounts = &(nx_bind_mount){*state, "/out", false};
    container.mount_count = 1;
    assert_ok(start((nx_child_description){.argv = WORDS("echo $A > file; echo no antenna >&2; exit 3"),
                                           .environment = WORDS("A=a b"),
                                           .working_folder = "/out",
                                           .container = &container}));
    assert_soon(has_ended());
    assert_contains(peer.error.message, "exited with status 3");
    assert_string_equal(file_text("console.log"), "no antenna\n");
    assert_string_equal(file_text("file"), "a b\n");
    struct stat about;
    assert_int_equal(stat("file", &about), 0);
    assert_int_equal(about.st_uid, geteuid());
    assert_int_equal(count_containers(), 1);
    assert_ok(nx_child_stop(peer.child, &peer.error));
    assert_int_equal(count_containers(), 0);
}

static void a_container_is_signalled_and_stopped(void **state) {
    (void)state;
    nx_container container = plain;
    container.entrypoint = (const char *const[]){NULL};
    assert_ok(start(
        (nx_child_description){.argv = SHELL("trap 'echo poked' USR1; trap 'echo bye; exit' TERM; echo ready; " WAIT),
                               .container = &container}));
    assert_soon(has_said("ready"));
    int pid = nx_child_pid(peer.child);
    assert_true(is_running(pid));
    assert_ok(nx_child_signal(peer.child, SIGUSR1, &peer.error));
    assert_soon(has_said("poked"));
    assert_ok(nx_child_stop(peer.child, &peer.error));
    assert_string_equal(peer.lines, "ready|poked|bye|");
    assert_false(is_running(pid));

    assert_ok(start((nx_child_description){.argv = WORDS(WAIT), .grace = 0.05, .container = &plain}));
    assert_ok(nx_child_stop(peer.child, &peer.error));
    container.entrypoint = WORDS("/absent");
    assert_int_not_equal(start((nx_child_description){.container = &container}), NX_OK);
    assert_contains(peer.error.message, "/absent");
    assert_int_equal(count_containers(), 0);
}

static void a_serial_end_works_inside(void **state) {
    (void)state;
    nx_serial_link *link;
    assert_ok(nx_serial_open(&link, &peer.error));
    peer.context.serial = &(nx_serial_end){"telem", nx_serial_path(link, 0)};
    peer.context.serial_count = 1;
    int ours = open(nx_serial_path(link, 1), O_RDWR | O_NOCTTY);
    assert_int_equal(write(ours, "ping\n", 5), 5);
    assert_ok(start((nx_child_description){
        .argv = WORDS("read word < /dev/serial/telem; printf $word-pong > /dev/serial/telem"), .container = &plain}));
    char reply[16] = "";
    assert_int_equal(poll(&(struct pollfd){ours, POLLIN, 0}, 1, 10000), 1);
    assert_int_equal(read(ours, reply, sizeof reply - 1), 9);
    assert_string_equal(reply, "ping-pong");
    close(ours);
    nx_serial_close(link);
}

static void a_killed_run_loses_its_container_and_a_live_one_does_not(void **state) {
    (void)state;
    pid_t run = start_other_run((nx_child_description){.argv = WORDS(WAIT), .container = &plain});
    assert_ok(start((nx_child_description){.argv = WORDS(WAIT), .grace = 0.01, .container = &plain}));
    assert_int_equal(count_containers(), 2);
    end_other_run(run, SIGKILL);
    assert_soon(count_containers() == 1);
    assert_ok(nx_child_alive(peer.child, &peer.error));
}

static void the_next_run_removes_what_a_killed_keeper_left(void **state) {
    (void)state;
    pid_t run = start_other_run((nx_child_description){.argv = WORDS(WAIT), .container = &plain});
    long keeper = strtol(file_text(nx_arena_format(&peer.arena, "/proc/%d/task/%d/children", run, run)), NULL, 10);
    if (keeper > 0)
        kill((pid_t)keeper, SIGKILL);
    end_other_run(run, SIGKILL);
    if (keeper <= 0)
        skip(); // this kernel lists no children
    assert_int_equal(count_containers(), 1);
    assert_ok(start((nx_child_description){.argv = WORDS("true"), .container = &plain}));
    assert_ok(nx_child_stop(peer.child, &peer.error));
    assert_int_equal(count_containers(), 0);
}

static int remove_image(void **state) {
    (void)state;
    nx_engine_client client = engine();
    nx_engine_send(&client, (nx_engine_call){.method = "DELETE", .purpose = "remove"}, NULL, "/images/%s", tag);
    nx_arena_free(&peer.arena);
    return 0;
}

int main(void) {
    const char *named = getenv("DOCKER_HOST");
    if (!named || !*named || nx_container_engine(&(nx_engine){0}, NULL) != NX_OK) {
        puts("skipped: DOCKER_HOST names no engine that answers");
        return SKIPPED;
    }
    (void)snprintf(label, sizeof label, "nexus.test=%d", getpid());
    const struct CMUnitTest tests[] = {
        peer_test(an_image_builds_once_and_a_bad_one_says_why), // the others run that image
        peer_test(a_brief_container_leaves_its_status_console_and_files),
        peer_test(a_container_is_signalled_and_stopped),
        peer_test(a_serial_end_works_inside),
        peer_test(a_killed_run_loses_its_container_and_a_live_one_does_not),
        peer_test(the_next_run_removes_what_a_killed_keeper_left),
    };
    return cmocka_run_group_tests(tests, NULL, remove_image);
}
