// Which of the vehicle's colliders pass through which of the scene's. A path in one file may name a prim of the other.
#include "model/scenery.h"

#include <nexus/texts.h>

#include <string.h>

enum { MOST_AUTHORED = 255, MAX_GROUPS = MOST_AUTHORED + 1 }; // the first holds what no other does

typedef struct group_set {
    uint64_t words[MAX_GROUPS / 64];
} group_set;

typedef struct groups {
    size_t count;
    const nx_prim *prims[MAX_GROUPS];
    size_t merged[MAX_GROUPS]; // the first group that has the same physics:mergeGroup
} groups;

// What a collider is in, by merged groups, and what those filter. Bit 0 of both stands for being in no group.
typedef struct membership {
    group_set in, filters;
} membership;

static bool is_group(const nx_prim *prim) { return strcmp(prim->type, "PhysicsCollisionGroup") == 0; }
static void add_to(group_set *set, size_t group) { set->words[group / 64] |= 1ULL << group % 64; }

static bool overlap(const group_set *a, const group_set *b) {
    uint64_t both = 0;
    for (size_t i = 0; i < NX_COUNT(a->words); i++)
        both |= a->words[i] & b->words[i];
    return both != 0;
}

static nx_texts targets_of(const nx_prim *prim, const char *name) {
    const nx_property *found = nx_find_property(prim, name);
    return found && found->kind == NX_VALUE_TARGETS ? (nx_texts){.items = found->texts, .count = found->count}
                                                    : (nx_texts){0};
}

static bool names(nx_texts targets, const nx_prim *prim) {
    for (size_t i = 0; i < targets.count; i++)
        if (strcmp(targets.items[i], prim->path) == 0)
            return true;
    return false;
}

static size_t prim_total(const nx_model *model) { return model->scene.prim_count + model->vehicle.prim_count; }

static const nx_prim *prim_at(const nx_model *model, size_t index) {
    size_t in_scene = model->scene.prim_count;
    return index < in_scene ? model->scene.prims[index] : model->vehicle.prims[index - in_scene];
}

bool nx_has_filters(const nx_model *model) {
    for (size_t i = 0; i < prim_total(model); i++)
        if (is_group(prim_at(model, i)) || targets_of(prim_at(model, i), "physics:filteredPairs").count)
            return true;
    return false;
}

// ---- Collision groups ----

static nx_status check_collection(const nx_prim *group, nx_error *error) {
    nx_texts includes = targets_of(group, "collection:colliders:includes");
    bool plain = !*nx_prim_text(group, "collection:colliders:membershipExpression", "");
    for (size_t i = 0; i < includes.count; i++)
        plain &= !strchr(includes.items[i], '.');
    return plain ? NX_OK
                 : nx_fail(error, NX_UNSUPPORTED,
                           "%s: a collision group cannot take its colliders from an expression or another collection; "
                           "list their prims in collection:colliders:includes",
                           group->path);
}

static nx_status find_groups(const nx_model *model, groups *found, nx_error *error) {
    found->count = 1;
    for (size_t i = 0; i < prim_total(model); i++) {
        const nx_prim *prim = prim_at(model, i);
        if (!is_group(prim))
            continue;
        if (found->count == MAX_GROUPS)
            return nx_fail(error, NX_UNSUPPORTED, "%s: a run takes at most %d collision groups; use fewer", prim->path,
                           MOST_AUTHORED);
        NX_TRY(check_collection(prim, error));
        const char *name = nx_prim_text(prim, "physics:mergeGroup", "");
        size_t first = *name ? 1 : found->count;
        found->prims[found->count] = prim;
        while (first < found->count && strcmp(nx_prim_text(found->prims[first], "physics:mergeGroup", ""), name) != 0)
            first++;
        found->merged[found->count++] = first;
    }
    return NX_OK;
}

