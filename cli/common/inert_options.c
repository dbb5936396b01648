/* Options of LLVM's profile library that its tools accept, and that change nothing in them. */
#include "common/options.h"

void options_add_inert(struct options *options)
{
    static const char *const flags[] = {
        "print-options",
        "print-all-options",
        "static-func-full-module-prefix",
        "enable-name-compression",
        "enable-vtable-value-profiling",
        "enable-vtable-profile-use",
        "ctx-prof-include-empty",
        /* From here on, a subcommand in which one matters has added it already. */
        "memprof-use-hot-hints",
        "generate-merged-base-profiles",
        "extbinary-write-vtable-type-prof",
        "profile-summary-contextless",
        "profile-isfs",
    };
    static const char *const valued[] = {
        "static-func-strip-dirname-prefix",
        "profile-summary-huge-working-set-size-threshold",
        "profile-summary-large-working-set-size-threshold",
        /* Likewise. */
        "memprof-lifetime-access-density-cold-threshold",
        "memprof-ave-lifetime-cold-threshold",
        "memprof-min-ave-lifetime-access-density-hot-threshold",
        "profile-summary-cutoff-hot",
        "profile-summary-cutoff-cold",
        "profile-summary-hot-count",
        "profile-summary-cold-count",
        "profile-symbol-list-cutoff",
        "fs-discriminator-pass",
    };
    static bool unread_flag;
    static const char *unread_value;
    for (size_t i = 0; i < COUNT_OF(flags) + COUNT_OF(valued); i++) {
        bool is_flag = i < COUNT_OF(flags);
        const char *name = is_flag ? flags[i] : valued[i - COUNT_OF(flags)];
        if (!options_has(options, name))
            OPTIONS_ADD(options, {.name = name,
                                  .flag = is_flag ? &unread_flag : NULL,
                                  .text = is_flag ? NULL : &unread_value,
                                  .hidden = true,
                                  .inert = true,
                                  .help = "No effect here, as in LLVM"});
    }
}
