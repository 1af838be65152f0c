#include "launch/pins.h"

#include "launch/readers/name_list.h"
#include "launch/readers/paths.h"
#include "system/file.h"

#include <nexus/spelling.h>

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "nexus."
#define SUFFIX ".ref"
#define BLANKS " \t\r\n"
#define KIT "kit" // the renderer of nexus-uav, whose projects keep working

// The first line that is not blank, trimmed in place.
static char *first_line(char *text) {
    text += nx_byte_order_mark(text);
    text += strspn(text, BLANKS);
    size_t length = strcspn(text, "\r\n");
    while (length && strchr(BLANKS, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

static nx_status read_variable(nx_arena *arena, const char *peer_name, nx_pin *pin, nx_error *error) {
    char *name = nx_arena_format(arena, "NEXUS_%s_REF", peer_name);
    if (!name)
        return nx_out_of_memory(error);
    for (char *letter = name; *letter; letter++)
        if (*letter >= 'a' && *letter <= 'z') // toupper would follow the locale
            *letter = (char)(*letter - 'a' + 'A');
    const char *value = getenv(name);
    char *copy = nx_arena_format(arena, "%s", value ? value : "");
    if (!copy)
        return nx_out_of_memory(error);
    const char *ref = first_line(copy);
    if (*ref)
        *pin = (nx_pin){.ref = ref, .source = name};
    return *ref == '~' ? nx_path_from(arena, name, NULL, &pin->ref, error) : NX_OK;
}

// Any other text, such as px4io/px4-sitl, may name an image.
static bool needs_completing(const char *ref) {
    size_t dots = strspn(ref, ".");
    return *ref == '~' || ((dots == 1 || dots == 2) && (ref[dots] == '/' || !ref[dots]));
}

// A project is looked for in the folders above, and those may include /tmp.
static bool is_planted(const char *folder, const struct stat *file) {
    struct stat about;
    return stat(folder, &about) == 0 && (about.st_mode & S_IWOTH) && file->st_uid != geteuid() &&
           file->st_uid != about.st_uid;
}

static nx_status read_file(nx_arena *arena, const char *folder, const char *peer_name, nx_pin *pin, nx_error *error) {
    if (!folder)
        NX_TRY(nx_working_dir(arena, &folder, error));
    const char *path = nx_arena_format(arena, "%s/" PREFIX "%s" SUFFIX, folder, peer_name);
    if (!path)
        return nx_out_of_memory(error);
    struct stat about;
    if (lstat(path, &about) != 0)
        return NX_OK;
    if (is_planted(folder, &about))
        return nx_fail(error, NX_INVALID,
                       "%s: another user put it in a folder that all can write to, and it names a program to run; "
                       "work in a folder of your own, with its own catalog",
                       path);
    char *text;
    size_t size;
    NX_TRY(nx_read_text_file(arena, path, &text, &size, error));
    if (strlen(text) != size)
        return nx_fail(error, NX_INVALID, "%s: it is not UTF-8 text; save it as UTF-8", path);
    *pin = (nx_pin){first_line(text), path, folder};
    if (!*pin->ref || *pin->ref == '#')
        return nx_fail(error, NX_INVALID, "%s: %s; write the pin on line 1, or delete the file", path,
                       *pin->ref ? "it starts with a comment" : "it is empty");
    return needs_completing(pin->ref) ? nx_path_from(arena, path, folder, &pin->ref, error) : NX_OK;
}

nx_status nx_find_pin(nx_arena *arena, const char *project_dir, const char *peer_name, const char *own_pin, nx_pin *pin,
                      nx_error *error) {
    *pin = (nx_pin){0};
    NX_TRY(read_variable(arena, peer_name, pin, error));
    if (!pin->ref)
        NX_TRY(read_file(arena, project_dir, peer_name, pin, error));
    if (!pin->ref && own_pin)
        *pin = (nx_pin){.ref = own_pin, .source = "default"};
    return NX_OK;
}

// Null unless `text` is "<peer_name>=REF".
static const char *ref_for(const char *peer_name, const char *text) {
    size_t length = strlen(peer_name);
    return strncmp(text, peer_name, length) == 0 && text[length] == '=' && text[length + 1] ? text + length + 1 : NULL;
}

nx_status nx_take_launch_pin(nx_arena *arena, nx_texts pins, const char *peer_name, nx_pin *pin, nx_error *error) {
    for (size_t i = 0; i < pins.count; i++) {
        const char *ref = ref_for(peer_name, pins.items[i]);
        if (!ref)
            continue;
        *pin = (nx_pin){.ref = nx_arena_format(arena, "%s", ref), .source = "pins"};
        if (!pin->ref)
            return nx_out_of_memory(error);
        if (*ref == '~')
            NX_TRY(nx_path_from(arena, pin->source, NULL, &pin->ref, error));
    }
    return NX_OK;
}

nx_status nx_check_launch_pins(nx_texts pins, const char *const *known_peers, size_t count, nx_error *error) {
    for (size_t i = 0; i < pins.count; i++) {
        char known[256] = "";
        size_t peer = 0;
        for (; peer < count && !ref_for(known_peers[peer], pins.items[i]); peer++)
            nx_list_name(known, sizeof known, known_peers[peer]);
        if (peer == count && !ref_for(KIT, pins.items[i]))
            return nx_fail(error, NX_INVALID, "pins %s: that pins no peer; give a ref for one of: %s", pins.items[i],
                           known);
    }
    return NX_OK;
}

// `file` is the name of a pin file in `folder`.
static nx_status check_peer_name(const char *folder, const char *file, const char *const *known_peers, size_t count,
                                 nx_error *error) {
    char peer[NAME_MAX + 1];
    (void)snprintf(peer, sizeof peer, "%.*s", (int)(strlen(file) - strlen(PREFIX SUFFIX)), file + strlen(PREFIX));
    if (strcmp(peer, KIT) == 0)
        return NX_OK;
    nx_guess guess = {.typed = peer, .slips = 5};
    char known[256] = "";
    for (size_t i = 0; i < count; i++) {
        if (strcmp(peer, known_peers[i]) == 0)
            return NX_OK;
        nx_offer(&guess, known_peers[i]);
        nx_list_name(known, sizeof known, known_peers[i]);
    }
    return nx_fail(error, NX_INVALID,
                   "%s/%s: no peer is named %s (there are: %s); rename it " PREFIX "%s" SUFFIX ", or delete it", folder,
                   file, peer, known, guess.best ? guess.best : "<peer>");
}

static int is_pin_file(const struct dirent *entry) { return fnmatch(PREFIX "*" SUFFIX, entry->d_name, 0) == 0; }

nx_status nx_check_pin_files(const char *project_dir, const char *const *known_peers, size_t count, nx_error *error) {
    const char *folder = project_dir ? project_dir : ".";
    struct dirent **files;
    int found = scandir(folder, &files, is_pin_file, alphasort);
    if (found < 0) // a run needs no right to list its working directory
        return errno == ENOMEM ? nx_out_of_memory(error) : NX_OK;
    nx_status status = NX_OK;
    for (int i = 0; i < found; i++) {
        if (status == NX_OK)
            status = check_peer_name(folder, files[i]->d_name, known_peers, count, error);
        free(files[i]);
    }
    free(files);
    return status;
}

const char *nx_kit_pin_source(nx_arena *arena, const char *project_dir, nx_texts pins) {
    nx_pin pin;
    nx_error unread; // what nothing uses cannot be wrong
    (void)nx_find_pin(arena, project_dir, KIT, NULL, &pin, &unread);
    (void)nx_take_launch_pin(arena, pins, KIT, &pin, &unread);
    return pin.source;
}
