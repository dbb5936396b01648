#include "formats/perf/script_line.h"

#include "base/hash.h"
#include "formats/perf/perf_abi.h"

static struct str trim_start(struct str text)
{
    while (text.size && is_blank(*text.data))
        text = str_from(text, 1);
    return text;
}

static bool starts_with_branch(struct str text)
{
    uint64_t from;
    return str_skip(&text, STR("0x")) && take_hex(&text, &from) && text.size && *text.data == '/';
}

static bool take_address(struct str *text, uint64_t *address)
{
    struct str rest = *text;
    if (!take_hex(&rest, address) || (rest.size && !is_blank(*rest.data)))
        return false;
    *text = trim_start(rest);
    return true;
}

/* The usual events get the key that they have in perf.data. */
static uint64_t event_key(struct str name)
{
    static const struct {
        const char *name;
        uint32_t type, config;
    } known[] = {
        {"cycles", PERF_TYPE_HARDWARE, 0},       {"cpu-cycles", PERF_TYPE_HARDWARE, 0},
        {"instructions", PERF_TYPE_HARDWARE, 1}, {"branches", PERF_TYPE_HARDWARE, 4},
        {"cpu-clock", PERF_TYPE_SOFTWARE, 0},    {"task-clock", PERF_TYPE_SOFTWARE, 1},
    };
    name = str_take_until(&name, ':');
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (str_equal(name, str_of(known[i].name)))
            return perf_event_key(known[i].type, known[i].config);
    return hash_bytes(name.data, name.size);
}

/* [COMMAND PID TIME: PERIOD EVENT:] [ADDRESS] [SYMBOL (FILE)] [BRANCHES] */
static struct script_line parse_with_more_fields(struct str line, bool is_frame)
{
    struct script_line parsed = {0};
    if (*line.data == '#' || *line.data == ';' || *line.data == '/' ||
        str_contains(line, STR("PERF_RECORD_")))
        return parsed;
    struct str after_heading = line, previous = {0};
    for (struct str rest = line; rest.size; rest = trim_start(rest)) {
        if (starts_with_branch(rest)) {
            parsed.branches = rest;
            break;
        }
        struct str word = str_take_until(&rest, ' ');
        if (str_ends_with(word, STR(":"))) {
            /* A number that does not follow the time may be a process id. */
            if (previous.data != line.data && previous.data == after_heading.data &&
                str_to_u64(previous, &parsed.period))
                parsed.event = event_key(word);
            after_heading = trim_start(rest);
        }
        previous = word;
    }
    parsed.has_address = take_address(&after_heading, &parsed.address);
    if (parsed.branches.size)
        parsed.kind = LINE_BRANCHES;
    else if (parsed.has_address)
        parsed.kind = LINE_ADDRESS;
    else if (is_frame)
        return (struct script_line){LINE_ADDRESS, .is_damaged = true, .address = OUTSIDE_BINARY};
    size_t bracket = str_find_last(line, '(');
    if (bracket < line.size && str_ends_with(line, STR(")")))
        parsed.file = str_from(str_before(line, line.size - 1), bracket + 1);
    return parsed;
}

struct script_line script_line_parse(struct str line)
{
    bool is_frame = line.size && *line.data == '\t';
    line = str_trim(line);
    struct script_line parsed = {.branches = line};
    parsed.has_address = take_address(&parsed.branches, &parsed.address);
    if (!parsed.branches.size)
        parsed.kind = parsed.has_address ? LINE_ADDRESS : LINE_OTHER;
    else if (starts_with_branch(parsed.branches))
        parsed.kind = LINE_BRANCHES;
    else
        return parse_with_more_fields(line, is_frame);
    return parsed;
}

static struct str parse_build_id(struct str details, char id[MAX_RECORDED_BUILD_ID])
{
    str_take_until(&details, '<');
    size_t size = 0;
    for (uint64_t byte; size < MAX_RECORDED_BUILD_ID && details.size >= 2; size++) {
        struct str pair = str_before(details, 2);
        if (!take_hex(&pair, &byte) || pair.size)
            break;
        id[size] = (char)byte;
        details = str_from(details, 2);
    }
    return (struct str){id, size};
}

/* MAJOR:MINOR INODE GENERATION */
static struct perf_file parse_file(struct str details)
{
    struct perf_file file;
    uint64_t major, minor;
    if (!str_skip(&details, STR(" ")) || !take_hex(&details, &major) ||
        !str_skip(&details, STR(":")) || !take_hex(&details, &minor) ||
        !str_skip(&details, STR(" ")) || !str_take_u64(&details, &file.inode) ||
        !str_skip(&details, STR(" ")) || !str_take_u64(&details, &file.generation))
        return (struct perf_file){0};
    file.device = minor << 32 | major;
    return file;
}

/* PERF_RECORD_MMAP2 PID/TID: [0xSTART(0xSIZE) @ 0xOFFSET FILE or <BUILD ID>]: r-xp PATH */
bool script_line_mapping(struct str line, struct perf_mapping *mapping,
                         char id[MAX_RECORDED_BUILD_ID])
{
    line = str_trim_end(line);
    str_take_until(&line, ' ');
    line = trim_start(line);
    bool is_negative = str_skip(&line, STR("-"));
    uint64_t pid;
    if (!str_take_u64(&line, &pid))
        return false;
    mapping->pid = (uint32_t)(is_negative ? -pid : pid);
    str_take_until(&line, '[');
    if (!take_prefixed_hex(&line, &mapping->start) || !str_skip(&line, STR("(")) ||
        !take_prefixed_hex(&line, &mapping->size) || !str_skip(&line, STR(") @ ")) ||
        !take_prefixed_hex(&line, &mapping->offset))
        return false;
    mapping->file = parse_file(line);
    mapping->build_id = parse_build_id(str_take_until(&line, ']'), id);
    if (!str_skip(&line, STR(": ")))
        return false;
    mapping->is_code = str_contains(str_take_until(&line, ' '), STR("x"));
    mapping->path = line;
    return true;
}
