/* The list files of merge --input-files. */
#include "path_list.h"

static void parse(void)
{
    pk_inputs *inputs;
    if (!succeeds(pk_inputs_new(&inputs)))
        return;
    succeeds(pk_inputs_add_list(inputs, LIST_NAME));
    for (size_t i = 0; i < pk_inputs_count(inputs); i++) {
        const pk_input *input = &pk_inputs_items(inputs)[i];
        if (!input->weight || !*input->path)
            abort();
    }
    pk_inputs_free(inputs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return parse_in_folder(data, size, parse);
}
