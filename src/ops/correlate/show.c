#include "base/output.h"
#include "formats/correlate/reader.h"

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

static pk_error *show(struct correlation_reader *reader, const char *path,
                      const pk_debug_info_show_options *options, pk_output *output)
{
    TRY(correlation_reader_open(reader, path));
    if (options->yaml)
        return read_debug_probes(reader, output);
    SCOPED(buffer_free) struct buffer text = {0};
    TRY(read_debug_probes(reader, NULL));
    const struct correlation *result = reader->result;
    if (options->names)
        TRY(put_names(reader->env, &result->names, &text));
    if (options->counters_size)
        buffer_printf(&text, "Counters section size: 0x%" PRIx64 " bytes\n", result->counters_size);
    buffer_printf(&text, "Found %zu functions\n", result->functions.count);
    return output_drain(output, &text);
}

pk_error *pk_debug_info_show(const pk_env *env, const char *path,
                             const pk_debug_info_show_options *theirs, pk_output *output)
{
    pk_debug_info_show_options options;
    TRY(OPTIONS_LOAD(&options, theirs));
    SCOPED(correlation_free) struct correlation result = {0};
    SCOPED(correlation_reader_close)
    struct correlation_reader reader = {
        .env = env, .result = &result, .max_warnings = options.max_warnings};
    return error_in_file(show(&reader, path, &options, output), path);
}
