// Containers and images, against a mock of the Docker API.
#include "mock_engine.h"

#include "peers/container/owner.h"

#include <arpa/inet.h>
#include <dlfcn.h>

static const nx_container radio = {.image = "hub:5000/radio"};

static void libcurl_loads_only_for_a_container(void **state) {
    (void)state;
    assert_ok(start((nx_child_description){.argv = WORDS("true")}));
    assert_null(dlopen("libcurl.so.4", RTLD_NOW | RTLD_NOLOAD));
    assert_ok(start((nx_child_description){.container = &radio}));
    assert_non_null(dlopen("libcurl.so.4", RTLD_NOW | RTLD_NOLOAD));
}

static void the_engine_is_described_and_spoken_to_in_a_version_that_it_knows(void **state) {
    (void)state;
    nx_engine engine;
    assert_ok(nx_container_engine(&engine, &peer.error));
    assert_string_equal(engine.name, "Docker");
    assert_string_equal(engine.version, "29.0.1");
    assert_true(engine.rootless);
    mock.version = "{\"ApiVersion\": \"1.60\", \"MinAPIVersion\": \"1.50\"}";
    assert_ok(nx_container_engine(&engine, &peer.error));
    mock.version = "{\"ApiVersion\": \"1.41\", \"Components\": [{\"Name\": \"Podman Engine\"}]}";
    assert_ok(nx_container_engine(&engine, &peer.error));
    assert_string_equal(engine.name, "Podman");
    for (const char *const *path = WORDS("/v1.44/info", "/v1.50/info", "/v1.41/info"); *path; path++)
        assert_int_equal(count_requests(*path), 1);
}

static void an_engine_is_reached_over_tcp_and_through_no_proxy(void **state) {
    (void)state;
    stop_mock();
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    assert_int_equal(start_mock(&address, sizeof address, AF_INET), 0);
    socklen_t size = sizeof address;
    assert_true(mock.listener >= 0 && getsockname(mock.listener, (struct sockaddr *)&address, &size) == 0);
    const char *host = nx_arena_format(&peer.arena, "127.0.0.1:%d", ntohs(address.sin_port));
    setenv("DOCKER_HOST", nx_arena_format(&peer.arena, "tcp://%s/", host), 1);
    setenv("http_proxy", host, 1), unsetenv("no_proxy"), unsetenv("NO_PROXY");
    nx_engine engine;
    assert_ok(nx_container_engine(&engine, &peer.error));
    assert_int_equal(count_requests("GET /version"), 1); // a proxy is given the whole URL
    setenv("DOCKER_TLS_VERIFY", "1", 1);
    assert_refused(nx_container_engine(&engine, &peer.error), NX_UNSUPPORTED, "DOCKER_TLS_VERIFY");
}

static void a_missing_engine_is_named_with_a_remedy(void **state) {
    (void)state;
    nx_engine engine;
    mock.version = "<html>";
    assert_refused(nx_container_engine(&engine, &peer.error), NX_NOT_FOUND, "does not answer in the Docker API");
    stop_mock();
    assert_refused(start((nx_child_description){.container = &radio}), NX_NOT_FOUND, "start Docker or Podman");
    unlink("engine");
    assert_refused(nx_container_engine(&engine, &peer.error), NX_NOT_FOUND, "/engine: cannot be opened");
    setenv("DOCKER_HOST", "engine", 1);
    assert_refused(nx_container_engine(&engine, &peer.error), NX_UNSUPPORTED, "write unix:///PATH");
}

