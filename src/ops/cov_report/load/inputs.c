/*
 * A directory is searched one level at a time: its subdirectories are listed, and then all cores
 * read the first bytes of their files. The result is in the order of the listings.
 */
#include "ops/cov_report/load/inputs.h"

#include "base/per_worker.h"
#include "formats/identify.h"
#include "formats/instr/indexed.h"
#include "formats/instr/raw_header.h"
#include "object/container.h"
#include "object/reader.h"
#include "object/search.h"
#include "os/file.h"
#include "profkit/cov_report.h"

enum { FILES_PER_TASK = 64, MOST_FILES_AT_ONCE = 1 << 16 };

enum content { OTHER, EMPTY_PROFILE, PROFILE, PGO_PROFILE, PROGRAM, DIRECTORY };

struct entry {
    struct found_file file;
    enum os_kind kind;
    enum content content;
    pk_error *failure;
};

struct search {
    const pk_env *env;
    unsigned wanted;
    VEC(struct entry) entries;
    PER_WORKER(struct arena) arenas;
};

void inputs_free(struct inputs *inputs)
{
    vec_free(&inputs->programs);
    vec_free(&inputs->profiles);
    u64_map_free(&inputs->seen);
    arena_free(&inputs->arena);
}

static pk_error *read_status(struct entry *entry)
{
    struct os_status status;
    TRY(os_check(os_stat(entry->file.path, &status), entry->file.path, "read it"));
    entry->kind = status.kind;
    entry->file.identity = hash_pair(status.identity.device, status.identity.inode);
    entry->file.modified = status.modified;
    return NULL;
}

/* Both binary formats start with a magic number, and then a word whose top bits are the flags. */
static enum content judge_profile(struct entry *entry, struct str start)
{
    entry->file.is_raw = is_raw_profile(start);
    if (start.size < 2 * sizeof(uint64_t) || !(entry->file.is_raw || is_indexed_profile(start)))
        return entry->file.is_raw ? PROFILE : OTHER;
    uint64_t version = load_u64(start.data + sizeof(uint64_t));
    bool is_big_endian = entry->file.is_raw && (uint8_t)start.data[0] == UINT8_MAX;
    return (is_big_endian ? __builtin_bswap64(version) : version) & PK_INSTR_IR ? PGO_PROFILE
                                                                                : PROFILE;
}

/* This reads through compression, and takes text profiles. */
static pk_error *judge_any_profile(struct entry *entry)
{
    SCOPED(input_file_close) struct input_file file = {0};
    pk_kind kind;
    TRY(input_file_open_start(&file, &(pk_input){.path = entry->file.path}));
    TRY(identify_input(&file, &kind));
    if (kind == PK_KIND_INSTR && !(entry->content = judge_profile(entry, input_file_head(&file))))
        entry->content = PROFILE;
    return NULL;
}

/* A file of separate debug info has the mapping too, but not the functions' names. */
static pk_error *read_build_id(struct entry *entry, struct arena *arena)
{
    SCOPED(container_close) struct container container = {0};
    SCOPED(object_close) struct object object = {0};
    TRY(container_open(&container, &(pk_input){.path = entry->file.path}));
    if (container.is_archive || container.is_universal)
        return NULL;
    TRY(container_open_member(&container, 0, &object));
    const struct object_section *names = object_find_role(&object, ROLE_NAMES);
    if (names && !names->file_size && !entry->file.is_named)
        entry->content = OTHER;
    entry->file.build_id = (struct str){
        arena_copy(arena, object.build_id.data, object.build_id.size), object.build_id.size};
    TRY_ALLOC(entry->file.build_id.data);
    return NULL;
}

/* Also objects and archives. */
static bool may_be_program(struct str start)
{
    return object_format_of(start) != OBJECT_NONE || is_universal_file(start) ||
           str_starts_with(start, STR("!<"));
}

static bool leads_elsewhere(const char *directory)
{
    AUTO_FREE char *above = os_format("%s/..", directory);
    AUTO_FREE char *parent =
        os_format("%.*s.", (int)(os_base_name(directory) - directory), directory);
    return !above || !parent || !os_is_same_file(above, parent);
}

