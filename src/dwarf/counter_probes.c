#include "dwarf/counter_probes.h"

#include "dwarf/code_entry.h"

#include <dwarf.h>

enum { TAG_ANNOTATION = 0x6000, MAX_FUNCTION_NESTING = 64 };

/* libdw would keep every expression that it decodes, and cannot see a split unit's addresses. */
static struct maybe variable_address(const struct debug_unit *unit, Dwarf_Die *variable)
{
    Dwarf_Attribute location;
    Dwarf_Block block;
    if (!dwarf_attr(variable, DW_AT_location, &location) || dwarf_formblock(&location, &block))
        return (struct maybe){0};
    struct cursor in = cursor_over(block.data, block.length);
    in.big_endian = unit->sections->big_endian;
    uint8_t operation = cursor_u8(&in);
    if (operation != DW_OP_addr && operation != DW_OP_addrx && operation != DW_OP_GNU_addr_index)
        return (struct maybe){0};
    uint64_t address = operation == DW_OP_addr ? cursor_sized(&in, unit->address_size)
                                               : take_indexed_address(unit, &in);
    return (struct maybe){address, !in.failed};
}

static struct maybe number_of(Dwarf_Attribute *attribute)
{
    Dwarf_Word value = 0;
    bool is_set = dwarf_formudata(attribute, &value) == 0;
    return (struct maybe){value, is_set};
}

struct annotation {
    const char *key;
    Dwarf_Attribute value;
};

static int note_annotation(Dwarf_Attribute *attribute, void *context)
{
    struct annotation *annotation = context;
    if (attribute->code == DW_AT_name)
        annotation->key = dwarf_formstring(attribute);
    else if (attribute->code == DW_AT_const_value)
        annotation->value = *attribute;
    return DWARF_CB_OK;
}

static void read_annotation(Dwarf_Die *entry, struct counter_probe *probe)
{
    struct annotation found = {0};
    if (dwarf_getattrs(entry, note_annotation, &found, 0) != 1 || !found.key || !found.value.valp)
        return;
    if (strcmp(found.key, "Function Name") == 0)
        probe->name = dwarf_formstring(&found.value);
    else if (strcmp(found.key, "CFG Hash") == 0)
        probe->hash = number_of(&found.value);
    else if (strcmp(found.key, "Num Counters") == 0)
        probe->counter_count = number_of(&found.value);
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

struct probe_search {
    struct debug_info *info;
    bool with_source;
    counter_probes *probes;
};

static pk_error *read_source(Dwarf_Die *function, struct counter_probe *probe)
{
    struct function_identity identity = {0};
    Dwarf_Attribute file;
    TRY(identity_complete(&identity, *function));
    probe->linkage_name = identity.linkage_name ? identity.linkage_name : identity.name;
    probe->line = identity.line;
    probe->file = number_of(dwarf_attr_integrate(function, DW_AT_decl_file, &file));
    return NULL;
}

static pk_error *search_unit(void *context, size_t index, unsigned worker)
{
    const struct probe_search *search = context;
    struct debug_info *info = search->info;
    counter_probes *probes = search->probes;
    const struct debug_unit *unit = &info->units.items[index];
    probes->count = 0;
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
            read_annotation(&walk.entry, &probes->items[probes->count - 1]);
        } else if (tag == DW_TAG_variable && open.count && is_probe(&walk.entry)) {
            Dwarf_Die *function = &open.items[open.count - 1].entry;
            struct counter_probe probe = {.address = variable_address(unit, &walk.entry),
                                          .has_code = dwarf_hasattr(function, DW_AT_low_pc) ||
                                                      dwarf_hasattr(function, DW_AT_ranges)};
            if (search->with_source)
                TRY(read_source(function, &probe));
            TRY_ALLOC(vec_push(probes, probe));
            probe_depth = walk.depth;
        }
    }
    return walk.failed ? dwarf_failure() : NULL;
}

pk_error *find_counter_probes(struct debug_info *info, unsigned worker, size_t unit,
                              bool with_source, counter_probes *probes)
{
    return debug_info_run(info, search_unit, &(struct probe_search){info, with_source, probes},
                          unit, worker);
}
