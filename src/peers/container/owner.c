#include "peers/container/owner.h"

#include "system/sha256.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct owner {
    char home[NX_SHA256_SIZE], boot[64], pids[64], pid[16], start[32];
} owner;

// Leaves `text` as it is where there is no such file.
static void read_line(const char *path, char *text, int size) {
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fgets(text, size, file))
        text[strcspn(text, "\n")] = '\0';
    (void)fclose(file);
}

// Fields 3 and 22 of proc_pid_stat(5). The second, a name in brackets, may hold anything.
static bool read_process(const char *pid, char *state, char start[32]) {
    char path[64], line[1024] = "";
    (void)snprintf(path, sizeof path, "/proc/%s/stat", pid);
    read_line(path, line, sizeof line);
    const char *fields = strrchr(line, ')');
    return fields && sscanf(fields, ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %31s",
                            state, start) == 2;
}

static owner this_process(void) {
    owner self = {.boot = "?", .pids = "?", .start = "?"};
    char machine[64] = "", host[256] = "", home[384], state;
    read_line("/etc/machine-id", machine, sizeof machine);
    gethostname(host, sizeof host - 1);
    int length = snprintf(home, sizeof home, "nexus %s %s %u", machine, host, geteuid());
    nx_sha256(home, (size_t)length, self.home);
    read_line("/proc/sys/kernel/random/boot_id", self.boot, sizeof self.boot);
    (void)snprintf(self.pid, sizeof self.pid, "%d", getpid());
    if (readlink("/proc/self/ns/pid", self.pids, sizeof self.pids - 1) > 0)
        read_process(self.pid, &state, self.start);
    return self;
}

const char *nx_owner_label(nx_arena *arena) {
    owner self = this_process();
    return nx_arena_format(arena, "%s %s %s %s %s", self.home, self.boot, self.pids, self.pid, self.start);
}

static bool is_dead(const owner *other) {
    char state, start[32];
    if (read_process(other->pid, &state, start))
        return state == 'Z' || strcmp(start, other->start) != 0;
    long pid = strtol(other->pid, NULL, 10);
    return pid > 0 && kill((pid_t)pid, 0) != 0 && errno == ESRCH;
}

static bool is_leftover(const json_t *container, const owner *self) {
    const char *label = nx_json_text(json_object_get(container, "Labels"), NX_OWNER_LABEL);
    owner other;
    if (sscanf(label, "%64s %63s %63s %15s %31s", other.home, other.boot, other.pids, other.pid, other.start) != 5 ||
        strcmp(other.home, self->home) != 0 || strchr(label, '?') || *self->start == '?')
        return false;
    // An earlier boot's has stopped. One that runs is from a clone of this machine that shares the engine.
    if (strcmp(other.boot, self->boot) != 0)
        return strcmp(nx_json_text(container, "State"), "exited") == 0;
    return strcmp(other.pids, self->pids) == 0 && is_dead(&other);
}

void nx_remove_leftovers(const nx_engine_client *engine, nx_arena *arena) {
    const char *filters = nx_http_escape(engine->http, arena, "{\"label\":[\"" NX_OWNER_LABEL "\"]}");
    json_t *containers = NULL;
    nx_engine_call call = {.purpose = "list containers", .answer = &containers};
    if (!filters || nx_engine_send(engine, call, NULL, "/containers/json?all=true&filters=%s", filters) != NX_OK)
        return;
    owner self = this_process();
    for (size_t i = 0; i < json_array_size(containers); i++) {
        const json_t *container = json_array_get(containers, i);
        if (is_leftover(container, &self))
            nx_remove_container(engine, nx_json_text(container, "Id"), NULL);
    }
    json_decref(containers);
}
