#include "ops/remap/renaming.h"

#include "base/md5.h"
#include "base/output.h"
#include "base/per_worker.h"
#include "base/sort.h"
#include "symbol/name.h"

#include <ctype.h>

enum { NAMES_PER_TASK = 1024 };

/* nm prints "[ADDRESS] TYPE SYMBOL[@VERSION]". Any other line is a symbol. */
static struct str symbol_on_line(struct str line)
{
    struct str rest = line;
    size_t digits = 0;
    while (digits < rest.size && isxdigit((unsigned char)rest.data[digits]))
        digits++;
    if (digits > 1 && digits < rest.size && is_blank(rest.data[digits]))
        rest = str_trim(str_from(rest, digits));
    if (rest.size > 2 && is_blank(rest.data[1]))
        line = str_trim(str_from(rest, 2));
    return str_starts_with(line, STR("_Z")) ? str_before(line, str_find(line, '@')) : line;
}

static pk_error *read_symbols(struct renaming *renaming, const pk_env *env, const pk_input *input)
{
    struct input_file *file = &renaming->symbol_file;
    struct lines lines = {0};
    TRY(input_file_open(file, input));
    TRY(input_file_view_all(env, file, &lines.rest));
    if (str_find(lines.rest, '\0') < lines.rest.size)
        return error_in_file(error_remedy(error_new(PK_UNRECOGNIZED, "the symbol list is not text"),
                                          "for a binary, give the output of nm"),
                             file->path);
    for (struct str line; lines_next_content(&lines, &line);)
        TRY_ALLOC(vec_push(&renaming->symbols, strip_clone_suffixes(symbol_on_line(line))));
    if (!renaming->symbols.count)
        return error_in_file(error_remedy(error_new(PK_EMPTY, "the symbol list is empty"),
                                          "run nm on a build that is not stripped"),
                             file->path);
    return NULL;
}

static bool has_rivals(const struct renaming *renaming, uint32_t symbol)
{
    return renaming->equivalents.next[symbol] != symbol;
}

pk_error *renaming_start(struct renaming *renaming, const pk_env *env, const pk_remapper *remapper,
                         const pk_input *symbols)
{
    TRY(read_symbols(renaming, env, symbols));
    TRY(equivalents_build(&renaming->equivalents, env, remapper, renaming->symbols.items,
                          renaming->symbols.count));
    for (uint32_t i = 0; remapper && i < renaming->symbols.count; i++) {
        struct str symbol = renaming->symbols.items[i];
        if (has_rivals(renaming, i))
            TRY(names_intern(&renaming->rivals, symbol, md5_key(symbol), NULL, &(name_id){0}));
    }
    return NULL;
}

/*
 * NULL data if there is none. A name that is itself a symbol keeps it, whatever else is equivalent.
 */
static struct str find_symbol(const struct renaming *renaming, struct str name)
{
    uint32_t symbol = equivalents_find(&renaming->equivalents, name);
    if (symbol == NO_INDEX)
        return (struct str){0};
    bool is_symbol = has_rivals(renaming, symbol) &&
                     names_find(&renaming->rivals, name, md5_key(name)) != NO_NAME;
    return is_symbol ? name : renaming->symbols.items[symbol];
}

struct matching {
    struct renaming *renaming;
    _Atomic uint64_t unmatched, renamed;
    PER_WORKER(struct arena) arenas;
};

/* The name with another symbol in place of a part, or NULL data if memory runs out. */
static struct str replace_part(struct str name, struct str part, struct str symbol,
                               struct arena *arena)
{
    if (part.size == name.size)
        return symbol;
    size_t start = (size_t)(part.data - name.data);
    struct str after = str_from(name, start + part.size);
    char *text = ARENA_ARRAY(arena, char, start + symbol.size + after.size);
    if (text)
        put_bytes(put_bytes(put_bytes(text, name.data, start), symbol.data, symbol.size),
                  after.data, after.size);
    return (struct str){text, start + symbol.size + after.size};
}

static pk_error *match_range(void *context, size_t begin, size_t end, unsigned worker)
{
    struct matching *job = context;
    const struct renaming *renaming = job->renaming;
    pk_remap_report report = {0};
    for (size_t i = begin; i < end; i++) {
        struct str name = renaming->names[i];
        struct str part = name;
        struct str symbol = find_symbol(renaming, part);
        /* A profile puts the file before a static function's name, and nm does not. */
        if (!symbol.data && (part = mangled_part(name)).size != name.size)
            symbol = find_symbol(renaming, part);
        report.unmatched += !symbol.data;
        if (!symbol.data || str_equal(part, symbol))
            continue;
        renaming->new_names[i] =
            replace_part(name, part, symbol, per_worker_at(&job->arenas, worker));
        TRY_ALLOC(renaming->new_names[i].data);
        report.renamed++;
    }
    job->unmatched += report.unmatched;
    job->renamed += report.renamed;
    return NULL;
}

pk_error *renaming_match(struct renaming *renaming, const pk_env *env, const struct str *names,
                         size_t count)
{
    free(renaming->new_names);
    TRY_ALLOC(renaming->new_names = NEW_ZEROED(struct str, count));
    renaming->names = names;
    renaming->name_count = count;
    struct matching job = {.renaming = renaming};
    TRY_ALLOC(per_worker_reserve(&job.arenas, env));
    pk_error *error = parallel_ranges(env, count, NAMES_PER_TASK, match_range, &job);
    FOR_EACH_WORKER (arena, &job.arenas)
        arena_adopt(&renaming->arena, arena);
    per_worker_free(&job.arenas, (void));
    renaming->report =
        (pk_remap_report){count - job.renamed - job.unmatched, job.renamed, job.unmatched};
    return error;
}

struct listing {
    const struct renaming *renaming;
    const uint32_t *order;
};

static pk_error *render_lines(void *context, size_t begin, size_t end, unsigned worker,
                              struct buffer *to)
{
    const struct listing *listing = context;
    for (size_t i = begin; i < end; i++) {
        buffer_str(to, listing->renaming->names[listing->order[i]]);
        buffer_char(to, ' ');
        buffer_str(to, listing->renaming->new_names[listing->order[i]]);
        buffer_char(to, '\n');
    }
    return NULL;
}

pk_error *renaming_list(const struct renaming *renaming, const pk_env *env, pk_output *output)
{
    AUTO_FREE VEC(uint32_t) order = {0};
    for (uint32_t i = 0; i < renaming->name_count; i++)
        if (renaming->new_names[i].data)
            TRY_ALLOC(vec_push(&order, i));
    TRY(sort_by_text(env, order.items, order.count, renaming->names));
    return output_render(env, output, order.count, NAMES_PER_TASK, render_lines,
                         &(struct listing){renaming, order.items});
}

/* pk_name_map_add() would hash and copy what is at hand already. */
pk_error *renaming_fill_map(const struct renaming *renaming, const uint64_t *keys, pk_name_map *map)
{
    TRY_ALLOC(names_reserve(&map->old_names, renaming->report.renamed));
    for (size_t i = 0; i < renaming->name_count; i++) {
        if (!renaming->new_names[i].data)
            continue;
        TRY(names_intern(&map->old_names, renaming->names[i], keys[i], &map->arena, &(name_id){0}));
        TRY_ALLOC(vec_push(&map->new_names, renaming->new_names[i]));
    }
    return NULL;
}

void renaming_free(struct renaming *renaming)
{
    input_file_close(&renaming->symbol_file);
    vec_free(&renaming->symbols);
    equivalents_free(&renaming->equivalents);
    names_free(&renaming->rivals);
    free(renaming->new_names);
    arena_free(&renaming->arena);
}
