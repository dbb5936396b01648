#include "dwarf/debug_info.h"

#include "dwarf/debug_search.h"
#include "dwarf/entries.h"
#include "os/file.h"

#include <dwarf.h>

struct debug_worker {
    struct dwarf_handle main, supplement, split;
    const struct debug_sections *split_sections; /* those that `split` shows */
    struct arena arena;
    bool was_cut_off;
};

pk_error *debug_info_run(struct debug_info *info, parallel_task *task, void *context, size_t index,
                         unsigned worker)
{
    struct debug_worker *own = &info->workers[worker];
    return own->was_cut_off ? error_no_memory()
                            : dwarf_run(task, context, index, worker, &own->was_cut_off);
}

static pk_error *main_dwarf(struct debug_info *info, unsigned worker, Dwarf **dwarf)
{
    struct dwarf_handle *handle = &info->workers[worker].main;
    struct dwarf_handle *supplement = &info->workers[worker].supplement;
    if (!handle->dwarf) {
        dwarf_handle_close(handle);
        dwarf_handle_close(supplement);
        if (info->supplement.of[DEBUG_LINE].size)
            TRY(dwarf_handle_open(supplement, &info->supplement));
        TRY(dwarf_handle_open(handle, &info->sections));
        if (supplement->dwarf)
            dwarf_setalt(handle->dwarf, supplement->dwarf);
    }
    *dwarf = handle->dwarf;
    return NULL;
}

static Dwarf_Attribute *either_attribute(Dwarf_Die *entry, unsigned standard, unsigned gnu,
                                         Dwarf_Attribute *found)
{
    return dwarf_attr(entry, standard, found) ? found : dwarf_attr(entry, gnu, found);
}

static uint64_t number_or(Dwarf_Attribute *attribute, uint64_t fallback)
{
    Dwarf_Word value;
    return attribute && dwarf_formudata(attribute, &value) == 0 ? value : fallback;
}

static struct debug_unit describe_unit(Dwarf_CU *cu, Dwarf_Die *root)
{
    struct debug_unit unit = {.root = dwarf_dieoffset(root)};
    Dwarf_Attribute at;
    dwarf_cu_info(cu, &unit.version, NULL, NULL, NULL, &unit.split_id, &unit.address_size,
                  &unit.offset_size);
    unit.split_name =
        dwarf_formstring(either_attribute(root, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &at));
    unit.name = dwarf_diename(root);
    unit.directory = dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &at));
    unit.line_table = number_or(dwarf_attr(root, DW_AT_stmt_list, &at), NO_LINE_TABLE);
    unit.address_base =
        number_or(either_attribute(root, DW_AT_addr_base, DW_AT_GNU_addr_base, &at), 0);
    unit.ranges_base =
        number_or(either_attribute(root, DW_AT_rnglists_base, DW_AT_GNU_ranges_base, &at), 0);
    unit.is_assembly = dwarf_srclang(root) == DW_LANG_Mips_Assembler;
    if (dwarf_formaddr(dwarf_attr(root, DW_AT_low_pc, &at), &unit.base_address))
        unit.base_address = 0;
    return unit;
}

static pk_error *list_units(void *context, size_t index, unsigned worker)
{
    struct debug_info *info = context;
    Dwarf *dwarf;
    TRY(main_dwarf(info, worker, &dwarf));
    Dwarf_CU *cu = NULL;
    Dwarf_Die root;
    uint8_t type;
    int status;
    while ((status = dwarf_get_units(dwarf, cu, &cu, NULL, &type, &root, NULL)) == 0) {
        if (type == DW_UT_type || !root.addr)
            continue;
        struct debug_unit unit = describe_unit(cu, &root);
        unit.sections = unit.split_name ? NULL : &info->sections;
        TRY_ALLOC(vec_push(&info->units, unit));
    }
    return status < 0 ? dwarf_failure() : NULL;
}

static pk_error *read_split_file(const pk_env *env, const char *path, struct arena *arena,
                                 struct debug_sections *sections)
{
    SCOPED(object_close) struct object file = {0};
    TRY(object_open(&file, &(const pk_input){.path = path}));
    return debug_sections_read(env, &file, true, arena, sections);
}

