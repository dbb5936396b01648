#include "base/output.h"
#include "formats/correlate/reader.h"
#include "object/container.h"

#include <inttypes.h>

static pk_error *put_names(const pk_env *env, const str_list *names, struct buffer *to)
{
    AUTO_FREE uint32_t *order = NEW_ARRAY(uint32_t, names->count);
    TRY_ALLOC(order);
    for (uint32_t i = 0; i < names->count; i++)
        order[i] = i;
    TRY(sort_by_text(env, order, names->count, names->items));
    for (size_t i = 0; i < names->count; i++) {
        if (i && str_equal(names->items[order[i]], names->items[order[i - 1]]))
            continue;
        buffer_str(to, names->items[order[i]]);
        buffer_char(to, '\n');
    }
    return NULL;
}

struct showing {
    const pk_env *env;
    const pk_debug_info_show_options *options;
    pk_output *output;
};

static pk_error *show_slice(void *context, struct object *object)
{
    const struct showing *job = context;
    const pk_debug_info_show_options *options = job->options;
    SCOPED(correlation_free) struct correlation result = {0};
    SCOPED(correlation_reader_close)
    struct correlation_reader reader = {job->env, &result, object,
                                        .max_warnings = options->max_warnings};
    TRY(correlation_reader_open(&reader));
    if (options->yaml)
        return read_debug_probes(&reader, job->output);
    SCOPED(buffer_free) struct buffer text = {0};
    TRY(read_debug_probes(&reader, NULL));
    if (options->names)
        TRY(put_names(job->env, &result.names, &text));
    if (options->counters_size)
        buffer_printf(&text, "Counters section size: 0x%" PRIx64 " bytes\n", result.counters_size);
    buffer_printf(&text, "Found %zu functions\n", result.functions.count);
    return output_drain(job->output, &text);
}

pk_error *pk_debug_info_show(const pk_env *env, const char *path,
                             const pk_debug_info_show_options *theirs, pk_output *output)
{
    pk_debug_info_show_options options;
    TRY(OPTIONS_LOAD(&options, theirs));
    return visit_program(path, show_slice, &(struct showing){env, &options, output});
}