// The nearest prim that the collection names decides.
static bool is_member(const nx_prim *group, const nx_prim *prim) {
    nx_texts includes = targets_of(group, "collection:colliders:includes");
    nx_texts excludes = targets_of(group, "collection:colliders:excludes");
    bool expands = strcmp(nx_prim_text(group, "collection:colliders:expansionRule", ""), "explicitOnly") != 0;
    for (; prim; prim = expands ? prim->parent : NULL) {
        if (names(excludes, prim))
            return false;
        if (names(includes, prim))
            return true;
    }
    return expands && nx_prim_flag(group, "collection:colliders:includeRoot", false);
}

static void add_filtered(const groups *all, const nx_prim *group, group_set *filters) {
    group_set listed = {0};
    for (size_t i = 1; i < all->count; i++)
        if (names(targets_of(group, "physics:filteredGroups"), all->prims[i]))
            add_to(&listed, all->merged[i]);
    bool inverts = nx_prim_flag(group, "physics:invertFilteredGroups", false);
    for (size_t i = 0; i < NX_COUNT(listed.words); i++)
        filters->words[i] |= inverts ? ~listed.words[i] : listed.words[i];
}

// `filters` has what each merged group filters.
static membership membership_of(const groups *all, const group_set *filters, const nx_prim *prim) {
    membership made = {0};
    for (size_t i = 1; i < all->count; i++) {
        if (!is_member(all->prims[i], prim))
            continue;
        add_to(&made.in, all->merged[i]);
        for (size_t k = 0; k < NX_COUNT(made.filters.words); k++)
            made.filters.words[k] |= filters[all->merged[i]].words[k];
    }
    if (!overlap(&made.in, &made.in))
        add_to(&made.in, 0);
    return made;
}

// ---- Filtered pairs ----

// A pair names a collider, its body, or a prim above such as an articulation's root, but no other body.
static const nx_prim *next_owner(const nx_prim *collider, const nx_prim *owner) {
    do
        owner = owner->parent;
    while (owner && owner != nx_body_above(collider) && nx_body_above(owner) == owner);
    return owner;
}

static bool lists(const nx_prim *collider, const nx_prim *other) {
    for (const nx_prim *owner = collider; owner; owner = next_owner(collider, owner)) {
        nx_texts targets = targets_of(owner, "physics:filteredPairs");
        for (const nx_prim *named = other; named && targets.count; named = next_owner(other, named))
            if (names(targets, named))
                return true;
    }
    return false;
}

static bool lists_any(const nx_prim *collider) {
    while (collider && !targets_of(collider, "physics:filteredPairs").count)
        collider = collider->parent;
    return collider != NULL;
}

nx_status nx_read_filters(const nx_model *model, nx_arena *arena, nx_scenery *scenery, nx_error *error) {
    if (!nx_has_filters(model))
        return NX_OK;
    groups all = {0};
    group_set filters[MAX_GROUPS] = {0};
    NX_TRY(find_groups(model, &all, error));
    for (size_t i = 1; i < all.count; i++)
        add_filtered(&all, all.prims[i], &filters[all.merged[i]]);
    size_t rows = scenery->piece_count + scenery->rotor_count, words = scenery->surface_count / 32 + 1;
    const nx_collider *own = scenery->colliders + scenery->surface_count;
    membership of_own[NX_MAX_PIECES + NX_MAX_ROTORS];
    bool own_lists[NX_MAX_PIECES + NX_MAX_ROTORS];
    for (size_t row = 0; row < rows; row++)
        of_own[row] = membership_of(&all, filters, own[row].prim), own_lists[row] = lists_any(own[row].prim);
    scenery->filter_words = words;
    if (!(scenery->filters = NX_NEW(arena, uint32_t, rows *words)))
        return nx_out_of_memory(error);
    for (size_t surface = 1; surface <= scenery->surface_count; surface++) {
        const nx_prim *prim = scenery->colliders[surface - 1].prim;
        membership other = membership_of(&all, filters, prim);
        bool other_lists = lists_any(prim);
        for (size_t row = 0; row < rows; row++)
            if (overlap(&of_own[row].filters, &other.in) || overlap(&other.filters, &of_own[row].in) ||
                (own_lists[row] && lists(own[row].prim, prim)) || (other_lists && lists(prim, own[row].prim)))
                scenery->filters[row * words + surface / 32] |= 1U << surface % 32;
    }
    return NX_OK;
}
