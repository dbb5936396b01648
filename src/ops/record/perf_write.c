/*
 * Writes bursts as `perf record -b` would, which gen, perf script and so llvm-profgen read:
 *
 *   header   "PERFILE2", and the places and sizes of what follows
 *   event    the only one: user-mode branches, and call chains if there are any
 *   MMAP2    with the build id, before the first sample of a process that needs it
 *   SAMPLE   ip, pid, tid, [call chain], branches from the newest on
 *
 * Not every reader heeds a sample's period, so bursts are resampled to weigh alike. They are cut
 * into several samples first, so that a light burst is thinned and not dropped; but only the end of
 * a burst has a call chain.
 */
#include "base/output.h"
#include "base/u64_map.h"
#include "ops/record/bursts.h"
#include "ops/record/machine.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

enum {
    HEADER_SIZE = 104,
    SAMPLE_RANGES = 63,
    MAX_BRANCHES = 4 << 20,
    WRITE_SIZE = 1 << 20,
    PREDICTED = 2
};

struct writer {
    const struct bursts *bursts;
    bool with_frames;
    pk_output *output; /* NULL while the size is measured */
    uint64_t size;
    struct buffer out, sample;
    struct u64_map announced; /* pid and mapping */
    uint64_t addresses[(2 * MAX_BURST_BRANCHES) + MAX_BURST_FRAMES];
};

static void free_writer(struct writer *writer)
{
    buffer_free(&writer->out);
    buffer_free(&writer->sample);
    u64_map_free(&writer->announced);
}

static void put_header(struct buffer *to, uint32_t type, uint16_t misc, size_t body_size)
{
    struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + body_size)};
    buffer_bytes(to, &header, sizeof header);
}

static void put_file_header(struct writer *writer, uint64_t records_size)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = PERF_ATTR_SIZE_VER5,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_BRANCH_STACK |
                       (writer->with_frames ? PERF_SAMPLE_CALLCHAIN : 0),
        .exclude_kernel = 1,
        .mmap = 1,
        .mmap2 = 1,
        .branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY,
    };
    uint64_t entry_size = event.size + 16; /* with the place of its ids, which it has none of */
    const uint64_t header[(HEADER_SIZE / 8) - 1] = {
        HEADER_SIZE, entry_size, HEADER_SIZE, entry_size, HEADER_SIZE + entry_size, records_size};
    buffer_c_str(&writer->out, "PERFILE2");
    buffer_bytes(&writer->out, header, sizeof header);
    buffer_bytes(&writer->out, &event, event.size);
    buffer_repeat(&writer->out, '\0', entry_size - event.size);
}