static void the_description_reaches_the_engine(void **state) {
    (void)state;
    peer.context.serial = &(nx_serial_end){"telem", "/dev/pts/77"};
    peer.context.serial_count = 1;
    nx_container container = {.image = "radio",
                              .entrypoint = WORDS("/bin/env"),
                              .mounts = &(nx_bind_mount){P_tmpdir, "/a:b", true},
                              .mount_count = 1,
                              .devices = WORDS("/dev/zero"),
                              .labels = WORDS("team=a=b"),
                              .capabilities = WORDS("SYS_NICE")};
    assert_ok(start((nx_child_description){.argv = WORDS("say", "\"hi\""),
                                           .environment = WORDS("A=1"),
                                           .working_folder = "/w",
                                           .cpus = "0-1",
                                           .container = &container}));
    const char *const *parts =
        WORDS("\"Image\":\"sha256:1d\"", "\"User\":\"0:", "\"WorkingDir\":\"/w\"", "\"Env\":[\"A=1\"]",
              "\"team\":\"a=b\"", "\"nexus.peer\":\"radio\"", "\"Cmd\":[\"say\",\"\\\"hi\\\"\"]",
              "\"Entrypoint\":[\"/bin/env\"]", "\"Source\":\"/tmp\",\"Target\":\"/a:b\",\"ReadOnly\":true",
              "\"PathInContainer\":\"/dev/zero\"", "\"Source\":\"/dev/pts/77\",\"Target\":\"/dev/serial/telem\"",
              "\"CapAdd\":[\"SYS_NICE\"]", "\"NetworkMode\":\"none\"", "\"CpusetCpus\":\"0-1\"");
    for (; *parts; parts++)
        assert_contains(file_text("create.json"), *parts);
    assert_int_equal(nx_child_pid(peer.child), 0); // pid 1 here is not that container's
}

static void a_container_streams_its_console_and_tells_how_it_died(void **state) {
    (void)state;
    assert_ok(start((nx_child_description){.container = &radio}));
    assert_soon(has_said("hello|from inside|"));
    assert_ok(nx_child_alive(peer.child, &peer.error));
    mock.exit_status = 137;
    mock.exited = true;
    assert_soon(has_ended());
    assert_contains(peer.error.message, "/quad/Radio: its container exited with status 137, out of memory");
    assert_contains(peer.error.message, "from inside\n    last words");
    assert_ok(nx_child_stop(peer.child, &peer.error));
    assert_int_equal(count_requests("DELETE"), 1);
}

static void a_stubborn_container_is_killed_and_removed_once(void **state) {
    (void)state;
    mock.stubborn = true;
    assert_ok(start((nx_child_description){.container = &radio, .grace = 0.05}));
    assert_ok(nx_child_stop(peer.child, &peer.error));
    assert_ok(nx_child_stop(peer.child, &peer.error));
    assert_string_equal(file_text("console.log"), "hello\nfrom inside\nlast words\n");
    assert_int_equal(count_requests("signal=15 "), 1);
    assert_int_equal(count_requests("DELETE"), 1);
}

static void an_engine_that_goes_away_is_a_death(void **state) {
    (void)state;
    assert_ok(start((nx_child_description){.container = &radio}));
    stop_mock();
    assert_soon(has_ended());
    assert_contains(peer.error.message, "stopped answering");
    assert_refused(nx_child_stop(peer.child, &peer.error), NX_SYSTEM, "no container engine answers");
}

static void a_container_that_cannot_start_is_refused_and_removed(void **state) {
    (void)state;
    int removals = 0;
    for (const char *const *step = WORDS("/create", "/attach", "/start"); *step; step++) {
        mock.refused = *step;
        assert_refused(start((nx_child_description){.container = &radio}), NX_PEER, "(not today)");
        assert_contains(peer.error.message, *step + 1);
        assert_int_equal(count_requests("DELETE"), ++removals);
    }
    nx_container mounted = {.image = "radio", .mounts = &(nx_bind_mount){.source = "engine"}, .mount_count = 1};
    assert_refused(start((nx_child_description){.container = &mounted}), NX_NOT_FOUND, "cannot mount \"engine\"");
    assert_refused(start((nx_child_description){.container = &radio, .argv = WORDS("\xff")}), NX_INVALID, "UTF-8");
    for (const char *const *name = WORDS("", "a b", "a?b", "a/../b"); *name; name++)
        assert_refused(start((nx_child_description){.container = &(nx_container){.image = *name}}), NX_INVALID,
                       "no image's name");
}

