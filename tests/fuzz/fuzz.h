// The program `fuzz` gives damaged inputs to one reader, in its own process. tests/test_fuzz.py lays out its folder:
// the samples in seeds/, and in flight.yaml the launch that a target flies.
//
// A format of a JSON head and bytes comes as the head, a zero and the bytes, and its target *seals* that with the right
// sizes and checksums. An input that does not start with { is read as it is.
#ifndef NX_TESTS_FUZZ_FUZZ_H
#define NX_TESTS_FUZZ_FUZZ_H

#include <nexus/run.h>

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct slice {
    const uint8_t *at;
    size_t size;
} slice;

typedef struct fuzz_target {
    const char *name;
    nx_status (*read)(slice input, nx_error *error);
    void (*begin)(void); // once, and it may add a seed; or null
} fuzz_target;

extern const fuzz_target file_targets[], mavlink_targets[], render_targets[]; // each ends in a null name

#define REQUIRE(truth) ((truth) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #truth), abort()))

void require_ok(nx_status status, const nx_error *error);

// Takes up to `size` from the front.
slice take(slice *input, size_t size);
// Takes the JSON head and its zero, or gives null and takes nothing.
json_t *take_head(slice *input);
void write_file(const char *path, const slice *parts, size_t count);
slice read_file(const char *path); // for the caller to free

// That of flight.yaml.
nx_launch usual_launch(void);
// An input decides what flies, and nothing of what the run would touch.
nx_launch fence_in(nx_launch launch);
// A few ticks, into the folder out/. A run with a link or a peer is only built, unless the launch brings its own rows.
nx_status fly_briefly(nx_launch launch, nx_error *error);
void remove_out(void);

// Changes `data` in a way that suits its format, and gives its new size, or 0 where it has not.
size_t damage(uint8_t *data, size_t size, size_t room, uint64_t seed);

#endif
