// The targets that read files. Most write theirs as `input`, which flight.yaml names.
#include "fuzz.h"

#include "core/hash.h"
#include "launch/catalog/catalog.h"
#include "launch/catalog/url.h"
#include "launch/run_state.h"
#include "model/model.h"
#include "system/sha256.h"

#include <nexus/launch_file.h>
#include <nexus/sweep.h>
#include <nexus/train.h>
#include <nexus/worlds.h>

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#define SLICE_OF(value) ((slice){(const uint8_t *)&(value), sizeof(value)})

// ---- Sealing ----

// The head, filled up with blanks to whole words, and then the tail. It takes the head; the caller frees the result.
static uint8_t *join(json_t *head, slice tail, size_t *head_size) {
    size_t length = json_dumpb(head, NULL, 0, JSON_COMPACT);
    *head_size = (length + 7) / 8 * 8;
    uint8_t *all = malloc(*head_size + tail.size);
    REQUIRE(all);
    json_dumpb(head, memset(all, ' ', *head_size), length, JSON_COMPACT);
    memcpy(all + *head_size, tail.at, tail.size);
    json_decref(head);
    return all;
}

static void write_model(slice input) {
    json_t *index = take_head(&input);
    if (!index) {
        write_file("input", &input, 1);
        return;
    }
    size_t size;
    uint8_t *body = join(index, input, &size);
    struct {
        char magic[8];
        uint32_t version, index_size;
        uint64_t file_size;
    } header = {{'N', 'X', 'M', 'O', 'D', 'E', 'L', '\n'},
                NX_MODEL_VERSION,
                (uint32_t)size,
                sizeof header + 64 + size + input.size};
    char sha256[NX_SHA256_SIZE];
    nx_sha256(body, size + input.size, sha256);
    write_file("input", (slice[]){SLICE_OF(header), {(uint8_t *)sha256, 64}, {body, size + input.size}}, 3);
    free(body);
}

static void seal_snapshot(uint8_t *snapshot, size_t size) {
    uint64_t hash = size < sizeof hash ? 0 : nx_hash_bytes(0, snapshot, size - sizeof hash);
    if (hash)
        memcpy(snapshot + size - sizeof hash, &hash, sizeof hash);
}

static void seal_pieces(json_t *head, uint8_t *values, size_t size) {
    json_t *spelled = json_object_get(json_object_get(head, "__metadata__"), "nexus.checkpoint"), *sum;
    json_t *note = json_loads(json_string_value(spelled), 0, NULL);
    const char *name;
    json_object_foreach(json_object_get(note, "sums"), name, sum) {
        json_int_t from, end;
        if (json_unpack(head, "{s{s[II]}}", name, "data_offsets", &from, &end) || from < 0 || end < from ||
            (size_t)end > size)
            continue;
        if (strcmp(name, "worlds") == 0)
            seal_snapshot(values + from, (size_t)(end - from));
        json_integer_set(sum, (json_int_t)(nx_hash_bytes(0, values + from, (size_t)(end - from)) >> 32));
    }
    char *text = json_dumps(note, 0);
    json_string_set(spelled, text);
    free(text);
    json_decref(note);
}

static uint8_t *copy_of(slice input) {
    uint8_t *copy = malloc(input.size + !input.size);
    REQUIRE(copy);
    return memcpy(copy, input.at, input.size);
}

static void write_tensors(const char *path, slice input) {
    json_t *head = take_head(&input);
    if (!head) {
        write_file(path, &input, 1);
        return;
    }
    uint8_t *values = copy_of(input);
    seal_pieces(head, values, input.size);
    size_t size;
    uint8_t *body = join(head, (slice){values, input.size}, &size);
    write_file(path, (slice[]){SLICE_OF(size), {body, size + input.size}}, 2);
    free(body);
    free(values);
}

// ---- What a flight reads ----

static nx_status fly_model(slice input, nx_error *error) {
    write_model(input);
    return fly_briefly(usual_launch(), error);
}

static nx_status fly_policy(slice input, nx_error *error) {
    write_tensors("input", input);
    return fly_briefly(usual_launch(), error);
}

static nx_status fly_text(slice input, nx_error *error) {
    write_file("input", &input, 1);
    return fly_briefly(usual_launch(), error);
}

static nx_status fly_filled(slice input, const char *launch_file, const char *receipt, nx_error *error) {
    write_file("input", &input, 1);
    nx_launch launch = nx_launch_defaults();
    launch.receipt = receipt;
    nx_launch_file *file;
    NX_TRY(nx_fill_launch(&launch, launch_file, (nx_texts){0}, &file, error));
    nx_status status = fly_briefly(launch, error);
    nx_free_launch_file(file);
    return status;
}

static nx_status fly_launch_file(slice input, nx_error *error) { return fly_filled(input, "input", NULL, error); }
static nx_status fly_receipt(slice input, nx_error *error) { return fly_filled(input, NULL, "input", error); }

// It follows each name to its files, and fetches none.
static nx_status read_catalog(slice input, nx_error *error) {
    write_file("input", &input, 1);
    nx_arena arena = {0};
    const nx_entry *newest = NULL;
    nx_status status = nx_read_catalog_file(&arena, "input", ".", &newest, error);
    for (const nx_entry *entry = newest; entry; entry = entry->older) {
        nx_stack stack;
        if (nx_look_up(&arena, newest, entry->kind, entry->name, &stack, error) != NX_OK || stack.usd.path)
            continue;
        const char *path;
        REQUIRE(nx_public_url(&arena, stack.usd.url));
        if (nx_cached_path(&arena, &stack.usd, "out", &path, error) == NX_OK)
            REQUIRE(!strstr(path, "/../"));
    }
    nx_arena_free(&arena);
    return status;
}

