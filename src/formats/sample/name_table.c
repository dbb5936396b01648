#include "formats/sample/name_table.h"

#include "base/find_bytes.h"
#include "base/per_worker.h"

#include <inttypes.h>

enum {
    CHUNK_SIZE = 256 << 10,
    READ_SIZE = 32 << 10,
    /* Copying a gap of this size costs about as much as one more read. */
    LARGEST_GAP = 6 << 10,
    NAMES_PER_TASK = 4096,
    NAMES_WORTH_A_THREAD = 512,
    PRINT_BITS = 24,
};

/* A fingerprint from five places of the name, which costs the same at any length. */
static inline uint32_t name_print(struct str name)
{
    if (name.size < sizeof(uint64_t))
        return (uint32_t)hash_bytes(name.data, name.size) >> (32 - PRINT_BITS);
    uint64_t print = name.size;
#pragma GCC unroll 5
    for (size_t quarter = 0; quarter <= 4; quarter++) {
        uint64_t word = load_u64(name.data + ((name.size - sizeof word) * quarter / 4));
        print = (print << 13 | print >> 51) + word;
    }
    return (uint32_t)hash_u64(print) >> (32 - PRINT_BITS);
}

static pk_error *fetch(const struct name_table *table, uint64_t begin, uint64_t end,
                       struct buffer *scratch, struct str *bytes)
{
    bytes->size = end - begin;
    if (table->bytes.data) {
        bytes->data = table->bytes.data + begin;
        return NULL;
    }
    TRY_ALLOC(bytes->data = buffer_space(scratch, bytes->size));
    return input_file_read(table->infile, table->offset + begin, scratch->data, bytes->size);
}

pk_error *name_table_skip(struct cursor *cursor, struct name_table *table)
{
    size_t start = cursor->pos;
    uint64_t count = cursor_uleb(cursor);
    for (uint64_t i = 0; i < count && !cursor->failed; i++) {
        if (table->encoding == NAMES_PLAIN)
            cursor_c_string(cursor);
        else
            cursor_uleb(cursor);
    }
    table->bytes = (struct str){(const char *)cursor->data + start, cursor->pos - start};
    return cursor->failed ? error_new(PK_TRUNCATED,
                                      "the name table lacks some of its %" PRIu64 " names", count)
                          : NULL;
}

/* ---- Finding the names ---- */

struct scanner {
    struct buffer scratch;
    VEC(uint64_t) words; /* of the names that start in its present chunk */
};

struct scanning {
    const struct name_table *table;
    uint64_t *words;
    size_t found;
    PER_WORKER(struct scanner) scanners;
};

static void scanner_free(struct scanner *scanner)
{
    buffer_free(&scanner->scratch);
    vec_free(&scanner->words);
}

/* Notes the whole names in bytes that lie at *at, and moves *at past them. */
static pk_error *find_names(struct scanner *scanner, struct str bytes, uint64_t end, uint64_t *at)
{
    uint64_t base = *at;
    size_t start = 0;
    for (size_t done = 0; done < bytes.size; done += FIND_BYTES_STEP) {
        found_offsets nuls;
        size_t count = find_bytes(str_from(bytes, done), '\0', nuls);
        TRY_ALLOC(vec_reserve(&scanner->words, count));
        size_t found = scanner->words.count;
        for (size_t i = 0; i < count && base + start < end; i++) {
            size_t nul = done + nuls[i];
            uint32_t print = name_print((struct str){bytes.data + start, nul - start});
            scanner->words.items[found++] = (base + nul) << PRINT_BITS | print;
            start = nul + 1;
        }
        scanner->words.count = found;
    }
    *at = base + start;
    return NULL;
}

static pk_error *scan_chunk(void *context, size_t index, unsigned worker)
{
    const struct scanning *job = context;
    uint64_t size = job->table->bytes.size;
    uint64_t end = MIN((index + 1) * CHUNK_SIZE, size);
    struct scanner *scanner = per_worker_at(&job->scanners, worker);
    scanner->words.count = 0;
    /* A chunk starts inside the last name of the one before, if only at its NUL. */
    bool inside_name = index > 0;
    uint64_t at = (index * CHUNK_SIZE) - inside_name;
    for (uint64_t step = READ_SIZE; at < end;) {
        struct str bytes = {0};
        TRY(fetch(job->table, at, MIN(at + step, size), &scanner->scratch, &bytes));
        if (inside_name) {
            size_t rest = str_find(bytes, '\0');
            inside_name = rest == bytes.size;
            bytes = str_from(bytes, rest + !inside_name);
            at += rest + !inside_name;
        }
        uint64_t before = at;
        TRY(find_names(scanner, bytes, end, &at));
        if (at > before || bytes.size < step)
            continue;
        TRY(name_check_size(bytes));
        step *= 2;
    }
    return NULL;
}

