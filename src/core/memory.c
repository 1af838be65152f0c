#include "core/memory.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool find_line(const char *path, const char *start, char *line, int size) {
    FILE *file = fopen(path, "re");
    bool found = false;
    while (file && !found && fgets(line, size, file))
        found = strncmp(line, start, strlen(start)) == 0;
    if (file)
        (void)fclose(file);
    return found;
}

static double limit_of(const char *group) {
    char path[PATH_MAX + 32], text[32];
    (void)snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
    double bytes = find_line(path, "", text, sizeof text) ? (double)strtoull(text, NULL, 10) : 0; // "max" gives 0
    return bytes > 0 ? bytes : INFINITY;
}

double nx_usable_memory(void) {
    double most = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    char line[PATH_MAX], *group = line + strlen("0::");
    if (!find_line("/proc/self/cgroup", "0::/", line, sizeof line))
        return most;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) { // each group above it counts too
        *end = '\0';
        most = fmin(most, limit_of(group));
    }
    return most;
}
