#ifndef PROFKIT_COLLECT_H
#define PROFKIT_COLLECT_H

#include "core.h"

#endif
