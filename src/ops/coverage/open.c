#include "dwarf/debuginfod.h"
#include "object/search.h"
#include "ops/coverage/catalog.h"
#include "ops/coverage/names.h"
#include "ops/coverage/profile.h"

static bool has_program(const struct cov_map *map, pk_bytes id)
{
    for (size_t i = 0; i < map->programs.count; i++) {
        pk_bytes own = map->programs.items[i].binary_id;
        if (own.size == id.size && memcmp(own.data, id.data, id.size) == 0)
            return true;
    }
    return false;
}

/*
 * Leaves the path empty if there is none. Many systems name a debuginfod server for all users, so
 * one that is out of reach must not stop a report, nor be waited for twice.
 */
static pk_error *find_program(const pk_env *env, const pk_coverage_options *options, struct str id,
                              bool *asks_servers, struct buffer *path)
{
    size_t count = options->debug_file_directory_count;
    for (size_t i = 0; i < MAX(count, 1); i++) {
        if (find_by_build_id(count ? options->debug_file_directories[i] : SYSTEM_DEBUG_DIRECTORY,
                             id, path))
            return NULL;
        TRY(buffer_check(path));
    }
    path->size = 0;
    AUTO_FREE char *fetched = NULL;
    pk_error *failure = *asks_servers ? find_by_debuginfod(id, &fetched) : NULL;
    if (failure) {
        *asks_servers = false;
        return warn(env, error_as_loss(error_note(
                             failure, "programs that ran and are not named are left out")));
    }
    if (fetched)
        buffer_bytes(path, fetched, strlen(fetched) + 1);
    return buffer_check(path);
}

static pk_error *add_programs_by_id(const pk_env *env, const pk_coverage_options *options,
                                    const struct cov_profile *profile, struct catalog *catalog)
{
    if (!profile->merged ||
        !(options->debug_file_directory_count || options->debuginfod || options->check_binary_ids))
        return NULL;
    bool asks_servers = options->debuginfod;
    for (size_t i = 0; i < profile->merged->binary_ids.count; i++) {
        pk_bytes id = profile->merged->binary_ids.items[i];
        if (!id.size || has_program(catalog->map, id))
            continue;
        SCOPED(buffer_free) struct buffer text = {0};
        TRY(find_program(env, options, (struct str){(const char *)id.data, id.size}, &asks_servers,
                         &text));
        if (text.size) {
            TRY(catalog_add(env, catalog, &(pk_input){.path = text.data}, 1, options->architectures,
                            options->architecture_count == 1));
        } else if (options->check_binary_ids) {
            buffer_hex(&text, id.data, id.size);
            TRY(buffer_check(&text));
            pk_error *error =
                error_remedy(error_new(PK_NOT_FOUND, "a program that ran is not among those given"),
                             "add it, or set " SETTING(debug_file_directories));
            error = error_headline(error, "Missing binary ID: %.*s", STR_ARG(buffer_text(&text)));
            return profile->path ? error_in_file(error, profile->path) : error;
        }
    }
    return NULL;
}

static pk_error *no_mapping(const struct cov_map *map)
{
    SCOPED(buffer_free) struct buffer paths = {0};
    for (size_t i = 0; i < map->programs.count; i++)
        buffer_printf(&paths, "%s%s", i ? ", " : "", map->programs.items[i].path);
    buffer_char(&paths, '\0');
    TRY(buffer_check(&paths));
    pk_error *error =
        error_remedy(error_new(PK_EMPTY, "there is no coverage mapping"),
                     "build with -fprofile-instr-generate -fcoverage-mapping, or with "
                     "rustc -Cinstrument-coverage");
    return error_in_file(error_headline(error, "no coverage data found"), paths.data);
}

static pk_error *load_map(const pk_env *env, const pk_coverage_options *options,
                          const struct cov_profile *profile, struct cov_map *map)
{
    SCOPED(catalog_free)
    struct catalog catalog = {.map = map, .compilation_dir = options->compilation_dir};
    TRY(catalog_add(env, &catalog, options->programs, options->program_count,
                    options->architectures, options->architecture_count));
    TRY(add_programs_by_id(env, options, profile, &catalog));
    if (!catalog.has_mapping)
        return no_mapping(map);
    TRY(catalog_make_files(&catalog, options));
    return catalog_make_functions(env, &catalog);
}

static pk_error *check_options(const pk_coverage_options *options)
{
    if (options->architecture_count > 1 && options->architecture_count != options->program_count)
        return error_new(PK_INVALID_ARGUMENT,
                         "number of architectures doesn't match the number of objects");
    for (size_t i = 0; i < options->architecture_count; i++)
        if (architecture_named(options->architectures[i]) == ARCH_UNKNOWN)
            return error_new(PK_INVALID_ARGUMENT, "unknown architecture: %s",
                             options->architectures[i]);
    return NULL;
}

static void release_map(struct cov_map **map)
{
    if (*map)
        cov_map_free(*map);
    free(*map);
}

/* Hands the coverage to the caller once it has its counts. */
static pk_error *count(const pk_env *env, struct cov_profile *profile, pk_coverage **made,
                       pk_coverage **coverage)
{
    TRY(cov_profile_apply(env, profile, *made));
    *coverage = *made;
    *made = NULL;
    return NULL;
}

pk_error *pk_coverage_open(const pk_env *env, const pk_coverage_options *options,
                           pk_coverage **coverage)
{
    *coverage = NULL;
    pk_coverage_options own = {0};
    TRY(OPTIONS_LOAD(&own, options));
    TRY(check_options(&own));
    SCOPED(cov_profile_close) struct cov_profile profile = {0};
    TRY(cov_profile_open(env, &profile, own.profiles, own.profile_count, own.profile));
    SCOPED(release_map) struct cov_map *map = NEW_ZEROED(struct cov_map, 1);
    TRY_ALLOC(map);
    TRY(load_map(env, &own, &profile, map));
    if (!own.skip_names)
        TRY(cov_load_names(env, map, false));
    SCOPED(coverage_release) pk_coverage *made = NULL;
    TRY(coverage_new(map, &made));
    made->own_map = map;
    map = NULL;
    made->excludes_marked = own.exclude_markers;
    return count(env, &profile, &made, coverage);
}

pk_error *pk_coverage_recount(const pk_env *env, const pk_coverage *coverage,
                              const pk_input *profiles, size_t profile_count, pk_coverage **other)
{
    *other = NULL;
    SCOPED(cov_profile_close) struct cov_profile profile = {0};
    TRY(cov_profile_open(env, &profile, profiles, profile_count, NULL));
    SCOPED(coverage_release) pk_coverage *made = NULL;
    TRY(coverage_new(coverage->map, &made));
    made->excludes_marked = coverage->excludes_marked;
    return count(env, &profile, &made, other);
}
