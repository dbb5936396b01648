/*
 * A file that holds any number of objects: a static archive, a Mach-O universal file, a universal
 * file of archives, or just one object.
 */
#ifndef OBJECT_CONTAINER_H
#define OBJECT_CONTAINER_H

#include "object/object.h"

struct container_member {
    const char *name;  /* in an archive, else NULL */
    const char *slice; /* lipo's name of its architecture in a universal file, else NULL */
    const char *path;  /* in a thin archive, the file that has its bytes; else NULL */
    uint64_t start, size;
};

/* {0} is closed. It must not be moved while open. */
struct container {
    struct input_file infile;
    bool is_archive, is_universal;
    VEC(struct container_member) members; /* in the file's order */
    struct arena arena;
};

/*
 * Lists the members. Any other file is one member, whatever it holds, so a caller can test `infile`
 * for formats of its own. container_close() is needed even if this fails.
 */
MUST_USE pk_error *container_open(struct container *container, const pk_input *input);
void container_close(struct container *container);

/*
 * Keeps only the members of one slice of a universal file, and does nothing to other files. NULL
 * will do if there is just one slice. A wrong or missing name gives PK_INVALID_ARGUMENT.
 */
MUST_USE pk_error *container_select_slice(struct container *container, const char *architecture);

/*
 * Like object_open(). The container must outlive the object. May run on many threads at once.
 * A member that is no object, such as LLVM bitcode, gives PK_UNRECOGNIZED.
 */
MUST_USE pk_error *container_open_member(const struct container *container, size_t index,
                                         struct object *object);

typedef pk_error *program_visitor(void *context, struct object *object);

/*
 * Visits a linked program or shared library, or each slice of a universal one. The path may name a
 * dSYM bundle. Objects and archives are refused.
 */
MUST_USE pk_error *visit_program(const char *path, program_visitor *visit, void *context);

#endif
