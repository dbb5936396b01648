/* `show` for instrumentation profiles. */
#ifndef CLI_PROFDATA_SHOW_INSTR_H
#define CLI_PROFDATA_SHOW_INSTR_H

#include "profdata/show.h"

struct show_instr_flags {
    pk_instr_show_options show;
    bool text, covered;
};

void show_instr_add_options(struct options *options, struct show_instr_flags *flags);
pk_error *show_instr(const struct show_request *request, const struct show_instr_flags *flags);

#endif