static pk_error *examine(struct entry *entry, unsigned wanted, struct arena *arena)
{
    const char *path = entry->file.path;
    if (entry->kind != OS_REGULAR) {
        /* A link may dangle, and one to a directory may lead out of the tree or in a circle. */
        bool may_be_link = entry->kind == OS_UNKNOWN;
        pk_error_free(read_status(entry));
        if (entry->kind == OS_DIRECTORY && !(may_be_link && leads_elsewhere(path)))
            entry->content = DIRECTORY;
        if (entry->kind != OS_REGULAR)
            return NULL;
    }
    char bytes[OBJECT_START_SIZE];
    struct str start = {bytes, sizeof bytes};
    struct str name = str_of(os_base_name(path));
    TRY(read_file_start(path, bytes, &start.size));
    bool is_program = false;
    if (object_may_be_linked(start) || is_universal_file(start))
        TRY(program_has_role(path, ROLE_COVMAP, &is_program));
    if (is_program) {
        entry->content = PROGRAM;
        TRY(read_build_id(entry, arena));
    } else if (wanted & PROFILES && !(entry->content = judge_profile(entry, start))) {
        if (!start.size && str_ends_with(name, STR(".profraw")))
            entry->content = EMPTY_PROFILE;
        else if (str_contains(name, STR(".profraw.")) || str_contains(name, STR(".profdata.")))
            TRY(judge_any_profile(entry));
    }
    return entry->content ? read_status(entry) : NULL;
}

static pk_error *examine_range(void *context, size_t begin, size_t end, unsigned worker)
{
    struct search *job = context;
    for (struct entry *entry = job->entries.items + begin; begin++ < end; entry++)
        entry->failure = examine(entry, job->wanted, per_worker_at(&job->arenas, worker));
    return NULL;
}

static pk_error *is_new(struct inputs *inputs, const struct found_file *file, bool *is_first)
{
    uint64_t *times = u64_map_insert(&inputs->seen, file->identity, 0);
    TRY_ALLOC(times);
    *is_first = !(*times)++;
    return NULL;
}

typedef VEC(const char *) path_list;

static pk_error *take(struct inputs *inputs, struct entry entry, path_list *directories)
{
    bool is_first = false;
    if (entry.content != OTHER && entry.content != PGO_PROFILE)
        TRY(is_new(inputs, &entry.file, &is_first));
    if (!is_first)
        return NULL;
    const char *path = arena_string(&inputs->arena, entry.file.path, strlen(entry.file.path));
    TRY_ALLOC(entry.file.path = path);
    if (entry.content == EMPTY_PROFILE)
        inputs->empty_profiles++;
    else if (entry.content == DIRECTORY)
        TRY_ALLOC(vec_push(directories, path));
    else
        TRY_ALLOC(entry.content == PROGRAM ? vec_push(&inputs->programs, entry.file)
                                           : vec_push(&inputs->profiles, entry.file));
    return NULL;
}

/* What cannot be read is worth a warning only where the user has asked for all that is there. */
static pk_error *pass_over(const struct search *job, pk_error *failure)
{
    if (!failure || error_is_shortage(failure))
        return failure;
    if (job->wanted & PROGRAMS && pk_error_code(failure) != PK_NOT_FOUND)
        return warn(job->env, error_as_loss(error_note(failure, "it is left out")));
    pk_error_free(failure);
    return NULL;
}

static pk_error *take_entries(struct search *job, struct inputs *inputs, path_list *directories)
{
    pk_error *error =
        parallel_ranges(job->env, job->entries.count, FILES_PER_TASK, examine_range, job);
    for (size_t i = 0; i < job->entries.count; i++) {
        struct entry *entry = &job->entries.items[i];
        if (error)
            pk_error_free(entry->failure);
        else
            error =
                entry->failure ? pass_over(job, entry->failure) : take(inputs, *entry, directories);
    }
    job->entries.count = 0;
    return error;
}

/* CMake and Meson keep the programs that they tried the compiler with. A collection's files
 * overlap. */
static bool is_passed_over(const struct os_entry *entry)
{
    return strcmp(entry->name, ".git") == 0 || strcmp(entry->name, "CMakeFiles") == 0 ||
           strcmp(entry->name, "meson-private") == 0 ||
           str_ends_with(str_of(entry->name), STR(".collect"));
}

