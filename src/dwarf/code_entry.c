#include "dwarf/code_entry.h"

#include "base/cursor.h"

#include <dwarf.h>

enum { MAX_ORIGIN_CHAIN = 16, CALL_DISCRIMINATOR = 0x2136 /* DW_AT_GNU_discriminator */ };

static uint32_t small_number(Dwarf_Attribute *attribute)
{
    Dwarf_Word value;
    return dwarf_formudata(attribute, &value) ? 0 : (uint32_t)value;
}

static int note_attribute(Dwarf_Attribute *attribute, void *context)
{
    struct code_entry *entry = context;
    switch (attribute->code) {
    case DW_AT_name:
        entry->identity.name = dwarf_formstring(attribute);
        break;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        entry->identity.linkage_name = dwarf_formstring(attribute);
        break;
    case DW_AT_decl_line:
        entry->identity.line = small_number(attribute);
        entry->identity.has_line = true;
        break;
    case DW_AT_call_line:
        entry->call_line = small_number(attribute);
        break;
    case DW_AT_call_column:
        entry->call_column = small_number(attribute);
        break;
    case CALL_DISCRIMINATOR:
        entry->call_discriminator = small_number(attribute);
        break;
    case DW_AT_low_pc:
        entry->low = *attribute;
        break;
    case DW_AT_high_pc:
        entry->high = *attribute;
        break;
    case DW_AT_ranges:
        entry->ranges = *attribute;
        break;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
        entry->origin = *attribute;
        /* libdw 0.188 looks in the supplementary file only for the GNU form of the same size. */
        if (attribute->form == DW_FORM_ref_sup4)
            entry->origin.form = DW_FORM_GNU_ref_alt;
        break;
    default:
        break;
    }
    return DWARF_CB_OK;
}

pk_error *code_entry_read(Dwarf_Die *die, struct code_entry *entry)
{
    *entry = (struct code_entry){0};
    return dwarf_getattrs(die, note_attribute, entry, 0) == 1 ? NULL : dwarf_failure();
}

pk_error *identity_complete(struct function_identity *identity, Dwarf_Die origin)
{
    for (int step = 0; step < MAX_ORIGIN_CHAIN; step++) {
        struct code_entry entry;
        TRY(code_entry_read(&origin, &entry));
        if (!identity->name)
            identity->name = entry.identity.name;
        if (!identity->linkage_name)
            identity->linkage_name = entry.identity.linkage_name;
        if (!identity->has_line)
            identity->line = entry.identity.line;
        identity->has_line |= entry.identity.has_line;
        if ((identity->linkage_name && identity->has_line) || !entry.origin.valp ||
            !dwarf_formref_die(&entry.origin, &origin))
            break;
    }
    return NULL;
}

/* libdw reads a split unit's range lists only through a skeleton that it found itself. */
struct range_list {
    const struct debug_unit *unit;
    struct cursor in;
    uint64_t base;
};

static uint64_t read_address(struct range_list *list)
{
    return cursor_sized(&list->in, list->unit->address_size);
}

uint64_t take_indexed_address(const struct debug_unit *unit, struct cursor *in)
{
    struct cursor table = debug_section_at(unit->sections, DEBUG_ADDR, unit->address_base);
    cursor_take(&table, cursor_uleb(in), unit->address_size);
    uint64_t address = cursor_sized(&table, unit->address_size);
    in->failed |= table.failed;
    return address;
}

/* These two give false at the end. An entry that only sets the base leaves the range empty. */
static bool next_range_v4(struct range_list *list, struct address_range *range)
{
    uint64_t start = read_address(list);
    uint64_t end = read_address(list);
    if (start == (list->unit->address_size == 8 ? UINT64_MAX : UINT32_MAX))
        list->base = end;
    else
        *range = (struct address_range){list->base + start, list->base + end};
    return start || end;
}

static bool next_range_v5(struct range_list *list, struct address_range *range)
{
    uint8_t kind = cursor_u8(&list->in);
    switch (kind) {
    case DW_RLE_base_addressx:
        list->base = take_indexed_address(list->unit, &list->in);
        return true;
    case DW_RLE_base_address:
        list->base = read_address(list);
        return true;
    case DW_RLE_offset_pair:
        range->start = list->base + cursor_uleb(&list->in);
        range->end = list->base + cursor_uleb(&list->in);
        return true;
    case DW_RLE_startx_endx:
        range->start = take_indexed_address(list->unit, &list->in);
        range->end = take_indexed_address(list->unit, &list->in);
        return true;
    case DW_RLE_start_end:
        range->start = read_address(list);
        range->end = read_address(list);
        return true;
    case DW_RLE_startx_length:
    case DW_RLE_start_length:
        range->start = kind == DW_RLE_start_length ? read_address(list)
                                                   : take_indexed_address(list->unit, &list->in);
        range->end = range->start + cursor_uleb(&list->in);
        return true;
    default:
        list->in.failed |= kind != DW_RLE_end_of_list;
        return false;
    }
}

static struct cursor find_range_list(const struct debug_unit *unit, const Dwarf_Attribute *at)
{
    struct cursor value = cursor_over(at->valp, MAX_ULEB_SIZE);
    value.big_endian = unit->sections->big_endian;
    if (at->form == DW_FORM_rnglistx) {
        uint64_t slot = unit->ranges_base + (cursor_uleb(&value) * unit->offset_size);
        struct cursor in = debug_section_at(unit->sections, DEBUG_RNGLISTS, slot);
        cursor_seek(&in, unit->ranges_base + cursor_sized(&in, unit->offset_size));
        return in;
    }
    uint64_t offset = cursor_sized(&value, unit->offset_size);
    if (unit->version >= 5)
        return debug_section_at(unit->sections, DEBUG_RNGLISTS, offset);
    return debug_section_at(unit->sections, DEBUG_RANGES,
                            offset + (unit->split_name ? unit->ranges_base : 0));
}

static pk_error *read_range_list(const struct debug_unit *unit, const Dwarf_Attribute *attribute,
                                 address_ranges *ranges)
{
    struct range_list list = {unit, find_range_list(unit, attribute), unit->base_address};
    for (bool more = true; more;) {
        struct address_range range = {0};
        more = unit->version >= 5 ? next_range_v5(&list, &range) : next_range_v4(&list, &range);
        if (list.in.failed)
            return error_new(PK_MALFORMED, "a DWARF range list is damaged");
        if (range.start < range.end)
            TRY_ALLOC(vec_push(ranges, range));
    }
    return NULL;
}

pk_error *code_entry_ranges(const struct debug_unit *unit, struct code_entry *entry,
                            address_ranges *ranges)
{
    ranges->count = 0;
    if (!entry->low.valp || !entry->high.valp)
        return entry->ranges.valp ? read_range_list(unit, &entry->ranges, ranges) : NULL;
    struct address_range range;
    if (dwarf_formaddr(&entry->low, &range.start))
        return dwarf_failure();
    if (dwarf_formaddr(&entry->high, &range.end)) {
        if (dwarf_formudata(&entry->high, &range.end))
            return dwarf_failure();
        range.end += range.start;
    }
    if (range.start < range.end)
        TRY_ALLOC(vec_push(ranges, range));
    return NULL;
}
