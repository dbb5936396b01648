#include "formats/sample/lazy.h"

#include "base/md5.h"
#include "formats/sample/ext.h"
#include "formats/sample/load.h"
#include "model/sample/transform.h"

enum { NAMES_PER_TASK = 16 << 10 };

struct function_section {
    const struct ext_section *section;
    ext_offsets offsets;
};

/* Either `whole` is set, or the rest describes an ext-binary file whose name ids are its indices.
 */
struct sample_file {
    struct source source;
    struct sample_file_info info;
    pk_sample_profile *whole;

    struct ext_file ext;
    struct name_table names;
    struct binary_tables tables;
    sample_functions contexts;
    struct sample_work context_frames;
    VEC(struct function_section) parts;
    bool *is_function; /* by name: whether a function, or the leaf of a context, has it */
};

static bool has_one_table(const struct ext_file *ext, enum ext_type type)
{
    size_t tables = 0;
    for (size_t i = 0; i < ext->count; i++)
        tables += ext->sections[i].type == type && ext->sections[i].size;
    return tables <= 1;
}

static pk_error *index_part(struct sample_file *file, const struct ext_section *section,
                            bool *indexed)
{
    TRY_ALLOC(vec_push(&file->parts, (struct function_section){.section = section}));
    ext_offsets *offsets = &file->parts.items[file->parts.count - 1].offsets;
    TRY(ext_read_offsets(ext_offsets_for(&file->ext, section), ext_content_size(section), offsets));
    for (size_t i = 0; i < offsets->count; i++) {
        struct sample_function function;
        TRY(binary_function_at(&file->tables, offsets->items[i].value, &function));
        file->is_function[function.node.name] = true;
    }
    *indexed = offsets->count > 0;
    return NULL;
}

/* A file that no LLVM writes, with several name tables or no offsets, is left unindexed. */
static pk_error *index_sections(const pk_env *env, const pk_sample_read_options *options,
                                struct sample_file *file, bool *indexed)
{
    struct ext_file *ext = &file->ext;
    TRY(ext_open(&file->source, ext));
    if (!ext->has_summary || !has_one_table(ext, EXT_NAMES) || !has_one_table(ext, EXT_CONTEXTS))
        return NULL;
    TRY(ext_load_tables(env, ext, false));
    TRY(ext_read_names(ext_table_for(ext, ext->sections, EXT_NAMES), &file->names));
    file->tables = ext_tables_of(ext, options, &file->contexts);
    file->tables.name_count = file->names.count;
    TRY(ext_read_contexts(ext_table_for(ext, ext->sections, EXT_CONTEXTS), &file->tables,
                          &file->context_frames, &file->contexts));
    TRY_ALLOC(file->is_function = NEW_ZEROED(bool, file->names.count));
    *indexed = sample_functions_are_settled(&file->contexts);
    for (size_t i = 0; *indexed && i < ext->count; i++)
        if (ext->sections[i].type == EXT_FUNCTIONS && ext->sections[i].size)
            TRY(index_part(file, &ext->sections[i], indexed));
    *indexed &= file->parts.count > 0;
    file->info = (struct sample_file_info){ext->flags, ext->has_uniq_suffix, ext->summary};
    return source_check_unchanged(&file->source);
}

static pk_error *read_whole(const pk_env *env, const pk_sample_read_options *options,
                            struct sample_file *file)
{
    TRY(sample_load(env, &file->source, options, &file->whole));
    const pk_sample_profile *whole = file->whole;
    file->info = (struct sample_file_info){.flags = whole->flags, .summary = whole->stored_summary};
    file->info.has_uniq_suffix = !file->ext.source || file->ext.has_uniq_suffix;
    return whole->has_stored_summary
               ? NULL
               : sample_summarize(env, &whole->functions, false, &file->info.summary);
}

pk_error *sample_file_open(const pk_env *env, const pk_input *input,
                           const pk_sample_read_options *options, struct sample_file **file)
{
    TRY_ALLOC(*file = NEW_ZEROED(struct sample_file, 1));
    struct source *source = &(*file)->source;
    TRY(source_open(source, input));
    pk_sample_read_options known;
    TRY(sample_load_options(options, &known));
    pk_sample_format format;
    bool indexed = false;
    TRY(sample_read_error(sample_format_of(source, &format), source->path));
    if (format == PK_SAMPLE_EXT_BINARY)
        TRY(sample_read_error(index_sections(env, &known, *file, &indexed), source->path));
    return indexed ? NULL : read_whole(env, &known, *file);
}

