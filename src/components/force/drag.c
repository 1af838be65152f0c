// The air's drag on a body, which grows with the square of its speed.
#include <nexus/air.h>
#include <nexus/mount.h>

typedef struct drag_attributes {
    nx_vec3 area; // m^2
} drag_attributes;

typedef struct drag_derived {
    nx_vec3 arm;
    nx_mat3 factor;    // force for each (density x speed x velocity), body axes
    nx_real most_flux; // density x speed at which the drag would stop the point within a substep
} drag_derived;

typedef struct body_drag {
    const drag_attributes *attributes;
    const nx_motion *motion;
    const nx_mass_properties *mass;
    const nx_air *air;
    nx_wrench *wrench;
    drag_derived *derived;
    nx_mount mount;
    float substep;
} body_drag;

NX_INLINE nx_vec3 factor_row(const body_drag *self, int row) {
    const float (*axes)[3] = self->mount.axes;
    nx_vec3 column = nx_vec(nx_lit(axes[0][row]), nx_lit(axes[1][row]), nx_lit(axes[2][row]));
    return nx_transposed_times(nx_mat_lit(axes),
                               nx_each_times(nx_scale(self->attributes->area, nx_lit(-0.5f)), column));
}

// The acceleration of the point at `arm` along one of the prim's axes, for each newton there.
NX_INLINE nx_real mobility(const body_drag *self, nx_vec3 arm, int axis) {
    nx_vec3 lever = nx_cross(arm, nx_vec_lit(self->mount.axes[axis]));
    return nx_add_dot(self->mass->inverse_mass, lever, nx_times(self->mass->inverse_inertia, lever));
}

NX_KERNEL(derive_drag, body_drag) {
    nx_vec3 arm = nx_mount_arm(&self->mount, self->mass);
    nx_vec3 mobilities = nx_vec(mobility(self, arm, 0), mobility(self, arm, 1), mobility(self, arm, 2));
    nx_real slowing = nx_dot(self->attributes->area, mobilities) * nx_lit(self->substep / 2);
    *self->derived = (drag_derived){arm,
                                    {factor_row(self, 0), factor_row(self, 1), factor_row(self, 2)},
                                    nx_lit(1) / nx_max(slowing, nx_lit(1e-9f))};
}

NX_KERNEL(resist, body_drag) {
    nx_vec3 arm = self->derived->arm, velocity = nx_air_velocity(self->motion, self->air, arm);
    nx_real speed = nx_sqrt(nx_add_dot(nx_lit(1e-12f), velocity, velocity)); // with a slope at rest
    nx_real flux = nx_min(self->derived->most_flux, self->air->density * speed);
    nx_vec3 force = nx_scale(nx_times(self->derived->factor, velocity), flux);
    *self->wrench = (nx_wrench){nx_add(self->wrench->force, force), nx_add_cross(self->wrench->torque, arm, force)};
}

#if NX_HOST
static nx_status build_drag(void *instance, const nx_build *build) {
    if (!build->site)
        return nx_fail(
            build->error, NX_INVALID,
            "%s: its drag rides no body, or a rotor; move NexusDragAPI onto or under a body that is no rotor",
            build->prim);
    body_drag *self = instance;
    self->mount = nx_mount_at(build->site);
    self->substep = (float)build->substep;
    nx_vec3 area = ((const drag_attributes *)build->attributes)->area;
    for (int axis = 0; axis < 3; axis++) {
        nx_vec3 along = nx_vec(self->mount.axes[0][axis], self->mount.axes[1][axis], self->mount.axes[2][axis]);
        build->drag_area[axis] += nx_dot(along, nx_each_times(area, along));
    }
    return NX_OK;
}

enum { DRAGS = 1 };

static const nx_attribute attributes[] = {
    {"nexus:dragArea", NX_FLOAT3, offsetof(drag_attributes, area), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "m^2",
     .meaning = "Drag coefficient times area, for air along each of the prim's axes.", .features = DRAGS},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(body_drag, attributes)},
    {NX_INPUT(body_drag, motion, nx_motion_type)},
    {NX_INPUT(body_drag, mass, nx_mass_properties_type)},
    {NX_INPUT(body_drag, air, nx_air_type), .features = DRAGS},
    {NX_UPDATE(body_drag, wrench, nx_wrench_type)},
    {NX_OWN(body_drag, derived, NX_DERIVED)},
};
static const nx_stage stages[] = {{.name = "derive", .kernel = &derive_drag, .phase = NX_DERIVE},
                                  {.name = "resist", .kernel = &resist, .features = DRAGS}};
const nx_component nx_drag = {
    .schema = "NexusDragAPI",
    .name = "drag",
    .applies_to = "Xformable",
    .meaning = "The air's drag on a body. It goes on the body or on a prim under it, and acts at that prim's origin.",
    .role = NX_ROLE_FORCE,
    .size = sizeof(body_drag),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_drag,
};
#endif
