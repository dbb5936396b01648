// The same answers from libprofkit.
#include "backend.h"

#include <profkit.h>

#include <fcntl.h>
#include <span>
#include <sys/mman.h>
#include <unistd.h>

static pk_instr_reader *instr;
static pk_sample_reader *reader;
static pk_sample_module *module;
static pk_usage *usage;
static pk_contexts *tracker;

static void check(pk_error *error)
{
    if (error)
        fail(pk_error_message(error));
}

static pk_input file(const std::string &path)
{
    return {path.c_str(), nullptr, 0, 0};
}

static pk_input mappedFile(const std::string &path)
{
    int fd = open(path.c_str(), O_RDONLY);
    size_t size = lseek(fd, 0, SEEK_END);
    void *data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        fail("cannot map " + path);
    close(fd);
    return {path.c_str(), data, size, 0};
}

static pk_symbol symbol(std::string_view name)
{
    return {name.data(), name.size(), 0};
}

static const pk_remapper *remapperFor(const Request &request)
{
    static pk_remapper *remapper;
    pk_input rules = file(request.rules);
    if (!request.rules.empty())
        check(pk_remapper_open(&rules, &remapper));
    return remapper;
}

static Summary summarise(const pk_summary *s)
{
    Summary summary{s->total_count, s->max_count, s->max_function_count, s->counts, s->functions};
    check(pk_summary_thresholds(s, nullptr, &summary.hot, &summary.cold));
    return summary;
}

void openInstr(const Request &request)
{
    pk_input input = request.mapped ? mappedFile(request.path) : file(request.path);
    check(pk_instr_reader_open(nullptr, &input, remapperFor(request), &instr));
}

Summary instrSummary(bool contextSensitive)
{
    pk_instr_reader_info info = pk_instr_reader_describe(instr);
    return summarise(contextSensitive ? info.context_summary : info.summary);
}

Record findRecord(const std::string &name, uint64_t hash)
{
    pk_instr_counts counts;
    check(pk_instr_find(instr, symbol(name), hash, 0, &counts));
    Record answer;
    answer.status = counts.match == PK_MATCH           ? "found"
                    : counts.match == PK_HASH_MISMATCH ? "stale"
                                                       : "unknown";
    answer.staleCount = counts.stale_total;
    for (size_t i = 0; i < counts.counter_count; i++)
        answer.counters.push_back(uint64_t{counts.counters[i]});
    for (size_t i = 0; i < counts.bitmap_size; i++)
        answer.bitmap.push_back(counts.bitmap[i * counts.bitmap_stride]);
    for (size_t kind = 0; kind < PK_VALUE_KINDS; kind++) {
        pk_value_sites sites = counts.sites[kind];
        answer.sites[kind].resize(sites.count);
        for (size_t site = 0; site < sites.count; site++)
            for (unsigned i = 0; i < sites.sizes[site]; i++, sites.values++)
                answer.sites[kind][site].emplace_back(uint64_t{sites.values->value},
                                                      uint64_t{sites.values->count});
    }
    return answer;
}

uint64_t sumOfFirstCounters(const std::vector<Wanted> &functions)
{
    static std::vector<pk_instr_query> queries;
    static std::vector<pk_instr_counts> answers;
    queries.clear();
    for (const auto &[name, hash] : functions)
        queries.push_back({symbol(name), hash, 0});
    answers.resize(queries.size());
    check(queries.size() == 1
              ? pk_instr_find(instr, queries[0].function, queries[0].hash, 0, answers.data())
              : pk_instr_find_all(instr, queries.data(), queries.size(), answers.data()));
    uint64_t sum = 0;
    for (const pk_instr_counts &counts : answers)
        sum += counts.match == PK_MATCH ? counts.counters[0] : 0;
    return sum;
}