/* The root of the split unit with this id; its addr is NULL if there is none. */
static Dwarf_Die find_split_root(Dwarf *dwarf, uint64_t id)
{
    Dwarf_Die root;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &root, NULL) == 0;) {
        uint64_t found;
        if (dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &found, NULL, NULL) == 0 && found == id)
            return root;
    }
    return (Dwarf_Die){0};
}

static pk_error *split_dwarf(struct debug_worker *worker, const struct debug_sections *sections)
{
    if (worker->split_sections == sections)
        return NULL;
    worker->split_sections = NULL;
    dwarf_handle_close(&worker->split);
    TRY(dwarf_handle_open(&worker->split, sections));
    worker->split_sections = sections;
    return NULL;
}

struct split_loading {
    struct debug_info *info;
    const char *binary_path;
};

static pk_error *read_split_unit(void *context, size_t index, unsigned worker)
{
    const struct split_loading *job = context;
    struct debug_unit *unit = &job->info->units.items[index];
    struct debug_worker *own = &job->info->workers[worker];
    if (!unit->split_name)
        return NULL;
    struct debug_sections *sections =
        arena_copy(&own->arena, &job->info->package, sizeof *sections);
    TRY_ALLOC(sections);
    if (!debug_sections_select_unit(sections, unit->split_id)) {
        SCOPED(buffer_free) struct buffer path = {0};
        if (!find_split_file(job->binary_path, unit->directory, unit->split_name, &path))
            return buffer_check(&path);
        TRY(read_split_file(&ONE_THREAD, path.data, &own->arena, sections));
    }
    if (!sections->of[DEBUG_INFO].size)
        return NULL;
    /* Without its skeleton, libdw counts a unit's address indices from the start of the section. */
    struct str addresses = job->info->sections.of[DEBUG_ADDR];
    sections->of[DEBUG_ADDR] = str_from(addresses, MIN(unit->address_base, addresses.size));
    sections->of[DEBUG_RANGES] = job->info->sections.of[DEBUG_RANGES];
    TRY(split_dwarf(own, sections));
    Dwarf_Die root = find_split_root(own->split.dwarf, unit->split_id);
    if (!root.addr)
        return NULL;
    unit->name = dwarf_diename(&root);
    unit->sections = sections;
    unit->address_base = 0;
    if (unit->version >= 5) /* the size of the header of .debug_rnglists.dwo */
        unit->ranges_base = unit->offset_size == 8 ? 20 : 12;
    return NULL;
}

static pk_error *load_split_unit(void *context, size_t index, unsigned worker)
{
    const struct split_loading *job = context;
    return debug_info_run(job->info, read_split_unit, context, index, worker);
}

static pk_error *warn_of_missing_units(const pk_env *env, const struct debug_info *info)
{
    size_t missing = 0;
    const char *example = NULL;
    for (size_t i = 0; i < info->units.count; i++)
        if (!info->units.items[i].sections && !missing++)
            example = info->units.items[i].split_name;
    if (!missing)
        return NULL;
    pk_error *warning = error_new(PK_NOT_FOUND,
                                  "DWO debug information was not loaded for %zu modules: %s is "
                                  "missing or from another build",
                                  missing, example);
    return warn(env, error_remedy(warning, "check the .o, .dwo or .dwp path"));
}

static pk_error *load_split_units(const pk_env *env, struct debug_info *info,
                                  const char *binary_path, const char *package)
{
    SCOPED(buffer_free) struct buffer beside = {0};
    buffer_printf(&beside, "%s.dwp%c", binary_path, 0);
    TRY(buffer_check(&beside));
    if (package || os_exists(beside.data))
        TRY(read_split_file(env, package ? package : beside.data, &info->arena, &info->package));
    struct split_loading job = {info, binary_path};
    TRY(parallel_for(env, info->units.count, load_split_unit, &job));
    return warn_of_missing_units(env, info);
}

static pk_error *read_supplement(const pk_env *env, struct debug_info *info)
{
    SCOPED(object_close) struct object file = {0};
    TRY(open_supplementary_file(info->object, &file));
    if (!file.format)
        return NULL;
    TRY(debug_sections_read(env, &file, false, &info->arena, &info->supplement));
    /* It may hold only strings, which libdw would refuse. Its lines are never read. */
    info->supplement.of[DEBUG_LINE] = STR("none");
    return NULL;
}

