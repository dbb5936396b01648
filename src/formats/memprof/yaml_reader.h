/* Reading lists, mappings and numbers from YAML events, for the schema in yaml_read.c. */
#ifndef FORMATS_MEMPROF_YAML_READER_H
#define FORMATS_MEMPROF_YAML_READER_H

#include "formats/memprof/yaml_events.h"
#include "model/memprof/profile.h"

/* Each read_*() starts at the first event of its value and ends at the last. */
struct reader {
    const pk_env *env;
    struct yaml_events events;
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

/* KEY_BULKY is optional too. A long list under it is read on all cores, each chunk on its own. */
enum key_use { KEY_OPTIONAL, KEY_REQUIRED, KEY_BULKY };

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

void reader_close(struct reader *reader);

/* Steps to the next item or key of the value; sets *done at its end. */
static inline pk_error *reader_step(struct reader *reader, bool *done)
{
    TRY(yaml_events_next(&reader->events));
    *done = reader->events.current.kind == EVENT_END;
    return NULL;
}

MUST_USE pk_error *reader_unexpected(const struct reader *reader, const char *expected);
/* Steps to the first item or key. A null stands for an empty list or mapping. */
MUST_USE pk_error *reader_enter(struct reader *reader, enum event_kind kind, bool *done);
MUST_USE pk_error *reader_list(struct reader *reader, value_reader *read_item);
/* Adds the current key to those seen. `index` is `count` for an unknown key. */
MUST_USE pk_error *reader_accept_key(struct reader *reader, size_t index, size_t count,
                                     uint32_t *seen);
MUST_USE pk_error *reader_mapping(struct reader *reader, const struct key *keys, size_t count);
MUST_USE pk_error *reader_number(const struct reader *reader, uint64_t largest, uint64_t *value);

#endif
