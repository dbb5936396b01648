#ifndef PROFKIT_COMPARE_H
#define PROFKIT_COMPARE_H

#include "core.h"

#endif
