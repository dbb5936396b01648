/* Raw and YAML MemProf profiles and MemProf sections. What is read must survive a round trip. */
#include "base/output.h"
#include "formats/memprof/listing.h"
#include "formats/memprof/section.h"
#include "formats/memprof/yaml_read.h"
#include "support.h"

enum { SECTION_OFFSET = 544 }; /* as in a profile without counters, which the seeds are cut from */

static const pk_env env = {.threads = 1};

static pk_error *read_section(struct str bytes, struct memprof *profile)
{
    struct memprof_section section;
    TRY(memprof_section_open(&section, bytes, SECTION_OFFSET));
    return memprof_section_read(&env, &section, profile);
}

static pk_error *read_yaml(struct str bytes, struct memprof *profile)
{
    SCOPED(input_file_close) struct input_file file = {0};
    TRY(input_file_open(&file,
                        &(pk_input){.data = bytes.size ? bytes.data : "", .size = bytes.size}));
    return memprof_read_yaml(&env, &file, profile, &(uint32_t){0});
}

static pk_error *round_trip(const struct memprof *profile)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    SCOPED(memprof_free) struct memprof again = EMPTY_MEMPROF(profile->full);
    TRY(memprof_section_write(&env, profile, 0, SECTION_OFFSET, &bytes));
    TRY(read_section(buffer_text(&bytes), &again));
    if (again.allocations.count != profile->allocations.count ||
        again.calls.count != profile->calls.count)
        abort();
    return memprof_append(&again, profile);
}

static pk_error *check(struct str bytes)
{
    SCOPED(raw_memprof_free) struct raw_memprof raw = {0};
    if (is_raw_memprof(bytes))
        return raw_memprof_parse(&raw, bytes, true);
    SCOPED(memprof_free) struct memprof profile = EMPTY_MEMPROF(bytes.size % 2);
    TRY(str_find(bytes, '\0') < bytes.size ? read_section(bytes, &profile)
                                           : read_yaml(bytes, &profile));
    for (profile.version = MEMPROF_FIRST_VERSION; profile.version <= MEMPROF_LAST_VERSION;
         profile.version++)
        if (round_trip(&profile))
            abort();
    struct memprof_summary summary;
    SCOPED(output_release) pk_output *output = NULL;
    TRY(memprof_summarize(&env, &profile, true, &summary));
    TRY(pk_output_open_memory(&output));
    return memprof_write_yaml(&env, &profile, &summary, MEMPROF_BRIEF_SCHEMA, output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size)
        pk_error_free(check((struct str){(const char *)data, size}));
    return 0;
}
