/* Asking a profile about single functions, as a compiler does. Include <profkit.h>. */
#ifndef PROFKIT_LOOKUP_H
#define PROFKIT_LOOKUP_H

#include "lookup_contexts.h"
#include "lookup_instr.h"
#include "lookup_sample.h"

#endif
