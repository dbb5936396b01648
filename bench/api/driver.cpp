// Answers a script of queries, one a line with tab-separated words, through one backend.
// Linked once to libprofkit and once to LLVM, it serves the differential test and the benchmarks.
// The seconds from the query "clock" to the end go to stderr.
#include "backend.h"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <random>
#include <set>
#include <sstream>

using Words = std::vector<std::string>;
using Clock = std::chrono::steady_clock;

void fail(const std::string &message)
{
    std::cerr << message << '\n';
    std::exit(1);
}

static std::ostream &operator<<(std::ostream &out, const Summary &s)
{
    return out << s.total << ' ' << s.max << ' ' << s.maxFunction << ' ' << s.counts << ' '
               << s.functions << " hot " << s.hot << " cold " << s.cold;
}

static std::ostream &operator<<(std::ostream &out, const Counted &values)
{
    for (const auto &[value, count] : values)
        out << ' ' << value << ':' << count;
    return out;
}

static std::ostream &operator<<(std::ostream &out, const Record &record)
{
    out << record.status << ' ' << record.staleCount;
    for (const auto *numbers : {&record.counters, &record.bitmap}) {
        out << " |";
        for (uint64_t number : *numbers)
            out << ' ' << number;
    }
    for (const auto &kind : record.sites) {
        out << " |";
        for (const Counted &site : kind)
            out << site << ';';
    }
    return out;
}

static std::ostream &operator<<(std::ostream &out, const Samples &s)
{
    return out << s.md5 << " total " << s.total << " head " << s.head << " estimate " << s.estimate
               << " checksum " << s.checksum << (s.hot ? " hot" : "");
}

static std::ostream &operator<<(std::ostream &out, const Line &line)
{
    return out << line.count << line.targets;
}

static std::ostream &operator<<(std::ostream &out, const Context &context)
{
    for (const auto &[site, md5] : context.path)
        out << site.line << '.' << site.discriminator << ':' << md5 << ' ';
    return out << "= " << context.samples << (context.inlined ? " inlined" : "");
}

static std::ostream &operator<<(std::ostream &out, const Usage &u)
{
    return out << u.usedRecords << " of " << u.records << ", " << u.usedSamples << " of "
               << u.samples;
}

template <class T> static void print(const std::optional<T> &answer)
{
    if (answer)
        std::cout << *answer << '\n';
    else
        std::cout << "none\n";
}

// On one line, and in an order that does not depend on the library.
template <class T> static void printSorted(const std::vector<T> &items)
{
    Words texts;
    for (const T &item : items)
        texts.push_back((std::ostringstream() << item).str());
    std::sort(texts.begin(), texts.end());
    for (const std::string &text : texts)
        std::cout << text << '\t';
    std::cout << '\n';
}

static Location location(const std::string &word)
{
    size_t dot = word.find('.');
    return {uint32_t(std::stoul(word)),
            dot == word.npos ? 0 : uint32_t(std::stoul(word.substr(dot + 1)))};
}

// FUNCTION [SITE CALLEE]..., where the callee "*" is the hottest.
static std::vector<Frame> stack(const Words &words)
{
    std::vector<Frame> frames{{{0, 0}, words.at(1)}};
    for (size_t i = 2; i + 1 < words.size(); i += 2)
        frames.push_back({location(words[i]), words[i + 1] == "*" ? "" : words[i + 1]});
    return frames;
}

struct Session {
    Request request;
    std::vector<uint64_t> hashes;
    std::vector<std::pair<size_t, uint64_t>> picks; // the size of a name, and its hash
    std::string pickedNames;
    std::vector<Place> places;
    std::set<std::string> placeNames;
    Clock::time_point start = Clock::now();

    void define(const Words &words)
    {
        request.functions.push_back(words.at(1));
        hashes.push_back(words.size() > 2 ? std::stoull(words[2]) : 0);
    }

    void open(const Words &words, void (*opener)(const Request &))
    {
        request.path = words.at(1);
        opener(request);
    }

    // Laid out in the order of use: a compiler has the name that it asks about at hand.
    void pickAtRandom(uint64_t count)
    {
        std::minstd_rand random;
        while (count--) {
            size_t i = random() % hashes.size();
            picks.emplace_back(request.functions[i].size(), hashes[i]);
            pickedNames += request.functions[i];
        }
    }

