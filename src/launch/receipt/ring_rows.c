#include "launch/receipt/ring_rows.h"

static json_t *row(json_t *segment, const nx_part *part, const nx_stage *stage) {
    const nx_component *component = part->declared.component;
    return json_pack("{so ss? ss? ss?}", "segment", segment, "class",
                     component->name ? component->name : component->schema, "stage", stage->name, "prim",
                     part->declared.prim);
}

static json_t *add_segment(json_t *rows, const nx_segment *segment, int number) {
    for (const nx_call *call = segment->calls; call < segment->calls + segment->call_count; call++) {
        const nx_part *part = (const nx_part *)((const char *)call->instance - offsetof(nx_part, instance));
        const nx_stage *stage = part->declared.component->stages;
        while (stage->kernel != call->kernel)
            stage++;
        rows = nx_json_put(rows, NULL, row(json_integer(number), part, stage));
    }
    return rows;
}

json_t *nx_ring_rows(const nx_ring *ring) {
    json_t *rows = json_array();
    int segments = 0;
    for (const nx_move *move = ring->tick.moves; move < ring->tick.moves + ring->tick.count; move++)
        rows = move->on_host
                   ? nx_json_put(rows, NULL,
                                 row(json_null(), ring->hosts[move->index].part, ring->hosts[move->index].stage))
                   : add_segment(rows, &ring->layout.segments[move->index], ++segments);
    return rows;
}
