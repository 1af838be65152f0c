#include "core/logger.h"

#include "core/format.h"
#include <stdarg.h>
#include <string.h>

static void add(const nx_logger *logger, nx_log_entry entry) {
    entry.time_ns = atomic_load_explicit(&logger->log->time_ns, memory_order_relaxed);
    logger->log->add(logger->log->self, entry);
}

void nx_log_text(const nx_logger *logger, nx_level level, const char *format, ...) {
    if (!logger)
        return;
    char line[NX_LONGEST_LOG_LINE + 1] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)nx_format_list(line, sizeof line, format, arguments);
    va_end(arguments);
    uint32_t kind = (uint32_t)level < NX_LEVEL_ERROR ? level : NX_LEVEL_ERROR;
    add(logger, (nx_log_entry){.kind = kind, "logs", logger->path, line, strlen(line)});
}

void nx_log_scalar(const nx_logger *logger, const char *name, double value) {
    if (logger)
        add(logger, (nx_log_entry){.kind = NX_ENTRY_SCALAR, logger->path, name, &value, sizeof value});
}

static void add_points(const nx_logger *logger, uint32_t kind, const char *name, const float *points, size_t count) {
    size_t size = (count < NX_MOST_LOGGED_POINTS ? count : NX_MOST_LOGGED_POINTS) * sizeof(float[3]);
    if (logger)
        add(logger, (nx_log_entry){.kind = kind, logger->path, name, points, size});
}

void nx_log_points(const nx_logger *logger, const char *name, const float *points, size_t count) {
    add_points(logger, NX_ENTRY_POINTS, name, points, count);
}

void nx_log_line_strip(const nx_logger *logger, const char *name, const float *points, size_t count) {
    add_points(logger, NX_ENTRY_LINE_STRIP, name, points, count);
}
