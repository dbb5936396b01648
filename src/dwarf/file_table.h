/* The source files of a unit. libdw would decode and sort all of its lines to tell them. */
#ifndef DWARF_FILE_TABLE_H
#define DWARF_FILE_TABLE_H

#include "dwarf/debug_info.h"

struct source_file {
    struct str name;
    uint64_t directory;
};

typedef VEC(struct source_file) source_files;

/* {0} is empty. Texts live as long as the debug info. */
struct file_table {
    source_files directories, files;
};

/* Replaces the content. It stops at damage, since file names only describe. */
MUST_USE pk_error *file_table_read(struct file_table *table, const struct debug_info *info,
                                   size_t unit);
void file_table_free(struct file_table *table);

/* Appends a file's path, if the table has it, as seen from where the compiler ran. */
void file_table_put_path(const struct file_table *table, uint64_t file, struct buffer *to);

#endif
