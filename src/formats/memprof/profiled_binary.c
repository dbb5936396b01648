#include "formats/memprof/profiled_binary.h"

#include "base/md5.h"
#include "base/per_worker.h"
#include "dwarf/file_table.h"
#include "symbol/name.h"

enum { ADDRESSES_PER_TASK = 512, MAX_CODE_SEGMENTS = 16 };

#define NO_ADDRESS UINT64_MAX

pk_error *profiled_binary_open(struct profiled_binary *binary, const pk_env *env, const char *path)
{
    *binary = (struct profiled_binary){.env = env ? *env : (pk_env){0}};
    TRY(object_open(&binary->object, &(pk_input){.path = path}));
    if (!binary->object.build_id.size)
        return error_headline(error_new(PK_INCOMPATIBLE, "link it with -Wl,--build-id"),
                              "No build id found in binary %s", path);
    TRY(debug_info_open(env, &binary->debug_info, &binary->object, (struct debug_files){0}));
    return symbolizer_open(env, &binary->symbolizer, &binary->debug_info);
}

void profiled_binary_close(struct profiled_binary *binary)
{
    symbolizer_close(&binary->symbolizer);
    debug_info_close(&binary->debug_info);
    object_close(&binary->object);
    u64_map_free(&binary->place_of_address);
    vec_free(&binary->places);
    arena_free(&binary->arena);
}

pk_error *profiled_binary_missing(const struct raw_memprof *raw)
{
    SCOPED(buffer_free) struct buffer ids = {0};
    for (size_t i = 0; i < raw->segments.count; i++) {
        struct str id = raw->segments.items[i].build_id;
        if (i && str_equal(id, raw->segments.items[i - 1].build_id))
            continue;
        buffer_c_str(&ids, id.size ? "\n BuildId: " : "\n BuildId: <None>");
        buffer_hex(&ids, id.data, id.size);
    }
    buffer_char(&ids, '\0');
    TRY(buffer_check(&ids));
    pk_error *error = error_new(PK_INVALID_ARGUMENT, "name it with " SETTING(profiled_binary));
    error = error_headline(error, "Path to profiled binary is empty, expected binary with one of "
                                  "the following build ids");
    return error_sequel(error, ids.data);
}

static pk_error *wrong_binary(const struct object *object, const struct raw_memprof *raw)
{
    /* The runtime lists the main program first. */
    struct str wanted = raw->segments.count ? raw->segments.items[0].build_id : STR("");
    SCOPED(buffer_free) struct buffer cause = {0};
    buffer_c_str(&cause, "it has build id ");
    buffer_hex(&cause, object->build_id.data, object->build_id.size);
    buffer_c_str(&cause, wanted.size ? ", the profiled program " : ", the profiled program none");
    buffer_hex(&cause, wanted.data, wanted.size);
    TRY(buffer_check(&cause));
    pk_error *error = error_new(PK_INCOMPATIBLE, "%.*s", STR_ARG(buffer_text(&cause)));
    error =
        error_headline(error, "No matching executable segments found in binary %s", object->path);
    return error_remedy(error, "give the build that wrote this profile");
}

/* Where the binary's code lay in one process. */
struct layout {
    size_t count;
    struct {
        uint64_t start, end, linked_at;
    } segments[MAX_CODE_SEGMENTS];
};

/* The runtime lists an object's executable segments in the order of its program headers. */
static pk_error *find_layout(const struct object *object, const struct raw_memprof *raw,
                             struct layout *layout)
{
    layout->count = 0;
    size_t header = 0;
    for (size_t i = 0; i < raw->segments.count; i++) {
        const struct raw_segment *segment = &raw->segments.items[i];
        if (!str_equal(segment->build_id, object->build_id))
            continue;
        while (header < object->segments.count && !object->segments.items[header].is_code)
            header++;
        if (header == object->segments.count || layout->count == MAX_CODE_SEGMENTS)
            return error_new(PK_MALFORMED, "it lists too many executable segments for %s",
                             object->path);
        layout->segments[layout->count].start = segment->start;
        layout->segments[layout->count].end = segment->end;
        layout->segments[layout->count++].linked_at = object->segments.items[header++].address;
    }
    return layout->count ? NULL : wrong_binary(object, raw);
}

static uint64_t linked_address(const struct layout *layout, uint64_t address)
{
    for (size_t i = 0; i < layout->count; i++)
        if (address > layout->segments[i].start && address <= layout->segments[i].end)
            return address - layout->segments[i].start + layout->segments[i].linked_at;
    return NO_ADDRESS;
}

struct resolving {
    struct profiled_binary *binary;
    const struct keyed *addresses; /* each with its index among the places */
    PER_WORKER(struct arena) arenas;
};

