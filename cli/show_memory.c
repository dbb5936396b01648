#include "show.h"

pk_error *show_memory(const struct show_request *request)
{
    cli_fail("MemProf profiles are not supported");
}

pk_error *show_debug_info(const struct show_request *request)
{
    cli_fail("--debug-info is not supported");
}
