/* @FILE arguments: the words in FILE, quoted as in a shell, stand in its place. */
#ifndef CLI_RESPONSE_FILES_H
#define CLI_RESPONSE_FILES_H

#include "options.h"

/* Nothing after "--" is expanded, since it may belong to another command. */
struct words expand_response_files(int argc, char **argv);

#endif
