/* The command line of `gen`, which is also that of llvm-profgen. */
#ifndef CLI_PROFGEN_GEN_OPTIONS_H
#define CLI_PROFGEN_GEN_OPTIONS_H

#include "common/options.h"

struct gen_flags {
    const char *output;
    struct words binaries, debug_files, packages, data_accesses, inputs;
    size_t recording_count; /* the inputs after these are sample profiles */
    pk_gen_options gen;
    pk_sample_write_options write;
    double density_threshold;
    bool has_density_threshold, unsymbolized, show_density, show_mappings;
};

void gen_declare_options(struct options *options, struct cli *cli);
/* Only those about the binaries and the profiles, for a command that has its own recording. */
void gen_declare_profile_options(struct options *options, struct cli *cli);
/* After either. The operands are inputs. Exits on a mistake. */
struct gen_flags gen_parsed_flags(const struct cli *cli, struct words operands);
/* Call it if the inputs turned out to have no calling contexts. */
void gen_warn_of_context_options(void);

#endif