static void a_killed_run_has_its_container_removed(void **state) {
    (void)state;
    pid_t run = start_other_run((nx_child_description){.container = &radio});
    assert_int_equal(count_requests("DELETE"), 0);
    end_other_run(run, SIGKILL);
    assert_soon(count_requests("DELETE /v1.44/containers/nexus-radio-0-") == 1);
}

// A listed container that this process would own, but for one word of its label.
static const char *listed(const char *id, const char *status, int changed, const char *word) {
    char *label = (char *)nx_owner_label(&peer.arena);
    const char *words[5];
    for (int i = 0; i < 5; i++)
        words[i] = strsep(&label, " ");
    if (strcmp(id, "live") != 0)
        words[4] = "1"; // an earlier process with our pid
    words[changed] = word ? word : words[changed];
    return nx_arena_format(&peer.arena,
                           "{\"Id\": \"%s\", \"State\": \"%s\", \"Labels\": {\"nexus.owner\": \"%s %s %s %s %s\"}}", id,
                           status, words[0], words[1], words[2], words[3], words[4]);
}

static void only_a_dead_run_of_ours_loses_its_container(void **state) {
    (void)state;
    mock.containers =
        nx_arena_format(&peer.arena, "[%s, %s, %s, %s, %s, %s, %s, {\"Id\": \"plain\", \"Labels\": null}]",
                        listed("live", "created", 0, NULL), listed("reused", "running", 0, NULL),
                        listed("gone", "running", 3, "99999999"), listed("foreign", "exited", 0, "other"),
                        listed("rebooted", "exited", 1, "other"), listed("cloned", "running", 1, "other"),
                        listed("unseen", "running", 2, "other"));
    assert_ok(start((nx_child_description){.container = &radio}));
    assert_int_equal(count_requests("DELETE"), 3);
    for (const char *const *path = WORDS("/reused?", "/gone?", "/rebooted?"); *path; path++)
        assert_int_equal(count_requests(*path), 1);
}

#define DOWNLOADING                                                                                                    \
    "{\"status\": \"Downloading\", \"id\": \"a\", \"progressDetail\": {\"current\": 5000000, \"total\": 9000000}}\r\n"

static void a_missing_image_is_pulled_once_with_progress(void **state) {
    (void)state;
    nx_image image;
    mock.has_image = false;
    assert_refused(nx_inspect_image(radio.image, &image, &peer.error), NX_NOT_FOUND, "hub:5000/radio");
    mock.events = DOWNLOADING "{\"error\": \"disk full\"}";
    assert_refused(nx_pull_image(NULL, "radio:2", &image, &peer.error), NX_PEER, "could not pull radio:2 (disk full)");
    mock.events = DOWNLOADING;
    for (int i = 0; i < 2; i++)
        assert_ok(nx_pull_image(&peer.context, radio.image, &image, &peer.error));
    assert_int_equal(count_requests("fromImage=radio:2 "), 1);
    assert_int_equal(count_requests("fromImage=hub:5000/radio:latest "), 1);
    assert_contains(peer.notes, "pulled 5 of 9 MB");
    assert_string_equal(image.digest, "hub:5000/radio@sha256:d1");
    assert_string_equal(image.entrypoint[1], "-v");
    assert_null(image.entrypoint[2]);
    assert_null(image.command[0]);
    assert_ok(nx_inspect_image("local", &image, &peer.error));
    assert_string_equal(image.digest, "sha256:1d");
}

static bool has_seen_progress(void *unused) {
    (void)unused;
    return strstr(peer.notes, "pulled");
}

static void a_stalled_pull_ends_when_the_run_is_stopped(void **state) {
    (void)state;
    mock.has_image = false;
    mock.stalls = true;
    mock.events = DOWNLOADING;
    peer.services.listener.wants_stop = has_seen_progress;
    assert_ok(start((nx_child_description){.container = &radio}));
    assert_null(peer.child);
    assert_int_equal(count_requests("/containers/"), 0);
}

