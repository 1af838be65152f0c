#include "launch/worlds/histories.h"

#include "core/float_mode.h"
#include "launch/worlds/outcomes.h"

#include <nexus/spelling.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const nx_history *nx_run_histories(const nx_run *run, size_t *count) {
    *count = run->histories.count;
    return run->histories.all;
}

nx_status nx_find_history(const nx_run *run, const char *key, size_t *index, nx_error *error) {
    const nx_histories *histories = &run->histories;
    for (*index = 0; *index < histories->count; ++*index)
        if (strcmp(histories->all[*index].key, key) == 0)
            return NX_OK;
    nx_guess guess = {key, 3, NULL};
    for (size_t i = 0; i < histories->count; i++)
        nx_offer(&guess, histories->all[i].key);
    return nx_fail(error, NX_NOT_FOUND, "%s: the run has no such history; try %s%s", key,
                   guess.best ? "" : "a key such as ", guess.best ? guess.best : run->built.base_pose->declared.key);
}

nx_status nx_decoder_of(nx_run *run, size_t history, nx_decoder **decoder, nx_error *error) {
    if (!run->decoders && !(run->decoders = NX_NEW(&run->arena, nx_decoder *, run->histories.count)))
        return nx_out_of_memory(error);
    if (!run->decoders[history])
        NX_TRY(nx_new_decoder(&run->built.ring, &run->histories, history, 1, &run->decoders[history], error));
    *decoder = run->decoders[history];
    return NX_OK;
}

// For reading `rows` rows of a history into `size` bytes.
static nx_status choose_decoder(nx_run *run, const char *key, size_t rows, size_t size, nx_decoder **decoder,
                                nx_error *error) {
    size_t index;
    NX_TRY(nx_find_history(run, key, &index, error));
    size_t row_size = run->histories.all[index].row_size;
    if (size != rows * row_size)
        return nx_fail(error, NX_INVALID,
                       "%s: the rows asked for have %zu bytes, not %zu; lay them out as "
                       "nx_run_histories says",
                       key, rows * row_size, size);
    return nx_decoder_of(run, index, decoder, error);
}

typedef struct wanted_row {
    nx_decoder *decoder;
    char *row;
} wanted_row;

static void read_row(nx_run *run, size_t world, const uint32_t *stored, void *context) {
    (void)run, (void)world;
    const wanted_row *wanted = context;
    nx_decode(wanted->decoder, stored, &wanted->row, 0);
}

nx_status nx_run_read(nx_run *run, const char *key, size_t world, void *row, size_t size, nx_error *error) {
    wanted_row wanted = {.row = row};
    NX_TRY(choose_decoder(run, key, 1, size, &wanted.decoder, error));
    return nx_read_whole_worlds(run, world, 1, read_row, &wanted, error);
}

nx_rows nx_run_kept_rows(const nx_run *run) {
    int64_t end = run->recorder.count, kept = run->recorder.kept;
    return (nx_rows){kept >= 0 && kept < end ? end - kept : 0, end};
}

static nx_status decode_rows(const nx_recorder *recorder, nx_decoder *decoder, nx_rows wanted, uint32_t *block,
                             char *table, nx_error *error) {
    for (int64_t row = wanted.first; row < wanted.end;) {
        int64_t room = NX_BLOCK_ROWS - row % NX_BLOCK_ROWS, count = room < wanted.end - row ? room : wanted.end - row;
        NX_TRY(nx_copy_rows(recorder, row, count, block, error));
        for (size_t i = 0; i < (size_t)count; i++, row++)
            nx_decode(decoder, block + i * recorder->width, &table, (size_t)(row - wanted.first));
    }
    return NX_OK;
}

nx_status nx_run_read_history(nx_run *run, const char *key, nx_rows wanted, void *rows, size_t size, nx_error *error) {
    nx_rows kept = nx_run_kept_rows(run);
    if (run->recorder.kept == 0)
        return nx_fail(error, NX_INVALID, "%s: the run keeps no histories in memory; launch it with keep_rows", key);
    if (wanted.first < kept.first || wanted.end > kept.end || wanted.first > wanted.end)
        return nx_fail(error, NX_INVALID,
                       "%s: memory holds its rows from %" PRId64 " up to %" PRId64 ", not from %" PRId64
                       " up to %" PRId64 "; ask for those, or raise keep_rows",
                       key, kept.first, kept.end, wanted.first, wanted.end);
    nx_decoder *decoder;
    NX_TRY(choose_decoder(run, key, (size_t)(wanted.end - wanted.first), size, &decoder, error));
    uint32_t *block = calloc(NX_BLOCK_ROWS, run->recorder.width * sizeof *block);
    if (!block)
        return nx_out_of_memory(error);
    nx_float_mode mode = nx_enter_float_mode();
    nx_status status = decode_rows(&run->recorder, decoder, wanted, block, rows, error);
    nx_leave_float_mode(mode);
    free(block);
    return status;
}
