#ifndef PROFKIT_SAMPLE_H
#define PROFKIT_SAMPLE_H

#include "core.h"

#endif
