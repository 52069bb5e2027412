/* Finds out whether every holder of a SessionOptions leads to its keeper; keeper.c says why.
 *
 * Only a cycle matters, so the search starts at the keeper. A reference that the search misses
 * looks like one from outside and makes the answer no, so it is always safe to search less. */
#include "entry.h"

#include <stdlib.h>
#include <string.h>

/* These bound the time that one keeper adds to a garbage collection. The manual states them. */
#define MOST_OBJECTS 50000
#define MOST_REFERENCES_OF_ONE 1000

#define NONE (-1)

typedef struct {
    PyObject *object;
    int first_out; /* Its references are edges[first_out] up to edges[end_out]. */
    int end_out;
    int last_in;    /* The newest reference to it. */
    int covered;    /* Whether it can only be alive while the keeper is. */
    int covered_in; /* How many references to it come from covered objects. */
} Node;

typedef struct {
    int from;
    int to;
    int previous_in; /* The reference to the same object before this one. */
} Edge;

typedef struct {
    const void *target;
    int target_node;
    int current; /* The node whose references are being listed. */
    Node *nodes;
    int node_count;
    int node_room; /* A power of two. */
    int *places;   /* A hash table of nodes by address, with 2 * node_room places. */
    Edge *edges;
    int edge_count;
    int edge_room;
} Graph;

static PyObject *name_key;

int holders_setup(void) {
    name_key = PyUnicode_InternFromString("__name__");
    return name_key ? 0 : -1;
}

/* Every function refers to its module's globals, and they lead to most of the program. */
static int is_module_or_globals(PyObject *object) {
    PyObject *first_key, *value;
    Py_ssize_t position = 0;
    if (PyDict_CheckExact(object)) {
        return PyDict_Next(object, &position, &first_key, &value) && first_key == name_key;
    }
    return PyModule_Check(object);
}

static int is_worth_entering(PyObject *object) {
    /* Python does not track a dict or a tuple that holds only objects such as the options. */
    int is_container =
        PyObject_GC_IsTracked(object) || PyDict_CheckExact(object) || PyTuple_CheckExact(object);
    return is_container && !is_module_or_globals(object);
}

static int *place_of(const Graph *graph, const PyObject *object) {
    size_t mask = 2 * (size_t)graph->node_room - 1;
    size_t index = (size_t)((uint64_t)(uintptr_t)object * 0x9E3779B97F4A7C15u >> 32) & mask;
    while (graph->places[index] != NONE && graph->nodes[graph->places[index]].object != object) {
        index = (index + 1) & mask;
    }
    return &graph->places[index];
}

/* Makes room for one more node and one more edge, and gives whether that worked. */
static int make_room(Graph *graph) {
    if (graph->edge_count == graph->edge_room) {
        int room = graph->edge_room ? 2 * graph->edge_room : 256;
        Edge *edges = realloc(graph->edges, (size_t)room * sizeof(Edge));
        if (edges == NULL) {
            return 0;
        }
        graph->edges = edges;
        graph->edge_room = room;
    }
    if (graph->node_count < graph->node_room) {
        return 1;
    }
    int room = graph->node_room ? 2 * graph->node_room : 256;
    int *places = malloc(2 * (size_t)room * sizeof(int));
    Node *nodes = places ? realloc(graph->nodes, (size_t)room * sizeof(Node)) : NULL;
    if (nodes == NULL) {
        free(places);
        return 0;
    }
    free(graph->places);
    graph->places = memset(places, NONE, 2 * (size_t)room * sizeof(int));
    graph->nodes = nodes;
    graph->node_room = room;
    for (int i = 0; i < graph->node_count; i++) {
        *place_of(graph, nodes[i].object) = i;
    }
    return 1;
}

/* The node of an object, which is added if it is new. NONE if the graph is full. */
static int node_of(Graph *graph, PyObject *object) {
    if (!make_room(graph)) {
        return NONE;
    }
    int *place = place_of(graph, object);
    if (*place == NONE && (graph->node_count < MOST_OBJECTS || object == graph->target)) {
        *place = graph->node_count++;
        graph->nodes[*place] = (Node){.object = object, .last_in = NONE};
    }
    return *place;
}

/* A visitproc. Its result stops the listing when the current object has too many references. */
static int add_reference(PyObject *object, void *argument) {
    Graph *graph = argument;
    int to = object == graph->target || is_worth_entering(object) ? node_of(graph, object) : NONE;
    if (to == NONE) {
        return 0;
    }
    if (object == graph->target) {
        graph->target_node = to;
    }
    graph->edges[graph->edge_count] = (Edge){graph->current, to, graph->nodes[to].last_in};
    graph->nodes[to].last_in = graph->edge_count++;
    return graph->edge_count - graph->nodes[graph->current].first_out >= MOST_REFERENCES_OF_ONE;
}

static void explore(Graph *graph, ContentsOf contents_of) {
    for (int i = 0; i < graph->node_count; i++) {
        PyObject *object = graph->nodes[i].object;
        graph->current = i;
        graph->nodes[i].first_out = graph->edge_count;
        /* A keeper's own tp_traverse would start this search again. */
        PyObject *contents = contents_of(object);
        if (contents != NULL) {
            add_reference(contents, graph);
        } else if (is_worth_entering(object)) {
            traverseproc traverse = (traverseproc)PyType_GetSlot(Py_TYPE(object), Py_tp_traverse);
            traverse(object, add_reference, graph);
        }
        graph->nodes[i].end_out = graph->edge_count;
    }
}

/* Covers the keeper, whatever leads to it, and then whatever only covered objects refer to. */
static void cover(Graph *graph, int *queue) {
    Node *nodes = graph->nodes;
    int count = 0;
    nodes[0].covered = 1;
    queue[count++] = 0;
    for (int i = 0; i < count; i++) {
        for (int e = nodes[queue[i]].last_in; e != NONE; e = graph->edges[e].previous_in) {
            int from = graph->edges[e].from;
            if (!nodes[from].covered) {
                nodes[from].covered = 1;
                queue[count++] = from;
            }
        }
    }
    for (int i = 0; i < count; i++) {
        for (int e = nodes[queue[i]].first_out; e < nodes[queue[i]].end_out; e++) {
            int to = graph->edges[e].to;
            nodes[to].covered_in++;
            if (!nodes[to].covered && nodes[to].covered_in == Py_REFCNT(nodes[to].object)) {
                nodes[to].covered = 1;
                queue[count++] = to;
            }
        }
    }
}

int holders_lead_to(const void *target, PyObject *keeper, ContentsOf contents_of) {
    Graph graph = {.target = target, .target_node = NONE};
    node_of(&graph, keeper);
    explore(&graph, contents_of);
    int answer = 0;
    int *queue = graph.target_node == NONE ? NULL : malloc((size_t)graph.node_count * sizeof(int));
    if (queue != NULL) {
        cover(&graph, queue);
        answer = graph.nodes[graph.target_node].covered;
    }
    free(queue);
    free(graph.nodes);
    free(graph.places);
    free(graph.edges);
    return answer;
}