static pk_error *load_units(const pk_env *env, struct debug_info *info, const char *binary_path,
                            const char *package)
{
    TRY(debug_sections_read(env, info->object, false, &info->arena, &info->sections));
    TRY(read_supplement(env, info));
    TRY(debug_info_run(info, list_units, info, 0, 0));
    for (size_t i = 0; i < info->units.count; i++)
        if (info->units.items[i].split_name)
            return load_split_units(env, info, binary_path, package);
    return NULL;
}

pk_error *debug_info_open(const pk_env *env, struct debug_info *info, const struct object *binary,
                          struct debug_files files)
{
    *info = (struct debug_info){.object = binary};
    TRY_ALLOC(info->workers = NEW_ZEROED(struct debug_worker, parallel_workers(env)));
    info->worker_count = parallel_workers(env);
    if (files.separate || !object_has_debug_info(binary))
        TRY(open_separate_debug_file(binary, files.separate, &info->separate));
    elf_version(EV_CURRENT);
    if (info->separate.format)
        info->object = &info->separate;
    if (!object_has_debug_info(info->object))
        return NULL;
    return error_in_file(load_units(env, info, binary->path, files.package), info->object->path);
}

void debug_info_close(struct debug_info *info)
{
    for (unsigned i = 0; i < info->worker_count; i++) {
        struct debug_worker *worker = &info->workers[i];
        /* libdw may have lost its list of blocks if a second thread was cut off in a handle. */
        if (info->worker_count > 1 && worker->was_cut_off)
            worker->main.dwarf = worker->supplement.dwarf = worker->split.dwarf = NULL;
        dwarf_handle_close(&worker->main);
        dwarf_handle_close(&worker->supplement);
        dwarf_handle_close(&worker->split);
        arena_free(&worker->arena);
    }
    free(info->workers);
    vec_free(&info->units);
    arena_free(&info->arena);
    object_close(&info->separate);
    *info = (struct debug_info){0};
}

pk_error *debug_info_entry(struct debug_info *info, unsigned worker, size_t unit, uint64_t offset,
                           Dwarf_Die *entry)
{
    const struct debug_unit *wanted = &info->units.items[unit];
    Dwarf *dwarf;
    if (wanted->split_name && wanted->sections) {
        TRY(split_dwarf(&info->workers[worker], wanted->sections));
        dwarf = info->workers[worker].split.dwarf;
        if (!offset) {
            *entry = find_split_root(dwarf, wanted->split_id);
            return entry->addr ? NULL : dwarf_failure();
        }
    } else {
        TRY(main_dwarf(info, worker, &dwarf));
    }
    return dwarf_offdie(dwarf, offset ? offset : wanted->root, entry) ? NULL : dwarf_failure();
}

struct entry_walk entry_walk_start(const struct debug_info *info, size_t unit, Dwarf_Die first)
{
    struct cursor in = debug_section_at(info->units.items[unit].sections, DEBUG_INFO,
                                        dwarf_dieoffset(&first) - dwarf_cuoffset(&first));
    debug_unit_enter(&in);
    return (struct entry_walk){first, .unit_end = in.data + in.size};
}

/*
 * dwarf_siblingof() on a parent would scan its children again. On a last child it tells where the
 * list ends, and the parent's sibling starts right after that.
 */
bool entry_walk_next(struct entry_walk *walk)
{
    Dwarf_Die next;
    int status = dwarf_child(&walk->entry, &next);
    if (status == 0)
        walk->depth++;
    else if (status > 0 && walk->depth)
        status = dwarf_siblingof(&walk->entry, &next);
    walk->failed = status < 0;
    if (status == 0)
        walk->entry = next;
    if (status <= 0 || !walk->depth || !next.addr)
        return status == 0;
    uint8_t *at = next.addr;
    for (; at < walk->unit_end && !*at && walk->depth; at++)
        walk->depth--;
    walk->entry = (Dwarf_Die){.addr = at, .cu = walk->entry.cu};
    return walk->depth && at < walk->unit_end;
}
