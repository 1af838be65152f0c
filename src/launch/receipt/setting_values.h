// A launch's settings, from YAML and as JSON.
#ifndef NX_LAUNCH_RECEIPT_SETTING_VALUES_H
#define NX_LAUNCH_RECEIPT_SETTING_VALUES_H

#include "launch/readers/json.h"
#include "launch/readers/yaml_tree.h"

#include <nexus/settings.h>

// The setting that a key names, by its member or by its flag: max_steps, max-steps, layers, layer. Or null.
const nx_setting *nx_setting_of_key(const char *key);

// Stores `value` in the launch. A relative path to read counts from `folder`, or from the working directory where the
// file is only there; with a null folder it stays as it is.
nx_status nx_read_setting(nx_arena *arena, const nx_setting *setting, const nx_yaml *value, const char *folder,
                          nx_launch *launch, nx_error *error);
nx_status nx_refuse_setting(const nx_yaml *value, nx_error *error);

// Whether that value of the setting is the path of a file to read, and not a name or other text.
bool nx_names_file(const nx_setting *setting, const char *text);
// The values of a setting that holds one text or several; none for any other.
nx_texts nx_setting_texts(const nx_setting *setting, const nx_launch *launch);

// With an arena, its paths are made absolute. Null if a text is not UTF-8.
json_t *nx_setting_json(nx_arena *arena, const nx_setting *setting, const nx_launch *launch);
// Each setting that a receipt keeps, with its paths made absolute. Null if a text is not UTF-8.
json_t *nx_settings_json(nx_arena *arena, const nx_launch *launch);

#endif
