#ifndef PROFKIT_CORRELATE_H
#define PROFKIT_CORRELATE_H

#include "core.h"

#endif
