/* Stands in for the rest of this directory in a build without elfutils. */
#include "dwarf/counter_probes.h"
#include "dwarf/debuginfod.h"
#include "dwarf/file_table.h"
#include "dwarf/symbolizer.h"
#include "object/instruction.h"
#include "os/system.h"

static pk_error *not_built_in(const char *feature)
{
    return error_remedy(error_new(PK_UNSUPPORTED, "%s is not built in", feature),
                        "use a Linux build of profkit with elfutils (PROFKIT_DWARF=ON)");
}

static pk_error *no_dwarf(void)
{
    return not_built_in("this job reads DWARF debug info, and support for that");
}

pk_error *find_by_debuginfod(struct str build_id, char **path)
{
    *path = NULL;
    const char *servers = os_getenv("DEBUGINFOD_URLS");
    return servers && *servers ? not_built_in("fetching programs from debuginfod servers") : NULL;
}

pk_error *debug_info_open(const pk_env *env, struct debug_info *info, const struct object *binary,
                          struct debug_files files)
{
    *info = (struct debug_info){.object = binary};
    return error_in_file(no_dwarf(), binary->path);
}

void debug_info_close(struct debug_info *info) {}

/* All that follows needs open debug info, so it only has to link. */

pk_error *find_counter_probes(struct debug_info *info, unsigned worker, size_t unit,
                              bool with_source, counter_probes *probes)
{
    return no_dwarf();
}

pk_error *file_table_read(struct file_table *table, const struct debug_info *info, size_t unit)
{
    return no_dwarf();
}

void file_table_put_path(const struct file_table *table, uint64_t file, struct buffer *to) {}

void file_table_free(struct file_table *table) {}

pk_error *symbolizer_open(const pk_env *env, struct symbolizer *symbolizer, struct debug_info *info)
{
    return no_dwarf();
}

void symbolizer_close(struct symbolizer *symbolizer) {}

const struct function_range *symbolizer_find(const struct symbolizer *symbolizer, uint64_t address)
{
    return NULL;
}

pk_error *symbolizer_prepare(struct symbolizer *symbolizer, size_t unit)
{
    return no_dwarf();
}

pk_error *symbolizer_map(struct symbolizer *symbolizer, unsigned worker,
                         const struct function_range *range, struct source_map *map)
{
    return no_dwarf();
}

pk_error *symbolizer_stack(struct symbolizer *symbolizer, unsigned worker, uint64_t address,
                           struct inline_stack *stack)
{
    return no_dwarf();
}

/* Only gen decodes instructions, so Zydis is left out together with elfutils. */
instruction_decoder *instruction_decoder_for(enum architecture architecture)
{
    return NULL;
}
