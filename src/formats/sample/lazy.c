/*
 * A compiler wants the few hundred functions of one module from a profile of a whole program, so
 * the work must follow the module and not the file.
 *
 * Opening an ext-binary file reads only its tables. Loading a selection then takes four steps:
 *
 *   1. Flag the wanted names in the name table. Its fingerprints rule out most without reading
 * them.
 *   2. Decode the functions, or contexts, of those names through the offset table. The trees still
 *      use the file's indices as name ids.
 *   3. Walk the trees to find the names that they use, and number those densely, in the order that
 * a normalized profile has.
 *   4. Read just those names from the file.
 *
 * A file without usable tables is read whole when it is opened, and steps 2 and 4 copy from that.
 * An open file never changes, and a loaded profile shares nothing with it. The choice of contexts
 * follows LLVM's SampleProfileReaderExtBinaryBase::readFuncProfiles.
 */
#include "formats/sample/lazy.h"

#include "base/md5.h"
#include "base/parallel.h"
#include "formats/sample/ext.h"
#include "model/sample/transform.h"

enum { TYPICAL_TREE_SIZE = 2 << 10 };

struct function_section {
    const struct ext_section *section;
    struct ext_offsets offsets;
};

/*
 * Either `whole` is set, or the rest describes an ext-binary file whose name ids are its indices.
 */
struct sample_file {
    struct input_file infile;
    struct sample_file_info info;
    pk_sample_profile *whole;

    struct ext_file ext;
    struct name_table names;
    struct binary_tables tables;
    sample_functions contexts;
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
    struct ext_offsets *offsets = &file->parts.items[file->parts.count - 1].offsets;
    TRY(ext_read_offsets(&file->ext, section, offsets));
    const sample_functions *contexts = file->tables.contexts;
    size_t entries = binary_entry_count(&file->tables);
    for (size_t i = 0; i < offsets->count; i++) {
        uint64_t index = offsets->items[i].value;
        if (index >= entries)
            return binary_bad_index();
        file->is_function[contexts ? contexts->items[index].node.name : index] = true;
    }
    *indexed = offsets->count > 0;
    return NULL;
}

/* A file that no LLVM writes, with several name tables or no offsets, is left unindexed. */
static pk_error *index_sections(const pk_env *env, const pk_sample_read_options *options,
                                struct sample_file *file, bool *indexed)
{
    struct ext_file *ext = &file->ext;
    TRY(ext_open(&file->infile, ext));
    if (!ext->has_summary || !has_one_table(ext, EXT_NAMES) || !has_one_table(ext, EXT_CONTEXTS))
        return NULL;
    TRY(ext_load_tables(env, ext, false));
    TRY(ext_read_names(env, ext, ext_table_for(ext, ext->sections, EXT_NAMES), &file->names));
    file->tables = ext_tables_of(ext, options, &file->contexts);
    file->tables.name_count = file->names.count;
    TRY(ext_read_contexts(env, ext_table_for(ext, ext->sections, EXT_CONTEXTS), &file->tables,
                          &ext->tables, &file->contexts));
    TRY_ALLOC(file->is_function = ARENA_ZEROED(&ext->tables, bool, file->names.count));
    TRY(sample_functions_check_sorted(env, &file->contexts, indexed));
    for (size_t i = 0; *indexed && i < ext->count; i++)
        if (ext->sections[i].type == EXT_FUNCTIONS && ext->sections[i].size)
            TRY(index_part(file, &ext->sections[i], indexed));
    *indexed &= file->parts.count > 0;
    file->info = (struct sample_file_info){ext->flags, ext->has_uniq_suffix, ext->summary,
                                           file->infile.path};
    return input_file_check_unchanged(&file->infile);
}

static pk_error *read_whole(const pk_env *env, const pk_sample_read_options *options,
                            struct sample_file *file)
{
    TRY(sample_load(env, &file->infile, options, &file->whole));
    const pk_sample_profile *whole = file->whole;
    file->info = (struct sample_file_info){
        .flags = whole->flags, .summary = whole->stored_summary, .path = file->infile.path};
    file->info.has_uniq_suffix = !file->ext.infile || file->ext.has_uniq_suffix;
    return whole->has_stored_summary
               ? NULL
               : sample_summarize(env, &whole->functions, false, &file->info.summary);
}

