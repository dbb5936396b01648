/*
 * One object file of any format, width and byte order: a program, a library or a compiler's output.
 * Opening reads only the headers, and a section is read when it is asked for. For archives and
 * universal files, which hold several objects, see container.h.
 */
#ifndef OBJECT_OBJECT_H
#define OBJECT_OBJECT_H

#include "base/arena.h"
#include "base/input_file.h"
#include "base/memory.h"
#include "object/architecture.h"

/* OBJECT_COFF includes PE, its linked form. */
enum object_format { OBJECT_NONE, OBJECT_ELF, OBJECT_MACHO, OBJECT_COFF, OBJECT_WASM };

/* What a section holds for LLVM's instrumentation. profile_sections.c has the names. */
enum section_role {
    ROLE_NONE,
    ROLE_COUNTERS,
    ROLE_BITMAPS,
    ROLE_DATA,     /* the function records that a raw profile repeats */
    ROLE_NAMES,    /* their names */
    ROLE_COVDATA,  /* ROLE_DATA of a program built for binary correlation */
    ROLE_COVNAMES, /* likewise for ROLE_NAMES */
    ROLE_COVMAP,   /* each unit's coverage header and file names */
    ROLE_COVFUN,   /* each function's coverage regions */
    ROLE_PROBES,
    ROLE_PROBE_DESCRIPTORS,
    ROLE_COUNT
};

enum section_flags {
    SECTION_LOADED = 1, /* it is in memory when the program runs */
    SECTION_CODE = 2,
    SECTION_COMPRESSED = 4, /* then both sizes are those of the compressed bytes */
    SECTION_IN_GROUP = 8,   /* a COMDAT, of which the linker keeps one copy */
};

/* A Wasm module's sections are its custom sections and its data segments. */
struct object_section {
    const char *name; /* in Mach-O, without the segment's name */
    uint64_t address, size;
    uint64_t offset, file_size; /* within the object; what `size` has beyond file_size is zeros */
    enum section_role role;
    uint32_t flags;
};

struct object_segment {
    uint64_t address, size, offset;
    bool is_code;
};

enum symbol_kind {
    SYMBOL_OTHER,
    SYMBOL_FUNCTION,
    SYMBOL_INDIRECT_FUNCTION, /* its address is that of the resolver */
    SYMBOL_THREAD_LOCAL,      /* its address is an offset */
};

struct object_symbol {
    const char *name;       /* as LLVM's IR has it: without the "_" of Mach-O and 32-bit Windows */
    uint64_t address, size; /* only ELF gives sizes */
    uint32_t section;       /* an index into the sections, or 0 if it lies in none */
    enum symbol_kind kind;
};
typedef VEC(struct object_symbol) object_symbols;

/* Where the format's reader finds the symbols again. */
struct symbol_table {
    uint64_t offset, count, names_offset, names_size;
    uint64_t wide_indices; /* ELF: the offset of section indices that need 32 bits, or 0 */
    uint32_t entry_size;
};

/* {0} is closed. It must not be moved while open. */
struct object {
    const char *path; /* for messages: "lib.a(part.o)" for a member of an archive */
    enum object_format format;
    enum architecture architecture;
    bool is_64_bit, big_endian;
    bool is_linked;      /* a program or shared library, and not a compiler's output */
    bool is_stripped;    /* its symbols are at most the exported ones */
    uint64_t entry;      /* ELF only */
    struct str build_id; /* GNU or Wasm build id, Mach-O UUID or CodeView GUID; or empty */
    VEC(struct object_segment) segments; /* the loaded ones of ELF and Mach-O */
    VEC(struct object_section) sections; /* the first is an empty one, as in ELF */

    struct input_file infile;      /* closed if the object lies within a container's file */
    const struct input_file *file; /* the file that holds it... */
    uint64_t start, size;          /* ...and its place there */
    struct symbol_table symbol_table;
    struct arena arena;
};

/*
 * Opens a file that is one object. What is none gives PK_UNRECOGNIZED. object_close() is needed
 * even if this fails. Errors here and below name the file.
 */
MUST_USE pk_error *object_open(struct object *object, const pk_input *input);
void object_close(struct object *object);

/* The format of the object that starts with these bytes, or OBJECT_NONE. So many are enough: */
enum { OBJECT_START_SIZE = 64 };
enum object_format object_format_of(struct str start);
const char *object_format_name(enum object_format format);

/* The first section of that name, or NULL. */
const struct object_section *object_find_section(const struct object *object, const char *name);

static inline bool section_is_code(const struct object_section *section)
{
    return section->flags & SECTION_CODE && section->size;
}

/* Zero bytes that follow every section read, so that a last string or number cannot run over. */
enum { SECTION_PADDING = 16 };

/*
 * Reads a section into the arena, aligned to 8 and decompressed. One that is NULL or has no bytes
 * in the file is empty. May run on many threads at once, each with its own arena.
 */
MUST_USE pk_error *object_read_section(const struct object *object,
                                       const struct object_section *section, struct arena *arena,
                                       struct str *bytes);
/* The same for several, on all cores. */
MUST_USE pk_error *object_read_sections(const pk_env *env, const struct object *object,
                                        const struct object_section *const *sections, size_t count,
                                        struct arena *arena, struct str *bytes);

/* The first section with this role that has a size, or NULL. */
const struct object_section *object_find_role(const struct object *object, enum section_role role);
/*
 * Reads all sections with this role as one, as a linker would join them: each starts at a multiple
 * of 8, after zeros. Empty if there are none.
 */
MUST_USE pk_error *object_read_role(const pk_env *env, const struct object *object,
                                    enum section_role role, struct arena *arena, struct str *bytes);
/* The name that the role's section has in a linked file, for messages. */
const char *section_role_name(enum section_role role, enum object_format format);

/* Appends the defined symbols; Wasm gives none. Names live as long as the object. */
MUST_USE pk_error *object_read_symbols(struct object *object, object_symbols *symbols);
/* The first of that name, or NULL. */
const struct object_symbol *object_find_symbol(const object_symbols *symbols, const char *name);
/*
 * Reads what a variable holds when the program starts: `size` bytes, or with 0 the symbol's own
 * size. Empty if no symbol of that name has so many bytes in the file, as when it starts as zeros.
 */
MUST_USE pk_error *object_read_variable(const struct object *object, const object_symbols *symbols,
                                        const char *name, uint64_t size, struct arena *arena,
                                        struct str *bytes);

#endif