static pk_error *wrong_count(const struct name_table *table)
{
    return error_new(PK_MALFORMED, "the name table does not hold its %zu names", table->count);
}

static pk_error *keep_words(void *context, size_t index, unsigned worker)
{
    struct scanning *job = context;
    const struct scanner *scanner = per_worker_at(&job->scanners, worker);
    if (scanner->words.count > job->table->count - job->found)
        return wrong_count(job->table);
    copy_bytes(job->words + job->found, scanner->words.items,
               scanner->words.count * sizeof(uint64_t));
    job->found += scanner->words.count;
    return NULL;
}

static pk_error *scan_texts(const pk_env *env, const struct name_table *table, uint64_t *words)
{
    struct scanning job = {.table = table};
    job.words = words;
    TRY_ALLOC(per_worker_reserve(&job.scanners, env));
    pk_error *error = parallel_pipeline(env, (table->bytes.size + CHUNK_SIZE - 1) / CHUNK_SIZE,
                                        scan_chunk, keep_words, &job);
    per_worker_free(&job.scanners, scanner_free);
    return error || job.found == table->count ? error : wrong_count(table);
}

pk_error *name_table_open(const pk_env *env, struct arena *arena, struct name_table *table)
{
    SCOPED(buffer_free) struct buffer scratch = {0};
    struct str bytes = {0};
    TRY(fetch(table, 0, MIN(table->bytes.size, MAX_ULEB_SIZE), &scratch, &bytes));
    struct cursor cursor = cursor_over(bytes.data, bytes.size);
    table->count = cursor_uleb(&cursor);
    table->offset += cursor.pos;
    uint64_t size = table->bytes.size -= cursor.pos;
    if (table->bytes.data)
        table->bytes.data += cursor.pos;
    if (cursor.failed || table->count > MIN(size, NO_NAME - 1) || size >> (64 - PRINT_BITS))
        return wrong_count(table);
    if (table->encoding == NAMES_FIXED_MD5) {
        table->words = table->bytes.data;
        return size == table->count * sizeof(uint64_t) ? NULL : wrong_count(table);
    }
    uint64_t *words = ARENA_ARRAY(arena, uint64_t, table->count);
    TRY_ALLOC(table->words = (const char *)words);
    if (table->encoding == NAMES_PLAIN) {
        TRY(fetch(table, size - (size > 0), size, &scratch, &bytes));
        return bytes.size && *bytes.data ? wrong_count(table) : scan_texts(env, table, words);
    }
    cursor = cursor_over(table->bytes.data, size);
    for (size_t i = 0; i < table->count; i++)
        words[i] = cursor_uleb(&cursor);
    return cursor.failed || cursor_left(&cursor) ? wrong_count(table) : NULL;
}

/* ---- Using them ---- */

pk_error *name_table_sift(const struct name_table *table, const struct str *texts, size_t count,
                          bool *which)
{
    size_t bits = MIN(power_of_two_at_least((count + 1) * 256), UINT64_C(1) << PRINT_BITS);
    AUTO_FREE uint8_t *prints = NEW_ZEROED(uint8_t, bits / 8);
    TRY_ALLOC(prints);
    for (size_t i = 0; i < count; i++) {
        uint64_t print = name_print(texts[i]);
        if (table->encoding == NAMES_PLAIN || str_to_u64(texts[i], &print))
            prints[(print & (bits - 1)) / 8] |= (uint8_t)(1 << print % 8);
    }
    const struct name_table own = *table; /* `which` cannot alias a copy */
    for (size_t i = 0; i < own.count; i++) {
        uint64_t print = name_table_word(&own, i) & (bits - 1);
        which[i] &= prints[print / 8] >> print % 8;
    }
    return NULL;
}

