#ifndef PROFKIT_GEN_H
#define PROFKIT_GEN_H

#include "core.h"

#endif
