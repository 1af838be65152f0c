// A sweep's folder, held by one process, and the table that grows in it.
//
// The table is its own journal. Rows are only appended, in the order of their worlds, so after a kill or a full disk
// the rows up to the first torn one are exactly the flights that count.
#ifndef NX_LAUNCH_SWEEP_LEDGER_H
#define NX_LAUNCH_SWEEP_LEDGER_H

#include "launch/sweep/flyer.h"
#include "launch/sweep/tally.h"

#define NX_SWEEP_FILE "sweep.json"
#define NX_REPORT_FILE "report.html"

enum { NX_TABLE_VERSION = 1 };

typedef struct nx_ledger {
    const char *folder; // absolute
    int lock, table;
    int64_t worlds;
    nx_tally tally; // of the rows in the table
    nx_row row;
    char *text; // room for the rows that are spelled at once
} nx_ledger;

// Takes the `named` folder, which is new, empty or a sweep's, or with null a new one in the cache's logs/. It is held
// until the arena is freed.
nx_status nx_claim_ledger(nx_arena *arena, const char *named, nx_ledger **ledger, nx_error *error);
// Fails unless the flyer has the code that began the folder's sweep, and flies as that build did `or_later` is of
// another release. Gives the sweep's count of worlds.
nx_status nx_expect_same_flyer(nx_arena *arena, const char *folder, const nx_flyer *flyer, bool or_later,
                               int64_t *worlds, nx_error *error);
// Counts the rows that the table holds, and readies it for those up to `worlds`.
nx_status nx_open_table(nx_arena *arena, nx_ledger *self, const nx_flyer *flyer, int64_t worlds, nx_error *error);

nx_status nx_add_chunk(nx_ledger *ledger, const nx_chunk *chunk, int threads, nx_error *error);
// Rows that another machine spelled.
nx_status nx_add_text(nx_ledger *ledger, const char *text, size_t size, nx_error *error);
// Gives a whole table its name.
nx_status nx_close_table(nx_ledger *ledger, nx_error *error);

// The version of nexus that flew a world, by the folder's NX_SWEEP_FILE.
const char *nx_release_of_row(const json_t *record, int64_t world);
// One world's row of a folder's table, which may be unfinished or in another order.
nx_status nx_find_row(const char *folder, const nx_columns *columns, int64_t world, nx_row *row, nx_error *error);

#endif
