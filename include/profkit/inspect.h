#ifndef PROFKIT_INSPECT_H
#define PROFKIT_INSPECT_H

#include "core.h"

#endif
