#include "formats/correlate/correlator.h"

#include "dwarf/debuginfod.h"
#include "formats/correlate/reader.h"
#include "object/container.h"
#include "object/search.h"
#include "os/thread.h"

#include <inttypes.h>

struct pk_correlator {
    pk_correlation_kind kind;
    uint32_t max_warnings;
    bool debuginfod;
    VEC(const char *) directories;
    size_t named_count; /* the programs that the options name come first */

    struct os_mutex lock;
    VEC(struct correlation *) programs;
    struct arena arena;
};

struct addition {
    pk_correlator *correlator;
    const pk_env *env;
    pk_correlation_kind kind;
};

static pk_error *add_slice(void *context, struct object *object)
{
    const struct addition *addition = context;
    pk_correlator *correlator = addition->correlator;
    struct correlation *program = ARENA_ZEROED(&correlator->arena, struct correlation, 1);
    TRY_ALLOC(program && vec_reserve(&correlator->programs, 1));
    pk_error *error =
        correlation_read(addition->env, object, addition->kind, correlator->max_warnings, program);
    if (error)
        correlation_free(program);
    else
        correlator->programs.items[correlator->programs.count++] = program;
    return error;
}

/* Each slice of a universal file counts as a program. */
static pk_error *add_program(pk_correlator *correlator, const pk_env *env, const char *path,
                             pk_correlation_kind kind)
{
    return visit_program(path, add_slice, &(struct addition){correlator, env, kind});
}

static pk_error *set_up(pk_correlator *correlator, const pk_env *env,
                        const pk_correlator_options *theirs)
{
    pk_correlator_options options;
    TRY(OPTIONS_LOAD(&options, theirs));
    correlator->kind = options.kind;
    correlator->max_warnings = options.max_warnings;
    correlator->debuginfod = options.debuginfod;
    for (size_t i = 0; i < options.directory_count; i++) {
        const char *path = options.directories[i];
        TRY_ALLOC((path = arena_string(&correlator->arena, path, strlen(path))) &&
                  vec_push(&correlator->directories, path));
    }
    if (options.debuginfod && !options.directory_count)
        TRY_ALLOC(vec_push(&correlator->directories, SYSTEM_DEBUG_DIRECTORY));
    for (size_t i = 0; i < options.debug_info_file_count; i++)
        TRY(add_program(correlator, env, options.debug_info_files[i], PK_CORRELATE_DEBUG_INFO));
    for (size_t i = 0; i < options.binary_file_count; i++)
        TRY(add_program(correlator, env, options.binary_files[i], PK_CORRELATE_BINARY));
    correlator->named_count = correlator->programs.count;
    return NULL;
}

pk_error *pk_correlator_new(const pk_env *env, const pk_correlator_options *options,
                            pk_correlator **correlator)
{
    TRY_ALLOC(*correlator = NEW_ZEROED(pk_correlator, 1));
    pk_error *error = set_up(*correlator, env, options);
    if (error) {
        pk_correlator_free(*correlator);
        *correlator = NULL;
    }
    return error;
}

void pk_correlator_free(pk_correlator *correlator)
{
    if (!correlator)
        return;
    for (size_t i = 0; i < correlator->programs.count; i++)
        correlation_free(correlator->programs.items[i]);
    vec_free(&correlator->programs);
    vec_free(&correlator->directories);
    arena_free(&correlator->arena);
    free(correlator);
}

static struct str id_at(const struct nameless_profile *profile, size_t index)
{
    return (struct str){(const char *)profile->binary_ids[index].data,
                        profile->binary_ids[index].size};
}

static bool has_same_id(const struct correlation *program, const struct nameless_profile *profile)
{
    for (size_t i = 0; program->build_id.size && i < profile->binary_id_count; i++)
        if (str_equal(program->build_id, id_at(profile, i)))
            return true;
    return false;
}

static bool has_same_size(const struct correlation *program, const struct nameless_profile *profile)
{
    return program->counters_size == profile->counters_size ||
           (program->may_end_within_counter &&
            align_up(program->counters_size, sizeof(uint64_t)) == profile->counters_size);
}

static bool have_same_functions(const struct correlation *a, const struct correlation *b)
{
    return a->functions.count == b->functions.count &&
           !memcmp(a->functions.items, b->functions.items,
                   a->functions.count * sizeof *a->functions.items);
}

static pk_error *refusal(pk_code code, const struct buffer *cause, const char *remedy)
{
    TRY(buffer_check(cause));
    pk_error *error = error_new(code, "%.*s", STR_ARG(buffer_text(cause)));
    return error_remedy(error_headline(error, UNABLE_TO_CORRELATE), "%s", remedy);
}

static void put_identity(struct buffer *to, struct str build_id, uint64_t counters_size)
{
    buffer_c_str(to, build_id.size ? "build ID " : "no build ID");
    buffer_hex(to, build_id.data, build_id.size);
    buffer_printf(to, " and %" PRIu64 " bytes of counters", counters_size);
}

