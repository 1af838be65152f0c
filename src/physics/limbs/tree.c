// What the trees' kernels know at build.
#include "physics/limbs/tree.h"

#include "physics/obstacles/searches.h"
#include "physics/to_float.h"

const nx_type nx_tree_type = {.name = "tree"};

static void plan_joint(const nx_limb *limb, nx_limb_plan *plan) {
    nx_dquat on_parent = nx_dquat_load(limb->frames[0].rotation), own = nx_dquat_load(limb->frames[1].rotation);
    nx_dquat axes = limb->kind == NX_SPHERICAL || limb->reversed ? own : on_parent;
    for (size_t k = 0; k < plan->count; k++) {
        double axis[3];
        nx_dvec unit = nx_dvec_axis(limb->kind == NX_SPHERICAL ? (int)k : limb->axis);
        nx_dvec_store(axis, nx_dvec_scale(nx_dquat_rotate(axes, unit), plan->sign));
        nx_narrow(plan->axes[k], axis, 3);
    }
    nx_narrow(plan->anchor, limb->frames[1].position, 3);
    nx_narrow(plan->frames[0], limb->frames[0].rotation, 4);
    nx_narrow(plan->frames[1], (double[]){-own.x, -own.y, -own.z, own.w}, 4);
}

// From one or two limbs up to their roots.
static nx_path path_from(const nx_tree *self, size_t first, size_t second) {
    bool passed[NX_MAX_LIMBS + 1] = {0};
    nx_path path = {0};
    passed[first] = passed[second] = true;
    for (size_t i = self->limb_count; i-- > 0;) {
        passed[self->plans[i].parent] |= passed[i];
        for (size_t k = 0; k < self->plans[i].count && passed[i]; k++)
            path.at[path.count++] = (uint8_t)(self->plans[i].first + k);
    }
    return path;
}

static void plan_rows(nx_tree *self, const nx_airframe *airframe, const nx_vehicle *vehicle) {
    for (size_t i = 0; i < airframe->limb_count; i++) {
        self->paths[i] = path_from(self, i, i);
        self->mimic_paths[i] = path_from(self, i, self->plans[i].leader);
    }
    for (size_t i = 0; i < airframe->tether_count; i++) {
        const nx_tether *tether = &airframe->tethers[i];
        self->tether_plans[i] =
            (nx_tether_row_plan){nx_plan_tether(tether, vehicle), path_from(self, tether->limbs[0], tether->limbs[1])};
    }
}

nx_status nx_build_tree(void *instance, const nx_build *build) {
    nx_tree *self = instance;
    const nx_airframe *airframe = build->context;
    const nx_searches *searches = nx_searches_of(build->scene);
    size_t freedoms = 0, balls = 0, mimics = 0, touchers = 0;
    self->law = nx_contact_law_of(build, airframe);
    self->tick_rate = (float)(1 / build->tick);
    self->substep = (float)build->substep;
    self->limb_count = airframe->limb_count;
    for (size_t i = 0; i < airframe->limb_count; i++) {
        const nx_limb *limb = &airframe->limbs[i];
        nx_limb_plan *plan = &self->plans[i];
        *plan = (nx_limb_plan){limb->kind,
                               limb->parent,
                               limb->root,
                               self->speed_count,
                               nx_freedoms_of(limb->kind),
                               freedoms,
                               balls,
                               .sign = limb->reversed ? -1 : 1,
                               .axis = limb->axis,
                               .leader = limb->leader};
        self->speed_count += plan->count;
        balls += limb->kind == NX_SPHERICAL;
        mimics += limb->leader != 0;
        self->radii[i] = searches ? searches->pieces[i].radius : 0;
        if (nx_limb_can_touch(&airframe->colliders, i))
            self->toucher_limbs[touchers++] = i;
        if (limb->kind == NX_FLOATING) {
            nx_vec3 centre = nx_weigh_limb(airframe, i).centre;
            plan->anchor[0] = centre.x, plan->anchor[1] = centre.y, plan->anchor[2] = centre.z;
        } else {
            plan_joint(limb, plan);
            for (size_t k = 0; k < plan->count; k++)
                self->freedom_plans[freedoms++] = (nx_freedom_plan){(uint8_t)i, (uint8_t)(plan->first + k)};
        }
    }
    self->touch_count = touchers * self->law.touch_count;
    self->row_count = freedoms + balls + mimics + airframe->tether_count;
    self->unkicked_count = 1 + self->speed_count + self->row_count + airframe->rotor_count;
    plan_rows(self, airframe, build->vehicle);
    for (size_t i = 0; i < airframe->rotor_count; i++)
        self->rotor_limbs[i] = airframe->bodies[nx_first_rotor(airframe) + i].limb;
    return NX_OK;
}
