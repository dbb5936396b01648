/*
 * All of gen, and check on its result, with parts that parse but contradict each other. Two bytes
 * give the size of a recording, and the program follows that.
 */
#include "base/cursor.h"
#include "base/output.h"
#include "memory_file.h"
#include "support.h"

static const pk_env env = {.threads = 1};

static pk_error *write_and_check(const pk_sample_profile *profile, const char *program)
{
    SCOPED(output_release) pk_output *written = NULL;
    SCOPED(output_release) pk_output *verdict = NULL;
    TRY(pk_output_open_memory(&written));
    TRY(pk_output_open_memory(&verdict));
    TRY(pk_sample_write(&env, profile, NULL, written));
    pk_input input = {0};
    input.data = pk_output_data(written, &input.size);
    pk_check_options options = PK_OPTIONS(pk_check_options, .binary = program);
    bool sound;
    return pk_check(&env, &input, &options, verdict, &sound);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    struct str recording = cursor_str(&in, cursor_u16(&in));
    struct str code = cursor_str(&in, cursor_left(&in));
    if (in.failed || !recording.size)
        return -1;
    struct memory_file program = memory_file_of(code.data, code.size);
    pk_input input = {.data = recording.data, .size = recording.size};
    pk_sample_profile *profile;
    if (succeeds(pk_gen(&env, program.path, &input, 1, NULL, &profile, NULL))) {
        succeeds(write_and_check(profile, program.path));
        pk_sample_free(profile);
    }
    close(program.fd);
    return 0;
}
