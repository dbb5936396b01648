#include "formats/memprof/yaml_reader.h"

#include "base/parallel.h"

#include <inttypes.h>

void reader_close(struct reader *reader)
{
    yaml_events_close(&reader->events);
    vec_free(&reader->frames);
    vec_free(&reader->locations);
}

pk_error *reader_unexpected(const struct reader *reader, const char *expected)
{
    const struct event *event = &reader->events.current;
    if (event->kind != EVENT_SCALAR)
        return error_new(PK_MALFORMED, "expected %s, not a list or mapping", expected);
    return error_new(PK_MALFORMED, "expected %s, not '%.*s'", expected, STR_EXCERPT(event->text));
}

static bool is_null(const struct reader *reader)
{
    const struct event *event = &reader->events.current;
    return event->kind == EVENT_SCALAR && (!event->text.size || str_equal(event->text, STR("~")) ||
                                           str_equal(event->text, STR("null")));
}

pk_error *reader_enter(struct reader *reader, enum event_kind kind, bool *done)
{
    if (reader->events.current.kind == kind)
        return reader_step(reader, done);
    *done = true;
    return is_null(reader)
               ? NULL
               : reader_unexpected(reader, kind == EVENT_LIST ? "a list" : "'key: value'");
}

pk_error *reader_list(struct reader *reader, value_reader *read_item)
{
    bool done;
    TRY(reader_enter(reader, EVENT_LIST, &done));
    while (!done) {
        TRY(read_item(reader));
        TRY(reader_step(reader, &done));
    }
    return NULL;
}

pk_error *reader_accept_key(struct reader *reader, size_t index, size_t count, uint32_t *seen)
{
    if (index == count || *seen >> index & 1)
        return error_new(PK_MALFORMED, "%s key '%.*s'", index == count ? "unknown" : "duplicated",
                         STR_EXCERPT(reader->events.current.text));
    *seen |= 1U << index;
    return NULL;
}

struct splitting {
    struct reader *reader;
    value_reader *read;
    yaml_chunks chunks;
    size_t share; /* a larger chunk is one huge item, whose own lists get all cores again */
    struct part {
        struct memprof profile;
        uint32_t schema;
    } *parts; /* by worker */
};

static pk_error *read_chunk(void *context, size_t index, unsigned worker)
{
    const struct splitting *job = context;
    struct part *part = &job->parts[worker];
    struct str text = job->chunks.items[index];
    memprof_free(&part->profile);
    part->profile = EMPTY_MEMPROF(job->reader->profile->full);
    SCOPED(reader_close)
    struct reader reader = {.env = threads_if(text.size > job->share, job->reader->env),
                            .profile = &part->profile};
    TRY(yaml_events_open(&reader.events, text, false));
    TRY(yaml_events_next(&reader.events));
    TRY(job->read(&reader));
    part->schema = reader.schema;
    return NULL;
}

static pk_error *add_chunk(void *context, size_t index, unsigned worker)
{
    const struct splitting *job = context;
    job->reader->schema |= job->parts[worker].schema;
    return memprof_append_chunk(job->reader->profile, &job->parts[worker].profile);
}

/* At a key. Sets *is_read unless the value is best read as it comes. */
static pk_error *read_in_chunks(struct reader *reader, value_reader *read, bool *is_read)
{
    size_t workers = parallel_workers(reader->env);
    if (workers == 1 || reader->events.uses_libyaml)
        return NULL;
    struct splitting job = {reader, read, .share = reader->events.scanner.rest.size / workers / 2};
    pk_error *error = yaml_take_long_list(&reader->events.scanner, &job.chunks);
    *is_read = job.chunks.count;
    if (!error && *is_read)
        error = (job.parts = NEW_ZEROED(struct part, workers))
                    ? parallel_pipeline(reader->env, job.chunks.count, read_chunk, add_chunk, &job)
                    : error_no_memory();
    for (size_t i = 0; job.parts && i < workers; i++)
        memprof_free(&job.parts[i].profile);
    free(job.parts);
    vec_free(&job.chunks);
    return error;
}

static pk_error *read_value(struct reader *reader, const struct key *key)
{
    bool is_read = false;
    if (key->use == KEY_BULKY)
        TRY(read_in_chunks(reader, key->read, &is_read));
    if (is_read)
        return NULL;
    TRY(yaml_events_next(&reader->events));
    return key->read(reader);
}

pk_error *reader_mapping(struct reader *reader, const struct key *keys, size_t count)
{
    uint32_t seen = 0;
    bool done;
    TRY(reader_enter(reader, EVENT_MAPPING, &done));
    while (!done) {
        size_t i = 0;
        while (i < count && !str_equal(keys[i].name, reader->events.current.text))
            i++;
        TRY(reader_accept_key(reader, i, count, &seen));
        TRY(read_value(reader, &keys[i]));
        TRY(reader_step(reader, &done));
    }
    for (size_t i = 0; i < count; i++)
        if (keys[i].use == KEY_REQUIRED && !(seen >> i & 1))
            return error_new(PK_MALFORMED, "missing required key '%s'", keys[i].name.data);
    return NULL;
}

pk_error *reader_number(const struct reader *reader, uint64_t largest, uint64_t *value)
{
    if (!str_to_u64_any_radix(reader->events.current.text, value))
        return reader_unexpected(reader, "a whole number");
    if (*value > largest)
        return error_new(PK_MALFORMED, "%" PRIu64 " is over this field's largest value, %" PRIu64,
                         *value, largest);
    return NULL;
}