struct visiting {
    const struct name_table *table;
    const bool *which;
    name_visitor *visit;
    void *context;
};

static size_t next_chosen(const bool *which, size_t from, size_t end)
{
    if (!which || from >= end)
        return MIN(from, end);
    const bool *found = memchr(which + from, true, end - from);
    return found ? (size_t)(found - which) : end;
}

static uint64_t name_end(const struct name_table *table, size_t i)
{
    return name_table_word(table, i) >> PRINT_BITS;
}

static uint64_t name_start(const struct name_table *table, size_t i)
{
    return i ? name_end(table, i - 1) + 1 : 0;
}

/* The last chosen name that is worth reading together with the first. */
static size_t last_of_run(const struct name_table *table, const bool *which, size_t first,
                          size_t end)
{
    size_t last = first;
    for (size_t next; (next = next_chosen(which, last + 1, end)) < end; last = next)
        if (name_start(table, next) - name_end(table, last) > LARGEST_GAP ||
            name_end(table, next) - name_start(table, first) >= READ_SIZE)
            break;
    return last;
}

static pk_error *visit_texts(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct visiting *job = context;
    const struct name_table *table = job->table;
    SCOPED(buffer_free) struct buffer scratch = {0};
    for (size_t i = next_chosen(job->which, begin, end); i < end;) {
        size_t last = last_of_run(table, job->which, i, end);
        uint64_t start = name_start(table, i);
        struct str bytes = {0};
        TRY(fetch(table, start, name_end(table, last), &scratch, &bytes));
        for (; i <= last; i = next_chosen(job->which, i + 1, end)) {
            struct str text = str_before(bytes, name_end(table, i) - start);
            TRY(job->visit(job->context, i, str_from(text, name_start(table, i) - start), worker));
        }
    }
    return NULL;
}

static pk_error *visit_keys(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct visiting *job = context;
    for (size_t i = next_chosen(job->which, begin, end); i < end;
         i = next_chosen(job->which, i + 1, end)) {
        char digits[MAX_DECIMAL_SIZE];
        size_t size = (size_t)(put_decimal(digits, name_table_word(job->table, i)) - digits);
        TRY(job->visit(job->context, i, (struct str){digits, size}, worker));
    }
    return NULL;
}

pk_error *name_table_visit(const pk_env *env, const struct name_table *table, const bool *which,
                           name_visitor *visit, void *context)
{
    size_t at = next_chosen(which, 0, table->count);
    for (size_t chosen = 0; chosen < NAMES_WORTH_A_THREAD && at < table->count; chosen++)
        at = next_chosen(which, at + 1, table->count);
    return parallel_ranges(threads_if(at < table->count, env), table->count, NAMES_PER_TASK,
                           table->encoding == NAMES_PLAIN ? visit_texts : visit_keys,
                           &(struct visiting){table, which, visit, context});
}

struct interning {
    const struct sample_reading *reading;
    bool needs_copy;
    name_id *ids;
};

/* LLVM sorts its tables, so a lone input keeps their numbering and is normalized almost for free.
 */
static pk_error *intern_name(void *context, size_t index, struct str text, unsigned worker)
{
    const struct interning *job = context;
    const struct sample_reading *reading = job->reading;
    if (!reading->is_alone)
        return sample_intern(reading, worker, text, &job->ids[index]);
    TRY(name_check_size(text));
    if (job->needs_copy)
        TRY_ALLOC(text.data = arena_copy(&sample_reading_work(reading, worker)->arena, text.data,
                                         text.size));
    if (job->ids)
        job->ids[index] = (name_id)(reading->names.count + index);
    reading->names.items[reading->names.count + index] = text;
    return NULL;
}

pk_error *name_table_intern(const struct name_table *table, struct sample_reading *reading,
                            bool bytes_last, name_id **ids)
{
    size_t own = reading->is_alone ? table->count : 0;
    *ids = NULL;
    if (!reading->is_alone || reading->names.count)
        TRY_ALLOC(*ids = NEW_ARRAY(name_id, table->count));
    TRY_ALLOC(reading->names.count + own < NO_NAME && vec_reserve(&reading->names, own));
    TRY(name_table_visit(reading->env, table, NULL, intern_name,
                         &(struct interning){reading, !bytes_last, *ids}));
    reading->names.count += own;
    return NULL;
}
