/* Text from perf script and perf report -D, and unsymbolized profiles. */
#include "base/compress.h"
#include "formats/perf/data_accesses.h"
#include "formats/perf/unsymbolized.h"
#include "recording.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static pk_error *take_access(void *context, uint32_t target, uint64_t instruction, uint64_t data)
{
    return NULL;
}

static pk_error *take_context(void *context, struct str text)
{
    return NULL;
}

static pk_error *check_count(void *context, bool is_branch, struct address_count count)
{
    if (!is_branch && count.from > count.to)
        abort();
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct str text = {(const char *)data, size};
    if (!size || is_perf_data(text) || is_compressed_file(text))
        return -1;
    const pk_input input = {.data = data, .size = size};
    const struct perf_target target = fuzz_target(size);
    const struct perf_selection wanted = fuzz_selection(&target, size);
    pk_error_free(read_recording(&input));
    pk_error_free(data_accesses_read(&input, &wanted, take_access, NULL));
    if (is_unsymbolized_profile(text))
        pk_error_free(unsymbolized_parse(
            text, &(struct unsymbolized_visitor){take_context, check_count, NULL}));
    return 0;
}