uint64_t sumOfAllCounters(const std::string &path)
{
    pk_instr_profile *profile;
    pk_input input = file(path);
    check(pk_instr_load(nullptr, &input, &profile));
    uint64_t sum = 0;
    pk_instr_record record;
    for (size_t i = 0; pk_instr_get(profile, i, &record); i++)
        for (uint64_t count : std::span(record.counters, record.counter_count))
            sum += count;
    return sum;
}

size_t buildAndWriteInstr(const std::vector<std::string> &names,
                          const std::vector<uint64_t> &hashes)
{
    pk_instr_profile *profile;
    check(pk_instr_new(PK_INSTR_IR, &profile));
    for (size_t i = 0; i < names.size(); i++) {
        const uint64_t counters[] = {i, 1, 0};
        pk_instr_record record{};
        record.name = names[i].data();
        record.name_size = names[i].size();
        record.hash = hashes[i];
        record.counters = counters;
        record.counter_count = std::size(counters);
        check(pk_instr_add(profile, &record));
    }
    pk_output *output;
    check(pk_output_open_memory(&output));
    check(pk_instr_write(nullptr, profile, nullptr, output));
    size_t size;
    pk_output_data(output, &size);
    return size;
}

void loadSamples(const Request &request)
{
    pk_input input = file(request.path);
    check(pk_sample_reader_open(nullptr, &input, PK_SAMPLE_PASS_BASE, &reader));
    std::vector<pk_symbol> functions;
    for (const std::string &name : request.functions)
        functions.push_back(symbol(name));
    pk_sample_module_options options{sizeof options};
    options.functions = functions.empty() ? nullptr : functions.data();
    options.function_count = functions.size();
    options.remapper = remapperFor(request);
    options.skip_flat = request.skipFlat;
    check(pk_sample_module_load(nullptr, reader, &options, &module));
}

Summary sampleSummary()
{
    return summarise(pk_sample_reader_summary(reader));
}

static std::optional<Samples> describe(const pk_sample_node *node)
{
    if (!node)
        return std::nullopt;
    pk_sample_node_info info = pk_sample_describe(pk_sample_module_profile(module), node);
    return Samples{info.name.md5, info.total,
                   info.head,     pk_sample_entry_estimate(module, node),
                   info.checksum, pk_sample_is_hot(module, node)};
}

size_t loadedCount()
{
    return pk_sample_function_count(pk_sample_module_profile(module));
}

std::vector<Samples> loadedFunctions()
{
    std::vector<Samples> all;
    for (size_t i = 0; i < loadedCount(); i++)
        all.push_back(*describe(pk_sample_function_at(pk_sample_module_profile(module), i)));
    return all;
}

bool isListed(const std::string &name)
{
    return pk_sample_is_listed(module, symbol(name));
}

static std::vector<pk_call> callsOf(const std::vector<Frame> &stack)
{
    std::vector<pk_call> calls;
    for (size_t i = 1; i < stack.size(); i++)
        calls.push_back(
            {{stack[i].site.line, stack[i].site.discriminator}, symbol(stack[i].callee)});
    return calls;
}

static const pk_sample_node *follow(const std::vector<Frame> &stack)
{
    std::vector<pk_call> calls = callsOf(stack);
    const pk_sample_node *function = pk_sample_find(module, symbol(stack[0].callee));
    return pk_sample_follow(module, function, calls.data(), calls.size());
}

std::optional<Samples> findSamples(const std::vector<Frame> &stack)
{
    return describe(follow(stack));
}

std::optional<Line> findLine(const std::vector<Frame> &stack, Location location)
{
    const pk_sample_node *node = follow(stack);
    pk_sample_location at{location.line, location.discriminator};
    Line line;
    if (!pk_sample_count_at(node, at, &line.count))
        return std::nullopt;
    std::vector<pk_sample_record> targets(pk_sample_targets_at(module, node, at, nullptr, 0));
    pk_sample_targets_at(module, node, at, targets.data(), targets.size());
    for (const pk_sample_record &target : targets)
        line.targets.emplace_back(target.name.md5, target.count);
    return line;
}

