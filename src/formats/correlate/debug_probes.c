/* In debug info, a function's counters are a local variable with three annotations. */
#include "base/cursor.h"
#include "base/md5.h"
#include "base/parallel.h"
#include "base/yaml_text.h"
#include "formats/correlate/reader.h"

#include <dwarf.h>
#include <inttypes.h>

enum { TAG_ANNOTATION = 0x6000, MAX_FUNCTION_NESTING = 64 };

struct maybe {
    uint64_t value;
    bool is_set;
};

struct probe {
    const char *name; /* or NULL */
    struct maybe hash, counter_count, address;
    bool has_code;
    Dwarf_Die function;
};

struct probe_list {
    _Alignas(64) VEC(struct probe) probes;
};

struct scan {
    struct correlation_reader *reader;
    struct buffer *yaml;
    struct probe_list workers[MAX_WORKERS];
};

static struct maybe address_at(const struct debug_unit *unit, struct cursor in)
{
    in.big_endian = unit->sections->big_endian;
    uint64_t address = unit->address_size == sizeof address ? cursor_u64(&in) : cursor_u32(&in);
    return (struct maybe){address, !in.failed};
}

/* libdw would keep every expression that it decodes, and cannot see a split unit's addresses. */
static struct maybe variable_address(const struct debug_unit *unit, Dwarf_Die *variable)
{
    Dwarf_Attribute location;
    Dwarf_Block block;
    if (!dwarf_attr(variable, DW_AT_location, &location) || dwarf_formblock(&location, &block))
        return (struct maybe){0};
    struct cursor in = cursor_over(block.data, block.length);
    uint8_t operation = cursor_u8(&in);
    if (operation == DW_OP_addr)
        return address_at(unit, in);
    if (operation != DW_OP_addrx && operation != DW_OP_GNU_addr_index)
        return (struct maybe){0};
    struct str table = unit->sections->of[DEBUG_ADDR];
    struct cursor entry = cursor_over(table.data, table.size);
    cursor_seek(&entry, unit->address_base);
    cursor_take(&entry, cursor_uleb(&in), unit->address_size);
    return address_at(unit, entry);
}

static struct maybe number_of(Dwarf_Attribute *attribute)
{
    Dwarf_Word value = 0;
    bool is_set = dwarf_formudata(attribute, &value) == 0;
    return (struct maybe){value, is_set};
}

static void read_annotation(Dwarf_Die *annotation, struct probe *probe)
{
    Dwarf_Attribute name, value;
    const char *key = dwarf_formstring(dwarf_attr(annotation, DW_AT_name, &name));
    if (!key || !dwarf_attr(annotation, DW_AT_const_value, &value))
        return;
    if (strcmp(key, "Function Name") == 0)
        probe->name = dwarf_formstring(&value);
    else if (strcmp(key, "CFG Hash") == 0)
        probe->hash = number_of(&value);
    else if (strcmp(key, "Num Counters") == 0)
        probe->counter_count = number_of(&value);
}

static bool is_probe(Dwarf_Die *variable)
{
    const char *name = dwarf_haschildren(variable) > 0 ? dwarf_diename(variable) : NULL;
    return name && str_starts_with(str_of(name), STR("__profc_"));
}

/* The functions around the current entry, innermost last. */
struct open_functions {
    struct entry_walk items[MAX_FUNCTION_NESTING];
    size_t count;
};