void sample_file_close(struct sample_file *file)
{
    if (!file)
        return;
    pk_sample_free(file->whole);
    for (size_t i = 0; i < file->parts.count; i++)
        vec_free(&file->parts.items[i].offsets);
    vec_free(&file->parts);
    vec_free(&file->contexts);
    arena_free(&file->context_frames.arena);
    free(file->is_function);
    name_table_free(&file->names);
    ext_close(&file->ext);
    source_close(&file->source);
    free(file);
}

const struct sample_file_info *sample_file_info(const struct sample_file *file)
{
    return &file->info;
}

struct loading {
    const struct sample_file *file;
    const struct sample_selection *selection;
    pk_sample_profile *profile;
    size_t name_count;
    struct names listed; /* keyed by hash_bytes(), so that the file's names need no MD5 */
    struct arena digits;
    bool *wanted; /* by name */
    bool *chosen; /* by context, or by function of a whole profile */
};

static void free_loading(struct loading *job)
{
    pk_sample_free(job->profile);
    names_free(&job->listed);
    arena_free(&job->digits);
    free(job->wanted);
    free(job->chosen);
}

static pk_error *list_name(struct loading *job, struct str text, struct arena *copy_to)
{
    name_id id;
    return names_intern(&job->listed, text, hash_bytes(text.data, text.size), copy_to, &id);
}

static pk_error *list_names(struct loading *job)
{
    const struct sample_selection *selection = job->selection;
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, selection->name_count);
    TRY_ALLOC(keys && names_reserve(&job->listed, 2 * selection->name_count));
    md5_keys(selection->names, selection->name_count, keys);
    for (size_t i = 0; i < selection->name_count; i++) {
        char digits[MAX_DECIMAL_SIZE];
        size_t size = (size_t)(put_decimal(digits, keys[i]) - digits);
        TRY(list_name(job, selection->names[i], NULL));
        TRY(list_name(job, (struct str){digits, size}, &job->digits));
    }
    return NULL;
}

static bool is_wanted(const struct loading *job, struct str name)
{
    const struct sample_selection *selection = job->selection;
    return selection->everything ||
           names_find(&job->listed, name, hash_bytes(name.data, name.size)) != NO_NAME ||
           (selection->wanted && selection->wanted(selection->context, name));
}

static pk_error *test_names(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct loading *job = context;
    struct name_walk walk = name_walk_from(&job->file->names, begin);
    for (size_t i = begin; i < end; i++)
        if (job->file->is_function[i])
            job->wanted[i] = is_wanted(job, name_walk_to(&walk, i));
    return NULL;
}

static bool lies_beneath(const struct sample_function *context, const struct sample_function *top)
{
    if (!top || !top->frame_count || context->frame_count < top->frame_count)
        return false;
    struct sample_function callers = *context;
    struct sample_function top_callers = *top;
    size_t leaf = callers.frame_count = top_callers.frame_count = top->frame_count - 1;
    return context->frames[leaf].name == top->node.name &&
           (!leaf || !sample_function_compare(&callers, &top_callers));
}

/* In sorted contexts, those beneath one come right after it. */
static pk_error *choose(struct loading *job, const sample_functions *functions)
{
    TRY_ALLOC(job->chosen = NEW_ARRAY(bool, functions->count));
    const struct sample_function *top = NULL;
    for (size_t i = 0; i < functions->count; i++) {
        const struct sample_function *function = &functions->items[i];
        job->chosen[i] = lies_beneath(function, top);
        if (!job->chosen[i] && job->wanted[function->node.name]) {
            job->chosen[i] = true;
            top = function;
        }
    }
    return NULL;
}

static pk_error *copy_from_whole(struct loading *job)
{
    const pk_sample_profile *whole = job->file->whole;
    pk_sample_profile *profile = job->profile;
    for (size_t i = 0; i < whole->functions.count; i++) {
        name_id name = whole->functions.items[i].node.name;
        job->wanted[name] = job->wanted[name] || is_wanted(job, whole->names[name]);
    }
    TRY(choose(job, &whole->functions));
    for (size_t i = 0; i < whole->functions.count; i++) {
        struct sample_function function = whole->functions.items[i];
        if (!job->chosen[i] || (job->selection->skip_flat && function.marks & SAMPLE_IS_FLAT))
            continue;
        function.node = sample_node_copy(profile->work, &function.node, 1);
        TRY(sample_take_marks(profile->work, &function.marks));
        TRY_ALLOC(vec_push(&profile->functions, function));
    }
    for (size_t i = 0; job->selection->symbols && i < whole->symbols.count; i++)
        TRY_ALLOC(sample_texts_add(&profile->symbols, &profile->texts, whole->symbols.items[i]));
    return NULL;
}

static pk_error *decode_part(const pk_env *env, struct loading *job,
                             const struct function_section *part)
{
    const bool *chosen = job->file->tables.contexts ? job->chosen : job->wanted;
    return ext_decode_section(env, &job->file->ext, part->section, &job->file->tables,
                              &part->offsets, chosen, job->profile->work, &job->profile->functions);
}

