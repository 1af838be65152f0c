#include "launch/sweep/ledger.h"

#include "core/listener.h"
#include "launch/install.h"
#include "launch/outputs/folders.h"
#include "launch/scenario/packed.h"
#include "launch/sweep/crew.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SLICES = 32, SLICE_BYTES = 1 << 20 };
#define LOCK_FILE "sweep.lock"

static nx_status cannot_write(const char *folder, const char *name, nx_error *error) {
    return nx_fail(error, NX_SYSTEM, "%s/%s: it cannot be written (%s); mend that, and sweep into this folder again",
                   folder, name, strerror(errno));
}

// ---- The folder ----

static void release(void *argument) {
    nx_ledger *self = argument;
    nx_close_descriptor(&self->table);
    nx_close_descriptor(&self->lock);
}

// A sweep that was killed as it began has left its lock, or the empty receipt with which any run claims a folder.
static bool is_a_sweeps(const char *folder) {
    struct stat receipt;
    return nx_holds(folder, LOCK_FILE) || nx_holds(folder, NX_SWEEP_FILE) ||
           (stat(nx_place_in(folder, NX_RECEIPT_FILE).path, &receipt) == 0 && !receipt.st_size);
}

nx_status nx_claim_ledger(nx_arena *arena, const char *named, nx_ledger **ledger, nx_error *error) {
    nx_ledger *self = *ledger = NX_NEW(arena, nx_ledger, 1);
    if (!self)
        return nx_out_of_memory(error);
    self->lock = self->table = -1;
    NX_TRY(nx_arena_adopt(arena, self, release, error));
    const char *cache_dir = NULL;
    char whole[NX_PATH_SIZE];
    NX_TRY(named ? NX_OK : nx_cache_dir(arena, &cache_dir, error));
    if (!named || !*named || !is_a_sweeps(named))
        NX_TRY(nx_make_run_folder(arena, named, cache_dir, &self->folder, error));
    else if (!realpath(named, whole) || !(self->folder = nx_arena_format(arena, "%s", whole)))
        return nx_unusable_folder(named, errno, error);
    self->lock = open(nx_place_in(self->folder, LOCK_FILE).path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (self->lock < 0 || flock(self->lock, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK
                   ? nx_fail(error, NX_EXISTS, "%s: another sweep is flying into it; wait, or name another --run-dir",
                             self->folder)
                   : nx_unusable_folder(self->folder, errno, error);
    (void)unlink(nx_place_in(self->folder, NX_RECEIPT_FILE).path);
    if (!nx_holds(self->folder, NX_SWEEP_FILE) &&
        (nx_holds(self->folder, NX_TABLE_FILE) || nx_holds(self->folder, NX_DRAFT_FILE)))
        return nx_fail(error, NX_EXISTS, "%s: it holds a table but no " NX_SWEEP_FILE "; name a new --run-dir",
                       self->folder);
    return NX_OK;
}

// The name of the first that `other` lacks, or null.
static const char *find_stranger(json_t *code, const json_t *other) {
    const char *hash;
    json_t *name;
    json_object_foreach(code, hash, name) {
        if (!json_object_get(other, hash))
            return nx_json_text(code, hash);
    }
    return NULL;
}

static bool is_of_this_release(const json_t *record) {
    return strcmp(nx_json_text(record, "version"), nx_version()) == 0;
}

const char *nx_release_of_row(const json_t *record, int64_t world) {
    NX_EACH_JSON(earlier, json_object_get(record, "earlier")) {
        if (world < json_integer_value(json_object_get(earlier, "end")))
            return nx_json_text(earlier, "version");
    }
    return nx_json_text(record, "version");
}

// The releases that flew the table's `rows` before this one, each with the end of its worlds.
static nx_status list_earlier(nx_arena *arena, const char *folder, int64_t rows, json_t **earlier, nx_error *error) {
    NX_TRY(nx_json_adopt(arena, *earlier = json_array(), error));
    if (!nx_holds(folder, NX_SWEEP_FILE))
        return NX_OK;
    json_t *record;
    NX_TRY(nx_read_record(arena, folder, NX_SWEEP_FILE, "table_version", NX_TABLE_VERSION, &record, error));
    json_int_t listed = 0;
    NX_EACH_JSON(each, json_object_get(record, "earlier")) {
        json_int_t end = json_integer_value(json_object_get(each, "end"));
        if (listed < rows)
            json_array_append_new(*earlier, json_pack("{ss sI}", "version", nx_json_text(each, "version"), "end",
                                                      listed = end < rows ? end : rows));
    }
    if (listed < rows && !is_of_this_release(record))
        json_array_append_new(
            *earlier, json_pack("{ss sI}", "version", nx_json_text(record, "version"), "end", (json_int_t)rows));
    return NX_OK;
}

nx_status nx_expect_same_flyer(nx_arena *arena, const char *folder, const nx_flyer *flyer, bool or_later,
                               int64_t *worlds, nx_error *error) {
    json_t *record;
    NX_TRY(nx_read_record(arena, folder, NX_SWEEP_FILE, "table_version", NX_TABLE_VERSION, &record, error));
    *worlds = json_integer_value(json_object_get(record, "worlds"));
    json_t *then = json_object_get(record, "code");
    const char *changed = find_stranger(flyer->code, then);
    if (changed || (changed = find_stranger(then, flyer->code)))
        return nx_fail(error, NX_EXISTS,
                       "%s: %.200s is not the one that began its sweep; use that one, or name a new --run-dir", folder,
                       changed);
    if (is_of_this_release(record) ? strtoull(nx_json_text(record, "first_hash"), NULL, 16) == flyer->first_hash
                                   : or_later)
        return NX_OK;
    return nx_fail(error, NX_INVALID,
                   "%s: world 0 flies otherwise here than where its sweep began; use the same build of nexus %.40s "
                   "and of its plugins, or begin a new sweep",
                   folder, nx_json_text(record, "version"));
}

static json_t *describe(const nx_flyer *flyer, int64_t worlds, json_t *earlier) {
    json_t *all = json_array();
    for (const nx_measure *each = flyer->columns.measures; each < flyer->columns.measures + flyer->columns.width;
         each++)
        all = nx_json_put(all, NULL,
                          json_pack("{ss ss ss? so so}", "name", each->name, "unit", each->unit, "check", each->check,
                                    "low", nx_json_number(each->low), "high", nx_json_number(each->high)));
    return json_pack("{si ss sO sI so sO so}", "table_version", NX_TABLE_VERSION, "version", nx_version(), "earlier",
                     earlier, "worlds", (json_int_t)worlds, "first_hash",
                     json_sprintf("0x%016" PRIx64, flyer->first_hash), "code", flyer->code, "measures", all);
}

// ---- Reading the table ----

static nx_status open_text(const char *path, FILE **stream, size_t *size, nx_error *error) {
    int file;
    NX_TRY(nx_open_file(path, &file, size, error));
    if ((*stream = fdopen(file, "r")))
        return NX_OK;
    close(file);
    return nx_out_of_memory(error);
}

static bool count_row(nx_ledger *self, const char *line, size_t length) {
    if (!nx_read_row(&self->tally.columns, line, length, &self->row) || self->row.world != nx_counted(&self->tally))
        return false;
    nx_count_flight(&self->tally, self->row.world, &self->row.flight, self->row.cells);
    return true;
}

// Gives the bytes of the header and of the rows that count.
static size_t count_rows(nx_ledger *self, FILE *stream, const char *header) {
    size_t sound = strlen(header);
    if (!fgets(self->text, (int)sound + 1, stream) || strcmp(self->text, header) != 0)
        return 0;
    int most = (int)nx_longest_row(&self->tally.columns);
    while (fgets(self->text, most, stream) && count_row(self, self->text, strlen(self->text)))
        sound += strlen(self->text);
    return sound;
}

static nx_status take_stock(nx_ledger *self, const char *header, size_t *sound, nx_error *error) {
    bool is_whole = nx_holds(self->folder, NX_TABLE_FILE);
    if (!is_whole && !nx_holds(self->folder, NX_DRAFT_FILE))
        return NX_OK;
    nx_place place = nx_place_in(self->folder, is_whole ? NX_TABLE_FILE : NX_DRAFT_FILE);
    FILE *stream;
    size_t size;
    NX_TRY(open_text(place.path, &stream, &size, error));
    *sound = count_rows(self, stream, header);
    int cause = ferror(stream) ? errno : 0;
    (void)fclose(stream);
    NX_TRY(cause ? nx_cannot_read(place.path, cause, error) : NX_OK);
    if (!*sound && size > strlen(header)) // a kill tears only the last line
        return nx_fail(
            error, NX_INVALID,
            "%s:1: these are not the sweep's columns; restore that line, or remove the file to fly it all again",
            place.path);
    if (is_whole && (*sound < size || nx_holds(self->folder, NX_DRAFT_FILE)))
        return nx_fail(error, NX_INVALID,
                       "%s:%" PRId64 ": it is not as the sweep wrote it; rename it " NX_DRAFT_FILE
                       " to fly on from that line",
                       place.path, *sound ? nx_counted(&self->tally) + 2 : 1);
    if (nx_counted(&self->tally) > self->worlds)
        return nx_fail(error, NX_INVALID, "--worlds: %s holds %" PRId64 " flights already; give that many or more",
                       place.path, nx_counted(&self->tally));
    return NX_OK;
}

static bool starts_with_world(const char *line, int64_t world) {
    char *end;
    return strtoll(line, &end, 10) == world && end > line && *end == ',';
}

nx_status nx_find_row(const char *folder, const nx_columns *columns, int64_t world, nx_row *row, nx_error *error) {
    nx_place place = nx_place_in(folder, nx_holds(folder, NX_DRAFT_FILE) ? NX_DRAFT_FILE : NX_TABLE_FILE);
    FILE *stream;
    size_t size, most = nx_longest_row(columns);
    NX_TRY(open_text(place.path, &stream, &size, error));
    char *line = malloc(most);
    bool found = false;
    while (line && !found && fgets(line, (int)most, stream))
        found = starts_with_world(line, world) && nx_read_row(columns, line, strlen(line), row);
    (void)fclose(stream);
    free(line);
    return found ? NX_OK
                 : nx_fail(error, NX_NOT_FOUND,
                           "%s: it has no row for world %" PRId64
                           " as the sweep writes one; leave the table unedited, or let the sweep finish",
                           place.path, world);
}

// ---- Writing it ----

// What was made from the shorter table goes first.
static nx_status reopen(nx_ledger *self, const char *header, size_t sound, nx_listener listener, nx_error *error) {
    nx_place draft = nx_place_in(self->folder, NX_DRAFT_FILE);
    (void)unlink(nx_place_in(self->folder, NX_REPORT_FILE).path);
    if (unlink(nx_place_in(self->folder, "flights.parquet").path) == 0)
        nx_tell(listener, "flights.parquet: it is removed, as the table grows; --parquet writes it anew");
    if ((rename(nx_place_in(self->folder, NX_TABLE_FILE).path, draft.path) != 0 && errno != ENOENT) ||
        (self->table = open(draft.path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0666)) < 0 ||
        ftruncate(self->table, (off_t)sound) != 0 || (!sound && !nx_write_all(self->table, header, strlen(header))))
        return cannot_write(self->folder, NX_DRAFT_FILE, error);
    return NX_OK;
}

static size_t rows_a_slice(const nx_columns *columns) { return SLICE_BYTES / nx_longest_row(columns) + 1; }
static size_t slice_room(const nx_columns *columns) { return rows_a_slice(columns) * nx_longest_row(columns); }

nx_status nx_open_table(nx_arena *arena, nx_ledger *self, const nx_flyer *flyer, int64_t worlds, nx_error *error) {
    const nx_columns *columns = &flyer->columns;
    const char *header = nx_spell_header(arena, columns);
    self->worlds = worlds;
    self->row.cells = NX_NEW(arena, float, columns->width);
    if (!header || !self->row.cells ||
        !(self->text = NX_NEW(arena, char, SLICES *slice_room(columns) + strlen(header))))
        return nx_out_of_memory(error);
    NX_TRY(nx_open_tally(arena, columns, worlds, &self->tally, error));
    size_t sound = 0;
    NX_TRY(take_stock(self, header, &sound, error));
    bool is_whole = nx_counted(&self->tally) == worlds && nx_holds(self->folder, NX_TABLE_FILE);
    json_t *earlier;
    NX_TRY(list_earlier(arena, self->folder, nx_counted(&self->tally), &earlier, error));
    NX_EACH_JSON(each, earlier) {
        nx_tell(flyer->launch.listener, "%s: nexus %.40s flew its worlds below %lld, and this is %s", self->folder,
                nx_json_text(each, "version"), json_integer_value(json_object_get(each, "end")), nx_version());
    }
    NX_TRY(nx_write_record(self->folder, NX_SWEEP_FILE, describe(flyer, worlds, earlier), error));
    return is_whole ? NX_OK : reopen(self, header, sound, flyer->launch.listener, error);
}

typedef struct batch {
    nx_ledger *ledger;
    const nx_chunk *chunk;
    size_t from, end;
    size_t lengths[SLICES];
} batch;

static nx_status spell_slice(void *argument, size_t slice, nx_error *error) {
    (void)error;
    batch *self = argument;
    const nx_columns *columns = &self->ledger->tally.columns;
    size_t from = self->from + slice * rows_a_slice(columns), end = from + rows_a_slice(columns);
    char *text = self->ledger->text + slice * slice_room(columns);
    self->lengths[slice] =
        (size_t)(nx_spell_rows(text, columns, self->chunk, from, end < self->end ? end : self->end) - text);
    return NX_OK;
}

typedef struct addition {
    nx_ledger *ledger;
    const nx_chunk *chunk;
    int threads;
} addition;

static nx_status write_chunk(const addition *self, nx_error *error) {
    nx_ledger *ledger = self->ledger;
    const nx_columns *columns = &ledger->tally.columns;
    size_t most = SLICES * rows_a_slice(columns), count = self->chunk->count;
    for (size_t from = 0; from < count; from += most) {
        batch now = {ledger, self->chunk, from, count - from < most ? count : from + most, {0}};
        size_t slices = (now.end - from - 1) / rows_a_slice(columns) + 1;
        NX_TRY(nx_share_work(spell_slice, &now, slices, self->threads, error));
        for (size_t i = 0; i < slices; i++)
            if (!nx_write_all(ledger->table, ledger->text + i * slice_room(columns), now.lengths[i]))
                return cannot_write(ledger->folder, NX_DRAFT_FILE, error);
    }
    (void)sync_file_range(ledger->table, 0, 0, SYNC_FILE_RANGE_WRITE); // so that the end has little to wait for
    return NX_OK;
}

static nx_status write_or_count(void *argument, size_t counts, nx_error *error) {
    const addition *self = argument;
    const nx_chunk *chunk = self->chunk;
    nx_tally *tally = &self->ledger->tally;
    for (size_t i = 0; counts && i < chunk->count; i++)
        nx_count_flight(tally, chunk->first + (int64_t)i, &chunk->flights[i], chunk->cells + i * tally->columns.width);
    return counts ? NX_OK : write_chunk(self, error);
}

nx_status nx_add_chunk(nx_ledger *ledger, const nx_chunk *chunk, int threads, nx_error *error) {
    return nx_share_work(write_or_count, &(addition){ledger, chunk, threads}, 2, threads, error);
}

nx_status nx_add_text(nx_ledger *ledger, const char *text, size_t size, nx_error *error) {
    const char *line = text, *end = text + size;
    do {
        const char *last = memchr(line, '\n', (size_t)(end - line));
        if (!last || nx_counted(&ledger->tally) == ledger->worlds ||
            !count_row(ledger, line, (size_t)(last + 1 - line)))
            return nx_fail(error, NX_INVALID,
                           "world %" PRId64 ": a worker sent no row for it; install this nexus on every worker",
                           nx_counted(&ledger->tally));
        line = last + 1;
    } while (line < end);
    return nx_write_all(ledger->table, text, size) ? NX_OK : cannot_write(ledger->folder, NX_DRAFT_FILE, error);
}

nx_status nx_close_table(nx_ledger *ledger, nx_error *error) {
    bool failed = ledger->table >= 0 && !nx_commit_file(ledger->table, nx_place_in(ledger->folder, NX_DRAFT_FILE).path,
                                                        nx_place_in(ledger->folder, NX_TABLE_FILE).path);
    nx_status status = failed ? cannot_write(ledger->folder, NX_TABLE_FILE, error) : NX_OK;
    nx_close_descriptor(&ledger->table);
    return status;
}
