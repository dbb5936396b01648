/*
 * A line table is a program whose run gives rows, so it can only be decoded from the start. Opening
 * runs it once and keeps the machine's state at every 64th row, sorted by address. A function's
 * rows are then decoded from the last checkpoint before it. Sequences that the linker discarded,
 * which start below the lowest code, get no checkpoints.
 */
#include "dwarf/line_table.h"

#include "base/search.h"
#include "dwarf/debug_sections.h"

#include <dwarf.h>

enum { ROWS_PER_CHECKPOINT = 64 };

/* A row, and the place in the program just after it. */
struct line_checkpoint {
    struct line_row row;
    size_t resume;
};

struct line_machine {
    const struct line_header *header;
    struct cursor in;
    struct line_row row;
};

enum line_event { NOTHING, ROW, END_OF_SEQUENCE, END_OF_PROGRAM };

static enum line_event run_extended(struct line_machine *machine)
{
    struct str bytes = cursor_str(&machine->in, cursor_uleb(&machine->in));
    struct cursor in = cursor_over(bytes.data, bytes.size);
    in.big_endian = machine->in.big_endian;
    uint8_t opcode = cursor_u8(&in);
    if (opcode == DW_LNE_set_address)
        machine->row.address = cursor_left(&in) == 8 ? cursor_u64(&in) : cursor_u32(&in);
    else if (opcode == DW_LNE_set_discriminator)
        machine->row.discriminator = (uint32_t)cursor_uleb(&in);
    return opcode == DW_LNE_end_sequence ? END_OF_SEQUENCE : NOTHING;
}

static ALWAYS_INLINE enum line_event run_standard(struct line_machine *machine, uint8_t opcode)
{
    const struct line_header *header = machine->header;
    struct line_row *row = &machine->row;
    struct cursor *in = &machine->in;
    switch (opcode) {
    case 0:
        return run_extended(machine);
    case DW_LNS_copy:
        return ROW;
    case DW_LNS_advance_pc:
        row->address += cursor_uleb(in) * header->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_sleb(in);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_uleb(in);
        break;
    case DW_LNS_set_column:
        row->column = (uint32_t)cursor_uleb(in);
        break;
    case DW_LNS_const_add_pc:
        row->address += (uint64_t)((255 - header->first_special) / header->line_range) *
                        header->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_u16(in);
        break;
    default:
        for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
            cursor_uleb(in);
    }
    return NOTHING;
}

static enum line_event next_row(struct line_machine *machine)
{
    const struct line_header *header = machine->header;
    machine->row.discriminator = 0;
    while (cursor_left(&machine->in) && !machine->in.failed) {
        uint8_t opcode = cursor_u8(&machine->in);
        if (opcode >= header->first_special) {
            unsigned step = opcode - header->first_special;
            machine->row.address +=
                (uint64_t)(step / header->line_range) * header->instruction_size;
            machine->row.line += (uint32_t)header->line_base + (step % header->line_range);
            return ROW;
        }
        enum line_event event = run_standard(machine, opcode);
        if (event != NOTHING)
            return event;
    }
    return END_OF_PROGRAM;
}

bool line_header_read(struct line_header *header, struct cursor in)
{
    header->offset_size = debug_unit_enter(&in);
    header->version = cursor_u16(&in);
    cursor_take(&in, header->version >= 5 ? 2 : 0, 1); /* address and segment sizes */
    uint64_t header_size = cursor_sized(&in, header->offset_size);
    uint64_t program = saturating_add(in.pos, header_size);
    header->instruction_size = cursor_u8(&in);
    cursor_take(&in, header->version >= 4 ? 2 : 1, 1); /* operations per instruction, is_stmt */
    header->line_base = (int8_t)cursor_u8(&in);
    header->line_range = cursor_u8(&in);
    header->first_special = cursor_u8(&in);
    header->operand_counts = cursor_take(&in, header->first_special - 1U, 1);
    header->files = in;
    cursor_seek(&in, program);
    header->files.size = MAX(header->files.pos, in.pos);
    header->program = in;
    return !in.failed && header->line_range && header->first_special && header->version >= 2 &&
           header->version <= 5;
}

static pk_error *index_sequence(struct line_table *table, struct line_machine *machine,
                                uint64_t lowest_code)
{
    machine->row = (struct line_row){.line = 1, .file = 1};
    size_t first = table->checkpoints.count;
    enum line_event event = next_row(machine);
    uint64_t start = machine->row.address;
    for (size_t rows = 0; event == ROW; rows++, event = next_row(machine))
        if (rows % ROWS_PER_CHECKPOINT == 0)
            TRY_ALLOC(vec_push(&table->checkpoints,
                               (struct line_checkpoint){machine->row, machine->in.pos}));
    if (start < lowest_code || machine->row.address <= start)
        table->checkpoints.count = first;
    while (table->checkpoints.count > first &&
           table->checkpoints.items[table->checkpoints.count - 1].row.address >=
               machine->row.address)
        table->checkpoints.count--;
    return NULL;
}

static int compare_checkpoints(const void *left, const void *right)
{
    const struct line_checkpoint *a = left, *b = right;
    int order = COMPARE(a->row.address, b->row.address);
    return order ? order : COMPARE(a->resume, b->resume);
}

static pk_error *damaged(size_t offset)
{
    return error_new(PK_MALFORMED, "the DWARF line table at .debug_line+%#zx is damaged", offset);
}

pk_error *line_table_open(struct line_table *table, struct cursor section, uint64_t lowest_code)
{
    table->checkpoints.count = 0;
    if (!line_header_read(&table->header, section))
        return damaged(section.pos);
    struct line_machine machine = {&table->header, .in = table->header.program};
    while (cursor_left(&machine.in) && !machine.in.failed)
        TRY(index_sequence(table, &machine, lowest_code));
    if (machine.in.failed)
        return damaged(section.pos);
    if (table->checkpoints.count)
        qsort(table->checkpoints.items, table->checkpoints.count, sizeof(struct line_checkpoint),
              compare_checkpoints);
    return NULL;
}

void line_table_close(struct line_table *table)
{
    vec_free(&table->checkpoints);
}

/* The index of the first checkpoint past the address. */
static size_t checkpoint_after(const struct line_table *table, uint64_t address)
{
    return COUNT_UP_TO(table->checkpoints.items, table->checkpoints.count, row.address, address);
}

/* Of several rows at one address, the last one holds. */
static bool add_row(line_rows *rows, struct line_row row)
{
    uint64_t last = rows->items[rows->count - 1].address;
    if (row.address <= last) {
        row.address = last;
        rows->count--;
    }
    return vec_push(rows, row);
}

pk_error *line_table_rows(const struct line_table *table, uint64_t start, uint64_t end,
                          line_rows *rows)
{
    rows->count = 0;
    TRY_ALLOC(vec_push(rows, (struct line_row){.address = start}));
    size_t next = checkpoint_after(table, start);
    for (next -= next > 0; next < table->checkpoints.count;) {
        const struct line_checkpoint *checkpoint = &table->checkpoints.items[next];
        struct line_machine machine = {&table->header, table->header.program, checkpoint->row};
        machine.in.pos = checkpoint->resume;
        for (enum line_event event = ROW; event == ROW; event = next_row(&machine)) {
            if (machine.row.address >= end)
                return NULL;
            TRY_ALLOC(add_row(rows, machine.row));
        }
        if (machine.row.address >= end)
            break;
        TRY_ALLOC(add_row(rows, (struct line_row){.address = machine.row.address}));
        size_t following = checkpoint_after(table, machine.row.address - 1);
        next = MAX(next + 1, following);
    }
    return NULL;
}
