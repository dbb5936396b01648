/*
 * Fetching a few names from an ext-binary name table. The table is often half of the file and has
 * no index, so it is streamed once through a small buffer to note where each name ends.
 */
#ifndef FORMATS_SAMPLE_NAME_DIRECTORY_H
#define FORMATS_SAMPLE_NAME_DIRECTORY_H

#include "formats/sample/ext.h"

/* {0} is empty. It borrows the file, and is constant once it is open. */
struct name_directory {
    const struct input_file *infile;
    const struct ext_section *section;
    size_t count;
    struct name_table keys; /* of a file with MD5 names; otherwise there are ends */
    uint64_t texts_offset;  /* in the section */
    uint64_t *ends;         /* for each name, the offset of its NUL above a fingerprint */
};

/* Whether name_directory_open() reads the section itself, or needs it loaded. */
static inline bool name_section_is_streamed(const struct ext_section *section)
{
    return section && !(section->flags & (EXT_COMPRESSED | EXT_NAMES_MD5 | EXT_NAMES_FIXED_MD5));
}

/*
 * `section` may be NULL. The arena must outlive the directory. name_directory_free() is needed even
 * if this fails.
 */
MUST_USE pk_error *name_directory_open(const pk_env *env, const struct input_file *infile,
                                       const struct ext_section *section, struct arena *arena,
                                       struct name_directory *directory);
void name_directory_free(struct name_directory *directory);

/* Without reading anything, clears which[i] for nearly every name that is none of these texts. */
MUST_USE pk_error *name_directory_sift(const struct name_directory *directory,
                                       const struct str *texts, size_t count, bool *which);

/* An MD5 comes in decimal. The text lasts until this returns. */
typedef pk_error *name_visitor(void *context, size_t index, struct str text, unsigned worker);

/* Visits each name i with which[i], on all cores if there are many. End by checking the file. */
MUST_USE pk_error *name_directory_visit(const pk_env *env, const struct name_directory *directory,
                                        const bool *which, name_visitor *visit, void *context);

#endif
