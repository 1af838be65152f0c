// Rays against the scene, the vehicle's bodies and the ground.

LARGE void walk_to_nearest(const tables *scene, int root_node, struct shortcut *near_by, const rays *cast, mask active,
                           hit *found) {
    *found = walk_group(scene, root_node, near_by, cast, active, false, *found);
}

LARGE void walk_to_any(const tables *scene, int root_node, struct shortcut *near_by, const rays *cast, mask active,
                       hit *found) {
    found->shape = walk_group(scene, root_node, near_by, cast, active & (found->shape == NO_SHAPE), true, *found).shape;
}

SMALL void meet_tree(const eye *from, int index, const rays *cast, mask active, bool first_will_do, hit *found) {
    const tables *scene = &from->shot->scene;
#ifndef __CUDACC__
    if (!scene->roots) {
        ask_embree((const nx_cpu_job *)from->shot, index, cast, active, found);
        return;
    }
#endif
    struct shortcut *near_by = index ? NULL : from->shortcuts[first_will_do];
    if (scene->roots[index] != NO_CHILD && first_will_do)
        walk_to_any(scene, scene->roots[index], near_by, cast, active, found);
    else if (scene->roots[index] != NO_CHILD)
        walk_to_nearest(scene, scene->roots[index], near_by, cast, active, found);
}

SMALL rays in_body(const rays *cast, const pose *body) {
    rays own = {{0, 0, 0},
                turned_back(body, minus(cast->origin, body->position)),
                turned_back(body, cast->direction),
                cast->near,
                cast->active,
                cast->kinship};
    return own;
}

SMALL void meet_body(const eye *from, int index, const rays *cast, bool first_will_do, hit *found) {
    const group *body = from->shot->scene.groups + index;
    pose at = pose_of(from, index);
    rays own = in_body(cast, &at);
    span inside = through_box(own.origin, own.direction, spread(body->low), spread(body->high));
    own.active &= most(inside.enter, own.near) <= least(inside.leave, found->t);
    if (any(own.active))
        meet_tree(from, index, &own, own.active, first_will_do, found);
}

// A plain scene's primitives are quicker to cull all at once than to find in a tree.
SMALL void meet_balls(const tables *scene, const bundle *all, const rays *cast, mask active, hit *found) {
    const group *own = scene->groups;
    for (int first = 0; first < scene->ball_count; first += LANES) {
        const float *rows = scene->rows + 4 * first;
        vec centre = vec_of(load_reals(rows), load_reals(rows + LANES), load_reals(rows + 2 * LANES));
        unsigned near = balls_in_view(all, minus(centre, spread(cast->anchor)), load_reals(rows + 3 * LANES));
        for (; near; near &= near - 1)
            meet_primitive(scene, own->first + own->mesh_count + first + lowest_bit(near), cast, active, found);
    }
}

// Only those `in_scene` see more than the vehicle. With `first_will_do`, the result tells only whether something is
// there.
SMALL hit cast_rays(const eye *from, const rays *cast, mask in_scene, real far, bool first_will_do) {
    hit found = no_hit(far);
    const tables *scene = &from->shot->scene;
    int bodies = scene->group_count - 1;
    unsigned near = lane_bits(lane() < bodies) & (cast->kinship == SHARED_ORIGIN ? from->bodies_ahead : ~0U);
    bool is_plain = scene->ball_count && cast->kinship != UNRELATED;
    if (cast->kinship != UNRELATED && (near || is_plain)) {
        bundle all = bundle_of(cast);
        near &= balls_in_view(&all, from->body_centre, from->body_radius);
        if (is_plain && any(in_scene))
            meet_balls(scene, &all, cast, in_scene, &found);
    }
    if (any(in_scene) && (!is_plain || scene->features & SCENE_MESHES))
        meet_tree(from, is_plain ? scene->group_count : 0, cast, in_scene, first_will_do, &found);
    for (int body = 0; body < bodies && (near || bodies > LANES); body++, near >>= 1)
        if (near & 1 || body >= LANES)
            meet_body(from, 1 + body, cast, first_will_do, &found);
    return found;
}

// ---- What was hit ----

typedef struct forms FORM(real, whole) forms;
typedef struct finishes FINISH(real, whole) finishes;
typedef struct facets FACET(real, whole) facets;

typedef struct spot {
    hit at;
    mask met, on_mesh;
    vec normal; // in world axes, against the ray
    real scale; // about how many of the shape's own units make a metre
    forms form;
    finishes finish;
    facets facet; // where any ray is on a mesh
} spot;