static nx_status read_scenario(slice input, nx_error *error) {
    write_file("input", &input, 1);
    nx_scenario *scenario;
    NX_TRY(nx_scenario_read("input", &scenario, error));
    nx_launch launch = fence_in(nx_scenario_launch(scenario));
    nx_scenario_facts facts;
    nx_status status = nx_scenario_check(&launch, &facts, error);
    launch.worlds = 2;
    if (status == NX_OK)
        status = fly_briefly(launch, error);
    nx_scenario_destroy(scenario);
    return status;
}

// ---- Snapshots ----

static nx_run *restored;

static void start_again(void) {
    nx_launch launch = usual_launch();
    nx_error error;
    nx_run_destroy(restored);
    require_ok(nx_run_create(&launch, &restored, &error), &error);
}

static void take_snapshot(void) {
    start_again();
    REQUIRE(nx_run_step(restored, 3, NULL) == NX_OK && nx_run_snapshot_file(restored, "seeds/own", NULL) == NX_OK);
}

static nx_status restore_snapshot(slice input, nx_error *error) {
    if (restored->finished) // by the last input
        start_again();
    uint8_t *snapshot = copy_of(input);
    seal_snapshot(snapshot, input.size);
    nx_status status = nx_run_restore(restored, snapshot, input.size, error);
    free(snapshot);
    NX_TRY(status);
    NX_TRY(nx_run_step(restored, 12, error));
    nx_outcome outcome;
    NX_TRY(nx_run_outcomes(restored, 0, 1, &outcome, error));
    REQUIRE(*nx_ending_name(outcome.ending));
    return nx_run_endings(restored, (int64_t[NX_ENDINGS]){0}, (size_t[NX_ENDINGS]){0}, error);
}

// ---- Checkpoints ----

static bool always(void *self) { return self == NULL; }

// One iteration, after which it is stopped and leaves its checkpoint.
static nx_status train(bool resume, nx_error *error) {
    nx_launch launch = usual_launch();
    launch.listener.wants_stop = always;
    nx_training training = {sizeof training, "bptt",       "p.safetensors",  "4",
                            .iterations = 9, .horizon = 2, .resume = resume, .overwrite = !resume};
    nx_trainer *trainer;
    NX_TRY(nx_trainer_create(&launch, &training, &trainer, error));
    nx_status status = nx_train_by_bptt(trainer, error);
    nx_trainer_destroy(trainer);
    return status;
}

static void leave_checkpoint(void) {
    nx_error error;
    require_ok(train(false, &error), &error);
    slice whole = read_file("p.checkpoint"), values = whole;
    uint64_t size;
    memcpy(&size, take(&values, sizeof size).at, sizeof size);
    slice head = take(&values, size);
    write_file("seeds/checkpoint", (slice[]){head, SLICE_OF(""), values}, 3);
    free((void *)whole.at);
}

static nx_status resume_training(slice input, nx_error *error) {
    write_tensors("p.checkpoint", input);
    return train(true, error);
}

// ---- Sweeps ----

// The sweep of first/ goes on in out/, with the input for one of its files.
static nx_status resume_sweep(const char *path, slice input, nx_error *error) {
    glob_t found;
    remove_out();
    REQUIRE(mkdir("out", 0700) == 0 && mkdir("out/inputs", 0700) == 0);
    REQUIRE(glob("first/{*.*,inputs/*}", GLOB_BRACE, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char copy[NX_PATH_SIZE];
        (void)snprintf(copy, sizeof copy, "out%s", strchr(found.gl_pathv[i], '/'));
        slice held = read_file(found.gl_pathv[i]);
        write_file(copy, &held, 1);
        free((void *)held.at);
    }
    globfree(&found);
    write_file(path, &input, 1);
    nx_launch own = nx_launch_defaults();
    own.run_dir = "out";
    own.worlds = 8;
    own.device = NX_DEVICE_CPU;
    own.threads = 1;
    return nx_sweep(&own, NULL, &(nx_sweep_result){0}, error);
}

static nx_status resume_table(slice input, nx_error *error) { return resume_sweep("out/flights.csv", input, error); }
static nx_status resume_record(slice input, nx_error *error) { return resume_sweep("out/sweep.json", input, error); }
static nx_status resume_packing(slice input, nx_error *error) {
    return resume_sweep("out/scenario.json", input, error);
}

const fuzz_target file_targets[] = {
    {"model", fly_model, NULL},
    {"policy", fly_policy, NULL},
    {"text", fly_text, NULL},
    {"launch", fly_launch_file, NULL},
    {"receipt", fly_receipt, NULL},
    {"catalog", read_catalog, NULL},
    {"scenario", read_scenario, NULL},
    {"snapshot", restore_snapshot, take_snapshot},
    {"checkpoint", resume_training, leave_checkpoint},
    {"flights.csv", resume_table, NULL},
    {"sweep.json", resume_record, NULL},
    {"scenario.json", resume_packing, NULL},
    {0},
};
