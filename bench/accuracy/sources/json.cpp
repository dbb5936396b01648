// nlohmann::json builds, prints, parses, copies and compares documents.
#include "random.h"

#include <cstdio>
#include <nlohmann/json.hpp>

using nlohmann::json;

static std::string word(uint64_t *seed)
{
    std::string text;
    for (int n = 2 + random_below(seed, 18); n--;)
        text += random_below(seed, 60) ? char('a' + random_below(seed, 26)) : '\n';
    return text;
}

static json value(uint64_t *seed, int depth)
{
    switch (depth ? random_below(seed, 8) : 3 + random_below(seed, 5)) {
    case 0:
    case 1: {
        json object = json::object();
        for (int n = random_below(seed, 12); n--;)
            object[word(seed)] = value(seed, depth - 1);
        return object;
    }
    case 2: {
        json array = json::array();
        for (int n = random_below(seed, 12); n--;)
            array.push_back(value(seed, depth - 1));
        return array;
    }
    case 3:
        return random_below(seed, 1000000);
    case 4:
        return random_below(seed, 4) ? json(random_below(seed, 2) == 1)
                                     : json(random_below(seed, 100000) / 7.0);
    default:
        return word(seed);
    }
}

int main(int argc, char **argv)
{
    uint64_t seed = atoi(argv[1]), sum = 0;
    for (int round = atoi(argv[2]); round--;) {
        json document = json::array();
        for (int n = 0; n < 100; n++)
            document.push_back(value(&seed, 4));
        for (int indent : {-1, 2, 4}) {
            std::string text = document.dump(indent);
            sum += text.size() + (json::parse(text) == document) + json::accept(text);
        }
    }
    printf("%lu\n", sum);
}
