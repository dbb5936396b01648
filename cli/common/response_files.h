/* @FILE arguments: the words in FILE, quoted as in a shell, stand in its place. */
#ifndef CLI_COMMON_RESPONSE_FILES_H
#define CLI_COMMON_RESPONSE_FILES_H

#include "common/options.h"

/* Nothing after "--" is expanded, since it may belong to another command. */
struct words expand_response_files(int argc, char **argv);

#endif
