/* The file of "OLD NEW" pairs that merge --remapping-file takes. */
#include "base/error.h"
#include "base/memory.h"
#include "base/str.h"

pk_error *pk_name_map_read(pk_name_map *map, const pk_input *input)
{
    AUTO_FREE char *text = NULL;
    TRY(pk_input_read_text(input, &text));
    struct lines lines = {.rest = str_of(text)};
    for (struct str line; lines_next_content(&lines, &line);) {
        struct str rest = line;
        struct str old_name = str_take_word(&rest);
        struct str new_name = str_take_word(&rest);
        if (!new_name.size || rest.size) {
            pk_error *error = error_new(PK_MALFORMED, "found '%.*s'", STR_EXCERPT(line));
            error = error_headline(error, "unexpected line in remapping file");
            error = error_remedy(
                error, "write 'OLD NEW' on each line; rules for mangled names go to " OPERATION(
                           pk_remap_profile));
            return error_note(
                error_in_file(error_at_line_as_llvm(error, lines.number), input->path),
                "expected 'old_symbol new_symbol'");
        }
        TRY(pk_name_map_add(map, old_name.data, old_name.size, new_name.data, new_name.size));
    }
    return NULL;
}