void markUsed(const std::vector<Frame> &stack, Location at)
{
    if (!usage)
        check(pk_usage_new(module, &usage));
    check(pk_usage_mark(usage, follow(stack), {at.line, at.discriminator}));
}

Usage usageOf(const std::string &name)
{
    pk_usage_report report = pk_usage_of(usage, pk_sample_find(module, symbol(name)));
    return {report.used_records, report.records, report.used_samples, report.samples};
}

void trackContexts()
{
    check(pk_contexts_new(module, &tracker));
}

std::optional<Samples> findContext(const std::vector<Frame> &stack, bool markInlined)
{
    std::vector<pk_call> calls = callsOf(stack);
    pk_context *context =
        pk_context_find(tracker, symbol(stack[0].callee), calls.data(), calls.size());
    const pk_sample_node *samples = pk_context_describe(tracker, context).samples;
    if (samples && markInlined)
        pk_context_mark_inlined(context);
    return describe(samples);
}

std::optional<Samples> promoteToBase(const std::string &name)
{
    pk_context *base;
    check(pk_contexts_promote_all(nullptr, tracker, symbol(name), &base));
    return describe(pk_context_describe(tracker, base).samples);
}

static void collect(const pk_context *caller, Context entry, std::vector<Context> &all)
{
    entry.path.emplace_back();
    for (pk_context *callee = nullptr; (callee = pk_context_next(tracker, caller, callee));) {
        pk_context_info info = pk_context_describe(tracker, callee);
        entry.path.back() = {{info.site.line, info.site.discriminator}, info.function.md5};
        if (info.samples)
            all.push_back({entry.path, *describe(info.samples), info.inlined});
        collect(callee, entry, all);
    }
}

std::vector<Context> allContexts()
{
    std::vector<Context> all;
    collect(nullptr, {}, all);
    return all;
}

static pk_sample_location located(Location location)
{
    return {location.line, location.discriminator};
}

static uint64_t countOf(const pk_sample_node *node, Location line)
{
    uint64_t count;
    pk_sample_count_at(node, located(line), &count);
    return count;
}

uint64_t countAt(const Place &place)
{
    const pk_sample_node *node = pk_sample_find(module, symbol(place.calls[0].second));
    for (const auto &[site, callee] : std::span(place.calls).subspan(1))
        node = pk_sample_callee_at(module, node, located(site), symbol(callee));
    return countOf(node, place.line);
}

uint64_t countInContext(const Place &place)
{
    pk_context *context = pk_context_find(tracker, symbol(place.calls[0].second), nullptr, 0);
    for (const auto &[site, callee] : std::span(place.calls).subspan(1))
        context = pk_context_callee(tracker, context, located(site), symbol(callee));
    return countOf(pk_context_describe(tracker, context).samples, place.line);
}

uint64_t promotedTotal(const std::string &name)
{
    std::optional<Samples> base = promoteToBase(name);
    return base ? base->total : 0;
}

size_t buildAndWrite(const std::vector<Place> &places)
{
    pk_sample_builder *builder;
    check(pk_sample_builder_new(0, &builder));
    for (const Place &place : places) {
        pk_sample_handle node;
        check(pk_sample_add_function(builder, place.calls[0].second.data(), &node));
        for (const auto &[site, callee] : std::span(place.calls).subspan(1))
            check(pk_sample_add_inlinee(builder, node, located(site), callee.data(), &node));
        check(pk_sample_add_record(builder, node, PK_SAMPLE_LINE, located(place.line), nullptr, 1));
    }
    pk_sample_profile *profile;
    pk_output *output;
    check(pk_sample_builder_finish(nullptr, builder, &profile));
    check(pk_output_open_memory(&output));
    check(pk_sample_write(nullptr, profile, nullptr, output));
    size_t size;
    pk_output_data(output, &size);
    return size;
}
