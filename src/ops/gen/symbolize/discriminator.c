#include "ops/gen/symbolize/discriminator.h"

static bool is_probe_discriminator(uint32_t bits)
{
    return (bits & 7) == 7 && bits > 7;
}

static bool probe_keeps_base(uint32_t bits)
{
    return bits >> 28 & 1;
}

uint32_t discriminator_probe(uint32_t bits)
{
    return bits >> 3 & (probe_keeps_base(bits) ? 0x1fff : 0xffff);
}

/* LLVM packs numbers from the low end: 1 bit for zero, 7 bits up to 31, otherwise 14 bits. */
static uint32_t take_component(uint32_t *bits)
{
    uint32_t packed = *bits;
    if (packed & 1) {
        *bits >>= 1;
        return 0;
    }
    bool is_wide = packed & 0x40;
    *bits >>= is_wide ? 14 : 7;
    return (packed >> 1 & 0x1f) | (is_wide ? packed >> 2 & 0xfe0 : 0);
}

sample_loc base_loc(const struct binary *binary, sample_loc loc)
{
    uint32_t bits = sample_loc_discriminator(loc);
    if (!bits || binary->has_plain_discriminators)
        return loc;
    if (is_probe_discriminator(bits))
        bits = probe_keeps_base(bits) ? bits >> 16 & 7 : discriminator_probe(bits);
    else
        bits = take_component(&bits);
    return sample_loc_of(sample_loc_line(loc), bits);
}

uint32_t duplication_factor(const struct binary *binary, sample_loc loc)
{
    uint32_t bits = binary->has_plain_discriminators ? 0 : sample_loc_discriminator(loc);
    take_component(&bits);
    uint32_t factor = take_component(&bits);
    return factor ? factor : 1;
}