/* The allocator's interceptors, in a runtime with debug info, top every stack. */
static pk_error *is_in_runtime(struct debug_info *info, const struct inline_stack *stack,
                               bool *found)
{
    const char *unit = info->units.items[stack->unit].name;
    *found = false;
    if (!unit || !strstr(unit, "memprof_"))
        return NULL;
    SCOPED(file_table_free) struct file_table table = {0};
    TRY(file_table_read(&table, info, stack->unit));
    if (stack->file >= table.files.count)
        return NULL;
    struct str file = table.files.items[stack->file].name;
    *found = str_ends_with(file, STR("memprof_malloc_linux.cpp")) ||
             str_ends_with(file, STR("memprof_interceptors.cpp")) ||
             str_ends_with(file, STR("memprof_new_delete.cpp"));
    return NULL;
}

static pk_error *resolve(struct resolving *job, unsigned worker, struct keyed address,
                         struct inline_stack *stack)
{
    TRY(symbolizer_stack(&job->binary->symbolizer, worker, address.key, stack));
    size_t count = stack->frames.count;
    bool is_dropped = !count || !stack->frames.items[0].name;
    if (!is_dropped)
        TRY(is_in_runtime(&job->binary->debug_info, stack, &is_dropped));
    if (is_dropped)
        return NULL;
    struct named_frame *frames =
        ARENA_ARRAY(per_worker_at(&job->arenas, worker), struct named_frame, count);
    TRY_ALLOC(frames);
    for (size_t i = 0; i < count; i++) {
        const struct source_frame *found = &stack->frames.items[i];
        struct str name = strip_clone_suffixes(str_of(found->name ? found->name : "<invalid>"));
        frames[i] = (struct named_frame){
            {md5_key(name), found->line - found->start_line, found->column, i + 1 < count}, name};
    }
    job->binary->places.items[address.value] = (struct place){frames, count};
    return NULL;
}

static pk_error *resolve_range(void *context, size_t begin, size_t end, unsigned worker)
{
    struct resolving *job = context;
    struct inline_stack stack = {0};
    pk_error *error = NULL;
    for (size_t i = begin; i < end && !error; i++)
        error = resolve(job, worker, job->addresses[i], &stack);
    vec_free(&stack.frames);
    return error;
}

/* The addresses are remembered only once all have their places. */
static pk_error *resolve_all(struct profiled_binary *binary, struct keyed *addresses, size_t count)
{
    TRY_ALLOC(sort_keyed(addresses, count));
    struct resolving job = {.binary = binary, .addresses = addresses};
    TRY_ALLOC(per_worker_reserve(&job.arenas, &binary->env));
    pk_error *error = parallel_ranges(&binary->env, count, ADDRESSES_PER_TASK, resolve_range, &job);
    FOR_EACH_WORKER (arena, &job.arenas)
        arena_adopt(&binary->arena, arena);
    per_worker_free(&job.arenas, (void));
    TRY(error);
    for (size_t i = 0; i < count; i++)
        TRY_ALLOC(u64_map_insert(&binary->place_of_address, addresses[i].key, addresses[i].value));
    return NULL;
}

/* False if some addresses are yet to be resolved. */
static bool recall_places(const struct profiled_binary *binary, const struct layout *layout,
                          const struct u64_map *addresses, struct place *places)
{
    for (size_t i = 0; i < addresses->entries.count; i++) {
        uint64_t address = linked_address(layout, addresses->entries.items[i].key);
        const uint64_t *index = u64_map_find(&binary->place_of_address, address);
        if (!index && address != NO_ADDRESS)
            return false;
        places[i] = index ? binary->places.items[*index] : (struct place){0};
    }
    return true;
}

static pk_error *learn_places(struct profiled_binary *binary, const struct layout *layout,
                              const struct u64_map *addresses)
{
    AUTO_FREE VEC(struct keyed) unknown = {0};
    for (size_t i = 0; i < addresses->entries.count; i++) {
        uint64_t address = linked_address(layout, addresses->entries.items[i].key);
        if (address != NO_ADDRESS && !u64_map_find(&binary->place_of_address, address))
            TRY_ALLOC(vec_push(&unknown, (struct keyed){address, binary->places.count}) &&
                      vec_push(&binary->places, (struct place){0}));
    }
    return resolve_all(binary, unknown.items, unknown.count);
}

pk_error *profiled_binary_places(struct profiled_binary *binary, const struct raw_memprof *raw,
                                 const struct u64_map *addresses, struct place *places)
{
    struct layout layout;
    TRY(find_layout(&binary->object, raw, &layout));
    for (;;) {
        os_read_lock(&binary->lock);
        bool has_all = recall_places(binary, &layout, addresses, places);
        os_read_unlock(&binary->lock);
        if (has_all)
            return NULL;
        os_write_lock(&binary->lock);
        pk_error *error = learn_places(binary, &layout, addresses);
        os_write_unlock(&binary->lock);
        TRY(error);
    }
}
