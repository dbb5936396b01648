/*
 * The ext-binary format: the parts of binary.h, in sections that can be read one without another.
 *
 *     header          magic, version 103
 *     section table   u64 n, n * (u64 type, u64 flags, u64 offset, u64 size)
 *     sections        in any order; a compressed one is (size, compressed size, zlib stream)
 *
 *     SUMMARY     as in binary.h; its flags describe the whole profile
 *     NAMES       n, and n texts with a NUL, or ULEB128 keys, or u64 keys, as its flags say
 *     CONTEXTS    n, n * (m, m * (name, location)), outermost frame first
 *     FUNCTIONS   function..., hottest first
 *     OFFSETS     n, n * (name or context, offset within FUNCTIONS)
 *     SYMBOLS     (text, NUL)...
 *     METADATA    (name or context, values)..., where the values are a checksum and attributes if
 *                 flagged, and then without contexts n, n * (location, name, values) for inlinees
 *
 * A split layout has a second pair of OFFSETS and FUNCTIONS, flagged as flat.
 */
#ifndef FORMATS_SAMPLE_EXT_H
#define FORMATS_SAMPLE_EXT_H

#include "base/sort.h"
#include "formats/sample/binary.h"
#include "formats/sample/name_table.h"

enum ext_type {
    EXT_SUMMARY = 1,
    EXT_NAMES = 2,
    EXT_SYMBOLS = 3,
    EXT_OFFSETS = 4,
    EXT_METADATA = 5,
    EXT_CONTEXTS = 6,
    EXT_FUNCTIONS = 32,
};

/* The low half of a section's flags is common to all types; the high half depends on the type. */
#define EXT_COMPRESSED UINT64_C(1)
#define EXT_FLAT UINT64_C(2)
#define EXT_OWN_FLAG(bit) (UINT64_C(1) << (32 + (bit)))
#define EXT_SUMMARY_PARTIAL EXT_OWN_FLAG(0)
#define EXT_SUMMARY_CONTEXTS EXT_OWN_FLAG(1)
#define EXT_SUMMARY_FLOW_SENSITIVE EXT_OWN_FLAG(2)
#define EXT_SUMMARY_PRE_INLINED EXT_OWN_FLAG(4)
#define EXT_SUMMARY_VTABLES EXT_OWN_FLAG(5)
#define EXT_NAMES_MD5 EXT_OWN_FLAG(0)
#define EXT_NAMES_FIXED_MD5 EXT_OWN_FLAG(1)
#define EXT_NAMES_UNIQ_SUFFIX EXT_OWN_FLAG(2)
#define EXT_OFFSETS_BY_CONTEXT EXT_OWN_FLAG(0)
#define EXT_METADATA_CHECKSUMS EXT_OWN_FLAG(0)
#define EXT_METADATA_ATTRIBUTES EXT_OWN_FLAG(1)

enum { EXT_ENTRY_SIZE = 4 * sizeof(uint64_t), EXT_MAX_SECTIONS = 1024 };

/* The summary section's flags for a set of pk_sample_flag. */
uint64_t ext_summary_flags(uint32_t profile_flags);

struct ext_section {
    uint64_t type, flags, offset, size;
    struct str content; /* decompressed; its data is NULL until it is loaded */
};

struct ext_file {
    struct input_file *infile;
    struct ext_section *sections;
    size_t count;
    uint32_t flags; /* pk_sample_flag */
    bool has_vtables, has_uniq_suffix, has_summary;
    pk_summary summary;
    struct arena tables; /* the loaded sections, and what is decoded from them */
};

/* Reads the section table and the summary. ext_close() is needed even if this fails. */
MUST_USE pk_error *ext_open(struct input_file *infile, struct ext_file *file);
void ext_close(struct ext_file *file);

/* LLVM's name for the type, or NULL if it is unknown. */
const char *ext_type_name(uint64_t type);
/* Places a fault at the start of the section. */
MUST_USE pk_error *ext_fault_in(const struct ext_section *section, pk_error *error);

/* Its content lasts as long as both the arena and the file. */
MUST_USE pk_error *ext_load(const pk_env *env, const struct ext_file *file,
                            struct ext_section *section, struct arena *arena);

/* Uncompressed functions and plain names need no loading: they can be read a little at a time. */
static inline bool ext_is_streamed(const struct ext_section *section)
{
    bool is_plain =
        section->type == EXT_NAMES && !(section->flags & (EXT_NAMES_MD5 | EXT_NAMES_FIXED_MD5));
    return !(section->flags & EXT_COMPRESSED) && (is_plain || section->type == EXT_FUNCTIONS);
}

/* Loads each known section that is not streamed. */
MUST_USE pk_error *ext_load_tables(const pk_env *env, struct ext_file *file, bool with_symbols);

static inline uint64_t ext_content_size(const struct ext_section *section)
{
    return section->content.data ? section->content.size : section->size;
}

/* Without names yet. `contexts` is where the file's contexts will be. */
struct binary_tables ext_tables_of(const struct ext_file *file,
                                   const pk_sample_read_options *options,
                                   const sample_functions *contexts);

/* The non-empty table of this type that a section uses: the last before it, or else the first. */
struct ext_section *ext_table_for(const struct ext_file *file, const struct ext_section *section,
                                  enum ext_type type);

/* ---- The content of loaded sections. A NULL section is an empty one ---- */

static inline struct cursor ext_cursor_in(const struct ext_section *section)
{
    return cursor_over(section->content.data, section->content.size);
}

/* Fails unless the cursor has read exactly the section. */
MUST_USE pk_error *ext_check_end(const struct ext_section *section, struct cursor cursor);

/* Plain names that are not loaded stay in the file. The table lasts as long as that is open. */
MUST_USE pk_error *ext_read_names(const pk_env *env, struct ext_file *file,
                                  const struct ext_section *section, struct name_table *names);
/* Replaces the contexts by a function without samples for each in the table. */
MUST_USE pk_error *ext_read_contexts(const pk_env *env, const struct ext_section *section,
                                     const struct binary_tables *tables, struct arena *frames,
                                     sample_functions *contexts);

/* `key` is where a function starts, and `value` the index of its name or context. */
struct ext_offsets {
    struct keyed *items;
    size_t count;
};
/* Those of a section of functions, by rising offset. They last as long as the file is open. */
MUST_USE pk_error *ext_read_offsets(struct ext_file *file, const struct ext_section *functions,
                                    struct ext_offsets *offsets);

/* Appends the functions whose index is `chosen`, or all if that is NULL. Needs no loading. */
MUST_USE pk_error *ext_decode_section(const pk_env *env, const struct ext_file *file,
                                      const struct ext_section *section,
                                      const struct binary_tables *tables,
                                      const struct ext_offsets *offsets, const bool *chosen,
                                      const sample_workers *workers, sample_functions *functions);

/* Sets checksums and attributes in those of the functions, fresh from decoding, that it names. */
MUST_USE pk_error *ext_read_metadata(const pk_env *env, const struct ext_section *section,
                                     const struct binary_tables *tables,
                                     const sample_functions *functions);
MUST_USE pk_error *ext_read_symbols(const struct ext_section *section, uint64_t limit,
                                    struct arena *arena, sample_texts *symbols);

#endif
