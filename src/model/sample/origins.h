/* What GCC's version 3 records of a function besides samples: its source file and first sample. */
#ifndef MODEL_SAMPLE_ORIGINS_H
#define MODEL_SAMPLE_ORIGINS_H

#include "base/names.h"

struct sample_origin {
    struct str file;    /* or empty */
    uint64_t timestamp; /* or 0 */
};

/* {0} is empty. It goes by the text of names, so renumbering them does not touch it. */
struct sample_origins {
    struct names names;
    VEC(struct sample_origin) by_name;
    struct arena texts;
    bool has_files;
};

/* Copies the texts. In any order of calls, the least file name and the earliest time are kept. */
MUST_USE pk_error *sample_origins_add(struct sample_origins *origins, struct str name,
                                      struct sample_origin origin);
MUST_USE pk_error *sample_origins_add_all(struct sample_origins *origins,
                                          const struct sample_origins *more);
/*
 * GCC tells functions of one name apart by their source file, if their names differ in a suffix.
 * So each name with a file is read with that file's suffix, and drops it again after merging, if
 * it is that of the least file.
 */
/*
 * Notes the file, and replaces the name by one with its suffix, which lasts as long as the origins.
 */
MUST_USE pk_error *sample_origins_qualify(struct sample_origins *origins, struct str file,
                                          struct str *name);
/* The name without the suffix of its file, if it has that. `key` is md5_key(name). */
struct str sample_unqualified(const struct sample_origins *origins, struct str name, uint64_t key);
/* Orders source files as GCC knows them: without their directories. */
int sample_file_compare(struct str a, struct str b);

/* An empty one if the name has none. `key` is md5_key(name). */
struct sample_origin sample_origin_of(const struct sample_origins *origins, struct str name,
                                      uint64_t key);
void sample_origins_free(struct sample_origins *origins);

#endif
