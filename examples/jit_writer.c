/*
 * A JIT that counts its own blocks, and saves the counts as a profile of each kind.
 * Usage: jit_writer INSTRUMENTATION-PROFILE SAMPLE-PROFILE
 */
#include <profkit.h>

#include <stdio.h>
#include <stdlib.h>

enum { ENTRY, LOOP, ODD, BLOCKS };
/* A real JIT would derive this from the function's control flow. */
enum { HASH = 0x1234 };

static const char function[] = "collatz";
static uint64_t counters[BLOCKS];

static void collatz(uint64_t n)
{
    for (counters[ENTRY]++; n != 1; counters[LOOP]++) {
        counters[ODD] += n % 2;
        n = n % 2 ? (3 * n) + 1 : n / 2;
    }
}

static void check(pk_error *error)
{
    if (error) {
        (void)fprintf(stderr, "%s\n", pk_error_message(error));
        exit(EXIT_FAILURE);
    }
}

static void write_counters(const char *path)
{
    pk_instr_record record = {.name = function,
                              .name_size = sizeof function - 1,
                              .hash = HASH,
                              .counters = counters,
                              .counter_count = BLOCKS};
    pk_instr_profile *profile;
    pk_output *output;
    check(pk_instr_new(PK_INSTR_IR | PK_INSTR_ENTRY_FIRST, &profile));
    check(pk_instr_add(profile, &record));
    check(pk_output_open(path, &output));
    check(pk_instr_write(NULL, profile, NULL, output));
    check(pk_output_commit(output));
    pk_output_free(output);
    pk_instr_free(profile);
}

static void write_samples(const char *path)
{
    pk_sample_builder *builder;
    pk_sample_handle node;
    check(pk_sample_builder_new(PK_SAMPLE_PROBES, &builder));
    check(pk_sample_add_function(builder, function, &node));
    check(pk_sample_set_metadata(builder, node, HASH, 0));
    for (uint32_t block = 0; block < BLOCKS; block++)
        check(pk_sample_add_record(builder, node, PK_SAMPLE_LINE,
                                   (pk_sample_location){.line = block + 1}, NULL, counters[block]));

    pk_sample_profile *profile;
    pk_output *output;
    check(pk_sample_builder_finish(NULL, builder, &profile));
    check(pk_output_open(path, &output));
    check(pk_sample_write(NULL, profile, NULL, output));
    check(pk_output_commit(output));
    pk_output_free(output);
    pk_sample_free(profile);
    pk_sample_builder_free(builder);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        (void)fprintf(stderr, "usage: jit_writer INSTRUMENTATION-PROFILE SAMPLE-PROFILE\n");
        return EXIT_FAILURE;
    }
    collatz(27);
    write_counters(argv[1]);
    write_samples(argv[2]);
    return EXIT_SUCCESS;
}
