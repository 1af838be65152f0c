// Which motor turns each rotor.
#include "model/airframe_reader.h"

#include <string.h>

static nx_status attach_motor(const nx_airframe_reader *reader, const nx_prim *motor) {
    nx_airframe *airframe = reader->airframe;
    const char *target = nx_prim_text(motor, "newton:targets", "nothing");
    for (size_t i = nx_first_rotor(airframe); i < airframe->body_count; i++) {
        nx_body *rotor = &airframe->bodies[i];
        if (strcmp(rotor->joint->path, target) != 0)
            continue;
        if (rotor->motor)
            return nx_fail(reader->error, NX_INVALID,
                           "%s: %s already turns %s; keep one NewtonActuator %sfor each rotor", motor->path,
                           rotor->motor->path, target, rotor->motor == rotor->prim ? "or NexusMotorAPI " : "");
        rotor->motor = motor;
        return NX_OK;
    }
    return nx_fail(reader->error, NX_UNSUPPORTED,
                   "%s: newton:targets names %s, and only a rotor's joint can have an actuator; aim it at one, or "
                   "deactivate it",
                   motor->path, target);
}

nx_status nx_attach_motors(const nx_airframe_reader *reader) {
    nx_airframe *airframe = reader->airframe;
    for (size_t i = nx_first_rotor(airframe); i < airframe->body_count; i++)
        if (nx_has_schema(airframe->bodies[i].prim, "NexusMotorAPI"))
            airframe->bodies[i].motor = airframe->bodies[i].prim;
    for (size_t i = 0; i < reader->stage->prim_count; i++)
        if (strcmp(reader->stage->prims[i]->type, "NewtonActuator") == 0)
            NX_TRY(attach_motor(reader, reader->stage->prims[i]));
    for (size_t i = nx_first_rotor(airframe); i < airframe->body_count; i++)
        if (!airframe->bodies[i].motor)
            return nx_fail(
                reader->error, NX_INVALID,
                "%s: this rotor has no motor; add a NewtonActuator whose newton:targets is %s, or apply NexusMotorAPI",
                airframe->bodies[i].prim->path, airframe->bodies[i].joint->path);
    return NX_OK;
}