static void shell(const char *script) {
    assert_ok(start((nx_child_description){.argv = SHELL(script)}));
    assert_soon(has_ended());
    assert_contains(peer.error.message, "status 0;");
}

static const char *tag_after(const char *script) {
    char *tag = NX_NEW(&peer.arena, char, NX_IMAGE_NAME_SIZE);
    shell(script);
    assert_ok(nx_ensure_image(&peer.context, "image/", "radio", tag, &peer.error));
    return tag;
}

static void an_image_is_tagged_by_its_folders_content(void **state) {
    (void)state;
    mock.has_image = false;
    mock.events = "{\"stream\": \"Step 1/1 : FROM scratch\\n\"}\n";
    const char *first = tag_after("long=$(printf %0120d 0); mkdir -p image/$long image/empty; cd image; "
                                  "echo FROM scratch > Dockerfile; seq 999 > $long/$long; ln -s $long/$long link");
    assert_contains(first, "nexus-radio:");
    assert_contains(peer.notes, "Step 1/1 : FROM scratch|");
    shell("mkdir copy && tar -xf build.tar -C copy && diff -r --no-dereference image copy");
    assert_string_equal(tag_after("rm -r image; mv copy image; touch image/Dockerfile; chmod g+w image/Dockerfile"),
                        first);
    assert_int_equal(count_requests("/build"), 1);
    const char *const *changes = WORDS("echo >> image/link", "chmod +x image/link", "mv image/empty image/void");
    for (const char *before = first; *changes; changes++) {
        const char *after = tag_after(*changes);
        assert_string_not_equal(after, before);
        before = after;
    }
}

static void a_failed_build_gives_its_cause_and_output(void **state) {
    (void)state;
    char tag[NX_IMAGE_NAME_SIZE];
    mock.has_image = false;
    mock.events = "{\"stream\": \"cc: not found\\n\"}\n{\"errorDetail\": {\"message\": \"code 127\"}}\n";
    assert_refused(nx_ensure_image(NULL, "image", "radio", tag, &peer.error), NX_NOT_FOUND, "holds no Dockerfile");
    shell("mkdir image; touch image/Dockerfile");
    assert_refused(nx_ensure_image(NULL, "image", "radio", tag, &peer.error), NX_PEER, "build image (code 127)");
    assert_contains(peer.error.message, "cc: not found");
    assert_refused(nx_ensure_image(NULL, "image", "a&b", tag, &peer.error), NX_INVALID, "no name for an image");
    shell("mkfifo image/pipe");
    assert_refused(nx_ensure_image(NULL, "image", "radio", tag, &peer.error), NX_INVALID, "image/pipe");
    shell("truncate -s 2G image/big");
    assert_refused(nx_ensure_image(NULL, "image", "radio", tag, &peer.error), NX_UNSUPPORTED, "past 1 GiB");
    shell("touch image/.dockerignore");
    assert_refused(nx_ensure_image(NULL, "image", "radio", tag, &peer.error), NX_UNSUPPORTED, ".dockerignore");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        mock_test(libcurl_loads_only_for_a_container), // first, while nothing has loaded it
        mock_test(the_engine_is_described_and_spoken_to_in_a_version_that_it_knows),
        mock_test(an_engine_is_reached_over_tcp_and_through_no_proxy),
        mock_test(a_missing_engine_is_named_with_a_remedy),
        mock_test(the_description_reaches_the_engine),
        mock_test(a_container_streams_its_console_and_tells_how_it_died),
        mock_test(a_stubborn_container_is_killed_and_removed_once),
        mock_test(an_engine_that_goes_away_is_a_death),
        mock_test(a_container_that_cannot_start_is_refused_and_removed),
        mock_test(a_killed_run_has_its_container_removed),
        mock_test(only_a_dead_run_of_ours_loses_its_container),
        mock_test(a_missing_image_is_pulled_once_with_progress),
        mock_test(a_stalled_pull_ends_when_the_run_is_stopped),
        mock_test(an_image_is_tagged_by_its_folders_content),
        mock_test(a_failed_build_gives_its_cause_and_output),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
