/*
 * What the tracer sends to the process that started it, over a stream socket. A message is a
 * header, one of the structs below, and for some a tail.
 *
 * Addresses in messages are the same for every process: the upper half is the number of a mapping,
 * from 1, and the lower half is the offset in it. So bursts can be reordered, dropped and compared
 * without regard to exec, dlclose or address space randomization.
 */
#ifndef OPS_RECORD_MESSAGES_H
#define OPS_RECORD_MESSAGES_H

#include "base/buffer.h"
#include "base/cursor.h"

enum message_type { MESSAGE_START, MESSAGE_MAPPING, MESSAGE_BURST, MESSAGE_END };

struct message_header {
    uint32_t type, size;
};

enum start_failure { STARTED, CANNOT_RUN, NO_PROC, CANNOT_TRACE, ALREADY_TRACED, CANNOT_EMULATE };

struct start_message {
    int32_t pid, failure, error_number;
};

enum { MAX_BUILD_ID_SIZE = 20, MAPPING_SHIFT = 32, MAX_MAPPINGS = 1 << 23 };
/* The first mapping stands for all code that is in no file. */
#define ANONYMOUS_CODE (UINT64_C(1) << MAPPING_SHIFT)

/* It takes the next number. The tail is the path. */
struct mapping_message {
    uint64_t offset, size, inode;
    uint32_t build_id_size;
    uint8_t build_id[MAX_BUILD_ID_SIZE];
};

/* The tail has each branch's source and target, then the frames, all written by put_address(). */
struct burst_message {
    double weight; /* the nanoseconds of CPU time that it stands for */
    int32_t pid, tid;
    uint32_t branch_count, frame_count;
};

struct end_message {
    uint64_t bursts, unsupported_bursts, instructions, threads, processes, cost_ns;
    int32_t status, signal;
    int32_t refused_pid; /* a process that ran but could not be traced, or 0 */
    bool is_out_of_memory;
    bool has_orphans; /* processes outlive the command */
    bool lingers;     /* the tracer has yet to let go of a thread that is blocked */
};

/* Gives where the message starts, for message_close(). */
static inline size_t message_open(struct buffer *to, enum message_type type, const void *body,
                                  size_t size)
{
    size_t start = to->size;
    buffer_bytes(to, &(struct message_header){type, (uint32_t)size}, sizeof(struct message_header));
    buffer_bytes(to, body, size);
    return start;
}

/* Only needed after a tail. */
static inline void message_close(struct buffer *to, size_t start)
{
    if (!to->failed)
        store_u32(to->data + start + offsetof(struct message_header, size),
                  (uint32_t)(to->size - start - sizeof(struct message_header)));
}

/* The distance from the address before, with its sign in the lowest bit. */
static inline void put_address(struct buffer *to, uint64_t *previous, uint64_t address)
{
    buffer_uleb(to,
                address < *previous ? (2 * (*previous - address)) - 1 : 2 * (address - *previous));
    *previous = address;
}

static inline uint64_t take_address(struct cursor *in, uint64_t *previous)
{
    uint64_t code = cursor_uleb(in);
    return *previous += code & 1 ? ~(code / 2) : code / 2;
}

#endif
