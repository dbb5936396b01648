/* Pseudo-probes: the block and call markers of clang's -fpseudo-probe-for-profiling. */
#ifndef OBJECT_PROBES_H
#define OBJECT_PROBES_H

#include "base/u64_map.h"
#include "object/object.h"

struct probe_descriptor {
    uint64_t guid, checksum;
    struct str name;
};

/* A function that has probes, or a copy of one inlined at a call probe of its parent. */
struct probe_scope {
    uint32_t descriptor;
    uint32_t parent, call_index; /* the parent comes earlier; NO_INDEX if it is not inlined */
    uint32_t first_probe, probe_count;
};

struct probe {
    uint64_t address;
    uint32_t scope, index, discriminator;
    bool is_call;
};

enum { ENTRY_PROBE_INDEX = 1 };

/* {0} is empty. */
struct probes {
    VEC(struct probe_descriptor) descriptors;
    VEC(struct probe_scope) scopes;
    VEC(struct probe) all;
    VEC(struct keyed) by_address; /* address -> index into all */

    uint32_t *block_starts; /* into by_address, for equal blocks of addresses from the lowest on */
    unsigned block_shift;
    struct u64_map descriptor_of_guid;
    struct arena arena;
};

bool object_has_probes(const struct object *object);

/* Reads .pseudo_probe_desc, if there is one. */
MUST_USE pk_error *probes_read_descriptors(struct probes *probes, const struct object *object);

/*
 * After the descriptors, reads the probes of the functions whose GUIDs are keys of `wanted`. Probe
 * addresses count from a symbol, so each value is the address of the symbol with that GUID, or 0.
 */
MUST_USE pk_error *probes_read(struct probes *probes, const struct object *object,
                               const struct u64_map *wanted);

/* The index into by_address of the first probe at or after an address. */
size_t probes_first_from(const struct probes *probes, uint64_t address);
/* The probe of the call instruction at an address, or NULL. */
const struct probe *probes_call_at(const struct probes *probes, uint64_t address);

static inline uint64_t probes_checksum(const struct probes *probes, uint32_t scope)
{
    return probes->descriptors.items[probes->scopes.items[scope].descriptor].checksum;
}

void probes_free(struct probes *probes);

/* The parsers behind the two readers. Names point into `section`. */
MUST_USE pk_error *probes_parse_descriptors(struct probes *probes, struct str section);
MUST_USE pk_error *probes_parse(struct probes *probes, struct str section,
                                const struct u64_map *wanted);

#endif
