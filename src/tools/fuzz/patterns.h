// The operations that expressions are made of.
#pragma once

#include <string_view>

namespace tepui::fuzz {

// In a pattern, @U, @I, @F and @B are the types of the result's width. An operand is #u: uints, #s: one uint,
// #c: a condition, #k: a positive constant, #f: floats within the bound, #h: within half of it, #r: within its root,
// #l: 64-bit uints. @L and @J are the unsigned and signed 64-bit types. @W makes highp what GLSL ES would not.
inline constexpr std::string_view uint_patterns[] = {
    "(#u + #u)",
    "(#u + #u)",
    "(#u - #u)",
    "(#u * #u)",
    "(#u * #s + #u)",
    "(#u ^ #u)",
    "(#u ^ #u)",
    "(#u & #u)",
    "(#u | #u)",
    "(~#u)",
    "(0u - #u)",
    "(#u << (#u & 31u))",
    "(#u >> (#s & 31u))",
    "(#u << (#k & 31u))",
    "(#u >> (#k & 31u))",
    "@U(@I(#u) >> (#s & 31u))",
    "(#u * #k)",
    "(#u / #k)",
    "(#u % #k)",
    "(#u & #k)",
    "(#c ? #u : #u)",
    "(#c ? #u : #u)",
    "min(#u, #u)",
    "max(#u, #u)",
    "@U(min(@I(#u), @I(#u)))",
    "@U(max(@I(#u), @I(#u)))",
    "@U(#c)",
    "@U(@I(#f))",
    "@U(@I(#f))",
    "@U(abs(#f))",
};
// Some of these take dozens of instructions.
inline constexpr std::string_view rare_uint_patterns[] = {
    "(#u / (#u | 1u))",
    "(#u % (#u | 1u))",
    "@U((@I(#u) >> 1) / @I(#u >> 8 | 1u))",
    "@U((@I(#u) >> 1) / int(#k))",
    "@U(abs(@I(#u) >> 1))",
    "@U(sign(@I(#u)))",
    "@U(@W(bitCount(#u)))",
    "@U(@W(findLSB(#u)))",
    "@U(@W(findMSB(#u)))",
    "@U(@W(findMSB(@I(#u))))",
    "bitfieldReverse(#u)",
    "bitfieldExtract(#u, int(#s & 15u), int(#s % 17u))",
    "@U(bitfieldExtract(@I(#u), int(#k & 15u), int(#k % 17u)))",
    "bitfieldInsert(#u, #u, int(#s & 15u), int(#s % 17u))",
    "mix(#u, #u, @B(#u & 1u))",
    "@U(uvec4(#s, #s, #s, #k)[#s & 3u])",
    "@U(packUnorm4x8(unpackUnorm4x8(#s).wzyx))",
    "@U(packHalf2x16(@W(vec2(#s & 1023u, #s % 99u + 1u))))",
    "@U(@W(unpackHalf2x16(#s & 0x0fc00fc0u | 0x50005000u).y))",
    // Each of these is rounded to a whole number, and lies further from the next than its allowed error.
    "@U(sqrt(@F(#u & 1023u) + 1.0) + 0.5)",
    "@U(inversesqrt(@F(#u & 3u) + 1.0) * 10.0 + 0.5)",
    "@U(exp2(@F(#u & 7u)) + 0.5)",
    "@U(log2(@F(#u & 63u) + 1.5))",
    "@U(sin(@F(#u & 3u)) * 9.0 + 9.5)",
    "@U(cos(@F(#u & 3u)) * 9.0 + 9.5)",
    "@U((@F(#u & 255u) + 0.5) / (@F(#u & 15u) + 1.0))",
    "@U(mod(@F(#u & 255u) + 0.5, @F(#u & 7u) + 1.0))",
    "@U(ldexp(@F(#u & 255u), @I(#u & 7u)))",
};
inline constexpr std::string_view helper_patterns[] = {"@U(carries(#s, #s))", "@U(records(#s, #s))",
                                                       "@U(searches(#s, #s))", "@U(matrices(#s, #s))"};
// @N and @S are an unsigned and a signed type of 8, 16 or 64 bits, and @H one of 16-bit floats.
inline constexpr std::string_view sized_uint_patterns[] = {
    "@U(@N(#u) * @N(#u) + @N(#u) >> 5)",
    "@U(@N(#u) - @N(#u) >> (#s & 7u))",
    "@U(@N(#u) << (#s & 7u) >> 3)",
    "@U(@S(#u) * @S(#u) >> 6)",
    "@U(min(@S(#u), -@S(#u)))",
    "@U(max(@N(#u) * @N(#u), ~@N(#u)))",
    "@U(@N(#u) * @N(#u) / @N(#u | 1u))",
    "@U(@N(#u) % @N(#k | 1u))",
    "@U(@I(@H(#u & 31u) * @H(#u & 31u) - @H(#u & 511u)))",
    "@U(max(floor(@H(#u & 1023u) * 0.25hf), @H(#u & 127u)))",
};
// mediump holds integers of 16 bits, and whole floats of 11.
inline constexpr std::string_view mediump_uint_patterns[] = {
    "@U(wide(narrow(@I(#u & 127u)) * narrow(@I(#u & 255u) - 128) + narrow(@I(#u & 4095u))))",
    "@U(wide(max(narrow(@I(#u) >> 17), -narrow(@I(#u) >> 17)) >> 2))",
    "wide(narrow(#u & 255u) * narrow(#u & 255u) ^ narrow(#u >> 16))",
    "@U(wide(@I(narrow(@F(#u & 1023u)) - narrow(@F(#u & 1023u)))))",
    "@U(wide(narrow(@F(narrow(@I(#u) >> 22))) * 0.5) + 256.0)",
};
inline constexpr std::string_view long_patterns[] = {
    "(#l + #l)",
    "(#l - #l)",
    "(#l * #l)",
    "(#l * @L(#u) + #l)",
    "(#l * @L(#k))",
    "(#l & #l)",
    "(#l | #l)",
    "(#l ^ #l)",
    "(~#l)",
    "@L(-@J(#l))",
    "(#l << (#u & 63u))",
    "(#l >> (#u & 63u))",
    "(#l << (#k & 63u))",
    "(#l >> (#k & 63u))",
    "(#l >> (#l & 63ul))",
    "@L(@J(#l) >> (#s & 63u))",
    "@L(@J(#l) >> (#k & 63u))",
    "min(#l, #l)",
    "max(#l, #l)",
    "@L(min(@J(#l), @J(#l)))",
    "@L(max(@J(#l), @J(#l)))",
    "@L(abs(@J(#l) >> 1))",
    "@L(sign(@J(#l)))",
    "(#c ? #l : #l)",
    "mix(#l, #l, @B(#l & 0x100000001ul))",
    "@L(#c)",
    "@L(@J(@F(@I(#u) >> 9) * 1073741824.0))",
    "@L(@F(#u >> 8) * 1099511627776.0)",
    "@L(@F((#l & 0xfffffful) << (#s % 41u)))",
    "@L(@J(@F(@J(#l) >> 41 << (#s % 40u))))",
};
// Each takes hundreds of instructions.
inline constexpr std::string_view long_division_patterns[] = {
    "(#l / (#l >> (#s & 63u) | 1ul))",         "(#l % (#l >> (#s & 63u) | 1ul))", "(#l / @L(#k))", "(#l % @L(#k))",
    "@L((@J(#l) >> 1) / (@J(#l) >> 20 | 1l))",
};
inline constexpr std::string_view long_to_uint_patterns[] = {"@U(#l)", "@U(#l >> 32)", "@U(#l >> 16)",
                                                             "@U(#l >> (#s % 33u))"};
inline constexpr std::string_view long_condition_patterns[] = {
    "(#l < #l)", "(#l >= #l)", "(@J(#l) < @J(#l))", "(@J(#l) >= @J(#l))", "(#l == #l)", "(#l != #l)", "(@J(#l) < 0l)",
};
inline constexpr std::string_view float_patterns[] = {
    "(#h + #h)",
    "(#h - #h)",
    "(#r * #r)",
    "(-#f)",
    "abs(#f)",
    "min(#f, #f)",
    "max(#f, #f)",
    "sign(#f)",
    "step(#f, #f)",
    "clamp(#f, 0.0, 1.0)",
    "floor(#f * 0.25)",
    "ceil(#f * 0.5)",
    "trunc(#f * 0.125)",
    "roundEven(#f * 0.5)",
    "(fract(#f * 0.5) * 2.0)",
    "(#c ? #f : #f)",
    "mix(#f, #f, @B(#u & 2u))",
    "@F(#c)",
};
inline constexpr std::string_view condition_patterns[] = {
    "(#s < #s)",         "(#s >= #s)",           "(int(#s) < int(#s))", "(int(#s) >= 0)", "((#s & 1u) == 0u)",
    "((#s & 6u) != 0u)", "(#s % 3u == #s % 3u)", "(#f < #f)",           "(#f >= #f)",     "(#f == #f)",
    "(#f != #f)",        "(#c && #c)",           "(#c || #c)",          "(#c != #c)",     "(!#c)",
};
inline constexpr std::string_view vector_condition_patterns[] = {
    "any(lessThan(#u, #u))", "all(notEqual(#u & 3u, #u & 3u))", "any(greaterThanEqual(#f, #f))",
    "((#u & 1u) == (#u & 1u))"};

} // namespace tepui::fuzz
