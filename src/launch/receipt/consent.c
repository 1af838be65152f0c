#include "launch/receipt/consent.h"

#include "launch/catalog/catalog.h"
#include "launch/pins.h"
#include "launch/readers/paths.h"
#include "launch/receipt/setting_values.h"

#include <string.h>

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

nx_status nx_check_place(nx_arena *arena, const char *path, const char *flag, const char *place, nx_error *error) {
    const char *here, *whole = place;
    NX_TRY(nx_working_dir(arena, &here, error));
    NX_TRY(nx_path_from(arena, path, here, &whole, error));
    size_t length = here[1] ? strlen(here) : 0;
    if (strncmp(whole, here, length) == 0 && whole[length] == '/' && !strstr(whole + length, "/."))
        return NX_OK;
    return nx_fail(error, NX_INVALID,
                   "%s: it asks for %s %.400s, and a file alone may write only under the working directory, and "
                   "nothing hidden; change that line, or give the flag in its place",
                   path, flag, place);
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

static bool is_named(const nx_setting *setting, const char *name) { return strcmp(setting->name, name) == 0; }

nx_status nx_check_consent(nx_arena *arena, const char *path, const nx_setting *setting, const nx_launch *asked,
                           const nx_launch *own, bool given, nx_error *error) {
    nx_texts texts = nx_setting_texts(setting, asked);
    for (size_t i = 0; is_named(setting, "pins") && i < texts.count; i++)
        if (!nx_is_assigned_in(own->pins, texts.items[i]))
            return refuse(path, setting->flag, texts.items[i], "start no program", error);
    const char *text = texts.count ? texts.items[0] : NULL;
    if (given || !(setting->kind == NX_SETTING_SWITCH ? *((const char *)asked + setting->offset) : text != NULL))
        return NX_OK;
    if (setting->care == NX_CARE_CONSENT)
        return nx_refuse_consent(path, setting->flag, text, error);
    if (!text)
        return NX_OK;
    if (is_named(setting, "listen") && strncmp(text, "127.", strlen("127.")) != 0)
        return refuse(path, setting->flag, text, "open no port to other machines", error);
    if (setting->kind == NX_SETTING_PLACE && !is_named(setting, "run_dir")) // which is new, and holds our names alone
        return nx_check_place(arena, path, setting->flag ? setting->flag : setting->name, text, error);
    return is_named(setting, "catalog") ? check_catalog(arena, path, text, error) : NX_OK;
}
