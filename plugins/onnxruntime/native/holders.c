/* Finds out whether every holder of a SessionOptions leads to its keeper; keeper.c says why.
 *
 * Only a cycle matters, so the search starts at the keeper. A reference that the search misses
 * looks like one from outside and makes the answer no, so it is always safe to search less.
 *
 * Two rules keep the time from growing with the number of keepers. An object that leads to no
 * keeper and no SessionOptions, such as a shared tokenizer, is a *dead end*, which no later search
 * of that collection enters. And keepers that lead to each other are all answered by one search.
 * Those answers hold for one *pass* of the collector, since a finalizer may run before the next. */
#include "entry.h"

#include <stdlib.h>
#include <string.h>

/* These bound the time that one search adds to a garbage collection. The manual states them. */
#define MOST_OBJECTS 50000
#define MOST_REFERENCES_OF_ONE 1000

#define NONE (-1)

enum {
    LEADS_ON = 1, /* The object leads to some keeper or SessionOptions. */
    COVERED = 2,  /* It can only be alive while this search's keeper is. */
};

typedef struct {
    PyObject *object;
    int first_out; /* Its references are edges[first_out] up to edges[end_out]. */
    int end_out;
    int last_in; /* The newest reference to it. */
    int marks;
    int covered_in; /* How many references to it come from covered objects. */
} Node;

typedef struct {
    int from;
    int to;
    int previous_in; /* The reference to the same object before this one. */
} Edge;

typedef struct {
    int current; /* The node whose references are being listed. */
    int listed;  /* How many of them have been, so far. */
    Node *nodes;
    int node_count;
    int node_room; /* A power of two. */
    int *places;   /* A hash table of nodes by address, with 2 * node_room places. */
    Edge *edges;
    int edge_count;
    int edge_room;
} Graph;

PyObject *name_key;
static Graph dead_ends; /* It has no edges, and its objects are only compared. */
static uint64_t pass = 1;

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

/* The node of an object, which is added if it is new and `may_add`. Otherwise NONE. */
static int node_of(Graph *graph, PyObject *object, int may_add) {
    if (!make_room(graph)) {
        return NONE;
    }
    int *place = place_of(graph, object);
    if (*place == NONE && may_add) {
        *place = graph->node_count++;
        graph->nodes[*place] = (Node){.object = object, .last_in = NONE};
    }
    return *place;
}

static void empty(Graph *graph) {
    free(graph->nodes);
    free(graph->places);
    free(graph->edges);
    *graph = (Graph){0};
}

PyObject *forget_searches(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    empty(&dead_ends);
    pass++;
    Py_RETURN_NONE;
}

/* A visitproc. Its result stops the listing when the current object has too many references. */
static int add_reference(PyObject *object, void *argument) {
    Graph *graph = argument;
    int is_options = PyObject_TypeCheck(object, options_type);
    if (!is_options && !is_worth_entering(object)) {
        return 0;
    }
    int may_add = is_options || graph->node_count < MOST_OBJECTS;
    int to = node_of(&dead_ends, object, 0) == NONE ? node_of(graph, object, may_add) : NONE;
    if (to != NONE) {
        graph->nodes[to].marks |= is_options ? LEADS_ON : 0;
        graph->edges[graph->edge_count] = (Edge){graph->current, to, graph->nodes[to].last_in};
        graph->nodes[to].last_in = graph->edge_count++;
    }
    return ++graph->listed >= MOST_REFERENCES_OF_ONE;
}

static void explore(Graph *graph) {
    for (int i = 0; i < graph->node_count; i++) {
        PyObject *object = graph->nodes[i].object;
        graph->current = i;
        graph->listed = 0;
        graph->nodes[i].first_out = graph->edge_count;
        /* A keeper's own tp_traverse would start this search again. */
        if (Py_TYPE(object) == keeper_type) {
            PyObject *contents = ((Keeper *)object)->contents;
            graph->nodes[i].marks |= LEADS_ON;
            add_reference(contents ? contents : Py_None, graph);
        } else if (is_worth_entering(object)) {
            traverseproc traverse = (traverseproc)PyType_GetSlot(Py_TYPE(object), Py_tp_traverse);
            traverse(object, add_reference, graph);
        }
        graph->nodes[i].end_out = graph->edge_count;
    }
}

/* Gives a mark to whatever leads to a node that has it. Queues all of them, and gives how many. */
static int spread_back(Graph *graph, int mark, int *queue) {
    Node *nodes = graph->nodes;
    int count = 0;
    for (int i = 0; i < graph->node_count; i++) {
        if (nodes[i].marks & mark) {
            queue[count++] = i;
        }
    }
    for (int i = 0; i < count; i++) {
        for (int e = nodes[queue[i]].last_in; e != NONE; e = graph->edges[e].previous_in) {
            int from = graph->edges[e].from;
            if (!(nodes[from].marks & mark)) {
                nodes[from].marks |= mark;
                queue[count++] = from;
            }
        }
    }
    return count;
}

/* Covers the keeper, whatever leads to it, and then whatever only covered objects refer to. */
static void cover(Graph *graph, int *queue) {
    Node *nodes = graph->nodes;
    nodes[0].marks |= COVERED;
    int count = spread_back(graph, COVERED, queue);
    for (int i = 0; i < count; i++) {
        for (int e = nodes[queue[i]].first_out; e < nodes[queue[i]].end_out; e++) {
            int to = graph->edges[e].to;
            nodes[to].covered_in++;
            if (!(nodes[to].marks & COVERED) &&
                nodes[to].covered_in == Py_REFCNT(nodes[to].object)) {
                nodes[to].marks |= COVERED;
                queue[count++] = to;
            }
        }
    }
}

static void search_from(Keeper *start) {
    Graph graph = {0};
    node_of(&graph, (PyObject *)start, 1);
    explore(&graph);
    int *queue = graph.node_count ? malloc((size_t)graph.node_count * sizeof(int)) : NULL;
    if (queue != NULL) {
        spread_back(&graph, LEADS_ON, queue);
        cover(&graph, queue);
    }
    for (int i = 0; queue && i < graph.node_count; i++) {
        Node node = graph.nodes[i];
        node_of(&dead_ends, node.object, !(node.marks & LEADS_ON));
        if (Py_TYPE(node.object) == keeper_type && (node.marks & COVERED)) {
            Keeper *keeper = (Keeper *)node.object;
            int options = node_of(&graph, keeper->options, 0);
            keeper->answer = options != NONE && (graph.nodes[options].marks & COVERED);
            keeper->answered_in = pass;
        }
    }
    free(queue);
    empty(&graph);
}

int holders_lead_to(Keeper *keeper) {
    /* One pass asks about each keeper once. */
    pass += keeper->asked_in == pass;
    keeper->asked_in = pass;
    if (keeper->answered_in != pass) {
        search_from(keeper);
    }
    return keeper->answered_in == pass && keeper->answer;
}
