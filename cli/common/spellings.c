/* The library names fields and functions in its messages. The command has its own words. */
#include "common/cli.h"

#include <stdio.h>
#include <string.h>

/* Any other field is spelled as an option with dashes, and any other pk_NAME as "profkit NAME". */
static const struct {
    const char *name, *words;
} exceptions[] = {
    {"gcc_format", "--gcc"},
    {"list_sections", "-show-sec-info-only"},
    {"pass", "--fs-discriminator-pass"},
    {"architectures", "-arch"},
    {"binary_files", "--binary-file"},
    {"debug_info_files", "--debug-info"},
    {"directories", "--debug-file-directory"},
    {"flow_sensitive", "--profile-isfs"},
    {"full_schema", "--memprof-full-schema"},
    {"md5", "--use-md5"},
    {"debug_file_directories", "--debug-file-directory"},
    {"path_pairs", "--path-equivalence=FROM,TO"},
    {"separate_instances", "-unify-instantiations=false"},
    {"pk_memprof_show", "--memory"},
    {"pk_sample_read", "--sample"},
    {"renames", "--remapping-file"},
    {"test_traces", "--num-test-traces"},
    {"pk_instr_merge", "profkit merge"},
    {"pk_remap_profile", "profkit remap"},
    {"absolute_addresses", "--use-offset"},
    {"debug_file", "--debug-binary"},
    {"ignore_probes", "--use-dwarf-correlation"},
    {"ignore_stacks", "--ignore-stack-samples"},
    {"pk_gen_unsymbolized", "--skip-symbolization"},
    {"threads", "--num-threads"},
    {"work_directory", "--work-dir"},
};

void cli_spell(const char *name, char *words, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(exceptions); i++) {
        if (strcmp(name, exceptions[i].name) == 0) {
            (void)snprintf(words, size, "%s", exceptions[i].words);
            return;
        }
    }
    bool is_function = strncmp(name, "pk_", 3) == 0;
    (void)snprintf(words, size, "%s%s", is_function ? "profkit " : "--",
                   is_function ? name + 3 : name);
    for (char *at = words; (at = strchr(at, '_'));)
        *at = '-';
}
