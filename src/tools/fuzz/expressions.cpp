// Builds expression trees from the patterns of patterns.h, to a given depth. The order of the random draws decides
// which program a seed gives.
#include "tools/fuzz/expressions.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tools/fuzz/patterns.h"
#include "tools/fuzz/special_floats.h"
#include "util/text.h"

namespace tepui::fuzz {

namespace {

constexpr uint32_t exact_float_bound = 1U << 22;
constexpr uint32_t mediump_float_bound = 2047;
constexpr uint8_t condition_sort = 5;
constexpr uint8_t first_long_sort = 8; // one for each width

std::string signed_type_name(unsigned width, unsigned bits) {
    return width == 1 ? fmt::format("int{}_t", bits) : fmt::format("i{}vec{}", bits, width);
}

} // namespace

std::string type_name(Kind kind, unsigned width, unsigned bits) {
    if (bits != 32)
        return width == 1 ? fmt::format(fmt::runtime(kind == Kind::Uint ? "uint{}_t" : "float{}_t"), bits)
                          : fmt::format("{:c}{}vec{}", kind == Kind::Uint ? 'u' : 'f', bits, width);
    constexpr const char* scalars[] = {"uint", "float", "bool"};
    constexpr const char* vectors[] = {"uvec", "vec", "bvec"};
    return width == 1 ? scalars[unsigned(kind)] : fmt::format("{}{}", vectors[unsigned(kind)], width);
}

std::string Variable::type() const {
    return type_name(kind, width, bits);
}

std::string Variable::widened(const std::string& text, unsigned components) const {
    if (mediump)
        return "wide(" + text + ")";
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
        return {fmt::format("{}[{}]", variable.name, random_.below(variable.length))};
    return {fmt::format("{}[$ % {}u]", variable.name, variable.length), {uints(1, depth - 1)}};
}

// For 32 bits any variable will do, and is converted.
std::optional<Node> Expressions::read(Kind kind, unsigned width, unsigned depth, unsigned bits) {
    for (unsigned attempt = 0; attempt < 8 && !variables.empty(); ++attempt) {
        // The latest variables are loop counters and locals, which should be used often.
        const size_t choices = random_.percent(20) ? std::min<size_t>(variables.size(), 3) : variables.size();
        const Variable variable = variables[variables.size() - 1 - random_.below(choices)];
        const bool as_it_is = bits != 32 || (kind == Kind::Float && in_mediump_);
        if (variable.kind != kind || only_uniform ||
            (as_it_is && (variable.bits != bits || variable.mediump != in_mediump_)))
            continue;
        Node node = element(variable, depth);
        // GLSL ES cannot swizzle a scalar.
        if (variable.width == 1 && width > 1)
            node.text = type_name(kind, width, variable.bits) + "(" + node.text + ")";
        else
            node.text += swizzle(variable.width, width);
        if (!as_it_is)
            node.text = variable.widened(node.text, width);
        return node;
    }
    return std::nullopt;
}

Node Expressions::uint_leaf(unsigned width) {
    if (random_.percent(only_uniform ? 70 : 8))
        return {fmt::format("table[{}]{}", random_.below(8), swizzle(4, width))};
    if (std::optional<Node> node = random_.percent(85) ? read(Kind::Uint, width, 1) : std::nullopt)
        return *node;
    std::vector<std::string> parts;
    for (unsigned i = 0; i < width; ++i)
        parts.push_back(
            fmt::format("{}u", random_.among({0U, 1U, random_.below(70), random_.word(), random_.word(), 0xffffffffU,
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
            node.text += width == 1 ? "int" : fmt::format("ivec{}", width);
        else if (code == 'U' || code == 'F' || code == 'B')
            node.text += type_name(Kind(std::string_view("UFB").find(code)), width);
        else if (code == 'N' || code == 'H')
            node.text += code == 'N' ? type_name(Kind::Uint, width, bits) : type_name(Kind::Float, width, 16);
        else if (code == 'S' || code == 'J')
            node.text += signed_type_name(width, code == 'S' ? bits : 64);
        else if (code == 'L')
            node.text += type_name(Kind::Uint, width, 64);
        else if (code == 'W')
            node.text += mediump ? "wide" : "";
        else if (code == 'k')
            node.text += fmt::format("{}u", 1 + random_.among({random_.below(32), random_.below(1000),
                                                               (1U << random_.below(30)) - 1, random_.word() >> 2}));
        else
            node.text += '$';
        if (code == 'u' || code == 's')
            node.children.push_back(uints(code == 'u' ? width : 1, below));
        else if (code == 'l')
            node.children.push_back(longs(width, below));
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

Node Expressions::with_operands(const std::string& text, unsigned depth) {
    Node node{text};
    for (auto operands = std::count(text.begin(), text.end(), '$'); operands > 0; --operands)
        node.children.push_back(uints(1, random_.below(depth)));
    return node;
}

Node Expressions::uint_operation(unsigned width, unsigned depth) {
    const uint32_t choice = random_.below(100);
    if (choice < 10 && !lookups.empty()) {
        Node node = with_operands(random_.pick(lookups), depth);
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
        return from_pattern(random_.pick(helper_patterns), width, depth, 0);
    if (choice >= 69 && choice < 81 && int64)
        return from_pattern(random_.pick(long_to_uint_patterns), width, depth + 1, 0);
    if (choice >= 92 && mediump)
        return from_pattern(random_.pick(mediump_uint_patterns), width, depth, 0);
    if (choice >= 85 && sized_types)
        return from_pattern(random_.pick(sized_uint_patterns), width, depth, 0);
    return from_pattern(choice < 33 ? random_.pick(rare_uint_patterns) : random_.pick(uint_patterns), width, depth,
                        exact_float_bound);
}

Node Expressions::uints(unsigned width, unsigned depth) {
    const bool outer = std::exchange(in_mediump_, false);
    Node node = depth == 0 ? uint_leaf(width) : uint_operation(width, depth);
    in_mediump_ = outer;
    node.simplest = width == 1 ? "3u" : type_name(Kind::Uint, width) + "(3u)";
    node.sort = width;
    return node;
}

Node Expressions::long_leaf(unsigned width) {
    if (std::optional<Node> node = random_.percent(60) ? read(Kind::Uint, width, 1, 64) : std::nullopt)
        return *node;
    if (random_.percent(70))
        return from_pattern(random_.among({"@L(#u)", "@L(@J(@I(#u)))", "(@L(#u) << 32 | @L(#u))",
                                           "(@L(#u) << 32 | 7ul)", "@L(packUint2x32(uvec2(#s, #s)))"}),
                            width, 1, 0);
    const uint32_t high = random_.among({0U, 1U, 0x7fffffffU, 0x80000000U, ~0U, random_.word()});
    const uint32_t low = random_.among({0U, 1U, 0x80000000U, ~0U, random_.word()});
    return {fmt::format("{}(0x{:x}{:08x}ul)", type_name(Kind::Uint, width, 64), high, low)};
}

Node Expressions::longs(unsigned width, unsigned depth) {
    Node node = depth == 0                         ? long_leaf(width)
                : width == 1 && random_.percent(5) ? from_pattern(random_.pick(long_division_patterns), 1, depth, 0)
                                                   : from_pattern(random_.pick(long_patterns), width, depth, 0);
    node.simplest = type_name(Kind::Uint, width, 64) + "(0x300000005ul)";
    node.sort = first_long_sort + width;
    return node;
}

Node Expressions::floats(unsigned width, unsigned depth, uint32_t bound) {
    if (!mediump || in_mediump_ || random_.percent(30))
        return float_operation(width, depth, bound);
    in_mediump_ = true;
    const Node narrow = float_operation(width, depth, std::min(bound, mediump_float_bound));
    in_mediump_ = false;
    return {"wide($)", {narrow}, narrow.simplest};
}

Node Expressions::float_operation(unsigned width, unsigned depth, uint32_t bound) {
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
        node = from_pattern(random_.pick(float_patterns), width, depth, bound);
    } else if (!node && choice % 5 == 0) {
        node = {
            fmt::format("{}({}.0)", type, int(random_.below(std::min(bound, 300U) + 1)) * (choice % 2 == 0 ? 1 : -1))};
    } else if (!node) {
        node = {fmt::format(fmt::runtime(in_mediump_ ? "narrow({}($ & {}u))" : "{}($ & {}u)"), type,
                            std::bit_floor(bound + 1) - 1),
                {uints(width, depth / 2)}};
    }
    node->simplest = type + "(1.0)";
    return *node;
}

// Three levels stay among the normal floats.
Node Expressions::rounded_floats(unsigned width, unsigned depth) {
    if (depth == 0)
        return {fmt::format("({}(($ ^ id) & 4095u) * 0.37 + 0.11)", type_name(Kind::Float, width)), {uints(width, 0)}};
    return {random_.among({"($ + $)", "($ - $)", "($ * $)", "($ * $)", "(-$ * abs($))", "max($, $)",
                           "(($ + 1000.1) - 1000.1 + $)", "($ * 0.3 * 1.7 - $)"}),
            {rounded_floats(width, depth - 1), rounded_floats(width, random_.below(depth))}};
}

Node Expressions::condition(unsigned depth) {
    const bool outer = std::exchange(in_mediump_, mediump && random_.percent(50));
    std::optional<Node> node = depth == 0 && random_.percent(50) ? read(Kind::Bool, 1, 0) : std::nullopt;
    if (!node && depth == 0)
        node = {fmt::format("(($ & {}u) != 0u)", 1U << random_.below(8)), {uints(1, 0)}};
    else if (!node && special_floats && random_.percent(20))
        node = special_float_condition(random_, *this);
    else if (!node && int64 && random_.percent(20))
        node = from_pattern(random_.pick(long_condition_patterns), 1, depth, 0);
    else if (!node && random_.percent(15))
        node = from_pattern(random_.pick(vector_condition_patterns), random_.between(2, 4), depth, 1023);
    else if (!node)
        node = from_pattern(random_.pick(condition_patterns), 1, depth, random_.among({3U, 1023U}));
    in_mediump_ = outer;
    node->simplest = random_.percent(50) ? "true" : "false";
    node->sort = condition_sort;
    return *node;
}

Node Expressions::value_for(const Variable& variable, unsigned width, unsigned depth) {
    if (variable.bits == 64)
        return longs(width, depth);
    in_mediump_ = variable.mediump;
    Node value = of_kind(variable.kind, width, depth);
    in_mediump_ = false;
    return variable.bits == 32 ? value : Node{type_name(variable.kind, width, variable.bits) + "($)", {value}};
}

Node Expressions::of_kind(Kind kind, unsigned width, unsigned depth) {
    if (kind != Kind::Float)
        return kind == Kind::Uint ? uints(width, depth) : condition(depth);
    if (random_.percent(40))
        return floats(width, depth, float_variable_bound);
    return {fmt::format("clamp($, -{}.0, {}.0)", float_variable_bound, float_variable_bound),
            {floats(width, depth, random_.among({600U, in_mediump_ ? mediump_float_bound : 70000U}))}};
}

} // namespace tepui::fuzz
