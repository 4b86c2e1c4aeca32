// Random GLSL expressions whose values are the same on every conforming implementation.
//
// Integers wrap, and shifts, divisors and indices are masked into range. Floats only ever hold whole numbers small
// enough that no operation rounds, so fusing and reordering change nothing. That holds for mediump too, whose
// expressions keep within 16 bits and are made highp before anything larger takes them in.
#pragma once

#include "tools/fuzz/random.h"
#include "tools/fuzz/tree.h"

namespace tepui::fuzz {

enum class Kind : uint8_t { Uint, Float, Bool };

struct Variable {
    std::string name;
    Kind kind = Kind::Uint;
    unsigned width = 1;
    unsigned length = 0; // 0 if it is no array
    unsigned bits = 32;
    bool mediump = false; // only floats

    std::string type() const;
    // `text`, which reads `components` of it, as a highp 32-bit value.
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
    Node longs(unsigned width, unsigned depth);
    // Any floats, and operations that round them. Only under `precise` is the result defined to the bit.
    Node rounded_floats(unsigned width, unsigned depth);
    Node condition(unsigned depth);
    // Each $ in the text becomes a uint of less than `depth`.
    Node with_operands(const std::string& text, unsigned depth);
    // A variable, or an element of an array.
    Node element(const Variable& variable, unsigned depth);
    std::string swizzle(unsigned from_width, unsigned width, bool distinct = false);

    std::vector<Variable> variables; // that may be read
    std::vector<std::string> lookups; // uvec4 expressions, in which each $ is any uint
    bool sized_types = false; // use arithmetic of 8, 16 and 64 bits
    bool int64 = false;
    bool mediump = false; // the program has the functions narrow() and wide(), which change a value's precision
    bool special_floats = false; // the program has the functions of special_floats.h
    bool helpers = false; // whether the program has the fixed helper functions
    bool only_uniform = false; // read no variable that can differ between invocations

private:
    Node of_kind(Kind kind, unsigned width, unsigned depth);
    std::optional<Node> read(Kind kind, unsigned width, unsigned depth, unsigned bits = 32);
    Node float_operation(unsigned width, unsigned depth, uint32_t bound);
    Node long_leaf(unsigned width);
    Node uint_leaf(unsigned width);
    Node uint_operation(unsigned width, unsigned depth);
    Node from_pattern(std::string_view pattern, unsigned width, unsigned depth, uint32_t bound);

    Random& random_;
    bool in_mediump_ = false; // the floats being made are mediump
};

} // namespace tepui::fuzz
