#ifndef PROFKIT_REMAP_H
#define PROFKIT_REMAP_H

#include "core.h"

#endif
