/* The command's inputs, outputs and memory. */
#include "common/cli.h"

#include "os/file.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_OPEN_OUTPUTS = 8 };

static pk_output *open_outputs[MAX_OPEN_OUTPUTS];

void *cli_resize(void *block, size_t count, size_t item_size)
{
    size_t size;
    void *resized =
        __builtin_mul_overflow(count ? count : 1, item_size, &size) ? NULL : realloc(block, size);
    if (!resized)
        cli_fail("out of memory");
    return resized;
}

__attribute__((destructor)) static void discard_outputs(void)
{
    for (size_t i = 0; i < MAX_OPEN_OUTPUTS; i++)
        pk_output_free(open_outputs[i]);
}

pk_output *cli_open_output(const char *path)
{
    for (size_t i = 0; i < MAX_OPEN_OUTPUTS; i++) {
        if (!open_outputs[i]) {
            cli_check(pk_output_open(path && *path ? path : "-", &open_outputs[i]));
            return open_outputs[i];
        }
    }
    cli_fail("too many outputs");
}

void cli_commit_output(pk_output *output)
{
    cli_check_strict();
    cli_check(pk_output_commit(output));
    cli_discard_output(output);
}

void cli_discard_output(pk_output *output)
{
    for (size_t i = 0; i < MAX_OPEN_OUTPUTS; i++)
        if (open_outputs[i] == output)
            open_outputs[i] = NULL;
    pk_output_free(output);
}

bool cli_is_same_file(const char *a, const char *b)
{
    return os_exists(a) ? os_is_regular_file(a) && os_is_same_file(a, b) : strcmp(a, b) == 0;
}

const pk_input *cli_input(const char *path)
{
    if (os_is_directory(path))
        cli_fail("%s: Is a directory; name one profile, or merge the directory first", path);
    pk_inputs *inputs;
    cli_check(pk_inputs_new(&inputs));
    cli_check(pk_inputs_add(inputs, path, 1));
    return pk_inputs_items(inputs);
}

pk_kind cli_guess_kind(const pk_input *inputs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        pk_kind kind = PK_KIND_UNKNOWN;
        pk_error_free(pk_input_identify(&inputs[i], &kind));
        if (kind != PK_KIND_UNKNOWN && kind != PK_KIND_EMPTY)
            return kind;
    }
    return PK_KIND_UNKNOWN;
}
