// Tracing a search.
#include "backends/graph/graph.h"

static void search_literals(const nx_search *search, bool wanted, const nx_traced *asked, nx_traced *found) {
    nx_real question[NX_MAX_SEARCH_VALUES] = {0}, answer[NX_MAX_SEARCH_VALUES];
    for (int i = 0; i < search->asked_count; i++)
        question[i] = nx_from_bits((nx_int)asked[i].word);
    nx_run_search(search, wanted, question, answer);
    for (int i = 0; i < search->found_count; i++)
        found[i] = nx_literal((uint32_t)nx_bits(answer[i]));
}

void nx_trace_search(const nx_search *search, nx_traced wanted, const nx_traced *asked, nx_traced *found) {
    nx_graph *graph = wanted.graph;
    for (int i = 0; i < search->asked_count && !graph && wanted.word; i++)
        graph = asked[i].graph;
    if (!graph) {
        search_literals(search, wanted.word, asked, found);
        return;
    }
    wanted = nx_where_wanted(graph, wanted);
    nx_node_id last = nx_node_of(graph, nx_literal(0));
    for (int i = 0; i < search->asked_count; i++)
        last = nx_intern(graph, (nx_node){NX_OP_ASK, {last, nx_node_of(graph, asked[i])}, .value = (uint32_t)i});
    last = nx_intern(graph, (nx_node){NX_OP_SEARCH, {nx_node_of(graph, wanted), last}, .value = search->number});
    for (int i = 0; i < search->found_count; i++)
        found[i] = (nx_traced){graph, nx_intern(graph, (nx_node){NX_OP_FOUND, {last}, .value = (uint32_t)i})};
}
