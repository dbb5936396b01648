/* An ELF file of any class, byte order and machine: headers, build id, sections and symbols. */
#ifndef OBJECT_OBJECT_H
#define OBJECT_OBJECT_H

#include "base/arena.h"
#include "base/input_file.h"
#include "base/memory.h"

#include <gelf.h>

/* Zero bytes that follow every section read, so that a last string or number cannot run over. */
enum { SECTION_PADDING = 16 };

struct object_section {
    const char *name;
    GElf_Shdr header;
};

struct object_symbol {
    const char *name;
    uint64_t address, size;
    uint32_t section; /* an index into the sections, or 0 if it lies in none */
    uint8_t type;     /* STT_FUNC... */
};
typedef VEC(struct object_symbol) object_symbols;

/* {0} is closed. It must not be moved while open. */
struct object {
    struct input_file infile;
    uint16_t type, machine; /* ET_DYN, EM_X86_64... */
    uint64_t entry;
    bool is_64_bit, big_endian;
    struct str build_id;     /* empty if there is none */
    VEC(GElf_Phdr) segments; /* PT_LOAD only */
    VEC(struct object_section) sections;

    Elf *elf;
};

/* object_close() is needed even if this fails. Errors here and below name the file. */
MUST_USE pk_error *object_open(struct object *object, const pk_input *input);
void object_close(struct object *object);

/* The first section of that name, or NULL. */
const struct object_section *object_find_section(const struct object *object, const char *name);

static inline bool section_is_code(const struct object_section *section)
{
    const uint64_t code = SHF_ALLOC | SHF_EXECINSTR;
    return (section->header.sh_flags & code) == code && section->header.sh_size;
}

/*
 * Reads a section into the arena, unpacking zlib and zstd. One that is NULL or has no bytes in the
 * file is empty. May run on many threads at once, each with its own arena.
 */
MUST_USE pk_error *object_read_section(const struct object *object,
                                       const struct object_section *section, struct arena *arena,
                                       struct str *bytes);
/* The same for several, on all cores. */
MUST_USE pk_error *object_read_sections(const pk_env *env, const struct object *object,
                                        const struct object_section *const *sections, size_t count,
                                        struct arena *arena, struct str *bytes);

/* Appends the defined symbols of .symtab, or else of .dynsym. Names live as long as the object. */
MUST_USE pk_error *object_read_symbols(struct object *object, object_symbols *symbols);

#endif
