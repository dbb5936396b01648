#include "dwarf/dwarf_handle.h"

#include <errno.h>
#include <setjmp.h>

/* libdw's handler takes no argument and must not return. This is set only within dwarf_run(). */
static _Thread_local jmp_buf *way_out;

__attribute__((noreturn)) static void leave_libdw(void)
{
    longjmp(*way_out, 1);
}

pk_error *dwarf_run(parallel_task *task, void *context, size_t index, unsigned worker,
                    bool *was_cut_off)
{
    jmp_buf here;
    if (setjmp(here)) {
        way_out = NULL;
        *was_cut_off = true;
        return error_no_memory();
    }
    way_out = &here;
    errno = 0;
    pk_error *error = task(context, index, worker);
    way_out = NULL;
    return error;
}

/* An ELF file whose sections are placeholders. Section 0 is null and section 1 has the names. */
enum { FIRST_DEBUG_SECTION = 2 };
struct elf_image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[FIRST_DEBUG_SECTION + DEBUG_SECTION_COUNT];
    char names[sizeof debug_section_names];
};

static bool to_file_order(void *items, size_t size, Elf_Type type, unsigned encoding)
{
    Elf_Data data = {.d_buf = items, .d_size = size, .d_type = type, .d_version = EV_CURRENT};
    return elf64_xlatetof(&data, &data, encoding) != NULL;
}

static bool fill_image(struct elf_image *image, const struct debug_sections *sections)
{
    unsigned char encoding = sections->big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, encoding, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof image->header,
        .e_shoff = offsetof(struct elf_image, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = COUNT_OF(image->sections),
        .e_shstrndx = 1,
    };
    memcpy(image->names, debug_section_names, sizeof debug_section_names);
    Elf64_Shdr section = {.sh_type = SHT_STRTAB,
                          .sh_name = SECTION_NAME_ROOM - 1,
                          .sh_offset = offsetof(struct elf_image, names),
                          .sh_size = sizeof image->names};
    image->sections[0].sh_name = section.sh_name;
    image->sections[1] = section;
    section.sh_type = SHT_PROGBITS;
    for (uint32_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        section.sh_name = i == DEBUG_CU_INDEX ? SECTION_NAME_ROOM - 1 : i * SECTION_NAME_ROOM;
        image->sections[FIRST_DEBUG_SECTION + i] = section;
    }
    return to_file_order(&image->header, sizeof image->header, ELF_T_EHDR, encoding) &&
           to_file_order(image->sections, sizeof image->sections, ELF_T_SHDR, encoding);
}

pk_error *dwarf_handle_open(struct dwarf_handle *handle, const struct debug_sections *sections)
{
    TRY_ALLOC(handle->image = NEW_ZEROED(struct elf_image, 1));
    TRY_ALLOC(fill_image(handle->image, sections));
    TRY_ALLOC(handle->elf = elf_memory((char *)handle->image, sizeof *handle->image));
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        Elf_Data *data = elf_getdata(elf_getscn(handle->elf, FIRST_DEBUG_SECTION + i), NULL);
        TRY_ALLOC(data);
        data->d_buf = (void *)sections->of[i].data;
        data->d_size = sections->of[i].size;
    }
    handle->dwarf = dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL);
    if (!handle->dwarf)
        return dwarf_failure();
    dwarf_new_oom_handler(handle->dwarf, leave_libdw);
    return NULL;
}

void dwarf_handle_close(struct dwarf_handle *handle)
{
    dwarf_end(handle->dwarf);
    elf_end(handle->elf);
    free(handle->image);
    *handle = (struct dwarf_handle){0};
}

pk_error *dwarf_failure(void)
{
    if (errno == ENOMEM)
        return error_no_memory();
    return error_remedy(error_new(PK_MALFORMED, "cannot read the DWARF: %s", dwarf_errmsg(-1)),
                        "check that the file is whole, or build it again");
}
