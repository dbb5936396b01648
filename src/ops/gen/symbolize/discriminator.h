/* The numbers that LLVM packs into a DWARF discriminator. It follows DILocation and PseudoProbe.h.
 */
#ifndef OPS_GEN_SYMBOLIZE_DISCRIMINATOR_H
#define OPS_GEN_SYMBOLIZE_DISCRIMINATOR_H

#include "model/sample/node.h"
#include "ops/gen/binary/binary.h"

/* The location as profiles have it. */
sample_loc base_loc(const struct binary *binary, sample_loc loc);
/* How many copies of the line an unrolled or vectorised loop runs for each of its own turns. */
uint32_t duplication_factor(const struct binary *binary, sample_loc loc);
/* At a call, a binary with probes has the probe in place of a discriminator. */
uint32_t discriminator_probe(uint32_t bits);

#endif