    void addPlace(const Words &words)
    {
        Place &place = places.emplace_back(Place{{}, location(words.back())});
        for (const Frame &frame : stack(words))
            place.calls.emplace_back(frame.site, *placeNames.insert(frame.callee).first);
    }

    void findPicks(size_t perCall) const
    {
        uint64_t sum = 0;
        const char *name = pickedNames.data();
        std::vector<Wanted> module;
        for (const auto &[size, hash] : picks) {
            module.push_back({{name, size}, hash});
            name += size;
            if (module.size() == perCall) {
                sum += sumOfFirstCounters(module);
                module.clear();
            }
        }
        std::cout << sum + sumOfFirstCounters(module) << '\n';
    }
};

template <class T> static void printSum(const std::vector<T> &items, uint64_t (*answer)(const T &))
{
    uint64_t sum = 0;
    for (const T &item : items)
        sum += answer(item);
    std::cout << sum << '\n';
}

static std::map<std::string, std::function<void(const Words &)>> queries(Session &session)
{
    using W = const Words &;
    return {
        {"clock", [&](W) { session.start = Clock::now(); }},
        {"define", [&](W w) { session.define(w); }},
        {"rules", [&](W w) { session.request.rules = w.at(1); }},
        {"mapped", [&](W) { session.request.mapped = true; }},
        {"skip-flat", [&](W) { session.request.skipFlat = true; }},

        {"open-instr", [&](W w) { session.open(w, openInstr); }},
        {"instr-summary", [](W w) { std::cout << instrSummary(w.size() > 1) << '\n'; }},
        {"record", [](W w) { std::cout << findRecord(w.at(1), std::stoull(w.at(2))) << '\n'; }},
        {"pick", [&](W w) { session.pickAtRandom(std::stoull(w.at(1))); }},
        {"find-picks", [&](W w) { session.findPicks(std::stoull(w.at(1))); }},
        {"sum-instr", [](W w) { std::cout << sumOfAllCounters(w.at(1)) << '\n'; }},
        {"build-defined",
         [&](W) {
             std::cout << buildAndWriteInstr(session.request.functions, session.hashes) << '\n';
         }},

        {"load-samples", [&](W w) { session.open(w, loadSamples); }},
        {"sample-summary", [](W) { std::cout << sampleSummary() << '\n'; }},
        {"count", [](W) { std::cout << loadedCount() << '\n'; }},
        {"loaded", [](W) { printSorted(loadedFunctions()); }},
        {"listed", [](W w) { std::cout << isListed(w.at(1)) << '\n'; }},
        {"samples", [](W w) { print(findSamples(stack(w))); }},
        {"line", [](W w) { print(findLine(stack(w), location(w.back()))); }},
        {"use", [](W w) { markUsed(stack(w), location(w.back())); }},
        {"usage", [](W w) { std::cout << usageOf(w.at(1)) << '\n'; }},

        {"track", [](W) { trackContexts(); }},
        {"context", [](W w) { print(findContext(stack(w), false)); }},
        {"inline", [](W w) { print(findContext(stack(w), true)); }},
        {"base", [](W w) { print(promoteToBase(w.at(1))); }},
        {"contexts", [](W) { printSorted(allContexts()); }},

        {"place", [&](W w) { session.addPlace(w); }},
        {"count-places", [&](W) { printSum(session.places, countAt); }},
        {"count-contexts", [&](W) { printSum(session.places, countInContext); }},
        {"promote-defined", [&](W) { printSum(session.request.functions, promotedTotal); }},
        {"build-places", [&](W) { std::cout << buildAndWrite(session.places) << '\n'; }},
    };
}

static std::vector<Words> readScript(const char *path)
{
    std::ifstream file(path);
    if (!file)
        fail(std::string("cannot read ") + path);
    std::vector<Words> script;
    for (std::string line; std::getline(file, line);) {
        std::istringstream words(line);
        script.emplace_back();
        for (std::string word; std::getline(words, word, '\t');)
            script.back().push_back(word);
    }
    return script;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        fail("usage: query SCRIPT");
    std::ios::sync_with_stdio(false);
    Session session;
    const auto known = queries(session);
    const std::vector<Words> script = readScript(argv[1]);
    for (const Words &words : script)
        known.at(words.at(0))(words);
    std::cerr << std::fixed << std::chrono::duration<double>(Clock::now() - session.start).count()
              << '\n';
}
