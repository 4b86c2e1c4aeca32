// Statements and conditions on NaNs, infinities and signed zeros. They are written in the shapes that algebraic rules
// like to simplify, such as x * 0.0 and a - a, to catch a rule that is wrong for those values.
#include "tools/fuzz/special_floats.h"

#include "util/text.h"

namespace tepui::fuzz {

namespace {

constexpr uint8_t special_float_sort = 7;

// No number is near zero, so three levels of operations cannot reach the denormals.
constexpr const char* special_functions[] = {
    "float special(uint i) {\nconst uint bits[13] = uint[](0u, 0x80000000u, 0x7f800000u, 0xff800000u, 0x7fc00000u, "
    "0xffc12345u, 0x3f800000u, 0xbf800000u, 0x40200000u, 0xbf000000u, 0x3ec00000u, 0x7f7fffffu, 0xff000000u);\n"
    "return uintBitsToFloat(bits[i % 13u]);\n}\n",
    "float special_half(uint i) {\nreturn unpackHalf2x16(i << 25 | 0x78000000u).y;\n}\n",
    "uint canonical(float x) {\nreturn isnan(x) ? 1u : floatBitsToUint(x) ^ floatBitsToUint(x) >> 23;\n}\n",
};

constexpr const char* special_conditions[] = {
    "isnan(@)",  "isinf(@)",    "(@ < @)",    "(@ <= @)",     "(@ > @)",        "(@ >= @)",
    "(@ == @)",  "(@ != @)",    "(!(@ < @))", "(!(@ >= @))",  "(abs(@) > 0.0)", "(!(0.0 >= abs(@)))",
    "(@ < 0.0)", "(-@ >= 1.0)", "(@ != 0.0)", "(!(-@ < -@))", "(!(@ <= 0.0))",  "(@ >= 0.0)",
};

// `a` and `b` are variables, for the simplifications that need one operand twice. A # is a comparison, and @ the type.
// The products in fma() are exact, so it does not matter whether a target fuses them.
constexpr const char* special_operations[] = {
    "($ + $)",
    "($ - $)",
    "($ * $)",
    "(-$)",
    "abs($)",
    "(-($ + $))",
    "(-$ - $)",
    "($ * $ + $)",
    "($ * 0.0)",
    "($ + 0.0)",
    "($ - 0.0)",
    "(0.0 - $)",
    "($ * 1.0)",
    "($ * -1.0)",
    "($ * 2.0)",
    "($ * 0.5)",
    "($ * 4.0 * 0.25)",
    "($ + uintBitsToFloat(0x7f800000u))",
    "($ * uintBitsToFloat(0x7fc00000u))",
    "(a - a)",
    "(a + $ - a)",
    "abs(a * a)",
    "step($, $)",
    "fma($, @(0.0), $)",
    "fma($, @(-1.0), $)",
    "floor($)",
    "ceil($)",
    "trunc($)",
    "roundEven($)",
    "(@(#) * $)",
    "mix(a, b, #)",
    "mix(b, a, #)",
    "mix($, $, #)",
    "mix(@(0.0), a, #)",
    "mix(a, @(1.0), #)",
    "(a.x < b.x ? a : b)",
    "(a.x >= b.x ? a : $)",
    "mix($, $, isnan($))",
    "mix($, $, isinf($))",
    "(min(mix(a, @(2.0), isnan(a)), mix(b, @(-1.0), isnan(b))) + 0.0)",
    "(max(-mix(a, @(2.0), isnan(a)), -mix(b, @(-1.0), isnan(b))) + 0.0)",
    "(clamp(mix(a, @(0.5), isnan(a)), 0.0, 1.0) + 0.0)",
};

class SpecialWriter {
public:
    SpecialWriter(Random& random, unsigned width) : random_(random), width_(width) {}

    Node expression(unsigned depth) {
        Node node{depth == 0 ? random_.among({"a", "b", "c"}) : "", {}, "a", special_float_sort};
        for (const char letter : std::string_view(depth == 0 ? "" : random_.pick(special_operations))) {
            if (letter == '#')
                node.text += comparison(node, depth);
            else
                node.text += letter == '@' ? type_name(Kind::Float, width_) : std::string(1, letter);
            if (letter == '$')
                node.children.push_back(expression(random_.below(depth)));
        }
        for (size_t at = node.text.find(".x"); width_ == 1 && at != std::string::npos; at = node.text.find(".x"))
            node.text.erase(at, 2);
        return node;
    }

private:
    // Of each component. Its operands are added to `parent`.
    std::string comparison(Node& parent, unsigned depth) {
        constexpr std::array<const char*, 2> relations[] = {{"<", "lessThan"},    {"<=", "lessThanEqual"},
                                                            {">", "greaterThan"}, {">=", "greaterThanEqual"},
                                                            {"==", "equal"},      {"!=", "notEqual"}};
        const std::string type = type_name(Kind::Float, width_);
        const std::string left = random_.among({"a", "a", "$", "a - b"});
        const std::string right = random_.among<std::string>({"b", "b", "$", type + "(0.0)", type + "(1.0)"});
        for (const std::string& operand : {left, right})
            if (operand == "$")
                parent.children.push_back(expression(random_.below(depth)));
        const auto [symbol, function] = random_.pick(relations);
        const std::string text =
            width_ == 1 ? "(" + left + " " + symbol + " " + right + ")" : function + ("(" + left + ", " + right + ")");
        return random_.percent(25) ? (width_ == 1 ? "!" + text : "not(" + text + ")") : text;
    }

    Random& random_;
    unsigned width_;
};

// Some are constants once the function is inlined, some are uniform, and most differ between invocations.
Node special_value(Random& random, Expressions& expressions) {
    return {random.among({"special($)", "special($ + id)", "special($ ^ id / 13u)", "special_half($ + id)"}),
            {expressions.uints(1, 0)}};
}

} // namespace

std::span<const char* const> special_float_functions() {
    return special_functions;
}

Node special_float_condition(Random& random, Expressions& expressions) {
    Node node{random.pick(special_conditions)};
    for (char& letter : node.text)
        if (letter == '@') {
            letter = '$';
            node.children.push_back({"special($)", {expressions.uints(1, 0)}});
        }
    return node;
}

Node special_float_statement(Random& random, Expressions& expressions, const Node& target, unsigned width) {
    const std::string type = type_name(Kind::Float, width);
    Node node{"{\n"};
    for (const char* name : {"a", "b", "c"}) {
        append_format(node.text, "{0} {1} = {0}({2});\n", type, name, join(std::vector<std::string>(width, "$"), ", "));
        for (unsigned i = 0; i < width; ++i)
            node.children.push_back(special_value(random, expressions));
    }
    std::vector<std::string> words;
    for (unsigned i = 0; i < width; ++i)
        words.push_back(width == 1 ? "canonical(result)" : fmt::format("canonical(result.{:c})", "xyzw"[i]));
    node.text +=
        "precise " + type + " result = $;\n$ += " + type_name(Kind::Uint, width) + "(" + join(words, ", ") + ");\n}\n";
    node.children.push_back(SpecialWriter(random, width).expression(random.between(1, 3)));
    node.children.push_back(target);
    return node;
}

} // namespace tepui::fuzz
