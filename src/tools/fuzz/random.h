// Random choices for the generator. Unlike the standard's distributions, these give the same numbers with every
// library, so a seed names the same program everywhere.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace tepui::fuzz {

class Random {
public:
    explicit Random(uint64_t seed) : engine_(seed) {}

    uint32_t word() { return uint32_t(engine_() >> 32); }
    uint32_t below(size_t bound) { return uint32_t(word() % bound); }
    uint32_t between(uint32_t least, uint32_t most) { return least + below(most - least + 1); }
    bool percent(uint32_t chance) { return below(100) < chance; }
    template <typename T>
    T among(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }
    const auto& pick(const auto& choices) { return choices[below(std::size(choices))]; }

private:
    std::mt19937_64 engine_;
};

} // namespace tepui::fuzz
