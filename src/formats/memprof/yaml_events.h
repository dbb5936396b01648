/*
 * YAML as a stream of events, from libyaml or from a scanner that is many times faster but knows
 * only the plain layout that tools write. Documents follow each other without an event.
 */
#ifndef FORMATS_MEMPROF_YAML_EVENTS_H
#define FORMATS_MEMPROF_YAML_EVENTS_H

#include "base/error.h"
#include "base/memory.h"
#include "base/str.h"

#include <yaml.h>

enum event_kind { EVENT_SCALAR, EVENT_MAPPING, EVENT_LIST, EVENT_END };

/* EVENT_END closes a mapping, a list or the stream. The text lasts until the next event. */
struct event {
    enum event_kind kind;
    struct str text;
};

enum { MAX_SCANNED_DEPTH = 16 };

/* Start as {.rest = text}. */
struct yaml_scanner {
    struct str rest;
    VEC(struct event) queue;
    size_t taken, depth;
    struct {
        size_t column;
        enum event_kind kind;
    } open[MAX_SCANNED_DEPTH];
    bool wants_value, has_root;
};

/* Refills the queue. It fails on all that it does not know, whether valid or not. */
MUST_USE pk_error *yaml_scan(struct yaml_scanner *scanner);

typedef VEC(struct str) yaml_chunks;

/*
 * If the scanner has just given a key whose value is a long block list, it steps over the list and
 * gives it in chunks, each of which is a list on its own. Otherwise it gives none.
 */
MUST_USE pk_error *yaml_take_long_list(struct yaml_scanner *scanner, yaml_chunks *chunks);

struct yaml_events {
    struct event current;
    bool uses_libyaml;
    struct yaml_scanner scanner;
    yaml_parser_t parser;
    yaml_event_t parsed;
};

/* The struct starts zeroed, and yaml_events_close() is needed even if this fails. */
MUST_USE pk_error *yaml_events_open(struct yaml_events *events, struct str text, bool use_libyaml);
void yaml_events_close(struct yaml_events *events);
MUST_USE pk_error *yaml_events_parse(struct yaml_events *events);

static inline MUST_USE pk_error *yaml_events_next(struct yaml_events *events)
{
    struct yaml_scanner *scanner = &events->scanner;
    if (events->uses_libyaml)
        return yaml_events_parse(events);
    if (scanner->taken == scanner->queue.count)
        TRY(yaml_scan(scanner));
    events->current = scanner->queue.items[scanner->taken++];
    return NULL;
}

/* Of the current event, with libyaml. */
static inline uint64_t yaml_events_line(const struct yaml_events *events)
{
    return events->parsed.start_mark.line + 1;
}

#endif