static pk_error *list(struct search *job, const char *directory, struct arena *paths)
{
    SCOPED(os_listing_free) struct os_listing listing = {0};
    TRY(pass_over(
        job, os_check(os_list_directory(directory, &listing), directory, "list the directory")));
    struct str lead = strcmp(directory, ".") == 0 ? STR("") : str_of(directory);
    bool needs_slash = lead.size && !os_is_separator(lead.data[lead.size - 1]);
    for (const struct os_entry *entry = listing.entries;
         entry && entry < listing.entries + listing.count; entry++) {
        if (is_passed_over(entry))
            continue;
        size_t size = strlen(entry->name) + 1;
        char *path = ARENA_ARRAY(paths, char, lead.size + 1 + size);
        TRY_ALLOC(path &&
                  vec_push(&job->entries, (struct entry){.file.path = path, .kind = entry->kind}));
        put_bytes(put_bytes(put_bytes(path, lead.data, lead.size), "/", needs_slash), entry->name,
                  size);
    }
    return NULL;
}

static pk_error *walk(struct search *job, struct inputs *inputs, struct entry top)
{
    AUTO_FREE path_list directories = {0};
    SCOPED(arena_free) struct arena paths = {0};
    TRY(take(inputs, top, &directories));
    for (size_t next = 0; next < directories.count; arena_reset(&paths)) {
        for (size_t end = directories.count; next < end && job->entries.count < MOST_FILES_AT_ONCE;)
            TRY(list(job, directories.items[next++], &paths));
        TRY(take_entries(job, inputs, &directories));
    }
    return NULL;
}

static pk_error *search(const pk_env *env, struct inputs *inputs, struct entry top, unsigned wanted)
{
    struct search job = {.env = env, .wanted = wanted};
    TRY_ALLOC(per_worker_reserve(&job.arenas, env));
    pk_error *error = top.content ? NULL : pass_over(&job, examine(&top, wanted, &inputs->arena));
    if (!error)
        error = walk(&job, inputs, top);
    FOR_EACH_WORKER (arena, &job.arenas)
        arena_adopt(&inputs->arena, arena);
    per_worker_free(&job.arenas, (void));
    vec_free(&job.entries);
    return error;
}

pk_error *inputs_search(const pk_env *env, struct inputs *inputs, const char *path)
{
    struct entry top = {.file.path = path};
    pk_error_free(read_status(&top));
    return top.kind ? search(env, inputs, top, 0) : NULL;
}

static pk_error *examine_named(struct entry *entry, struct arena *arena)
{
    const char *path = entry->file.path;
    if (entry->kind != OS_REGULAR)
        return error_in_file(error_remedy(error_new(PK_UNSUPPORTED, "it is no file or directory"),
                                          "save its content to a file"),
                             path);
    char bytes[OBJECT_START_SIZE];
    struct str start = {bytes, sizeof bytes};
    TRY(read_file_start(path, bytes, &start.size));
    if (may_be_program(start)) {
        entry->content = PROGRAM;
        return read_build_id(entry, arena);
    }
    entry->content = start.size ? OTHER : EMPTY_PROFILE;
    TRY(judge_any_profile(entry));
    if (entry->content == PGO_PROFILE)
        return error_in_file(
            error_remedy(error_new(PK_INCOMPATIBLE, "it is a profile for PGO, not for coverage"),
                         "build with -fprofile-instr-generate -fcoverage-mapping"),
            path);
    if (entry->content)
        return NULL;
    return error_in_file(
        error_remedy(error_new(PK_UNRECOGNIZED, "it is neither a program nor a coverage profile"),
                     "to choose sources, set " SETTING(include) "; a command to run follows --"),
        path);
}

bool pk_cov_is_input(const char *path)
{
    char bytes[OBJECT_START_SIZE];
    struct str start = {bytes, sizeof bytes};
    if (!os_is_regular_file(path))
        return false;
    pk_error *error = read_file_start(path, bytes, &start.size);
    bool is_input = !error && (may_be_program(start) || judge_profile(&(struct entry){0}, start));
    pk_error_free(error);
    return is_input;
}

pk_error *inputs_add(const pk_env *env, struct inputs *inputs, const char *path, unsigned wanted)
{
    struct entry top = {.file = {.path = path, .is_named = true}};
    TRY(error_note(read_status(&top), "a command to run goes after --"));
    if (top.kind != OS_DIRECTORY)
        TRY(examine_named(&top, &inputs->arena));
    return search(env, inputs, top, wanted);
}
