#include "ops/gen/binary/code.h"

#include "base/search.h"
#include "base/sort.h"

enum { LONGEST_INSTRUCTION = 15 };
#define MAX_CODE_SIZE (UINT32_C(3) << 30)

static pk_error *add_section(struct code *code, const struct object *object, uint32_t index)
{
    const struct object_section *section = &object->sections.items[index];
    struct str bytes;
    TRY(object_read_section(object, section, &code->arena, &bytes));
    if (bytes.size != section->size)
        return error_remedy(error_new(PK_UNSUPPORTED, "%s has no content", section->name),
                            "give the binary itself, and this file as " SETTING(debug_file));
    if (bytes.size > MAX_CODE_SIZE - code->end)
        return error_new(PK_LIMIT, "the binary has more than 3 GiB of code");
    struct code_section added = {section->address, code->end, (uint32_t)bytes.size, index,
                                 bytes.data};
    TRY_ALLOC(vec_push(&code->sections, added));
    if (added.size > code->largest.size)
        code->largest = added;
    code->end += added.size;
    return NULL;
}

/* Stubs in .plt count as outside the binary, like the functions that they lead to. */
static pk_error *load_sections(struct code *code, const struct object *object)
{
    AUTO_FREE VEC(struct keyed) order = {0};
    for (size_t i = 0; i < object->sections.count; i++) {
        const struct object_section *section = &object->sections.items[i];
        if (section_is_code(section) && strcmp(section->name, ".plt") != 0)
            TRY_ALLOC(vec_push(&order, (struct keyed){section->address, i}));
    }
    TRY_ALLOC(sort_keyed(order.items, order.count));
    uint64_t covered = 0;
    for (size_t i = 0; i < order.count; i++) {
        uint64_t size = object->sections.items[order.items[i].value].size;
        if (order.items[i].key < covered || order.items[i].key + size < size)
            continue;
        TRY(add_section(code, object, (uint32_t)order.items[i].value));
        covered = order.items[i].key + size;
    }
    return NULL;
}

code_pos code_byte(const struct code *code, uint64_t address)
{
    size_t after = COUNT_UP_TO(code->sections.items, code->sections.count, address, address);
    const struct code_section *section = after ? &code->sections.items[after - 1] : NULL;
    if (!section || address - section->address >= section->size)
        return NOT_CODE;
    return section->start + (uint32_t)(address - section->address);
}

pk_error *code_add_labels(struct code *code, const object_symbols *symbols)
{
    AUTO_FREE VEC(struct keyed) labels = {0};
    for (size_t i = 0; i < code->sections.count; i++)
        TRY_ALLOC(vec_push(&labels, (struct keyed){code->sections.items[i].start, false}));
    for (size_t i = 0; i < symbols->count; i++) {
        const struct object_symbol *symbol = &symbols->items[i];
        code_pos pos = symbol->section && symbol->kind != SYMBOL_THREAD_LOCAL
                           ? code_byte(code, symbol->address)
                           : NOT_CODE;
        if (pos)
            TRY_ALLOC(vec_push(&labels, (struct keyed){pos, true}));
    }
    TRY_ALLOC(sort_keyed(labels.items, labels.count));
    TRY_ALLOC(vec_push(&labels, (struct keyed){code->end, false}));
    for (size_t i = 0; i < labels.count; i++)
        if (i + 1 == labels.count || labels.items[i].key != labels.items[i + 1].key)
            TRY_ALLOC(vec_push(&code->labels, (struct code_label){(code_pos)labels.items[i].key,
                                                                  labels.items[i].value}));
    return NULL;
}

pk_error *code_load(struct code *code, const struct object *object)
{
    code->decode = instruction_decoder_for(object->architecture);
    if (!code->decode || object->big_endian)
        return error_remedy(error_new(PK_UNSUPPORTED, "the code is for %s",
                                      architecture_name(object->architecture)),
                            "only x86-64 and little-endian AArch64 can be decoded");
    code->end = NOT_CODE + 1;
    TRY(load_sections(code, object));
    /* Small pages, so that only the facts of functions that were hit take memory. */
    TRY_ALLOC(code->facts = calloc((size_t)code->end + 1, sizeof *code->facts));
    code->facts[NOT_CODE] = code->facts[code->end] = FACT_INSIDE;
    return NULL;
}

void code_free(struct code *code)
{
    vec_free(&code->sections);
    vec_free(&code->labels);
    free((void *)code->facts);
    arena_free(&code->arena);
}

code_pos code_from(const struct code *code, uint64_t address)
{
    code_pos pos = code_byte(code, address);
    if (pos)
        return pos;
    size_t after = COUNT_UP_TO(code->sections.items, code->sections.count, address, address);
    return after < code->sections.count ? code->sections.items[after].start : code->end;
}

static const struct code_section *section_of(const struct code *code, code_pos pos)
{
    if (pos - code->largest.start < code->largest.size)
        return &code->largest;
    return &code->sections
                .items[COUNT_UP_TO(code->sections.items, code->sections.count, start, pos) - 1];
}

uint64_t code_address(const struct code *code, code_pos pos)
{
    const struct code_section *section = section_of(code, pos);
    return section->address + (pos - section->start);
}

static struct instruction decode_at(const struct code *code, const struct code_section *section,
                                    code_pos pos)
{
    return code->decode(
        str_from((struct str){section->bytes, section->size}, pos - section->start));
}

uint8_t code_decode_around(const struct code *code, code_pos pos)
{
    const struct code_label *label =
        &code->labels.items[COUNT_UP_TO(code->labels.items, code->labels.count, start, pos) - 1];
    const struct code_section *section = section_of(code, pos);
    for (code_pos at = label->start, next = at, end = label[1].start; at < end; at++) {
        uint8_t fact = FACT_INSIDE;
        if (at == next && label->is_code) {
            struct instruction found = decode_at(code, section, at);
            next += found.size;
            if (found.is_valid)
                fact = (uint8_t)(found.size | found.kind << FACT_KIND_SHIFT);
        }
        atomic_store_explicit(&code->facts[at], fact, memory_order_relaxed);
    }
    return atomic_load_explicit(&code->facts[pos], memory_order_relaxed);
}

code_pos code_instruction_elsewhere(const struct code *code, uint64_t address)
{
    code_pos pos = code_byte(code, address);
    return code_size(code, pos) ? pos : NOT_CODE;
}

code_pos code_call_before(const struct code *code, code_pos pos)
{
    for (code_pos back = 1; back < pos && back <= LONGEST_INSTRUCTION; back++)
        if (code_size(code, pos - back))
            return code_kind(code, pos - back) == INSTRUCTION_CALL ? pos - back : NOT_CODE;
    return NOT_CODE;
}

bool code_falls_through(const struct code *code, code_pos first, code_pos last)
{
    for (code_pos pos = first; pos < last; pos = code_next(code, pos, last))
        if (code_kind(code, pos) >= INSTRUCTION_JUMP)
            return false;
    return first <= last;
}

struct instruction code_decode(const struct code *code, code_pos pos)
{
    return decode_at(code, section_of(code, pos), pos);
}

code_pos code_target(const struct code *code, code_pos pos)
{
    struct instruction branch = code_decode(code, pos);
    return branch.has_target
               ? code_instruction(code, code_address(code, pos) + (uint64_t)branch.target)
               : NOT_CODE;
}
