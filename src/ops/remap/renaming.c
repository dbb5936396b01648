#include "ops/remap/renaming.h"

#include "base/md5.h"
#include "base/output.h"
#include "base/parallel.h"
#include "model/name_suffix.h"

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
    struct source *file = &renaming->symbol_file;
    struct lines lines = {0};
    TRY(source_open(file, input));
    TRY(source_view_all(env, file, &lines.rest));
    if (str_find(lines.rest, '\0') < lines.rest.size)
        return error_in_file(error_remedy(error_new(PK_UNRECOGNIZED, "the symbol list is not text"),
                                          "for a binary, give the output of nm"),
                             file->path);
    AUTO_FREE VEC(struct str) symbols = {0};
    for (struct str line; lines_next_content(&lines, &line);)
        TRY_ALLOC(vec_push(&symbols, strip_clone_suffixes(symbol_on_line(line))));
    if (!symbols.count)
        return error_in_file(error_remedy(error_new(PK_EMPTY, "the symbol list is empty"),
                                          "run nm on a build that is not stripped"),
                             file->path);
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, symbols.count);
    TRY_ALLOC(keys);
    md5_keys(symbols.items, symbols.count, keys);
    for (size_t i = 0; i < symbols.count; i++)
        TRY(names_intern(&renaming->symbols, symbols.items[i], keys[i], NULL, &(name_id){0}));
    return NULL;
}

pk_error *renaming_start(struct renaming *renaming, const pk_env *env, const pk_remapper *remapper,
                         const pk_input *symbols)
{
    TRY(pk_name_map_new(&renaming->renames));
    TRY(read_symbols(renaming, env, symbols));
    return equivalents_build(&renaming->equivalents, env, remapper, renaming->symbols.texts.items,
                             names_count(&renaming->symbols));
}

/* A part of a name, and the symbol that takes its place. */
struct match {
    struct str part;
    name_id symbol;
};

struct matching {
    const struct renaming *renaming;
    const struct str *names;
    struct match *matches;
};

static struct match match_part(const struct renaming *renaming, struct str part)
{
    name_id symbol = equivalents_find(&renaming->equivalents, part);
    /* A name that is itself a symbol keeps it, even if an earlier symbol is equivalent too. */
    if (symbol != NO_NAME && renaming->equivalents.next[symbol] != symbol) {
        name_id itself = names_find(&renaming->symbols, part, md5_key(part));
        symbol = itself == NO_NAME ? symbol : itself;
    }
    return (struct match){part, symbol};
}

static pk_error *match_names(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct matching *job = context;
    for (size_t i = begin; i < end; i++) {
        struct str name = job->names[i];
        job->matches[i] = match_part(job->renaming, name);
        /* A profile puts the file before a static function's name, and nm does not. */
        if (job->matches[i].symbol == NO_NAME && mangled_part(name).size != name.size)
            job->matches[i] = match_part(job->renaming, mangled_part(name));
    }
    return NULL;
}

static pk_error *add_rename(struct renaming *renaming, struct str name, struct match match,
                            struct buffer *new_name)
{
    size_t start = (size_t)(match.part.data - name.data);
    new_name->size = 0;
    buffer_str(new_name, str_before(name, start));
    buffer_str(new_name, names_text(&renaming->symbols, match.symbol));
    buffer_str(new_name, str_from(name, start + match.part.size));
    TRY(buffer_check(new_name));
    renaming->report.renamed++;
    return pk_name_map_add(renaming->renames, name.data, name.size, new_name->data, new_name->size);
}

pk_error *renaming_match(struct renaming *renaming, const pk_env *env, const struct str *names,
                         size_t count)
{
    AUTO_FREE struct match *matches = NEW_ARRAY(struct match, count);
    TRY_ALLOC(matches);
    TRY(parallel_ranges(env, count, NAMES_PER_TASK, match_names,
                        &(struct matching){renaming, names, matches}));
    SCOPED(buffer_free) struct buffer new_name = {0};
    for (size_t i = 0; i < count; i++) {
        if (matches[i].symbol == NO_NAME)
            renaming->report.unmatched++;
        else if (str_equal(matches[i].part, names_text(&renaming->symbols, matches[i].symbol)))
            renaming->report.unchanged++;
        else
            TRY(add_rename(renaming, names[i], matches[i], &new_name));
    }
    return NULL;
}

pk_error *renaming_list(const struct renaming *renaming, pk_output *output)
{
    const pk_name_map *renames = renaming->renames;
    SCOPED(buffer_free) struct buffer lines = {0};
    for (name_id i = 0; i < names_count(&renames->old_names); i++) {
        buffer_str(&lines, names_text(&renames->old_names, i));
        buffer_char(&lines, ' ');
        buffer_str(&lines, renames->new_names.items[i]);
        buffer_char(&lines, '\n');
    }
    return output_drain(output, &lines);
}

void renaming_free(struct renaming *renaming)
{
    source_close(&renaming->symbol_file);
    names_free(&renaming->symbols);
    equivalents_free(&renaming->equivalents);
    pk_name_map_free(renaming->renames);
}
