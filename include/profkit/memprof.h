#ifndef PROFKIT_MEMPROF_H
#define PROFKIT_MEMPROF_H

#include "core.h"

#endif