static pk_error *scan_unit(void *context, size_t index, unsigned worker)
{
    struct scan *scan = context;
    struct debug_info *info = &scan->reader->debug_info;
    const struct debug_unit *unit = &info->units.items[index];
    struct probe_list *list = &scan->workers[worker];
    list->probes.count = 0;
    if (!unit->sections)
        return NULL;
    Dwarf_Die root;
    TRY(debug_info_entry(info, worker, index, 0, &root));
    struct open_functions open = {0};
    size_t probe_depth = SIZE_MAX;
    struct entry_walk walk = entry_walk_start(info, index, root);
    while (entry_walk_next(&walk)) {
        while (open.count && open.items[open.count - 1].depth >= walk.depth)
            open.count--;
        if (walk.depth <= probe_depth)
            probe_depth = SIZE_MAX;
        int tag = dwarf_tag(&walk.entry);
        if (tag == DW_TAG_subprogram) {
            if (open.count == MAX_FUNCTION_NESTING)
                return error_new(PK_LIMIT, "functions nest more than %d deep",
                                 MAX_FUNCTION_NESTING);
            open.items[open.count++] = walk;
        } else if (tag == TAG_ANNOTATION && probe_depth != SIZE_MAX) {
            read_annotation(&walk.entry, &list->probes.items[list->probes.count - 1]);
        } else if (tag == DW_TAG_variable && open.count && is_probe(&walk.entry)) {
            Dwarf_Die *function = &open.items[open.count - 1].entry;
            struct probe probe = {.address = variable_address(unit, &walk.entry),
                                  .has_code = dwarf_hasattr(function, DW_AT_low_pc) ||
                                              dwarf_hasattr(function, DW_AT_ranges),
                                  .function = *function};
            TRY_ALLOC(vec_push(&list->probes, probe));
            probe_depth = walk.depth;
        }
    }
    return walk.failed ? dwarf_failure() : NULL;
}

/* As it was given to the compiler: without the folder that the compiler ran in. */
static struct str source_file(struct debug_info *info, unsigned worker, size_t unit,
                              Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    struct maybe file = number_of(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute));
    const char *path =
        file.is_set ? debug_info_file_name(info, worker, unit, (uint32_t)file.value) : NULL;
    if (!path)
        return STR("");
    Dwarf_Die root;
    const char *main_file = dwarf_diename(dwarf_diecu(function, &root, NULL, NULL));
    const char *directory = info->units.items[unit].directory;
    struct str relative = str_of(path);
    bool is_inside = directory && !(main_file && strcmp(main_file, path) == 0) &&
                     str_skip(&relative, str_of(directory)) && str_skip(&relative, STR("/"));
    return is_inside ? relative : str_of(path);
}

static void describe(struct scan *scan, unsigned worker, size_t unit, struct probe *probe)
{
    static const char indent[] = "    ";
    struct buffer *to = scan->yaml;
    Dwarf_Attribute attribute;
    yaml_string_line(to, "  - ", STR("Function Name"), str_of(probe->name));
    const char *linkage_name =
        dwarf_formstring(dwarf_attr_integrate(&probe->function, DW_AT_linkage_name, &attribute));
    if (linkage_name || (linkage_name = dwarf_diename(&probe->function)))
        yaml_string_line(to, indent, STR("Linkage Name"), str_of(linkage_name));
    yaml_key(to, indent, STR("CFG Hash"));
    yaml_hex(to, probe->hash.value, true);
    yaml_key(to, "\n    ", STR("Counter Offset"));
    yaml_hex(to, probe->address.value - scan->reader->counters_address, true);
    yaml_number_line(to, "\n    ", STR("Num Counters"), probe->counter_count.value);
    struct str file = source_file(&scan->reader->debug_info, worker, unit, &probe->function);
    if (file.size)
        yaml_string_line(to, indent, STR("File"), file);
    struct maybe line =
        number_of(dwarf_attr_integrate(&probe->function, DW_AT_decl_line, &attribute));
    if (line.value)
        yaml_number_line(to, indent, STR("Line"), line.value);
}

static void put_maybe(struct buffer *to, const char *label, struct maybe number)
{
    buffer_c_str(to, label);
    if (number.is_set)
        buffer_decimal(to, number.value);
    else
        buffer_c_str(to, "None");
}

static pk_error *incomplete(const struct probe *probe)
{
    SCOPED(buffer_free) struct buffer text = {0};
    put_maybe(&text, "CFGHash=", probe->hash);
    put_maybe(&text, "  CounterPtr=", probe->address);
    put_maybe(&text, "  NumCounters=", probe->counter_count);
    TRY(buffer_check(&text));
    return error_new(PK_NOTICE, "Incomplete DIE for function %s: %.*s",
                     probe->name ? probe->name : "None", STR_ARG(buffer_text(&text)));
}

