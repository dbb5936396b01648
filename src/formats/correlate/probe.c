#include "formats/correlate/probe.h"

#include "base/yaml_text.h"

static void describe(const struct counter_probe *probe, uint64_t counters_address, struct str file,
                     struct buffer *to)
{
    static const char indent[] = "    ";
    yaml_string_line(to, "  - ", STR("Function Name"), str_of(probe->name));
    if (probe->linkage_name)
        yaml_string_line(to, indent, STR("Linkage Name"), str_of(probe->linkage_name));
    yaml_key(to, indent, STR("CFG Hash"));
    yaml_hex(to, probe->hash.value, true);
    yaml_key(to, "\n    ", STR("Counter Offset"));
    yaml_hex(to, probe->address.value - counters_address, true);
    yaml_number_line(to, "\n    ", STR("Num Counters"), probe->counter_count.value);
    buffer_str(to, file);
    if (probe->line)
        yaml_number_line(to, indent, STR("Line"), probe->line);
}

pk_error *describe_counter_probes(const struct debug_info *info, size_t unit,
                                  counter_probes *probes, struct address_span counters,
                                  struct probe_description *description)
{
    struct buffer *path = &description->path, *line = &description->file_line;
    TRY(file_table_read(&description->files, info, unit));
    uint64_t file_of_line = UINT64_MAX;
    for (size_t i = 0; i < probes->count; i++) {
        struct counter_probe *probe = &probes->items[i];
        if (!counter_probe_is_complete(probe) || !counter_probe_lies_in(probe, counters))
            continue;
        struct maybe file = probe->file;
        if (file.is_set && file.value != file_of_line) {
            file_of_line = file.value;
            path->size = line->size = 0;
            file_table_put_path(&description->files, file.value, path);
            if (path->size)
                yaml_string_line(line, "    ", STR("File"), buffer_text(path));
            TRY_ALLOC(!path->failed && !line->failed);
        }
        describe(probe, counters.address, file.is_set ? buffer_text(line) : STR(""),
                 &description->text);
    }
    return NULL;
}

void probe_description_free(struct probe_description *description)
{
    buffer_free(&description->text);
    file_table_free(&description->files);
    buffer_free(&description->path);
    buffer_free(&description->file_line);
}
