/*
 * A rough model of the time that an out-of-order processor takes.
 *
 * Bursts start at random moments of CPU time, so slow code starts more of them than its number of
 * instructions deserves. If all bursts had equally many instructions, code that waits for memory
 * would look ten times as hot as it is. Instead, each burst counts for an equal time by this model,
 * and so for few instructions where the program is slow. Only the ratios between kinds of code
 * matter, and those differ less between processors than between kinds of code.
 *
 * The model follows dependencies through registers and memory, and has a limited window, caches
 * and branch predictors. Those stay warm from one burst to the next.
 */
#ifndef OPS_RECORD_PIPELINE_H
#define OPS_RECORD_PIPELINE_H

#include "base/common.h"

/* Times are in sixteenths of a cycle, from the start of the burst. */
enum { CYCLE = 16 };
enum { WINDOW_SIZE = 1024, NEAR_PAGES = 256, PREDICTOR_TABLES = 6, PREDICTOR_SIZE = 1 << 15 };

/* The masks have a bit for each register. */
struct cost {
    uint64_t inputs, outputs, address_inputs;
    uint8_t latency, stall; /* in cycles: until the result, and until the next instruction starts */
};

/* {0} is cold. */
struct pipeline {
    uint32_t dispatched, retired, instructions, burst;
    uint32_t ready[64], window[WINDOW_SIZE];
    struct {
        uint32_t word, burst, ready;
    } stores[1024];

    uint32_t code[512], level_1[1024], level_2[16384], near_pages[NEAR_PAGES], far_pages[8192];
    bool is_cold[NEAR_PAGES]; /* the page was in no cache, and so neither are its other lines */

    uint64_t history, path;
    int8_t weights[PREDICTOR_TABLES][PREDICTOR_SIZE];
    uint32_t targets[2][PREDICTOR_SIZE];
};

void pipeline_start(struct pipeline *pipeline);

/* These give the time at which the data or the result is there. */
uint32_t pipeline_load(struct pipeline *pipeline, const struct cost *cost, uint64_t address);
uint32_t pipeline_execute(struct pipeline *pipeline, const struct cost *cost, uint32_t loaded);

void pipeline_store(struct pipeline *pipeline, uint64_t address, uint32_t ready);
void pipeline_conditional(struct pipeline *pipeline, uint64_t address, bool is_taken,
                          uint32_t ready);
void pipeline_indirect(struct pipeline *pipeline, uint64_t address, uint64_t target,
                       uint32_t ready);
/* For every taken branch. */
void pipeline_jump(struct pipeline *pipeline, uint64_t target);

#endif
