#include "formats/sample/ext.h"
#include "ops/sample/show.h"

#include <inttypes.h>

/* In the order that LLVM prints them. */
static const struct flag_name {
    uint64_t type; /* 0: any */
    uint64_t flag, unless;
    const char *name;
} flag_names[] = {
    {0, EXT_COMPRESSED, 0, "compressed"},
    {0, EXT_FLAT, 0, "flat"},
    {EXT_NAMES, EXT_NAMES_FIXED_MD5, 0, "fixlenmd5"},
    {EXT_NAMES, EXT_NAMES_MD5, EXT_NAMES_FIXED_MD5, "md5"},
    {EXT_NAMES, EXT_NAMES_UNIQ_SUFFIX, 0, "uniq"},
    {EXT_SUMMARY, EXT_SUMMARY_PARTIAL, 0, "partial"},
    {EXT_SUMMARY, EXT_SUMMARY_CONTEXTS, 0, "context"},
    {EXT_SUMMARY, EXT_SUMMARY_PRE_INLINED, 0, "preInlined"},
    {EXT_SUMMARY, EXT_SUMMARY_FLOW_SENSITIVE, 0, "fs-discriminator"},
    {EXT_OFFSETS, EXT_OFFSETS_BY_CONTEXT, 0, "ordered"},
    {EXT_METADATA, EXT_METADATA_CHECKSUMS, 0, "probe"},
    {EXT_METADATA, EXT_METADATA_ATTRIBUTES, 0, "attr"},
};

static void render_section(const struct ext_section *section, struct buffer *to)
{
    const char *name = section->type ? ext_type_name(section->type) : "InvalidSection";
    buffer_printf(to, "%s - Offset: %" PRIu64 ", Size: %" PRIu64 ", Flags: {",
                  name ? name : "UnknownSection", section->offset, section->size);
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(flag_names); i++) {
        const struct flag_name *known = &flag_names[i];
        if ((known->type && known->type != section->type) || !(section->flags & known->flag) ||
            section->flags & known->unless)
            continue;
        buffer_printf(to, "%s%s", separator, known->name);
        separator = ",";
    }
    buffer_str(to, STR("}\n"));
}

pk_error *sample_show_sections(const pk_env *env, const pk_input *input, pk_output *output)
{
    SCOPED(input_file_close) struct input_file infile = {0};
    TRY(input_file_open(&infile, input));
    pk_sample_format format;
    TRY(sample_read_error(sample_format_of(&infile, &format), infile.path));
    if (format != PK_SAMPLE_EXT_BINARY)
        return warn(
            env, error_new(PK_NOTICE,
                           SETTING(list_sections) " is only supported for sample "
                                                  "profile in extbinary format and is ignored for "
                                                  "other formats."));
    SCOPED(ext_close) struct ext_file file = {0};
    TRY(sample_read_error(ext_open(&infile, &file), infile.path));
    SCOPED(buffer_free) struct buffer text = {0};
    uint64_t total = 0;
    uint64_t end = 0;
    for (size_t i = 0; i < file.count; i++) {
        render_section(&file.sections[i], &text);
        total += file.sections[i].size;
        end = MAX(end, saturating_add(file.sections[i].offset, file.sections[i].size));
    }
    buffer_printf(&text,
                  "Header Size: %" PRIu64 "\nTotal Sections Size: %" PRIu64 "\nFile Size: %" PRIu64
                  "\n",
                  file.count ? file.sections[0].offset : infile.size, total, end);
    return output_drain(output, &text);
}
