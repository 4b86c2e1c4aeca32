#include "tools/fuzz/expressions.h"

#include <algorithm>
#include <cmath>

#include "util/text.h"

namespace tepui::fuzz {

namespace {

// In a pattern, @U, @I, @F and @B are the types of the result's width. An operand is #u: uints, #s: one uint,
// #c: a condition, #k: a positive constant, #f: floats within the bound, #h: within half of it, #r: within its root.
constexpr std::string_view uint_patterns[] = {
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
constexpr std::string_view rare_uint_patterns[] = {
    "(#u / (#u | 1u))",
    "(#u % (#u | 1u))",
    "@U((@I(#u) >> 1) / @I(#u >> 8 | 1u))",
    "@U((@I(#u) >> 1) / int(#k))",
    "@U(abs(@I(#u) >> 1))",
    "@U(sign(@I(#u)))",
    "@U(bitCount(#u))",
    "@U(findLSB(#u))",
    "@U(findMSB(#u))",
    "@U(findMSB(@I(#u)))",
    "bitfieldReverse(#u)",
    "bitfieldExtract(#u, int(#s & 15u), int(#s % 17u))",
    "@U(bitfieldExtract(@I(#u), int(#k & 15u), int(#k % 17u)))",
    "bitfieldInsert(#u, #u, int(#s & 15u), int(#s % 17u))",
    "mix(#u, #u, @B(#u & 1u))",
    "@U(uvec4(#s, #s, #s, #k)[#s & 3u])",
    "@U(packUnorm4x8(unpackUnorm4x8(#s).wzyx))",
    "@U(packHalf2x16(vec2(#s & 1023u, #s % 99u + 1u)))",
    "@U(unpackHalf2x16(#s & 0x0fc00fc0u | 0x50005000u).y)",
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
constexpr std::string_view helper_patterns[] = {"@U(carries(#s, #s))", "@U(records(#s, #s))", "@U(searches(#s, #s))",
                                                "@U(matrices(#s, #s))"};
// @N and @S are an unsigned and a signed type of 8, 16 or 64 bits, and @H one of 16-bit floats.
constexpr std::string_view sized_uint_patterns[] = {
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
constexpr std::string_view float_patterns[] = {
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
constexpr std::string_view condition_patterns[] = {
    "(#s < #s)",         "(#s >= #s)",           "(int(#s) < int(#s))", "(int(#s) >= 0)", "((#s & 1u) == 0u)",
    "((#s & 6u) != 0u)", "(#s % 3u == #s % 3u)", "(#f < #f)",           "(#f >= #f)",     "(#f == #f)",
    "(#f != #f)",        "(#c && #c)",           "(#c || #c)",          "(#c != #c)",     "(!#c)",
};
constexpr std::string_view vector_condition_patterns[] = {"any(lessThan(#u, #u))", "all(notEqual(#u & 3u, #u & 3u))",
                                                          "any(greaterThanEqual(#f, #f))", "((#u & 1u) == (#u & 1u))"};

constexpr uint32_t exact_float_bound = 1U << 22;
constexpr uint8_t condition_sort = 5;

} // namespace

std::string type_name(Kind kind, unsigned width, unsigned bits) {
    if (bits != 32)
        return width == 1 ? format(kind == Kind::Uint ? "uint%u_t" : "float%u_t", bits)
                          : format("%c%uvec%u", kind == Kind::Uint ? 'u' : 'f', bits, width);
    constexpr const char* scalars[] = {"uint", "float", "bool"};
    constexpr const char* vectors[] = {"uvec", "vec", "bvec"};
    return width == 1 ? scalars[unsigned(kind)] : vectors[unsigned(kind)] + std::to_string(width);
}

std::string Variable::type() const {
    return type_name(kind, width, bits);
}

std::string Variable::widened(const std::string& text, unsigned components) const {
    return bits == 32 ? text : type_name(kind, components) + "(" + text + (bits == 64 ? " >> 16)" : ")");
}

std::string Expressions::swizzle(unsigned from_width, unsigned width, bool distinct) {
    if (from_width == width && (width == 1 || random_.percent(60)))
        return "";
    std::string letters = std::string("xyzw").substr(0, from_width), text = ".";
    for (unsigned i = 0; i < width; ++i) {
        const size_t pick = random_.below(letters.size());
        text += letters[pick];
        letters.erase(pick, distinct ? 1 : 0);
    }
    return text;
}

Node Expressions::element(const Variable& variable, unsigned depth) {
    if (variable.length == 0)
        return {variable.name};
    if (depth == 0 || random_.percent(30))
        return {format("%s[%u]", variable.name.c_str(), random_.below(variable.length))};
    return {format("%s[$ %% %uu]", variable.name.c_str(), variable.length), {uints(1, depth - 1)}};
}

std::optional<Node> Expressions::read(Kind kind, unsigned width, unsigned depth) {
    for (unsigned attempt = 0; attempt < 8 && !variables.empty(); ++attempt) {
        // The latest variables are loop counters and locals, which should be used often.
        const size_t choices = random_.percent(20) ? std::min<size_t>(variables.size(), 3) : variables.size();
        const Variable variable = variables[variables.size() - 1 - random_.below(choices)];
        if (variable.kind != kind || only_uniform)
            continue;
        Node node = element(variable, depth);
        node.text = variable.widened(node.text + swizzle(variable.width, width), width);
        return node;
    }
    return std::nullopt;
}

Node Expressions::uint_leaf(unsigned width) {
    if (random_.percent(only_uniform ? 70 : 8))
        return {format("table[%u]%s", random_.below(8), swizzle(4, width).c_str())};
    if (std::optional<Node> node = random_.percent(85) ? read(Kind::Uint, width, 1) : std::nullopt)
        return *node;
    std::vector<std::string> parts;
    for (unsigned i = 0; i < width; ++i)
        parts.push_back(
            format("%uu", random_.among({0U, 1U, random_.below(70), random_.word(), random_.word(), 0xffffffffU,
                                         0x80000000U, (1U << random_.below(32)) - random_.below(2)})));
    return {width == 1 ? parts[0] : type_name(Kind::Uint, width) + "(" + join(parts, ", ") + ")"};
}

Node Expressions::from_pattern(std::string_view pattern, unsigned width, unsigned depth, uint32_t bound) {
    const unsigned bits = sized_types ? random_.among({8U, 16U, 64U}) : 32;
    Node node;
    for (size_t i = 0; i < pattern.size(); ++i) {
        if (pattern[i] != '@' && pattern[i] != '#') {
            node.text += pattern[i];
            continue;
        }
        const char code = pattern[++i];
        const unsigned below = random_.below(depth);
        if (code == 'I')
            node.text += width == 1 ? "int" : "ivec" + std::to_string(width);
        else if (code == 'U' || code == 'F' || code == 'B')
            node.text += type_name(Kind(std::string_view("UFB").find(code)), width);
        else if (code == 'N' || code == 'H')
            node.text += code == 'N' ? type_name(Kind::Uint, width, bits) : type_name(Kind::Float, width, 16);
        else if (code == 'S')
            node.text += width == 1 ? format("int%u_t", bits) : format("i%uvec%u", bits, width);
        else if (code == 'k')
            node.text += format("%uu", 1 + random_.among({random_.below(32), random_.below(1000),
                                                          (1U << random_.below(30)) - 1, random_.word() >> 2}));
        else
            node.text += '$';
        if (code == 'u' || code == 's')
            node.children.push_back(uints(code == 'u' ? width : 1, below));
        else if (code == 'c')
            node.children.push_back(condition(below));
        else if (code == 'f' || code == 'h' || code == 'r')
            node.children.push_back(floats(width, below,
                                           code == 'f'   ? bound
                                           : code == 'h' ? bound / 2
                                                         : uint32_t(std::sqrt(bound))));
    }
    return node;
}

Node Expressions::uint_operation(unsigned width, unsigned depth) {
    const uint32_t choice = random_.below(100);
    if (choice < 10 && !lookups.empty()) {
        Node node{lookups[random_.below(lookups.size())]};
        for (auto operands = std::count(node.text.begin(), node.text.end(), '$'); operands > 0; --operands)
            node.children.push_back(uints(1, random_.below(depth)));
        node.text += swizzle(4, width);
        return node;
    }
    if (choice < 22 && width > 1) {
        const unsigned first = random_.between(1, width - 1);
        return {type_name(Kind::Uint, width) + "($, $)", {uints(first, depth - 1), uints(width - first, depth - 1)}};
    }
    if (choice < 26) {
        const unsigned from = random_.between(2, 4);
        return {"($)" + swizzle(from, width), {uints(from, depth - 1)}};
    }
    if (choice >= 81 && choice < 85 && helpers)
        return from_pattern(helper_patterns[random_.below(std::size(helper_patterns))], width, depth, 0);
    if (choice >= 85 && sized_types)
        return from_pattern(sized_uint_patterns[random_.below(std::size(sized_uint_patterns))], width, depth, 0);
    return from_pattern(choice < 33 ? rare_uint_patterns[random_.below(std::size(rare_uint_patterns))]
                                    : uint_patterns[random_.below(std::size(uint_patterns))],
                        width, depth, exact_float_bound);
}

Node Expressions::uints(unsigned width, unsigned depth) {
    Node node = depth == 0 ? uint_leaf(width) : uint_operation(width, depth);
    node.simplest = width == 1 ? "3u" : type_name(Kind::Uint, width) + "(3u)";
    node.sort = width;
    return node;
}

Node Expressions::floats(unsigned width, unsigned depth, uint32_t bound) {
    const std::string type = type_name(Kind::Float, width);
    const bool is_leaf = depth == 0 || bound < 16;
    const uint32_t choice = random_.below(100);
    const auto factor_bound = uint32_t(std::sqrt(bound / 8));
    std::optional<Node> node;
    if (is_leaf && choice < 70 && bound >= float_variable_bound)
        node = read(Kind::Float, width, 1);
    if (!is_leaf && choice < 10) {
        const unsigned terms = random_.between(2, 4);
        node = {type + "(dot($, $))", {floats(terms, depth - 1, factor_bound), floats(terms, depth - 1, factor_bound)}};
    } else if (!is_leaf && choice < 25) {
        node = {random_.percent(50) ? "fma($, $, $)" : "($ * $ - $)",
                {floats(width, depth - 1, factor_bound), floats(width, depth - 1, factor_bound),
                 floats(width, depth - 1, bound / 2)}};
    } else if (!is_leaf && choice < 85) {
        node = from_pattern(float_patterns[random_.below(std::size(float_patterns))], width, depth, bound);
    } else if (!node && choice % 5 == 0) {
        node = {format("%s(%d.0)", type.c_str(),
                       int(random_.below(std::min(bound, 300U) + 1)) * (choice % 2 == 0 ? 1 : -1))};
    } else if (!node) {
        node = {format("%s($ & %uu)", type.c_str(), std::bit_floor(bound + 1) - 1), {uints(width, depth / 2)}};
    }
    node->simplest = type + "(1.0)";
    return *node;
}

// No operand is a constant, which glslang would fold in double precision. Three levels stay among the normal floats.
Node Expressions::rounded_floats(unsigned width, unsigned depth) {
    if (depth == 0)
        return {format("(%s(($ ^ id) & 4095u) * 0.37 + 0.11)", type_name(Kind::Float, width).c_str()),
                {uints(width, 0)}};
    return {random_.among({"($ + $)", "($ - $)", "($ * $)", "($ * $)", "(-$ * abs($))", "max($, $)",
                           "(($ + 1000.1) - 1000.1 + $)", "($ * 0.3 * 1.7 - $)"}),
            {rounded_floats(width, depth - 1), rounded_floats(width, random_.below(depth))}};
}

Node Expressions::condition(unsigned depth) {
    std::optional<Node> node = depth == 0 && random_.percent(50) ? read(Kind::Bool, 1, 0) : std::nullopt;
    if (!node && depth == 0)
        node = {format("(($ & %uu) != 0u)", 1U << random_.below(8)), {uints(1, 0)}};
    else if (!node && random_.percent(15))
        node = from_pattern(vector_condition_patterns[random_.below(std::size(vector_condition_patterns))],
                            random_.between(2, 4), depth, 1023);
    else if (!node)
        node = from_pattern(condition_patterns[random_.below(std::size(condition_patterns))], 1, depth,
                            random_.among({3U, 1023U}));
    node->simplest = random_.percent(50) ? "true" : "false";
    node->sort = condition_sort;
    return *node;
}

Node Expressions::value_for(const Variable& variable, unsigned width, unsigned depth) {
    Node value = of_kind(variable.kind, width, depth);
    if (variable.bits == 32)
        return value;
    return {type_name(variable.kind, width, variable.bits) + (variable.bits == 64 ? "($) * 0x9e3779b97ul" : "($)"),
            {value}};
}

Node Expressions::of_kind(Kind kind, unsigned width, unsigned depth) {
    if (kind != Kind::Float)
        return kind == Kind::Uint ? uints(width, depth) : condition(depth);
    if (random_.percent(40))
        return floats(width, depth, float_variable_bound);
    return {format("clamp($, -%u.0, %u.0)", float_variable_bound, float_variable_bound),
            {floats(width, depth, random_.among({600U, 70000U}))}};
}

} // namespace tepui::fuzz
