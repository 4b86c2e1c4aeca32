#include "util/pool_vector.h"

#include <random>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

namespace tepui {
namespace {

// Its size divides no block's.
struct Triple {
    uint32_t a = 0, b = 7, c = 0;

    bool operator==(const Triple&) const = default;
};

template <typename Vector>
void edit(Vector& vector, uint32_t choice, uint32_t number) {
    const auto place = vector.begin() + ptrdiff_t(number % (vector.size() + 1));
    const Triple some[] = {{number}, {0, 0, 0}, {1, 2, 3}};
    switch (choice) {
    case 0: vector.push_back(vector.empty() ? some[0] : vector.front()); break;
    case 1: vector.emplace_back().c = number; break;
    case 2: vector.resize(number % 300); break;
    case 3: vector.insert(place, number % 50, some[number % 3]); break;
    case 4: vector.insert(place, std::begin(some), std::end(some)); break;
    case 5: vector.erase(place, place + (vector.end() - place) / 2); break;
    case 6: vector = Vector(vector); break;
    case 7: vector.reserve(number % 1000); break;
    default: vector.assign(number % 20, some[number % 3]);
    }
}

TEST(PoolVector, BehavesLikeTheStandardOne) {
    std::mt19937 random(1);
    PoolVector<Triple> pooled;
    std::vector<Triple> standard;
    for (int step = 0; step < 3000; ++step) {
        const uint32_t choice = random() % 9, number = random();
        edit(pooled, choice, number);
        edit(standard, choice, number);
        ASSERT_TRUE(std::ranges::equal(pooled, standard)) << "step " << step;
    }
}

TEST(PoolVector, AReusedBlockIsCleared) {
    EXPECT_EQ(PoolVector<uint32_t>(100, 5).back(), 5U);
    EXPECT_EQ(std::ranges::count(PoolVector<uint32_t>(100), 0U), 100);
}

TEST(PoolVector, OutlivesItsThreadAndGrowsPastTheLargestBlock) {
    PoolVector<uint32_t> numbers;
    std::thread([&] { numbers.push_back(0); }).join();
    for (uint32_t i = 1; i < 600'000; ++i)
        numbers.push_back(numbers.back() + 1);
    EXPECT_EQ(numbers[599'999], 599'999U);
}

} // namespace
} // namespace tepui
