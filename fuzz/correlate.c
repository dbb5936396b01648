/* The function records, names and debug-info probes of an instrumented program. */
#include "base/output.h"
#include "formats/correlate/correlation.h"
#include "memory_file.h"
#include "object/container.h"
#include "support.h"

static const pk_env env = {.threads = 1};

static pk_error *read_slice(void *context, struct object *object)
{
    SCOPED(correlation_free) struct correlation program = {0};
    TRY(correlation_read_any(&env, object, &program));
    for (size_t i = 0; i < program.functions.count; i++)
        if (program.functions.items[i].counter_offset >= program.counters_size)
            abort();
    return NULL;
}

static pk_error *read_program(const char *path)
{
    TRY(visit_program(path, read_slice, NULL));
    SCOPED(output_release) pk_output *output = NULL;
    TRY(pk_output_open_memory(&output));
    pk_debug_info_show_options options = PK_OPTIONS(pk_debug_info_show_options, .yaml = true);
    return pk_debug_info_show(&env, path, &options, output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_file program = memory_file_of(data, size);
    pk_error_free(read_program(program.path));
    close(program.fd);
    return 0;
}
