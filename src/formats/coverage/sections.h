/* Finding the function records and the lists of paths in a program's coverage sections. */
#ifndef FORMATS_COVERAGE_SECTIONS_H
#define FORMATS_COVERAGE_SECTIONS_H

#include "formats/name_blob.h"

struct mapping_sections {
    struct str covmap, covfun, names;
    uint64_t names_address;
    bool is_64_bit, big_endian;
};

/* A translation unit's paths, still encoded. */
struct path_list {
    uint64_t key; /* equal lists have equal keys */
    struct str bytes;
    uint32_t version;
};

struct mapping_record {
    uint64_t key, hash;
    struct str bytes;
    struct str name; /* only in version 1; the others keep just its key */
    uint32_t list;   /* an index into the path lists, or NO_INDEX if the program lacks its list */
};

typedef VEC(struct path_list) path_lists;
typedef pk_error *mapping_visitor(void *context, const struct mapping_record *record);

/* Appends the lists, and visits each record after its list. The caller adds the file to an error.
 */
MUST_USE pk_error *mapping_scan(const struct mapping_sections *sections, path_lists *lists,
                                mapping_visitor *visit, void *context);

/* Appends NUL-terminated paths. Relative ones are joined to `compilation_dir` if it is not NULL. */
MUST_USE pk_error *path_list_decode(const struct path_list *list, const char *compilation_dir,
                                    struct arena *arena, str_list *paths);

/* Appends the chunks of a names section, each a name blob of its own, up to the first damaged one.
 */
MUST_USE pk_error *split_name_chunks(struct str names, str_list *chunks);

/* The file that `llvm-cov convert-for-testing` writes. */
bool is_test_mapping(struct str head);
MUST_USE pk_error *test_mapping_split(struct str file, struct mapping_sections *sections);

#endif
