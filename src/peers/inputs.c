#include "peers/inputs.h"

#include <nexus/peer.h>

#include <string.h>

// A part of its own, whose one port takes the writer's type and length.
typedef struct input {
    const nx_real *value;
    size_t length;
    const nx_part *peer;
    const nx_port *port;
    const char *writer;
} input;

typedef struct input_declaration {
    nx_component component;
    nx_port port;
    nx_connection connection;
} input_declaration;

static nx_status hand_over(void *instance, nx_tick *tick, nx_error *error) {
    (void)tick;
    const input *self = instance;
    nx_error why = {0};
    const nx_component *peer = self->peer->declared.component;
    nx_status status = peer->peer->take(self->peer->host, self->port->name, self->writer, self->port->type, self->value,
                                        self->length * self->port->size, &why);
    return status == NX_OK ? NX_OK
                           : nx_fail(error, status, "%s: the peer %s did not take `%s`: %s", self->peer->declared.prim,
                                     peer->name, self->port->name, why.message);
}

static const nx_stage stages[] = {{.name = "take", .host = hand_over}};

static nx_status add_input(nx_assembly *assembly, const nx_part *peer, const nx_part *writer, const nx_port *output,
                           nx_error *error) {
    input_declaration *own = NX_NEW(assembly->arena, input_declaration, 1);
    if (!own)
        return nx_out_of_memory(error);
    own->port = (nx_port){.kind = NX_PORT_INPUT,
                          .name = output->name,
                          .pointer = offsetof(input, value),
                          .size = output->size,
                          .type = output->type,
                          .count = NX_MEMBER(input, length)};
    own->component = (nx_component){.name = "input",
                                    .role = NX_ROLE_PEER,
                                    .size = sizeof(input),
                                    .ports = &own->port,
                                    .port_count = 1,
                                    NX_TABLE(stage, stages)};
    own->connection = (nx_connection){output->name, &writer->declared.prim, 1};
    nx_declaration declared = {.component = &own->component,
                               .prim = peer->declared.prim,
                               .connections = &own->connection,
                               .connection_count = 1};
    nx_part *part;
    NX_TRY(nx_add_part(assembly, declared, &part, error));
    *(input *)part->instance.bytes =
        (input){NULL, nx_port_length(writer, output), peer, &own->port, nx_instance_name(writer)};
    return NX_OK;
}

static nx_status add_target(nx_assembly *assembly, const nx_part *peer, const char *signal, const char *target,
                            nx_error *error) {
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *writer = assembly->parts[i];
        const nx_port *port = nx_find_port(writer->declared.component, signal);
        if (port && port->kind == NX_PORT_OUTPUT && strcmp(writer->declared.prim, target) == 0)
            return writer->frames ? NX_OK
                                  : add_input(assembly, peer, writer, port, error); // handed over as they arrive
    }
    return nx_no_such_writer(peer, signal, target, error);
}

nx_status nx_add_peer_inputs(nx_assembly *assembly, const nx_part *peer, nx_error *error) {
    const nx_component *component = peer->declared.component;
    for (size_t i = 0; i < peer->declared.connection_count; i++) {
        const nx_connection *connection = &peer->declared.connections[i];
        if (nx_find_port(component, connection->signal)) // its own stage reads that
            continue;
        if (!component->peer->take)
            return nx_fail(error, NX_INVALID, "%s: the peer %s lists the input `%s`, and has no `take`; give it one",
                           peer->declared.prim, component->name, connection->signal);
        for (size_t target = 0; target < connection->target_count; target++)
            NX_TRY(add_target(assembly, peer, connection->signal, connection->targets[target], error));
    }
    return NX_OK;
}
