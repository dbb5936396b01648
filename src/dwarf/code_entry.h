/* What a DWARF entry for a function or an inlined call says, read in one pass over it. */
#ifndef DWARF_CODE_ENTRY_H
#define DWARF_CODE_ENTRY_H

#include "dwarf/entries.h"

struct address_range {
    uint64_t start, end; /* the end is not in it */
};
typedef VEC(struct address_range) address_ranges;

struct function_identity {
    const char *name, *linkage_name; /* or NULL */
    uint32_t line;
    bool has_line;
};

struct code_entry {
    struct function_identity identity;
    uint32_t call_line, call_column, call_discriminator;
    Dwarf_Attribute low, high, ranges, origin; /* valp is NULL in those that it lacks */
};

MUST_USE pk_error *code_entry_read(Dwarf_Die *die, struct code_entry *entry);

/* Fills in what the identity lacks from the entries that `origin` leads to. */
MUST_USE pk_error *identity_complete(struct function_identity *identity, Dwarf_Die origin);

/* Takes an index into the unit's addresses, and gives the address there. */
uint64_t take_indexed_address(const struct debug_unit *unit, struct cursor *in);

/* Replaces *ranges by those of the entry that are not empty. */
MUST_USE pk_error *code_entry_ranges(const struct debug_unit *unit, struct code_entry *entry,
                                     address_ranges *ranges);

#endif
