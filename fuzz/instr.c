/* Raw, indexed and text profiles: whatever is read must be written in a form that reads back. */
#include "support.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const pk_env env = {.threads = 1};

static void write_and_reload(const pk_instr_profile *profile, bool text)
{
    pk_output *output;
    if (!succeeds(pk_output_open_memory(&output)))
        return;
    pk_input written = {0};
    pk_instr_profile *reloaded = NULL;
    bool wrote = succeeds(pk_instr_write(
        &env, profile, &(pk_instr_write_options)PK_OPTIONS(pk_instr_write_options, .text = text),
        output));
    written.data = pk_output_data(output, &written.size);
    if (wrote && written.size) {
        /* Text that starts with a name of binary bytes is refused, but must never be misread. */
        bool loaded = succeeds(pk_instr_load(&env, &written, &reloaded));
        if (loaded ? pk_instr_count(reloaded) != pk_instr_count(profile) : !text)
            abort();
    }
    pk_instr_free(reloaded);
    pk_output_free(output);
}

/* Between two long comments, a text is cut into pieces near its middle, and must read the same. */
static void compare_in_pieces(const uint8_t *data, size_t size)
{
    enum { PIECE_SIZE = 128 << 10, LARGEST = 32 << 10 };
    static uint8_t padded[PIECE_SIZE + LARGEST];
    pk_instr_profile *whole;
    pk_instr_profile *cut;
    if (size > LARGEST || !isgraph(data[0]) || memchr(data, 0, size) ||
        !succeeds(pk_instr_load(&env, &(pk_input){.data = data, .size = size}, &whole)))
        return;
    uint8_t *start = (uint8_t *)memset(padded, '#', sizeof padded) + PIECE_SIZE - (size / 2);
    memcpy(start, data, size);
    start[-1] = start[size] = '\n';
    /* A text with an odd start is still taken for a profile after this comment. */
    static const char comment[] = "# Func Hash";
    memcpy(padded, comment, sizeof comment - 1);
    if (!succeeds(pk_instr_load(&env, &(pk_input){.data = padded, .size = sizeof padded}, &cut)) ||
        pk_instr_count(cut) != pk_instr_count(whole))
        abort();
    pk_instr_free(whole);
    pk_instr_free(cut);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The second copy takes the path for known layouts. */
    pk_input inputs[] = {{.data = data, .size = size}, {.data = data, .size = size, .weight = 3}};
    pk_instr_merge *merge;
    pk_instr_profile *profile = NULL;
    if (!size ||
        !succeeds(pk_instr_merge_new(
            &env,
            &(pk_instr_merge_options)PK_OPTIONS(pk_instr_merge_options, .keep_vtable_names = true),
            &merge)))
        return 0;
    if (succeeds(pk_instr_merge_add(merge, inputs, 2)) &&
        succeeds(pk_instr_merge_result(merge, &profile))) {
        write_and_reload(profile, false);
        write_and_reload(profile, true);
    }
    pk_instr_free(profile);
    pk_instr_merge_free(merge);
    compare_in_pieces(data, size);

    pk_output *output;
    pk_instr_show_options all =
        PK_OPTIONS(pk_instr_show_options, .all_functions = true, .counts = true,
                   .memop_sizes = true, .call_targets = size % 2, .top = 2, .binary_ids = true,
                   .listing = (pk_instr_listing)(size % 5));
    if (succeeds(pk_output_open_memory(&output)))
        succeeds(pk_instr_show(&env, inputs, &all, output));
    pk_output_free(output);
    return 0;
}