static void put_mapping(struct buffer *to, uint32_t pid, uint64_t number,
                        const struct kept_mapping *mapping)
{
    const struct mapping_message *about = &mapping->about;
    size_t path_size = strlen(mapping->path), padded_size = align_up(path_size + 1, 8);
    put_header(to, PERF_RECORD_MMAP2,
               PERF_RECORD_MISC_USER | (about->build_id_size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
               64 + padded_size);
    buffer_u32(to, pid);
    buffer_u32(to, pid);
    buffer_u64(to, number << MAPPING_SHIFT);
    buffer_u64(to, about->size);
    buffer_u64(to, about->offset);
    if (about->build_id_size) {
        buffer_u32(to, about->build_id_size);
        buffer_bytes(to, about->build_id, sizeof about->build_id);
    } else {
        buffer_bytes(to, (uint64_t[]){0, about->inode, 0}, 3 * sizeof(uint64_t));
    }
    buffer_u32(to, PROT_READ | PROT_EXEC);
    buffer_u32(to, MAP_PRIVATE);
    buffer_bytes(to, mapping->path, path_size);
    buffer_repeat(to, '\0', padded_size - path_size);
}

/* Fills writer->addresses, and announces the mappings that are new to the process. */
static pk_error *unpack(struct writer *writer, const struct kept_burst *burst)
{
    struct cursor in = cursor_over(burst->addresses, burst->size);
    uint32_t pid = (uint32_t)burst->about.pid;
    uint64_t previous = 0, mapping = 0;
    for (size_t i = 0; cursor_left(&in); i++) {
        uint64_t number = (writer->addresses[i] = take_address(&in, &previous)) >> MAPPING_SHIFT;
        if (number == mapping)
            continue;
        uint64_t *is_known =
            u64_map_insert(&writer->announced, ((mapping = number) << 32) | pid, 0);
        TRY_ALLOC(is_known);
        if (!*is_known)
            put_mapping(&writer->out, pid, number, &writer->bursts->mappings.items[number - 1]);
        *is_known = true;
    }
    return NULL;
}

static void render_sample(struct writer *writer, const struct burst_message *burst, size_t first,
                          size_t count)
{
    struct buffer *to = &writer->sample;
    const uint64_t *oldest = writer->addresses + (2 * first), *end = oldest + (2 * count);
    to->size = 0;
    buffer_u64(to, end[-1]);
    buffer_u32(to, (uint32_t)burst->pid);
    buffer_u32(to, (uint32_t)burst->tid);
    if (writer->with_frames) {
        buffer_u64(to, burst->frame_count + 2);
        buffer_u64(to, PERF_CONTEXT_USER);
        buffer_bytes(to, end - 1, (burst->frame_count + 1) * sizeof *end);
    }
    buffer_u64(to, count);
    for (const uint64_t *branch = end; branch > oldest; branch -= 2)
        buffer_bytes(to, (uint64_t[]){branch[-2], branch[-1], PREDICTED}, 3 * sizeof *branch);
}

/* A burst of the mean weight is written once, unless that would take over 100 MB. */
static struct resampler choose_unit(const struct bursts *bursts)
{
    struct resampler resampler = resampler_for(bursts, bursts->kept.count);
    double branches = 0;
    for (size_t i = 0; i < bursts->kept.count; i++)
        branches += bursts->kept.items[i].about.weight * bursts->kept.items[i].about.branch_count;
    resampler.unit = MAX(resampler.unit, branches / MAX_BRANCHES);
    return resampler;
}

static pk_error *drain(struct writer *writer)
{
    writer->size += writer->out.size;
    if (writer->output)
        return output_drain(writer->output, &writer->out);
    writer->out.size = 0;
    return buffer_check(&writer->out);
}

/* Two samples share a branch, so that the code between any two branches is in one of them. */
static pk_error *put_burst(struct writer *writer, const struct kept_burst *burst,
                           struct resampler *resampler)
{
    TRY(unpack(writer, burst));
    size_t ranges = writer->with_frames ? MAX_BURST_BRANCHES : SAMPLE_RANGES;
    for (size_t first = 0; first + 1 < burst->about.branch_count; first += ranges) {
        size_t copies = resample(resampler, burst->about.weight);
        if (copies)
            render_sample(writer, &burst->about, first,
                          MIN(ranges + 1, burst->about.branch_count - first));
        TRY(buffer_check(&writer->sample));
        while (copies--) {
            put_header(&writer->out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                       writer->sample.size);
            buffer_str(&writer->out, buffer_text(&writer->sample));
            if (writer->out.size >= WRITE_SIZE)
                TRY(drain(writer));
        }
    }
    return NULL;
}

static pk_error *put_records(struct writer *writer)
{
    struct resampler resampler = choose_unit(writer->bursts);
    for (size_t i = 0; i < writer->bursts->kept.count; i++)
        TRY(put_burst(writer, &writer->bursts->kept.items[i], &resampler));
    return drain(writer);
}

/* The header has the size of the records, and an output cannot seek, so they are made twice. */
pk_error *bursts_write_perf_data(const struct bursts *bursts, bool with_frames, pk_output *output)
{
    SCOPED(free_writer) struct writer writer = {bursts, .with_frames = with_frames};
    TRY(put_records(&writer));
    u64_map_free(&writer.announced);
    writer.output = output;
    put_file_header(&writer, writer.size);
    return put_records(&writer);
}
