// The reference: LLVM's own readers, used as its compiler passes use them.
#include "backend.h"

#include <llvm/Analysis/ProfileSummaryInfo.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/ProfileData/InstrProfReader.h>
#include <llvm/ProfileData/InstrProfWriter.h>
#include <llvm/ProfileData/ProfileCommon.h>
#include <llvm/ProfileData/SampleProfReader.h>
#include <llvm/ProfileData/SampleProfWriter.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/Transforms/IPO/SampleContextTracker.h>
#include <llvm/Transforms/Utils/SampleProfileLoaderBaseUtil.h>

#include <span>

using namespace llvm;
using namespace llvm::sampleprof;

// Never destroyed: tearing LLVM's maps down is slow and beside the point.
static LLVMContext *context = new LLVMContext;
static IndexedInstrProfReader *instr;
static SampleProfileReader *sample;
static ProfileSymbolList *symbols;
static SampleContextTracker *tracker;
static sampleprofutil::SampleCoverageTracker coverage;

static Summary summarise(ProfileSummary &s)
{
    const SummaryEntryVector &cutoffs = s.getDetailedSummary();
    return {s.getTotalCount(),
            s.getMaxCount(),
            s.getMaxFunctionCount(),
            s.getNumCounts(),
            s.getNumFunctions(),
            ProfileSummaryBuilder::getHotCountThreshold(cutoffs),
            ProfileSummaryBuilder::getColdCountThreshold(cutoffs)};
}

void openInstr(const Request &request)
{
    auto opened =
        IndexedInstrProfReader::create(request.path, *vfs::getRealFileSystem(), request.rules);
    if (!opened)
        fail(toString(opened.takeError()));
    instr = opened->release();
}

Summary instrSummary(bool contextSensitive)
{
    return summarise(instr->getSummary(contextSensitive));
}

Record findRecord(const std::string &name, uint64_t hash)
{
    Record answer;
    auto found = instr->getInstrProfRecord(name, hash, "", &answer.staleCount);
    if (!found) {
        auto [code, message] = InstrProfError::take(found.takeError());
        if (code != instrprof_error::unknown_function && code != instrprof_error::hash_mismatch)
            fail("cannot read " + name + ": " + message);
        answer.status = code == instrprof_error::hash_mismatch ? "stale" : "unknown";
        return answer;
    }
    answer.status = "found";
    answer.counters = found->Counts;
    answer.bitmap.assign(found->BitmapBytes.begin(), found->BitmapBytes.end());
    for (uint32_t kind = 0; kind < std::size(answer.sites); kind++) {
        answer.sites[kind].resize(found->getNumValueSites(kind));
        for (uint32_t site = 0; site < answer.sites[kind].size(); site++)
            for (const InstrProfValueData &value : found->getValueArrayForSite(kind, site))
                answer.sites[kind][site].emplace_back(value.Value, value.Count);
    }
    return answer;
}

uint64_t sumOfFirstCounters(const std::vector<Wanted> &functions)
{
    uint64_t sum = 0;
    for (const auto &[name, hash] : functions)
        sum += cantFail(instr->getInstrProfRecord(name, hash)).Counts.front();
    return sum;
}

// The functions carry the suffix policy that clang gives them.
static Module *moduleDefining(const std::vector<std::string> &names)
{
    auto *module = new Module("module", *context);
    FunctionType *type = FunctionType::get(Type::getVoidTy(*context), false);
    for (const std::string &name : names)
        Function::Create(type, GlobalValue::ExternalLinkage, name, module)
            ->addFnAttr("sample-profile-suffix-elision-policy", "selected");
    return module;
}

uint64_t sumOfAllCounters(const std::string &path)
{
    auto opened = InstrProfReader::create(path, *vfs::getRealFileSystem());
    if (!opened)
        fail(toString(opened.takeError()));
    uint64_t sum = 0;
    for (const NamedInstrProfRecord &record : *opened->release())
        for (uint64_t count : record.Counts)
            sum += count;
    return sum;
}

size_t buildAndWriteInstr(const std::vector<std::string> &names,
                          const std::vector<uint64_t> &hashes)
{
    auto &writer = *new InstrProfWriter;
    cantFail(writer.mergeProfileKind(InstrProfKind::IRInstrumentation));
    for (size_t i = 0; i < names.size(); i++)
        writer.addRecord({names[i], hashes[i], {i, 1, 0}},
                         [](Error error) { fail(toString(std::move(error))); });
    std::string bytes;
    raw_string_ostream stream(bytes);
    cantFail(writer.write(stream));
    return bytes.size();
}

void loadSamples(const Request &request)
{
    auto opened = SampleProfileReader::create(request.path, *context, *vfs::getRealFileSystem(),
                                              FSDiscriminatorPass::Base, request.rules);
    if (!opened)
        fail(opened.getError().message());
    sample = opened->release();
    sample->setSkipFlatProf(request.skipFlat);
    if (!request.functions.empty())
        sample->setModule(moduleDefining(request.functions));
    if (std::error_code error = sample->read())
        fail(error.message());
    symbols = sample->getProfileSymbolList().release();
}

Summary sampleSummary()
{
    return summarise(sample->getSummary());
}

static std::optional<Samples> describe(const FunctionSamples *found)
{
    if (!found)
        return std::nullopt;
    Summary summary = sampleSummary();
    uint64_t total = found->getTotalSamples();
    return Samples{found->getGUID(),         total,
                   found->getHeadSamples(),  found->getHeadSamplesEstimate(),
                   found->getFunctionHash(), symbols ? total > summary.cold : total >= summary.hot};
}

size_t loadedCount()
{
    return sample->getProfiles().size();
}

