// What lies behind a logger: its path, and the log that all of a run's loggers share.
#ifndef NX_CORE_LOGGER_H
#define NX_CORE_LOGGER_H

#include <nexus/logger.h>

#include <stdatomic.h>
#include <stdint.h>

// The kinds below these are texts, by nx_level. docs/viewer.md lists them.
enum { NX_ENTRY_SCALAR = NX_LEVEL_ERROR + 1, NX_ENTRY_POINTS, NX_ENTRY_LINE_STRIP };

typedef struct nx_log_entry {
    int64_t time_ns;
    uint32_t kind;
    const char *folder, *name; // its path is both, with a slash between
    const void *value;
    size_t size;
} nx_log_entry;

typedef struct nx_run_log {
    _Atomic int64_t time_ns; // on the timeline, which never goes back
    void (*add)(void *self, nx_log_entry entry);
    void *self;
    int64_t zero_ns; // where on the timeline the loop's tick 0 lies
} nx_run_log;

struct nx_logger {
    nx_run_log *log;
    const char *path; // "guidance/Guidance"
};

// From the run's thread, with the loop's time.
static inline void nx_set_log_time(const nx_logger *logger, int64_t time_ns) {
    if (logger && logger->log->zero_ns + time_ns > atomic_load_explicit(&logger->log->time_ns, memory_order_relaxed))
        atomic_store_explicit(&logger->log->time_ns, logger->log->zero_ns + time_ns, memory_order_relaxed);
}

#endif
