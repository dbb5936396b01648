// What driver.cpp asks of a library. llvm.cpp and profkit.cpp each answer all of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

struct Location {
    uint32_t line, discriminator;
};

struct Frame {
    Location site;
    std::string callee; // empty: the hottest
};

// A line, after a stack whose first call is the function's own. Equal names share their bytes.
struct Place {
    std::vector<std::pair<Location, std::string_view>> calls;
    Location line;
};

struct Summary {
    uint64_t total, max, maxFunction, counts, functions, hot, cold;
};

using Counted = std::vector<std::pair<uint64_t, uint64_t>>; // value or name's MD5, and count

struct Record {
    std::string status;
    uint64_t staleCount = 0;
    std::vector<uint64_t> counters, bitmap;
    std::vector<Counted> sites[3];
};

struct Wanted {
    std::string_view name;
    uint64_t hash;
};

struct Samples {
    uint64_t md5, total, head, estimate, checksum;
    bool hot;
};

struct Line {
    uint64_t count;
    Counted targets; // hottest first
};

struct Context {
    std::vector<std::pair<Location, uint64_t>> path; // call site and callee's MD5
    Samples samples;
    bool inlined;
};

struct Usage {
    uint64_t usedRecords, records, usedSamples, samples;
};

struct Request {
    std::string path, rules;
    std::vector<std::string> functions; // empty: all
    bool skipFlat = false;
    bool mapped = false; // the caller maps the file, as LLVM always does
};

[[noreturn]] void fail(const std::string &message);

void openInstr(const Request &request);
Summary instrSummary(bool contextSensitive);
Record findRecord(const std::string &name, uint64_t hash);
uint64_t sumOfFirstCounters(const std::vector<Wanted> &functions);
// Reads every record of a raw, indexed or text profile.
uint64_t sumOfAllCounters(const std::string &path);
// Gives each function three counters, and gives the size of that indexed profile.
size_t buildAndWriteInstr(const std::vector<std::string> &names,
                          const std::vector<uint64_t> &hashes);

void loadSamples(const Request &request);
Summary sampleSummary();
size_t loadedCount();
std::vector<Samples> loadedFunctions();
bool isListed(const std::string &name);
// These two follow an inline stack, from the function named by its first frame.
std::optional<Samples> findSamples(const std::vector<Frame> &stack);
std::optional<Line> findLine(const std::vector<Frame> &stack, Location location);

void markUsed(const std::vector<Frame> &stack, Location location);
Usage usageOf(const std::string &name);

void trackContexts();
std::optional<Samples> findContext(const std::vector<Frame> &stack, bool markInlined);
std::optional<Samples> promoteToBase(const std::string &name);
std::vector<Context> allContexts();

// For timing: these do nothing but the library's calls.
uint64_t countAt(const Place &place);
uint64_t countInContext(const Place &place);
uint64_t promotedTotal(const std::string &name);
// Counts each place once, and gives the size of that profile as ext-binary.
size_t buildAndWrite(const std::vector<Place> &places);
