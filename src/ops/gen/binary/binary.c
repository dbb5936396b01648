#include "ops/gen/binary/binary.h"

#include "object/probes.h"

enum { PAGE = 4096 };

static pk_error *read_segments(struct binary *binary)
{
    bool has_code = false;
    for (size_t i = 0; i < binary->object.segments.count; i++) {
        const struct object_segment *header = &binary->object.segments.items[i];
        struct perf_segment segment = {header->address, header->offset, header->size,
                                       header->is_code};
        if (!binary->first_page)
            binary->first_page = segment.address / PAGE * PAGE;
        if (segment.is_code && !has_code)
            binary->first_code_page = segment.address / PAGE * PAGE;
        has_code |= segment.is_code;
        TRY_ALLOC(vec_push(&binary->segments, segment));
    }
    return has_code ? NULL
                    : error_remedy(error_new(PK_UNSUPPORTED, "no executable segment found"),
                                   "give a linked executable or shared library");
}

static bool has_symbols(const struct object *object)
{
    return object_find_section(object, ".symtab");
}

/* A stripped binary's symbols are in its debug file. */
static struct object *symbol_file(struct binary *binary)
{
    struct object *separate = &binary->debug_info.separate;
    return !has_symbols(&binary->object) && has_symbols(separate) ? separate : &binary->object;
}

static pk_error *add_symbols_for_functions(struct binary *binary)
{
    for (size_t i = 0; i < binary->symbolizer.ranges.count; i++) {
        const struct function_range *range = &binary->symbolizer.ranges.items[i];
        TRY_ALLOC(
            vec_push(&binary->symbols, (struct object_symbol){"", range->start, .section = 1}));
    }
    return NULL;
}

static uint64_t kernel_symbol(const struct binary *binary, const char *name)
{
    const struct object_symbol *symbol = object_find_symbol(&binary->symbols, name);
    return symbol ? symbol->address : binary->first_code_page;
}

static void describe_target(struct binary *binary, const char *path, const pk_gen_options *options)
{
    (void)os_real_path(path, &binary->real_path); /* a pipe has none */
    binary->target = (struct perf_target){
        .name = str_of(os_base_name(path)),
        .real_name = str_of(os_base_name(binary->real_path ? binary->real_path : path)),
        .build_id = binary->object.build_id,
        .segments = binary->segments.items,
        .segment_count = binary->segments.count,
        .is_kernel = options->kernel || binary->first_code_page >> 63,
        .inode = binary->object.file->opened.identity.inode,
        .modified = binary->object.file->opened.modified,
    };
    if (binary->target.is_kernel) {
        binary->target.kernel_text = kernel_symbol(binary, "_text");
        binary->target.kernel_stext = kernel_symbol(binary, "_stext");
    }
}

static pk_error *classify_discriminators(struct binary *binary, const pk_gen_options *options)
{
    binary->is_flow_sensitive = object_find_symbol(&binary->symbols, "__llvm_fs_discriminator__");
    binary->has_plain_discriminators = binary->is_flow_sensitive;
    if (!options->for_gcc)
        return NULL;
    const struct object *object = binary->debug_info.object;
    SCOPED(arena_free) struct arena arena = {0};
    struct str producers;
    TRY(object_read_section(object, object_find_section(object, ".comment"), &arena, &producers));
    binary->has_plain_discriminators |= !str_contains(producers, STR("clang"));
    return NULL;
}

struct loading {
    const pk_env *env;
    struct binary *binary;
};

/* The symbols and the code are read while the other cores list the functions. */
static pk_error *load_half(void *context, size_t half, unsigned worker)
{
    const struct loading *job = context;
    struct binary *binary = job->binary;
    if (half == 0)
        return symbolizer_open(job->env, &binary->symbolizer, &binary->debug_info);
    TRY(code_load(&binary->code, &binary->object));
    TRY(object_read_symbols(symbol_file(binary), &binary->symbols));
    return has_symbols(symbol_file(binary)) ? code_add_labels(&binary->code, &binary->symbols)
                                            : NULL;
}

static pk_error *load(const pk_env *env, struct binary *binary, struct debug_files files,
                      const pk_gen_options *options)
{
    if (binary->object.format != OBJECT_ELF)
        return error_remedy(error_new(PK_UNSUPPORTED, "%s files are not supported",
                                      object_format_name(binary->object.format)),
                            "give an ELF binary");
    TRY(read_segments(binary));
    TRY(debug_info_open(env, &binary->debug_info, &binary->object, files));
    bool is_large = binary->debug_info.sections.of[DEBUG_INFO].size > 256 << 10;
    TRY(parallel_for(threads_if(is_large, env), 2, load_half, &(struct loading){env, binary}));
    if (!has_symbols(symbol_file(binary))) {
        TRY(add_symbols_for_functions(binary));
        TRY(code_add_labels(&binary->code, &binary->symbols));
    }
    TRY(classify_discriminators(binary, options));
    binary->has_probes = !options->ignore_probes && !options->for_gcc && binary_probe_file(binary);
    return binary_list_functions(binary, binary->has_probes && !options->only_dwarf_symbols);
}

pk_error *binary_open(const pk_env *env, struct binary *binary, const pk_gen_binary *files,
                      const pk_gen_options *options)
{
    const char *path = files->path;
    TRY(object_open(&binary->object, &(const pk_input){.path = path}));
    TRY(error_in_file(
        load(env, binary, (struct debug_files){files->debug_file, files->dwp}, options), path));
    describe_target(binary, path, options);
    return NULL;
}

void binary_close(struct binary *binary)
{
    code_free(&binary->code);
    symbolizer_close(&binary->symbolizer);
    debug_info_close(&binary->debug_info);
    object_close(&binary->object);
    hash_index_free(&binary->function_index);
    free(binary->symbols.items);
    free(binary->fragments.items);
    free(binary->first_fragments);
    free(binary->functions.items);
    free(binary->segments.items);
    free(binary->real_path);
}

pk_error *binary_lacks_debug_info(void)
{
    return error_remedy(error_new(PK_EMPTY, "the binary has no debug information for any function"),
                        "build it with -g, or with -gline-tables-only -fdebug-info-for-profiling, "
                        "or give its debug file as " SETTING(debug_file));
}

pk_error *binary_lacks_start_line(const struct binary *binary, const char *function)
{
    pk_error *error = error_new(PK_UNSUPPORTED,
                                "the debug information does not say on which line %s starts, so "
                                "the samples of such functions are of no use",
                                function);
    error = error_remedy(error, "add -fdebug-info-for-profiling to -gline-tables-only (for rustc, "
                                "-Zdebug-info-for-profiling), or build with -g");
    return error_in_file(error, binary->object.path);
}

const struct object *binary_probe_file(const struct binary *binary)
{
    if (object_has_probes(&binary->object))
        return &binary->object;
    return object_has_probes(binary->debug_info.object) ? binary->debug_info.object : NULL;
}
