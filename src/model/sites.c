#include "model/sites.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_distribution(const char *name) {
    const char *suffix = strrchr(name, '.');
    return suffix && (strcmp(suffix, ".dist-info") == 0 || strcmp(suffix, ".egg-info") == 0);
}

static bool names_our_group(nx_arena *scratch, const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    struct stat about;
    char *text = fstat(file, &about) == 0 ? NX_NEW(scratch, char, (size_t)about.st_size + 1) : NULL;
    bool found = text && read(file, text, (size_t)about.st_size) > 0 && strstr(text, "nexus.registry");
    close(file);
    return found;
}

static bool is_tool(const nx_model *model, const char *path) {
    for (size_t i = 0; i < model->tool_count; i++)
        if (strcmp(model->tools[i].path, path) == 0)
            return true;
    return false;
}

static bool has_new_in(const nx_model *model, const char *site, nx_arena *scratch) {
    DIR *folder = opendir(site);
    if (!folder)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));) {
        if (!is_distribution(entry->d_name))
            continue;
        const char *path = nx_arena_format(scratch, "%s/%s/entry_points.txt", site, entry->d_name);
        found = !path || (!is_tool(model, path) && names_our_group(scratch, path));
    }
    closedir(folder);
    return found;
}

bool nx_has_new_entry_points(const nx_model *model, nx_arena *scratch) {
    for (size_t i = 0; i < model->site_count; i++)
        if (has_new_in(model, model->sites[i], scratch))
            return true;
    return false;
}
