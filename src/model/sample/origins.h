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
    bool files_conflict; /* functions of one name were in several files, and are now one */
};

/* Copies the texts. In any order of calls, the least file name and the earliest time are kept. */
MUST_USE pk_error *sample_origins_add(struct sample_origins *origins, struct str name,
                                      struct sample_origin origin);
MUST_USE pk_error *sample_origins_add_all(struct sample_origins *origins,
                                          const struct sample_origins *more);
/* An empty one if the name has none. `key` is md5_key(name). */
struct sample_origin sample_origin_of(const struct sample_origins *origins, struct str name,
                                      uint64_t key);
void sample_origins_free(struct sample_origins *origins);

#endif
