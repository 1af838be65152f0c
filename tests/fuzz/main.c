// fuzz --target=NAME -seed=N -runs=N seeds
//
// With libFuzzer it takes all of that one's flags. Without, it damages each seed in turn, and `input.last` holds the
// input that ended it.
#include "fuzz.h"

#include "core/hash.h"

#include <glob.h>
#include <unistd.h>

static const fuzz_target *target;

static const char *flag(char **words, const char *name) {
    while (*words && strncmp(*words, name, strlen(name)) != 0)
        words++;
    REQUIRE(*words);
    return *words + strlen(name);
}

void require_ok(nx_status status, const nx_error *error) {
    if (status != NX_OK)
        (void)fprintf(stderr, "%s\n", error->message);
    REQUIRE(status == NX_OK);
}

static nx_status give(slice input, nx_error *error) {
    *error = (nx_error){0};
    nx_status status = target->read(input, error);
    REQUIRE(status == NX_OK || *error->message);
    return status;
}

// Damage to a seed that is refused would get nowhere, so each must be accepted.
static glob_t begin(char **words) {
    const fuzz_target *const lists[] = {file_targets, mavlink_targets, render_targets};
    for (size_t i = 0; i < NX_COUNT(lists); i++)
        for (const fuzz_target *each = lists[i]; each->name; each++)
            target = strcmp(each->name, flag(words, "--target=")) == 0 ? each : target;
    REQUIRE(target);
    if (target->begin)
        target->begin();
    glob_t seeds;
    REQUIRE(glob("seeds/*", 0, NULL, &seeds) == 0);
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        slice seed = read_file(seeds.gl_pathv[i]);
        nx_error error;
        require_ok(give(seed, &error), &error);
        free((void *)seed.at);
    }
    return seeds;
}

#ifdef WITH_LIBFUZZER

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

NX_API int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count;
    glob_t seeds = begin(*words);
    globfree(&seeds);
    return 0;
}

NX_API int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    give((slice){data, size}, &(nx_error){0});
    return 0;
}

NX_API size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    unsigned blind_share = size && *data == '{' ? 1 : 5; // in 8
    size_t damaged = seed % 8 < blind_share ? 0 : damage(data, size, room, seed);
    return damaged ? damaged : LLVMFuzzerMutate(data, size, room);
}

#else

static bool accepts_damaged(slice seed, uint64_t luck) {
    size_t room = 2 * seed.size + 8192;
    uint8_t *data = malloc(room);
    REQUIRE(data);
    slice input = {data, damage(memcpy(data, seed.at, seed.size), seed.size, room, luck)};
    write_file("input.last", &input, 1);
    bool accepted = give(input, &(nx_error){0}) == NX_OK;
    free(data);
    return accepted;
}

int main(int count, char **words) {
    enum { PATIENCE = 60 }; // s
    (void)count;
    glob_t seeds = begin(words);
    uint64_t luck = strtoull(flag(words, "-seed="), NULL, 10), runs = strtoull(flag(words, "-runs="), NULL, 10);
    size_t accepted = 0;
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        slice seed = read_file(seeds.gl_pathv[i]);
        for (uint64_t run = i; run < runs; run += seeds.gl_pathc) {
            alarm(PATIENCE);
            accepted += accepts_damaged(seed, nx_hash_word(luck << 32, run));
        }
        free((void *)seed.at);
    }
    globfree(&seeds);
    (void)printf("%zu\n", accepted);
    return 0;
}

#endif
