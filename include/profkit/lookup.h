#ifndef PROFKIT_LOOKUP_H
#define PROFKIT_LOOKUP_H

#include "core.h"

#endif
