/* Two profiles, parted by a form feed, through everything that compares, orders or demangles. */
#include "support.h"

#include <string.h>

static const pk_env env = {.threads = 1};

static void run_all(const pk_input *first, const pk_input *second, pk_output *output)
{
    pk_overlap_options overlap = PK_OPTIONS(pk_overlap_options, .has_value_cutoff = true);
    pk_check_options check = PK_OPTIONS(pk_check_options, .baseline = second);
    pk_report_options report = PK_OPTIONS(pk_report_options, .baseline = second, .json = true);
    pk_instr_profile *profile = NULL;
    bool sound;
    pk_error_free(pk_instr_overlap(&env, first, second, &overlap, output));
    pk_error_free(pk_sample_overlap(&env, first, second, &overlap, output));
    pk_error_free(pk_diff(&env, first, second, NULL, output));
    pk_error_free(pk_check(&env, first, &check, output, &sound));
    pk_error_free(pk_report(&env, first, &report, output));
    pk_error_free(pk_instr_load(&env, first, &profile));
    if (profile)
        pk_error_free(pk_instr_order(&env, profile, NULL, output));
    pk_instr_free(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *mark = size ? memchr(data, '\f', size) : NULL;
    if (!mark)
        return 0;
    pk_input first = {.data = data, .size = (size_t)(mark - data)};
    pk_input second = {.data = mark + 1, .size = size - first.size - 1};
    pk_output *output = NULL;
    pk_error_free(pk_output_open_memory(&output));
    if (output)
        run_all(&first, &second, output);
    pk_output_free(output);
    return 0;
}