static pk_error *add_probe(struct scan *scan, unsigned worker, size_t unit, struct probe *probe)
{
    struct correlation_reader *reader = scan->reader;
    struct correlation *result = reader->result;
    if (!probe->has_code && !probe->address.is_set)
        return NULL; /* the linker dropped it */
    if (!probe->name || !*probe->name || !probe->hash.is_set || !probe->address.is_set ||
        !probe->counter_count.value || probe->counter_count.value > UINT32_MAX)
        return correlation_warn(reader, incomplete(probe));
    uint64_t start = reader->counters_address;
    if (probe->address.value - start >= result->counters_size)
        return correlation_warn(
            reader,
            error_new(PK_NOTICE,
                      "CounterPtr out of range for function %s: Actual=0x%" PRIx64
                      " Expected=[0x%" PRIx64 ", 0x%" PRIx64 ")",
                      probe->name, probe->address.value, start, start + result->counters_size));
    if (!probe->has_code)
        TRY(correlation_warn(
            reader, error_new(PK_NOTICE, "Could not find address of function %s", probe->name)));
    if (scan->yaml)
        describe(scan, worker, unit, probe);
    TRY(correlation_add(reader, (struct correlated_function){
                                    .hash = probe->hash.value,
                                    .counter_offset = probe->address.value - start,
                                    .counter_count = (uint32_t)probe->counter_count.value}));
    if (result->names.count < result->functions.count) {
        struct str name = str_of(probe->name);
        TRY_ALLOC((name.data = arena_copy(&result->arena, name.data, name.size)) &&
                  vec_push(&result->names, name));
    }
    return NULL;
}

static pk_error *add_unit(void *context, size_t unit, unsigned worker)
{
    struct scan *scan = context;
    struct probe_list *list = &scan->workers[worker];
    for (size_t i = 0; i < list->probes.count; i++)
        TRY(add_probe(scan, worker, unit, &list->probes.items[i]));
    return NULL;
}

static pk_error *set_keys(struct correlation *result)
{
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, result->names.count);
    TRY_ALLOC(keys);
    md5_keys(result->names.items, result->names.count, keys);
    for (size_t i = 0; i < result->names.count; i++)
        result->functions.items[i].key = keys[i];
    return NULL;
}

/* A missing .dwo file matters only if some counters, of one byte or eight, have no function. */
static pk_error *check_no_unit_is_missed(const struct correlation_reader *reader)
{
    const struct correlation *result = reader->result;
    uint64_t counters = 0;
    for (size_t i = 0; i < result->functions.count; i++)
        counters += result->functions.items[i].counter_count;
    if (counters == result->counters_size || counters * sizeof(uint64_t) == result->counters_size)
        return NULL;
    for (size_t i = 0; i < reader->debug_info.units.count; i++) {
        const struct debug_unit *unit = &reader->debug_info.units.items[i];
        if (!unit->sections)
            return error_headline(error_new(PK_NOT_FOUND,
                                            "the counts of the functions in %s would be lost; put "
                                            "that file beside the program",
                                            unit->split_name),
                                  UNABLE_TO_CORRELATE);
    }
    return NULL;
}

pk_error *read_debug_probes(struct correlation_reader *reader, struct buffer *yaml)
{
    TRY(debug_info_open(reader->env, &reader->debug_info, &reader->object,
                        (struct debug_files){0}));
    struct scan scan = {.reader = reader, .yaml = yaml};
    pk_error *error =
        parallel_pipeline(reader->env, reader->debug_info.units.count, scan_unit, add_unit, &scan);
    for (size_t i = 0; i < MAX_WORKERS; i++)
        vec_free(&scan.workers[i].probes);
    TRY(error);
    TRY(check_no_unit_is_missed(reader));
    TRY(correlation_finish(reader, yaml ? "debug info" : "correlated file"));
    return set_keys(reader->result);
}