std::vector<Samples> loadedFunctions()
{
    std::vector<Samples> all;
    for (const auto &entry : sample->getProfiles())
        all.push_back(*describe(&entry.second));
    return all;
}

bool isListed(const std::string &name)
{
    return symbols && symbols->contains(name);
}

static LineLocation located(Location location)
{
    return {location.line, location.discriminator};
}

static const FunctionSamples *follow(const std::vector<Frame> &stack)
{
    const FunctionSamples *found =
        sample->getSamplesFor(FunctionSamples::getCanonicalFnName(stack[0].callee));
    for (size_t i = 1; found && i < stack.size(); i++)
        found = found->findFunctionSamplesAt(located(stack[i].site), stack[i].callee,
                                             sample->getRemapper());
    return found;
}

std::optional<Samples> findSamples(const std::vector<Frame> &stack)
{
    return describe(follow(stack));
}

std::optional<Line> findLine(const std::vector<Frame> &stack, Location at)
{
    const FunctionSamples *found = follow(stack);
    if (!found || !found->findSamplesAt(at.line, at.discriminator))
        return std::nullopt;
    Line line{*found->findSamplesAt(at.line, at.discriminator), {}};
    for (const auto &[name, count] :
         SampleRecord::sortCallTargets(*found->findCallTargetMapAt(located(at))))
        line.targets.emplace_back(name.getHashCode(), count);
    return line;
}

void markUsed(const std::vector<Frame> &stack, Location at)
{
    if (std::optional<Line> line = findLine(stack, at))
        coverage.markSamplesUsed(follow(stack), at.line, at.discriminator, line->count);
}

Usage usageOf(const std::string &name)
{
    Module module("module", *context);
    module.setProfileSummary(sample->getSummary().getMD(*context), ProfileSummary::PSK_Sample);
    ProfileSummaryInfo hotness(module);
    const FunctionSamples *function = sample->getSamplesFor(name);
    return {coverage.countUsedRecords(function, &hotness),
            coverage.countBodyRecords(function, &hotness), coverage.getTotalUsedSamples(),
            coverage.countBodySamples(function, &hotness)};
}

void trackContexts()
{
    tracker = new SampleContextTracker(sample->getProfiles(), nullptr);
}

static FunctionId identify(StringRef name)
{
    return getRepInFormat(FunctionSamples::getCanonicalFnName(name));
}

std::optional<Samples> findContext(const std::vector<Frame> &stack, bool markInlined)
{
    ContextTrieNode *node = &tracker->getRootContext();
    for (size_t i = 0; node && i < stack.size(); i++)
        node = node->getChildContext(located(stack[i].site), identify(stack[i].callee));
    const FunctionSamples *found = node ? node->getFunctionSamples() : nullptr;
    if (found && markInlined)
        tracker->markContextSamplesInlined(found);
    return describe(found);
}

std::optional<Samples> promoteToBase(const std::string &name)
{
    return describe(tracker->getBaseSamplesFor(identify(name)));
}

std::vector<Context> allContexts()
{
    std::vector<Context> all;
    for (ContextTrieNode *node : *tracker) {
        const FunctionSamples *found = node->getFunctionSamples();
        if (!found)
            continue;
        Context entry{{}, *describe(found), found->getContext().hasState(InlinedContext)};
        for (; node->getParentContext(); node = node->getParentContext()) {
            LineLocation site = node->getCallSiteLoc();
            entry.path.insert(entry.path.begin(), {{site.LineOffset, site.Discriminator},
                                                   node->getFuncName().getHashCode()});
        }
        all.push_back(entry);
    }
    return all;
}

static uint64_t countOf(const FunctionSamples *found, Location line)
{
    ErrorOr<uint64_t> count =
        found ? found->findSamplesAt(line.line, line.discriminator) : ErrorOr<uint64_t>(0);
    return count ? *count : 0;
}

uint64_t countAt(const Place &place)
{
    const FunctionSamples *found =
        sample->getSamplesFor(FunctionSamples::getCanonicalFnName(place.calls[0].second));
    for (const auto &[site, callee] : std::span(place.calls).subspan(1))
        found = found ? found->findFunctionSamplesAt(located(site), callee, sample->getRemapper())
                      : nullptr;
    return countOf(found, place.line);
}

uint64_t countInContext(const Place &place)
{
    ContextTrieNode *node = &tracker->getRootContext();
    for (const auto &[site, callee] : place.calls)
        node = node ? node->getChildContext(located(site), identify(callee)) : nullptr;
    return countOf(node ? node->getFunctionSamples() : nullptr, place.line);
}

uint64_t promotedTotal(const std::string &name)
{
    const FunctionSamples *base = tracker->getBaseSamplesFor(identify(name));
    return base ? base->getTotalSamples() : 0;
}

size_t buildAndWrite(const std::vector<Place> &places)
{
    auto &profiles = *new SampleProfileMap;
    for (const Place &place : places) {
        FunctionSamples *node = &profiles.create(SampleContext(FunctionId(place.calls[0].second)));
        node->addTotalSamples(1);
        for (const auto &[site, callee] : std::span(place.calls).subspan(1)) {
            node = &node->functionSamplesAt(located(site))[FunctionId(callee)];
            node->setFunction(FunctionId(callee));
            node->addTotalSamples(1);
        }
        node->addBodySamples(place.line.line, place.line.discriminator, 1);
    }
    SmallVector<char> bytes;
    std::unique_ptr<raw_ostream> stream = std::make_unique<raw_svector_ostream>(bytes);
    if (std::error_code error =
            (*SampleProfileWriter::create(stream, SPF_Ext_Binary))->write(profiles))
        fail(error.message());
    return bytes.size();
}