static pk_error *no_program(const pk_correlator *correlator, const struct nameless_profile *profile)
{
    enum { MAX_LISTED = 8 };
    struct str id = profile->binary_id_count ? id_at(profile, 0) : STR("");
    SCOPED(buffer_free) struct buffer cause = {0};
    if (correlator && correlator->directories.count && id.size) {
        buffer_c_str(&cause, "Missing build ID: ");
        buffer_hex(&cause, id.data, id.size);
        return refusal(PK_NOT_FOUND, &cause,
                       "put the program where " SETTING(directories) " or $DEBUGINFOD_URLS leads");
    }
    buffer_c_str(&cause, "it has no function names, and its program has ");
    put_identity(&cause, id, profile->counters_size);
    size_t count = correlator ? correlator->named_count : 0;
    for (size_t i = 0; i < MIN(count, MAX_LISTED); i++) {
        const struct correlation *program = correlator->programs.items[i];
        buffer_printf(&cause, ", but %s has ", program->path);
        put_identity(&cause, program->build_id, program->counters_size);
    }
    return refusal(count ? PK_INCOMPATIBLE : PK_NOT_FOUND, &cause,
                   profile->by_debug_info
                       ? "merge it with " SETTING(debug_info_files) "=PROGRAM (" SETTING(
                             binary_files) " is for the other kind)"
                       : "merge it with " SETTING(binary_files) "=PROGRAM (" SETTING(
                             debug_info_files) " is for the other kind)");
}

/* Where one side has no build id, the size of the counters is all there is to go by. */
static pk_error *find_by_size(const pk_correlator *correlator,
                              const struct nameless_profile *profile,
                              const struct correlation **found)
{
    for (size_t i = 0; i < correlator->named_count; i++) {
        const struct correlation *program = correlator->programs.items[i];
        if ((program->build_id.size && profile->binary_id_count) ||
            !has_same_size(program, profile))
            continue;
        if (*found && strcmp((*found)->path, program->path) != 0)
            return error_headline(error_new(PK_INCOMPATIBLE,
                                            "without build IDs, both %s and %s fit it; link them "
                                            "with -Wl,--build-id, or merge one program at a time",
                                            (*found)->path, program->path),
                                  UNABLE_TO_CORRELATE);
        if (*found && !have_same_functions(*found, program))
            return error_headline(
                error_new(PK_INCOMPATIBLE,
                          "without a build ID, it fits several architectures of "
                          "%s, which differ; give the one that ran, as lipo -thin "
                          "writes it",
                          program->path),
                UNABLE_TO_CORRELATE);
        *found = program;
    }
    return NULL;
}

static pk_error *fetch(pk_correlator *correlator, const pk_env *env,
                       const struct nameless_profile *profile, struct str id,
                       const struct correlation **found)
{
    SCOPED(buffer_free) struct buffer local = {0};
    AUTO_FREE char *path = NULL;
    for (size_t i = 0; !path && i < correlator->directories.count; i++)
        if (find_by_build_id(correlator->directories.items[i], id, &local))
            TRY_ALLOC(path = strdup(local.data));
    TRY(buffer_check(&local));
    if (!path && correlator->debuginfod)
        TRY(find_by_debuginfod(id, &path));
    if (!path)
        return NULL;
    pk_correlation_kind kind =
        profile->by_debug_info ? PK_CORRELATE_DEBUG_INFO : PK_CORRELATE_BINARY;
    size_t first = correlator->programs.count;
    TRY(add_program(correlator, env, path, correlator->kind ? correlator->kind : kind));
    for (size_t i = first; i < correlator->programs.count; i++)
        if (i == first || has_same_id(correlator->programs.items[i], profile))
            *found = correlator->programs.items[i];
    return NULL;
}

static pk_error *find_locked(pk_correlator *correlator, const pk_env *env,
                             const struct nameless_profile *profile,
                             const struct correlation **found)
{
    for (size_t i = 0; !*found && i < correlator->programs.count; i++)
        if (has_same_id(correlator->programs.items[i], profile))
            *found = correlator->programs.items[i];
    for (size_t i = 0; !*found && i < profile->binary_id_count; i++)
        if (id_at(profile, i).size)
            TRY(fetch(correlator, env, profile, id_at(profile, i), found));
    if (!*found) {
        TRY(find_by_size(correlator, profile, found));
        return *found ? NULL : no_program(correlator, profile);
    }
    if (has_same_id(*found, profile) && has_same_size(*found, profile))
        return NULL;
    SCOPED(buffer_free) struct buffer cause = {0};
    buffer_c_str(&cause, "it has ");
    put_identity(&cause, id_at(profile, 0), profile->counters_size);
    buffer_printf(&cause, ", but %s has ", (*found)->path);
    put_identity(&cause, (*found)->build_id, (*found)->counters_size);
    return refusal(PK_INCOMPATIBLE, &cause, "give the build that wrote this profile");
}

pk_error *correlator_find(pk_correlator *correlator, const pk_env *env,
                          const struct nameless_profile *profile, const struct correlation **found)
{
    *found = NULL;
    if (!correlator)
        return no_program(NULL, profile);
    os_lock(&correlator->lock);
    pk_error *error = find_locked(correlator, env, profile, found);
    os_unlock(&correlator->lock);
    return error;
}
