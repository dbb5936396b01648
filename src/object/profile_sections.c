/* The names of LLVM's profile sections in each format, as its InstrProfData.inc lists them. */
#include "object/reader.h"

static const struct {
    const char *usual, *coff;
} names[ROLE_COUNT] = {
    [ROLE_COUNTERS] = {"__llvm_prf_cnts", ".lprfc"},
    [ROLE_BITMAPS] = {"__llvm_prf_bits", ".lprfb"},
    [ROLE_DATA] = {"__llvm_prf_data", ".lprfd"},
    [ROLE_NAMES] = {"__llvm_prf_names", ".lprfn"},
    [ROLE_COVDATA] = {"__llvm_covdata", ".lcovd"},
    [ROLE_COVNAMES] = {"__llvm_covnames", ".lcovn"},
    [ROLE_COVMAP] = {"__llvm_covmap", ".lcovmap"},
    [ROLE_COVFUN] = {"__llvm_covfun", ".lcovfun"},
    [ROLE_PROBES] = {".pseudo_probe", ".pseudo_probe"},
    [ROLE_PROBE_DESCRIPTORS] = {".pseudo_probe_desc", ".pseudo_probe_desc"},
};

const char *section_role_name(enum section_role role, enum object_format format)
{
    return format == OBJECT_COFF ? names[role].coff : names[role].usual;
}

enum section_role section_role_of(const char *name, enum object_format format)
{
    for (enum section_role role = ROLE_NONE + 1; role < ROLE_COUNT; role++) {
        const char *rest = name, *wanted = section_role_name(role, format);
        while (*wanted && *rest == *wanted)
            rest++, wanted++;
        /* A COFF linker sorts sections by what follows a "$", and then drops that. */
        if (!*wanted && (!*rest || (format == OBJECT_COFF && *rest == '$')))
            return role;
    }
    return ROLE_NONE;
}

const struct object_section *object_find_role(const struct object *object, enum section_role role)
{
    for (size_t i = 0; i < object->sections.count; i++)
        if (object->sections.items[i].role == role && object->sections.items[i].size)
            return &object->sections.items[i];
    return NULL;
}

static pk_error *join(const struct str *parts, size_t count, struct arena *arena, struct str *bytes)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size = align_up(size, 8) + parts[i].size;
    char *joined = ARENA_ZEROED(arena, char, size + SECTION_PADDING);
    TRY_ALLOC(joined);
    *bytes = (struct str){joined, size};
    for (size_t i = 0, at = 0; i < count; at = align_up(at + parts[i++].size, 8))
        copy_bytes(joined + at, parts[i].data, parts[i].size);
    return NULL;
}

pk_error *object_read_role(const pk_env *env, const struct object *object, enum section_role role,
                           struct arena *arena, struct str *bytes)
{
    AUTO_FREE VEC(const struct object_section *) sections = {0};
    for (size_t i = 0; i < object->sections.count; i++)
        if (object->sections.items[i].role == role)
            TRY_ALLOC(vec_push(&sections, &object->sections.items[i]));
    if (sections.count == 1) {
        TRY(object_read_sections(env, object, sections.items, 1, arena, bytes));
        /* On Windows, the runtime marks the start of the names with a zero byte. */
        if (role == ROLE_NAMES && object->format == OBJECT_COFF && object->is_linked)
            str_skip(bytes, STR("\0"));
        return NULL;
    }
    SCOPED(arena_free) struct arena scratch = {0};
    AUTO_FREE struct str *parts = NEW_ARRAY(struct str, sections.count);
    TRY_ALLOC(parts);
    TRY(object_read_sections(env, object, sections.items, sections.count, &scratch, parts));
    return join(parts, sections.count, arena, bytes);
}
