#include "profdata/merge_memprof.h"

#include <stdio.h>
#include <time.h>

static const struct choice versions[] = {
    {"2", 2, "Hash tables of frames and stacks"},
    {"3", 3, "A tree of stacks (default)"},
    {"4", 4, "Also callees and data accesses (default if there are any)"},
    {0},
};

void memprof_add_options(struct options *options, struct memprof_flags *flags)
{
    OPTIONS_ADD(options,
                {.name = "profiled-binary",
                 .text = &flags->options.profiled_binary,
                 .value_name = "FILE",
                 .help = "The program that wrote the raw MemProf profiles"},
                {.name = "memprof-version",
                 .choice = &flags->version,
                 .choices = versions,
                 .hidden = true,
                 .help = "The version of the MemProf section"},
                {.name = "memprof-full-schema",
                 .flag = &flags->options.full_schema,
                 .hidden = true,
                 .help = "Keep all MemProf statistics, not only those that compilers use"},
                {.name = "memprof-random-hotness",
                 .flag = &flags->random_hotness,
                 .hidden = true,
                 .help = "Make each allocation cold or not by chance, to test a compiler"},
                {.name = "memprof-random-hotness-seed",
                 .u32 = &flags->options.random_seed,
                 .hidden = true,
                 .help = "The seed for that; 0 takes the time"});
    options_add_heap_thresholds(options, &flags->thresholds);
}

const pk_memprof_options *memprof_options(struct memprof_flags *flags)
{
    pk_memprof_options *options = &flags->options;
    options->size = sizeof *options;
    options->thresholds = &flags->thresholds;
    options->version = (uint32_t)flags->version;
    if (!flags->random_hotness) {
        options->random_seed = 0;
        return options;
    }
    if (!options->random_seed)
        options->random_seed = (uint32_t)time(NULL);
    (void)fprintf(stderr, "random hotness seed = %u\n", options->random_seed);
    return options;
}
