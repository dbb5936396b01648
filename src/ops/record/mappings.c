#include "ops/record/mappings.h"

#include "base/search.h"
#include "ops/record/messages.h"
#include "ops/record/proc.h"

#include <elf.h>
#include <stdio.h>

enum { MAX_SEGMENTS = 32 };

/* A line of /proc/PID/maps: "START-END r-xp OFFSET MAJOR:MINOR INODE PATH". */
struct maps_line {
    uint64_t start, end, offset, inode;
    bool is_code;
    struct str path;
};

static struct maps_line parse_line(char *at)
{
    struct maps_line line = {.start = strtoull(at, &at, 16)};
    line.end = strtoull(at + 1, &at, 16);
    line.is_code = at[3] == 'x';
    line.offset = strtoull(at + 5, &at, 16);
    line.inode = strtoull(at + 1 + strcspn(at + 1, " "), &at, 10);
    line.path = str_trim(str_before(str_of(at), strcspn(at, "\n")));
    if (str_ends_with(line.path, STR(" (deleted)")))
        line.path.size -= STR(" (deleted)").size;
    return line;
}

static void find_build_id(struct cursor notes, uint64_t alignment, struct mapping_message *to)
{
    while (cursor_left(&notes) && !notes.failed) {
        uint32_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
        bool is_build_id = cursor_u32(&notes) == NT_GNU_BUILD_ID;
        is_build_id &= str_equal(cursor_str(&notes, name_size), (struct str){"GNU", 4});
        cursor_seek(&notes, align_up(notes.pos, alignment));
        struct str id = cursor_str(&notes, size);
        if (is_build_id)
            memcpy(to->build_id, id.data,
                   to->build_id_size = (uint32_t)MIN(id.size, sizeof to->build_id));
        cursor_seek(&notes, align_up(notes.pos, alignment));
    }
}

/* From the process's memory, since the file may have been replaced or be in another container. */
static void read_build_id(pid_t tid, uint64_t image, struct mapping_message *to)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    if (!read_process_memory(tid, image, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MAX_SEGMENTS ||
        !read_process_memory(tid, image + header.e_phoff, segments,
                             header.e_phnum * sizeof *segments))
        return;
    uint64_t bias = image;
    for (size_t i = header.e_phnum; i--;)
        if (segments[i].p_type == PT_LOAD)
            bias = image - (segments[i].p_vaddr - segments[i].p_offset);
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        uint8_t notes[PAGE_BYTES];
        size_t size = MIN(segment->p_filesz, sizeof notes);
        if (segment->p_type == PT_NOTE &&
            read_process_memory(tid, bias + segment->p_vaddr, notes, size))
            find_build_id(cursor_over(notes, size), segment->p_align == 8 ? 8 : 4, to);
    }
}

struct update {
    struct code_map *map;
    pid_t tid;
    struct u64_map *numbers;
    struct buffer *outbox;
    uint64_t image, image_inode; /* the latest mapping of a file's start */
};

static bool add_mapping(const struct update *job, const struct maps_line *line)
{
    struct mapping_message message = {line->offset, line->end - line->start, .inode = line->inode};
    size_t count = job->numbers->entries.count;
    if (message.size >> MAPPING_SHIFT || count == MAX_MAPPINGS)
        return true;
    if (line->inode == job->image_inode)
        read_build_id(job->tid, job->image, &message);
    uint64_t key =
        hash_bytes(&message, sizeof message) ^ hash_bytes(line->path.data, line->path.size);
    const uint64_t *base = u64_map_insert(job->numbers, key, (count + 2) << MAPPING_SHIFT);
    if (job->numbers->entries.count > count) {
        size_t start = message_open(job->outbox, MESSAGE_MAPPING, &message, sizeof message);
        buffer_str(job->outbox, line->path);
        message_close(job->outbox, start);
    }
    return base &&
           vec_push(&job->map->mappings, (struct code_mapping){line->start, line->end, *base});
}

static bool read_mappings(struct update *job)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d/maps", job->tid);
    FILE *file = fopen(path, "re");
    job->map->mappings.count = 0;
    if (!file)
        return true;
    AUTO_FREE char *text = NULL;
    bool has_room = true;
    for (size_t capacity = 0; has_room && getline(&text, &capacity, file) > 0;) {
        struct maps_line line = parse_line(text);
        if (str_equal(line.path, STR("[vdso]")))
            job->map->vdso = line.start;
        if (line.inode && !line.offset && line.inode != job->image_inode) {
            job->image = line.start;
            job->image_inode = line.inode;
        }
        if (line.inode && line.is_code)
            has_room = add_mapping(job, &line);
    }
    (void)fclose(file);
    return has_room;
}

bool code_map_update(struct code_map *map, pid_t tid, const struct burst *burst,
                     struct u64_map *numbers, struct buffer *outbox)
{
    bool is_stale = false;
    for (size_t i = 0; i < burst->page_count; i++) {
        uint64_t *hash = u64_map_insert(&map->page_hashes, burst->code_pages[i].address, 0);
        if (!hash)
            return false;
        is_stale |= *hash != burst->code_pages[i].hash;
        *hash = burst->code_pages[i].hash;
    }
    return !is_stale ||
           read_mappings(&(struct update){map, tid, .numbers = numbers, .outbox = outbox});
}

static bool contains(const struct code_map *map, size_t index, uint64_t address)
{
    return index < map->mappings.count && address >= map->mappings.items[index].start &&
           address < map->mappings.items[index].end;
}

uint64_t code_map_translate(struct code_map *map, uint64_t address)
{
    if (!contains(map, map->last_hit, address)) {
        map->last_hit = COUNT_UP_TO(map->mappings.items, map->mappings.count, start, address) - 1;
        if (!contains(map, map->last_hit, address))
            return ANONYMOUS_CODE | (uint32_t)address;
    }
    const struct code_mapping *mapping = &map->mappings.items[map->last_hit];
    return mapping->base + (address - mapping->start);
}

void code_map_free(struct code_map *map)
{
    vec_free(&map->mappings);
    u64_map_free(&map->page_hashes);
}
