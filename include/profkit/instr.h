#ifndef PROFKIT_INSTR_H
#define PROFKIT_INSTR_H

#include "core.h"

#endif
