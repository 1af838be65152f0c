// The model file: the composed vehicle and scene as plain prims, with no meaning attached yet.
#ifndef NX_MODEL_MODEL_H
#define NX_MODEL_MODEL_H

#include "core/arena.h"

#include <stdbool.h>
#include <stdint.h>

enum { NX_MODEL_VERSION = 1 }; // of the format in docs/model-file.md

typedef enum nx_value_kind {
    NX_VALUE_NONE,    // declared or blocked, with no value
    NX_VALUE_NUMBERS, // bools, integers, reals and their tuples and arrays; quaternions as w, x, y, z
    NX_VALUE_TEXTS,   // strings, tokens, and asset paths made absolute
    NX_VALUE_TARGETS, // a relationship's prim paths
} nx_value_kind;

typedef struct nx_property {
    const char *name; // "physics:mass"
    const char *type; // USD's name for it: "float3", "token[]", "rel"
    bool authored;    // false for a schema's fallback
    bool defined;     // by a schema that OpenUSD or Newton ships; ours are checked against their descriptors
    nx_value_kind kind;
    size_t count; // of numbers or texts: 3 for a float3
    const double *numbers;
    const char *const *texts;
} nx_property;

// Read in place from the file, in the prim's own axes and the stage's units.
typedef struct nx_mesh {
    size_t point_count, triangle_count;
    const float *points;       // x, y, z
    const uint32_t *triangles; // counter-clockwise from outside
} nx_mesh;

typedef struct nx_prim {
    const char *path, *name, *type; // type is "" for a typeless prim
    struct nx_prim *parent;         // null for a root prim
    size_t schema_count;
    const char **schemas; // as authored, registered or not, and the built-ins that those bring
    size_t property_count;
    nx_property *properties;
    double transform[3][4]; // prim to stage, on column vectors, in the stage's own units and axes
    bool drawn;             // visible, with the computed purpose `default` or `render`
    nx_mesh mesh;           // empty unless type is "Mesh"
} nx_prim;

// One file with the layers over it. Prims are active and defined, instance proxies included, parents first.
typedef struct nx_usd_stage {
    const char *file;
    double metres_per_unit, kilograms_per_unit; // 1 where not authored
    bool y_up;                                  // false where not authored
    nx_prim *root;                              // the default prim, else the only root prim; null if neither
    size_t prim_count;
    nx_prim **prims;
} nx_usd_stage;

// A mesh's triangles of one look. Each array has an entry for every corner of every triangle, or is null.
typedef struct nx_skin {
    nx_mesh mesh;
    bool smooth; // it has no normals, and asks for a rounded look
    const uint32_t *normals, *colours;
    const float *coordinates; // u and v
} nx_skin;

// NaN stands for what is not authored.
typedef struct nx_copy {
    double transform[3][4]; // to the coordinates of its piece's `anchor`
    double colour[3], glow[3], celsius, emissivity;
} nx_copy;

// A drawn shape of one look, and its copies: one, unless it is part of a PointInstancer's prototype.
typedef struct nx_piece {
    bool of_vehicle;
    const nx_prim *prim, *anchor; // a prototype's has a path, a type and sizes alone; its anchor is the instancer
    const nx_skin *skin;          // null unless it is a mesh
    int texture, wraps[2];        // -1 for none
    bool texture_colours, texture_glows;
    size_t copy_count;
    const nx_copy *copies;
} nx_piece;

typedef struct nx_light {
    const nx_prim *prim;  // null where the scene has none
    const double *values; // red, green and blue; a sky's then has its temperature in Celsius, or NaN
    int texture;
} nx_light;

// What cameras and lidar see. Only a model whose vehicle has one of those has it.
typedef struct nx_visuals {
    size_t skin_count, piece_count, texture_count, texel_count;
    nx_skin *skins;
    nx_piece *pieces;
    int (*textures)[2]; // width and height
    const uint32_t *texels;
    nx_light sun, sky;
    const char *refusal; // of the first thing that only an outside renderer could draw; or null
} nx_visuals;

// A file that went into the model.
typedef struct nx_source {
    const char *path;
    const char *use; // "vehicle", "scene", "layer", or "dependency" for what those refer to
    char sha256[65];
} nx_source;

// A row of an installed package's nexus.registry entry points, a schema of a package's plugin, or both.
//
// An entry's value is `module:name`. Where the module's place holds the shared library `module.so` (so
// "my_range.range:nexus_plugin" for my_range/range.so), that fills the row; otherwise a Python class does.
typedef struct nx_installed {
    const char *schema;  // the entry's name
    const char *entry;   // its value; "" for a schema that no entry maps
    const char *library; // an absolute path; "" for a Python class
    const char *origin;  // the entry_points.txt or plugInfo.json that lists it
    const char *fault;   // why no prim can declare it, as "<what is wrong>; <what to do>"; "" if one can
    const char *peer;    // its nexusPeer; "" for a component
    bool described;      // by a plugin; otherwise all that follows is empty
    size_t applies_to_count;
    const char **applies_to; // its apiSchemaCanOnlyApplyTo, then the prim types that derive from those
    nx_prim definition;      // its built-in schemas, the role's among them, and its properties with their fallbacks
    nx_prim choices;         // a property of texts for each attribute that has allowedTokens
} nx_installed;

typedef struct nx_model {
    nx_arena arena;
    nx_usd_stage vehicle, scene;
    const double *scene_start; // the catalog's, which the scene's transforms already allow for; or null
    nx_visuals *visuals;       // or null
    size_t source_count;
    nx_source *sources;
    size_t cited_count;
    nx_source *cited; // what its run reads beside it; see launch/cite.h
    size_t known_schema_count;
    const char **known_schemas; // every API schema that the importer's OpenUSD has registered
    const void *bytes;          // the file, as mapped
    size_t size;
    const struct nx_registry *registry; // what its schemas declare; the builder sets it
    size_t tool_count;
    nx_source *tools; // the importer's own code and the schema plugins that it read; their use is "tool".
                      // A hash of dashes stands for a file that was looked for and not there
    size_t installed_count;
    nx_installed *installed;
    size_t site_count;
    const char **sites; // the folders that were searched for installed packages
} nx_model;

// Reads a model file, trusting nothing in it. Close the model even after a failure.
nx_status nx_model_open(nx_model *model, const char *path, nx_error *error);
void nx_model_close(nx_model *model);

// Lookups give null for what is not there.
nx_prim *nx_find_prim(const nx_usd_stage *stage, const char *path);
const nx_property *nx_find_property(const nx_prim *prim, const char *name);
bool nx_has_schema(const nx_prim *prim, const char *schema);

// Edits, in memory only. The property replaces one of its name; what it points to must outlive the model.
nx_status nx_put_property(nx_model *model, nx_prim *prim, nx_property property, nx_error *error);
// These two copy the values, and mark the property as authored and defined.
nx_status nx_put_numbers(nx_model *model, nx_prim *prim, const char *name, const char *type, const double *numbers,
                         size_t count, nx_error *error);
nx_status nx_put_texts(nx_model *model, nx_prim *prim, const char *name, const char *type, nx_value_kind kind,
                       const char *const *texts, size_t count, nx_error *error);
nx_status nx_apply_schema(nx_model *model, nx_prim *prim, const char *schema, nx_error *error);
// Adds an empty Scope under the vehicle's root. Null when memory runs out.
nx_prim *nx_add_scope(nx_model *model, const char *name);

#endif