pk_error *sample_file_open(const pk_env *env, const pk_input *input,
                           const pk_sample_read_options *options, struct sample_file **file)
{
    TRY_ALLOC(*file = NEW_ZEROED(struct sample_file, 1));
    struct input_file *infile = &(*file)->infile;
    TRY(input_file_open(infile, input));
    pk_sample_read_options known;
    TRY(sample_load_options(options, &known));
    pk_sample_format format;
    bool indexed = false;
    TRY(sample_read_error(sample_format_of(infile, &format), infile->path));
    if (format == PK_SAMPLE_EXT_BINARY)
        TRY(sample_read_error(index_sections(env, &known, *file, &indexed), infile->path));
    return indexed ? NULL : read_whole(env, &known, *file);
}

void sample_file_close(struct sample_file *file)
{
    if (!file)
        return;
    pk_sample_free(file->whole);
    vec_free(&file->parts);
    vec_free(&file->contexts);
    ext_close(&file->ext);
    input_file_close(&file->infile);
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
    bool *wanted;       /* by name */
    name_id *new_names; /* by name, unless all are kept */
    bool *chosen;       /* by context, or by function of a whole profile */
};

static void free_loading(struct loading *job)
{
    pk_sample_free(job->profile);
    names_free(&job->listed);
    arena_free(&job->digits);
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

static pk_error *test_name(void *context, size_t index, struct str name, unsigned worker)
{
    const struct loading *job = context;
    job->wanted[index] = is_wanted(job, name);
    return NULL;
}

static pk_error *find_wanted(const pk_env *env, struct loading *job)
{
    const struct sample_file *file = job->file;
    if (job->selection->everything) {
        memset(job->wanted, true, job->name_count);
        return NULL;
    }
    copy_bytes(job->wanted, file->is_function, job->name_count);
    if (!job->selection->wanted)
        TRY(name_table_sift(&file->names, job->listed.texts.items, names_count(&job->listed),
                            job->wanted));
    return name_table_visit(env, &file->names, job->wanted, test_name, job);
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
        if (!job->chosen[i] || (job->selection->skip_flat && function.flags & SAMPLE_IS_FLAT))
            continue;
        function.node = sample_node_copy(sample_work_of(profile, 0), &function.node, 1);
        TRY(sample_take_flags(sample_work_of(profile, 0), &function.flags));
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
                              &part->offsets, chosen, &job->profile->workers,
                              &job->profile->functions);
}

static pk_error *load_symbols(const pk_env *env, struct loading *job, struct ext_section section)
{
    SCOPED(arena_free) struct arena content = {0};
    TRY(ext_load(env, &job->file->ext, &section, &content));
    return ext_read_symbols(&section, UINT64_MAX, &job->profile->texts, &job->profile->symbols);
}

static pk_error *decode_from_sections(const pk_env *env, struct loading *job)
{
    const struct sample_file *file = job->file;
    TRY(find_wanted(env, job));
    TRY(choose(job, &file->contexts));
    for (size_t i = 0; i < file->parts.count; i++)
        if (!job->selection->skip_flat || !(file->parts.items[i].section->flags & EXT_FLAT))
            TRY(decode_part(env, job, &file->parts.items[i]));
    for (size_t i = 0; i < file->ext.count; i++) {
        const struct ext_section *section = &file->ext.sections[i];
        if (section->type == EXT_METADATA && section->size)
            TRY(ext_read_metadata(env, section, &file->tables, &job->profile->functions));
        if (section->type == EXT_SYMBOLS && job->selection->symbols)
            TRY(load_symbols(env, job, *section));
    }
    return NULL;
}

/* Leaves job->wanted true for just those. */
static pk_error *find_used_names(const pk_env *env, struct loading *job)
{
    SCOPED(sample_usage_free) struct sample_usage usage = {.with_vtables = true};
    TRY(sample_find_usage(env, &job->profile->functions, job->name_count, &usage));
    copy_bytes(job->wanted, (const void *)usage.names, job->name_count);
    return NULL;
}

