// Which motor turns each rotor, and whether every other actuator is on a joint that can have one.
#include "model/airframe_reader.h"

#include <string.h>

static nx_status attach_motor(nx_body *rotor, const nx_prim *motor, nx_error *error) {
    static const char *const by_position[] = {"NewtonPositionBasedClampingAPI", "NexusServoAPI"};
    if (rotor->motor)
        return nx_fail(error, NX_INVALID, "%s: %s already turns %s; keep one NewtonActuator %sfor each rotor",
                       motor->path, rotor->motor->path, rotor->joint->path,
                       rotor->motor == rotor->prim ? "or NexusMotorAPI " : "");
    for (size_t i = 0; i < NX_COUNT(by_position); i++)
        if (nx_has_schema(motor, by_position[i]))
            return nx_fail(error, NX_UNSUPPORTED, "%s: a rotor's motor holds a speed, never an angle; remove %s",
                           motor->path, by_position[i]);
    rotor->motor = motor;
    return NX_OK;
}

static nx_status attach_actuator(const nx_airframe_reader *reader, const nx_prim *actuator) {
    nx_airframe *airframe = reader->airframe;
    const nx_property *targets = nx_find_property(actuator, "newton:targets");
    if (targets && targets->kind == NX_VALUE_TARGETS && targets->count > 1)
        return nx_fail(reader->error, NX_UNSUPPORTED,
                       "%s.newton:targets: it names %zu joints, and an actuator drives one; give %s a NewtonActuator "
                       "of its own",
                       actuator->path, targets->count, targets->texts[1]);
    const char *target = nx_prim_text(actuator, "newton:targets", "nothing");
    const nx_prim *joint = nx_find_prim(reader->stage, target);
    for (size_t i = nx_first_rotor(airframe); i < airframe->body_count; i++)
        if (airframe->bodies[i].joint == joint)
            return attach_motor(&airframe->bodies[i], actuator, reader->error);
    const nx_limb *limb = joint ? nx_moving_limb(airframe, joint) : NULL;
    if (limb && (limb->kind == NX_REVOLUTE || limb->kind == NX_PRISMATIC))
        return NX_OK;
    return nx_fail(reader->error, NX_UNSUPPORTED,
                   "%s: newton:targets names %s, and only a rotor's joint or another enabled revolute or prismatic one "
                   "can have an actuator; "
                   "aim it at one, or deactivate it",
                   actuator->path, target);
}

static nx_status check_torque_motor(const nx_airframe_reader *reader, const nx_prim *joint) {
    const nx_limb *limb = nx_moving_limb(reader->airframe, joint);
    if (limb && limb->kind == NX_REVOLUTE)
        return NX_OK;
    return nx_fail(
        reader->error, NX_UNSUPPORTED,
        "%s: NexusTorqueMotorAPI needs an enabled revolute joint that is no rotor's; move it to one, or remove it",
        joint->path);
}

nx_status nx_attach_motors(const nx_airframe_reader *reader) {
    nx_body *first = reader->airframe->bodies + nx_first_rotor(reader->airframe);
    nx_body *end = first + reader->airframe->rotor_count;
    for (nx_body *rotor = first; rotor < end; rotor++)
        if (nx_has_schema(rotor->prim, "NexusMotorAPI"))
            rotor->motor = rotor->prim;
    for (size_t i = 0; i < reader->stage->prim_count; i++) {
        const nx_prim *prim = reader->stage->prims[i];
        if (strcmp(prim->type, "NewtonActuator") == 0)
            NX_TRY(attach_actuator(reader, prim));
        if (nx_has_schema(prim, "NexusTorqueMotorAPI"))
            NX_TRY(check_torque_motor(reader, prim));
    }
    for (const nx_body *rotor = first; rotor < end; rotor++)
        if (!rotor->motor)
            return nx_fail(
                reader->error, NX_INVALID,
                "%s: this rotor has no motor; add a NewtonActuator whose newton:targets is %s, or apply NexusMotorAPI",
                rotor->prim->path, rotor->joint->path);
    return NX_OK;
}
