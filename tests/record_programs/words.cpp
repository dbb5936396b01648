// Sorting, trees and hashing from the C++ library. `words ROUNDS`.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <random>
#include <unordered_set>
#include <vector>

int main(int, char **argv)
{
    std::mt19937 random;
    size_t sum = 0;
    for (int round = atoi(argv[1]); round--;) {
        std::vector<unsigned> words(10000);
        for (unsigned &word : words)
            word = random() % 3000;
        std::map<unsigned, int> counts;
        for (unsigned word : words)
            counts[word]++;
        sum += std::unordered_set<unsigned>(words.begin(), words.end()).size();
        std::sort(words.begin(), words.end());
        sum += counts[words[5000]];
    }
    return !sum;
}
