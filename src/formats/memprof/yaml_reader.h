/* Reading lists, mappings and numbers from libyaml's events, for the schema in yaml_read.c. */
#ifndef FORMATS_MEMPROF_YAML_READER_H
#define FORMATS_MEMPROF_YAML_READER_H

#include "model/memprof/profile.h"

#include <yaml.h>

/* Each read_*() starts at the first event of its value and ends at the last. */
struct reader {
    yaml_parser_t parser;
    yaml_event_t event; /* never the start or end of a document */
    struct str text;    /* of the event, or empty if that is no scalar */
    struct memprof *profile;
    uint32_t schema;

    /* The items being read. No kind of item nests in itself. */
    uint64_t function;
    struct memprof_frame frame;
    frame_list frames;
    struct memprof_block block;
    struct data_symbol symbol;
    uint64_t accesses;
    struct data_location location;
    VEC(struct data_location) locations;
};

typedef pk_error *value_reader(struct reader *reader);

/* A KEY_LIST is optional, and its function reads one item. */
enum key_use { KEY_OPTIONAL, KEY_REQUIRED, KEY_LIST };

struct key {
    struct str name;
    value_reader *read;
    enum key_use use;
};

#define KEY(name, read, use) {{name, sizeof(name) - 1}, read, use}
#define READ_MAPPING(reader, ...)                                                                  \
    do {                                                                                           \
        static const struct key keys[] = {__VA_ARGS__};                                            \
        TRY(reader_mapping(reader, keys, COUNT_OF(keys)));                                         \
    } while (0)

/* The reader starts zeroed, and reader_close() is needed even if this fails. */
MUST_USE pk_error *reader_open(struct reader *reader, struct str text);
void reader_close(struct reader *reader);
/* The line, from 0, of the current event or of the syntax error. */
uint64_t reader_line(const struct reader *reader);

MUST_USE pk_error *reader_next(struct reader *reader);
/* Steps to the next item or key of the value; sets *done at its end. */
MUST_USE pk_error *reader_step(struct reader *reader, bool *done);

MUST_USE pk_error *reader_unexpected(const struct reader *reader, const char *expected);
/* Steps to the first item or key. A null stands for an empty list or mapping. */
MUST_USE pk_error *reader_enter(struct reader *reader, yaml_event_type_t kind, bool *done);
MUST_USE pk_error *reader_list(struct reader *reader, value_reader *read_item);
/* Adds the current key to those seen. `index` is `count` for an unknown key. */
MUST_USE pk_error *reader_accept_key(struct reader *reader, size_t index, size_t count,
                                     uint32_t *seen);
MUST_USE pk_error *reader_mapping(struct reader *reader, const struct key *keys, size_t count);
MUST_USE pk_error *reader_number(const struct reader *reader, uint64_t largest, uint64_t *value);

#endif