/* In the order that a normalized profile has, so that its trees are renumbered only once. */
static pk_error *number_used_names(struct loading *job)
{
    bool has_keys = !job->file->whole && job->file->names.encoding != NAMES_PLAIN;
    AUTO_FREE VEC(struct keyed) used = {0};
    const bool *end = job->wanted + job->name_count;
    for (const bool *at = job->wanted; (at = memchr(at, true, (size_t)(end - at))); at++) {
        size_t index = (size_t)(at - job->wanted);
        uint64_t key = has_keys ? name_table_word(&job->file->names, index) : index;
        TRY_ALLOC(vec_push(&used, (struct keyed){key, index}));
    }
    TRY_ALLOC(!has_keys || sort_keyed(used.items, used.count));
    TRY_ALLOC(job->new_names =
                  ARENA_ARRAY(&sample_work_of(job->profile, 0)->arena, name_id, job->name_count));
    uint64_t *kept = has_keys ? job->profile->keys = NEW_ARRAY(uint64_t, used.count) : NULL;
    TRY_ALLOC(kept || !has_keys);
    name_id count = 0;
    for (size_t i = 0; i < used.count; i++) {
        count += !i || used.items[i].key != used.items[i - 1].key;
        job->new_names[used.items[i].value] = count - 1;
        if (kept)
            kept[count - 1] = used.items[i].key;
    }
    job->profile->name_count = count;
    return NULL;
}

static pk_error *keep_name(void *context, size_t index, struct str name, unsigned worker)
{
    const struct loading *job = context;
    TRY_ALLOC(name.data =
                  arena_copy(&sample_work_of(job->profile, worker)->arena, name.data, name.size));
    job->profile->names[job->new_names ? job->new_names[index] : index] = name;
    return NULL;
}

static pk_error *take_names(const pk_env *env, struct loading *job)
{
    const struct sample_file *file = job->file;
    pk_sample_profile *profile = job->profile;
    profile->name_count = job->name_count;
    if (!job->selection->everything || file->whole) {
        TRY(find_used_names(env, job));
        TRY(number_used_names(job));
        TRY(sample_renumber(env, profile, job->new_names));
    }
    TRY_ALLOC(profile->names = NEW_ARRAY(struct str, profile->name_count));
    if (!file->whole) {
        TRY(name_table_visit(env, &file->names, job->wanted, keep_name, job));
        return input_file_check_unchanged(&file->infile);
    }
    for (size_t i = 0; i < job->name_count; i++)
        if (job->wanted[i])
            TRY(keep_name(job, i, file->whole->names[i], 0));
    return NULL;
}

/* The functions still share the file's frames and use its numbering of names. */
static pk_error *make_own(const pk_env *env, struct loading *job)
{
    pk_sample_profile *profile = job->profile;
    for (size_t i = 0; i < profile->functions.count; i++) {
        struct sample_function *function = &profile->functions.items[i];
        if (function->frame_count)
            TRY_ALLOC(function->frames =
                          arena_copy(&sample_work_of(profile, 0)->arena, function->frames,
                                     function->frame_count * sizeof *function->frames));
    }
    TRY(take_names(env, job));
    TRY(sample_sort_symbols(env, profile));
    /* MD5 names that have their keys by now are also in order. */
    return profile->keys
               ? sample_functions_sort_and_sum(env, &profile->functions, &profile->workers)
               : sample_normalize_tidy(env, profile);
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
    /* Trees that will outgrow small blocks start in a huge page, and our tables share it. */
    struct arena *arena = &sample_work_of(job.profile, 0)->arena;
    arena->shared = MIN(selection->name_count, job.name_count) * TYPICAL_TREE_SIZE;
    TRY_ALLOC(job.wanted = ARENA_ZEROED(arena, bool, job.name_count));
    TRY(list_names(&job));
    TRY(file->whole ? copy_from_whole(&job)
                    : sample_read_error(decode_from_sections(env, &job), file->infile.path));
    /* A module's share is normalized before a thread has started. */
    bool is_small = job.profile->functions.count < (size_t)16 * SAMPLE_GRAIN;
    TRY(make_own(threads_if(!is_small, env), &job));
    *profile = sample_profile_move(&job.profile);
    return NULL;
}
