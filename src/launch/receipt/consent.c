#include "launch/receipt/consent.h"

#include "launch/catalog/catalog.h"
#include "launch/pins.h"
#include "launch/readers/paths.h"
#include "launch/receipt/setting_values.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static nx_status refuse(const char *path, const char *flag, const char *text, const char *limit, nx_error *error) {
    return nx_fail(error, NX_INVALID,
                   "%s: it asks for %s%s%.400s, and a file alone may %s; if you agree to that, give %s yourself", path,
                   flag, text ? " " : "", text ? text : "", limit, flag);
}

nx_status nx_refuse_consent(const char *path, const char *flag, const char *text, nx_error *error) {
    return refuse(path, flag, text, "load no code and delete nothing", error);
}

bool nx_is_assigned_in(nx_texts texts, const char *assignment) {
    for (size_t i = 0; i < texts.count; i++)
        if (strncmp(texts.items[i], assignment, strcspn(assignment, "=") + 1) == 0)
            return true;
    return false;
}

// Where the absolute `path` leads, of which the last parts need not exist yet. Null if a link in it leads nowhere.
static const char *follow_links(nx_arena *arena, const char *path) {
    char *known = nx_arena_format(arena, "%s", path), real[PATH_MAX] = "";
    while (known && *known && !realpath(known, real)) {
        if (lstat(known, &(struct stat){0}) == 0)
            return NULL;
        *strrchr(known, '/') = '\0';
    }
    return known ? nx_arena_format(arena, "%s%s", *known && real[1] ? real : "", path + strlen(known)) : NULL;
}

static bool is_plainly_under(const char *folder, const char *path) {
    size_t length = folder[1] ? strlen(folder) : 0;
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]) && !strstr(path + length, "/.");
}

nx_status nx_check_place(nx_arena *arena, const char *path, const char *flag, const char *place, nx_error *error) {
    const char *here, *whole = place;
    NX_TRY(nx_working_dir(arena, &here, error));
    NX_TRY(nx_path_from(arena, path, here, &whole, error));
    const char *real = follow_links(arena, whole);
    // A file that is a link may be replaced and not followed, so its own folder counts too.
    const char *folder = nx_arena_format(arena, "%.*s", (int)(nx_file_name(whole) - whole), whole);
    folder = folder ? follow_links(arena, folder) : NULL;
    const char *own = folder ? nx_arena_format(arena, "%s/%s", folder, nx_file_name(whole)) : NULL;
    if (real && own && is_plainly_under(here, real) && (strcmp(real, here) == 0 || is_plainly_under(here, own)))
        return NX_OK;
    bool by_link = !real || (is_plainly_under(here, whole) && strcmp(real, whole) != 0);
    return nx_fail(error, NX_INVALID,
                   "%s: it asks for %s %.400s%s, and a file alone may write only under the working directory, and "
                   "nothing hidden; change that line, or give the flag in its place",
                   path, flag, place, by_link ? ", where a link leads elsewhere" : "");
}

// The pin files beside a catalog come with it.
static nx_status check_catalog(nx_arena *arena, const char *path, const char *catalog, nx_error *error) {
    const char *found, *its, *usual;
    NX_TRY(nx_find_project_catalog(arena, catalog, &found, &its, error));
    if (nx_check_pin_files(its, NULL, 0, NULL) == NX_OK) // with no peer known, any pin file is refused
        return NX_OK;
    NX_TRY(nx_find_project_catalog(arena, NULL, &found, &usual, error));
    NX_TRY(usual ? NX_OK : nx_working_dir(arena, &usual, error));
    return strcmp(its, usual) == 0
               ? NX_OK
               : refuse(path, "--catalog", catalog, "start no program, as the pin file beside that would", error);
}

nx_status nx_check_consent(nx_arena *arena, const char *path, const nx_setting *setting, const nx_launch *asked,
                           const nx_launch *own, bool given, nx_error *error) {
    const char *flag = setting->flag ? setting->flag : setting->name;
    nx_texts texts = nx_setting_texts(setting, asked);
    const char *text = texts.count ? texts.items[0] : NULL;
    bool is_asked = setting->kind == NX_SETTING_SWITCH ? *((const char *)asked + setting->offset) : text != NULL;
    if (!is_asked || (given && setting->kind != NX_SETTING_TEXTS)) // a file's assignments join the caller's
        return NX_OK;
    switch (setting->risk) {
    case NX_RISK_NONE:
        return NX_OK;
    case NX_RISK_WRITE:
        return nx_check_place(arena, path, flag, text, error);
    case NX_RISK_CATALOG:
        return check_catalog(arena, path, text, error);
    case NX_RISK_PORT:
        return nx_starts_in_any_case(text, "127.") ? NX_OK
                                                   : refuse(path, flag, text, "open no port to other machines", error);
    case NX_RISK_PROGRAM:
        for (size_t i = 0; i < texts.count; i++)
            if (!nx_is_assigned_in(nx_setting_texts(setting, own), texts.items[i]))
                return refuse(path, flag, texts.items[i], "start no program", error);
        return NX_OK;
    default:
        return nx_refuse_consent(path, flag, text, error);
    }
}