static pk_error *load_symbols(const pk_env *env, struct loading *job, struct ext_section section)
{
    pk_error *error = ext_load(env, &job->file->ext, &section);
    AUTO_FREE char *owned = section.owned;
    TRY(error);
    return ext_read_symbols(&section, UINT64_MAX, &job->profile->texts, &job->profile->symbols);
}

static pk_error *decode_from_sections(const pk_env *env, struct loading *job)
{
    const struct sample_file *file = job->file;
    const pk_env *scan = job->selection->wanted ? &(const pk_env){.threads = 1} : env;
    if (job->selection->everything)
        memset(job->wanted, true, job->name_count);
    else
        TRY(parallel_ranges(scan, job->name_count, NAMES_PER_TASK, test_names, job));
    TRY(choose(job, &file->contexts));
    for (size_t i = 0; i < file->parts.count; i++)
        if (!job->selection->skip_flat || !(file->parts.items[i].section->flags & EXT_FLAT))
            TRY(decode_part(env, job, &file->parts.items[i]));
    for (size_t i = 0; i < file->ext.count; i++) {
        const struct ext_section *section = &file->ext.sections[i];
        if (section->type == EXT_METADATA && section->size)
            TRY(ext_read_metadata(section, &file->tables, &job->profile->functions));
        if (section->type == EXT_SYMBOLS && job->selection->symbols)
            TRY(load_symbols(env, job, *section));
    }
    return source_check_unchanged(&file->source);
}

static pk_error *take_used_names(const pk_env *env, struct loading *job)
{
    pk_sample_profile *profile = job->profile;
    SCOPED(sample_census_free) struct sample_census census = {.with_vtables = true};
    TRY(sample_take_census(env, &profile->functions, job->name_count, &census));
    AUTO_FREE name_id *new_names = NEW_ARRAY(name_id, job->name_count);
    TRY_ALLOC(new_names);
    AUTO_FREE sample_texts texts = {0};
    struct name_walk walk = name_walk_from(&job->file->names, 0);
    for (size_t i = 0; i < job->name_count; i++) {
        if (!atomic_load_explicit(&census.names[i], memory_order_relaxed))
            continue;
        new_names[i] = (name_id)texts.count;
        struct str text = job->file->whole ? job->file->whole->names[i] : name_walk_to(&walk, i);
        TRY_ALLOC(sample_texts_add(&texts, &profile->texts, text));
    }
    profile->names = texts.items;
    profile->name_count = texts.count;
    texts.items = NULL;
    return sample_renumber(env, profile, new_names);
}

static pk_error *take_all_names(const pk_env *env, struct loading *job)
{
    struct sample_reading reading = {.env = env, .work = job->profile->work, .is_alone = true};
    AUTO_FREE name_id *ids = NULL;
    pk_error *error = name_table_intern(&job->file->names, &reading, &ids);
    job->profile->names = reading.names.items;
    job->profile->name_count = reading.names.count;
    return error;
}

/* The functions still share the file's frames and use its numbering of names. */
static pk_error *make_own(const pk_env *env, struct loading *job)
{
    pk_sample_profile *profile = job->profile;
    for (size_t i = 0; i < profile->functions.count; i++) {
        struct sample_function *function = &profile->functions.items[i];
        if (function->frame_count)
            TRY_ALLOC(function->frames =
                          arena_copy(&profile->work->arena, function->frames,
                                     function->frame_count * sizeof *function->frames));
    }
    TRY(job->selection->everything && !job->file->whole ? take_all_names(env, job)
                                                        : take_used_names(env, job));
    TRY(sample_symbols_settle(env, profile));
    return sample_settle_tidy(env, profile);
}

pk_error *sample_file_load(const pk_env *env, struct sample_file *file,
                           const struct sample_selection *selection, pk_sample_profile **profile)
{
    SCOPED(free_loading)
    struct loading job = {.file = file,
                          .selection = selection,
                          .name_count = file->whole ? file->whole->name_count : file->names.count};
    TRY(sample_profile_new(&job.profile));
    job.profile->flags = file->info.flags;
    TRY_ALLOC(job.wanted = NEW_ZEROED(bool, job.name_count));
    TRY(list_names(&job));
    TRY(file->whole ? copy_from_whole(&job)
                    : sample_read_error(decode_from_sections(env, &job), file->source.path));
    /* A module's share is settled before a thread has started. */
    bool is_small = job.profile->functions.count < (size_t)16 * SAMPLE_GRAIN;
    TRY(make_own(is_small ? &(const pk_env){.threads = 1} : env, &job));
    *profile = sample_profile_move(&job.profile);
    return NULL;
}