SMALL vec primitive_normal(const spot *on, vec point) {
    const real *sizes = on->finish.sizes;
    real along = pick(on->finish.kind == KIND_FRUSTUM, -sizes[1] * (sizes[0] + sizes[1] * point.z) + 1e-9f,
                      point.z - clamped(point.z, -sizes[0], sizes[0]));
    whole face = on->at.face;
    vec flat =
        vec_of(pick(face == 0, lit(1), lit(0)), pick(face == 1, lit(1), lit(0)), pick(face == 2, lit(1), lit(0)));
    return pick_vec(face == ROUND_FACE, vec_of(point.x, point.y, along), flat);
}

// From the axes of each ray's group to the world's.
SMALL vec to_world(const eye *from, const spot *on, vec v) {
    for (int index = 1; any(on->form.group >= index); index++) {
        pose body = pose_of(from, index);
        v = pick_vec(on->form.group == index, turned(&body, v), v);
    }
    return v;
}

// A tree is walked from a rounded origin, so a triangle's distance is measured again from the exact one.
SMALL void measure_again(spot *on, vec apart, vec origin, vec direction) {
    const real *inverse = on->form.inverse;
    vec normal = take(on->facet.normal);
    vec gap = minus(minus(take(on->facet.corner), applied(inverse, apart)), applied(inverse, origin));
    real t = dot(gap, normal) / dot(applied(inverse, direction), normal);
    on->at.t = pick(on->on_mesh & (absolute(t - on->at.t) < 0.01f + 0.01f * t), t, on->at.t);
}

SMALL void examine(const eye *from, const rays *cast, bool exactly, spot *on) {
    const tables *scene = &from->shot->scene;
    whole shape = pick_whole(on->met, on->at.shape, same(THE_GROUND));
    fetch_records(scene->forms, shape, on->met, &on->form);
    fetch_records(scene->finishes, shape, on->met, &on->finish);
    vec anchor = spread(cast->anchor), origin = cast->origin, direction = cast->direction;
    for (int index = 1; any(on->form.group >= index); index++) {
        pose body = pose_of(from, index);
        rays own = in_body(cast, &body);
        mask rides = on->form.group == index;
        anchor = pick_vec(rides, spread(own.anchor), anchor);
        origin = pick_vec(rides, own.origin, origin);
        direction = pick_vec(rides, own.direction, direction);
    }
    vec apart = minus(anchor, take(on->form.offset)), normal = direction;
    origin = minus(origin, take(on->form.offset_low));
    on->on_mesh = on->met & (on->finish.kind == KIND_MESH);
    if (any(on->met & (on->on_mesh == 0)))
        normal = primitive_normal(on, applied(on->form.inverse, stepped(plus(apart, origin), direction, on->at.t)));
    if (any(on->on_mesh)) {
        whole index = pick_whole(on->on_mesh, on->finish.first_facet + on->at.face, same(0));
        fetch_records(scene->facets, index, on->on_mesh, &on->facet);
        normal = pick_vec(on->on_mesh, take(on->facet.normal), normal);
        if (exactly)
            measure_again(on, apart, origin, direction);
    }
    normal = applied_back(on->form.inverse, normal);
    real square = dot(normal, normal) + 1e-36f, shrink = inverse_root(square);
    on->normal = to_world(from, on, scaled(normal, with_sign(shrink, -dot(normal, direction))));
    on->scale = square * shrink;
}

SMALL void put_on_ground(hit *found, mask which, real t) {
    found->t = pick(which, t, found->t);
    found->shape = pick_whole(which, same(THE_GROUND), found->shape);
    found->face = pick_whole(which, same(2), found->face);
}

// The endless ground gives way to flat things that lie just under it, as scenes draw their own grounds and pads there.

// Where no ray meets anything, only `met` and `at` are filled in.
SMALL void look(const eye *from, const rays *cast, real far, bool exactly, spot *on) {
    real height = cast->anchor[2] + cast->origin.z, pace = inverted(-cast->direction.z), ground = height * pace;
    mask grounded = cast->active & (same(from->shot->scene.has_ground) != 0) & (pace > 0.f) & (ground >= cast->near) &
                    (ground <= far);
    on->at = cast_rays(from, cast, cast->active, pick(grounded, least(far, (height + GROUND_SKIN) * pace), far), false);
    put_on_ground(&on->at, grounded & (on->at.shape == NO_SHAPE), ground);
    on->met = on->at.shape != NO_SHAPE;
    for (bool again = any(on->met); again;) {
        examine(from, cast, exactly, on);
        mask buried = grounded & (on->at.t > ground) & (absolute(on->normal.z) < 0.9f);
        again = any(buried);
        put_on_ground(&on->at, buried, ground);
    }
}
