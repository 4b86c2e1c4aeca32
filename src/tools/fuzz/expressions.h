// Random GLSL expressions whose values are the same on every conforming implementation.
//
// Integers wrap, and shifts, divisors and indices are masked into range. Floats only ever hold whole numbers small
// enough that no operation rounds, so fusing and reordering change nothing.
#pragma once

#include <initializer_list>
#include <random>

#include "tools/fuzz/tree.h"

namespace tepui::fuzz {

class Random {
public:
    explicit Random(uint64_t seed) : engine_(seed) {}
    // Unlike the standard's distributions, these give the same numbers everywhere.
    uint32_t word() { return uint32_t(engine_() >> 32); }
    uint32_t below(size_t bound) { return uint32_t(word() % bound); }
    uint32_t between(uint32_t least, uint32_t most) { return least + below(most - least + 1); }
    bool percent(uint32_t chance) { return below(100) < chance; }
    template <typename T>
    T among(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }

private:
    std::mt19937_64 engine_;
};

enum class Kind : uint8_t { Uint, Float, Bool };

struct Variable {
    std::string name;
    Kind kind = Kind::Uint;
    unsigned width = 1;
    unsigned length = 0; // 0 if it is no array
    unsigned bits = 32;

    std::string type() const;
    // `text`, which reads `components` of it, as a 32-bit value.
    std::string widened(const std::string& text, unsigned components) const;
};

// No float variable's magnitude is greater.
inline constexpr uint32_t float_variable_bound = 255;

std::string type_name(Kind kind, unsigned width, unsigned bits = 32);

class Expressions {
public:
    explicit Expressions(Random& random) : random_(random) {}

    // A value that `width` components of the variable may be given.
    Node value_for(const Variable& variable, unsigned width, unsigned depth);
    Node uints(unsigned width, unsigned depth);
    // Its magnitude is at most `bound`.
    Node floats(unsigned width, unsigned depth, uint32_t bound);
    // Any floats, and operations that round them. Only under `precise` is the result defined to the bit.
    Node rounded_floats(unsigned width, unsigned depth);
    Node condition(unsigned depth);
    // A variable, or an element of an array.
    Node element(const Variable& variable, unsigned depth);
    std::string swizzle(unsigned from_width, unsigned width, bool distinct = false);

    std::vector<Variable> variables; // that may be read
    std::vector<std::string> lookups; // uvec4 expressions, in which each $ is any uint
    bool sized_types = false; // use arithmetic of 8, 16 and 64 bits
    bool helpers = false; // whether the program has the fixed helper functions
    bool only_uniform = false; // read no variable that can differ between invocations

private:
    Node of_kind(Kind kind, unsigned width, unsigned depth);
    std::optional<Node> read(Kind kind, unsigned width, unsigned depth);
    Node uint_leaf(unsigned width);
    Node uint_operation(unsigned width, unsigned depth);
    Node from_pattern(std::string_view pattern, unsigned width, unsigned depth, uint32_t bound);

    Random& random_;
};

} // namespace tepui::fuzz
