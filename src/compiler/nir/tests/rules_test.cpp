// Builds each rule's pattern as written and through the rules, and compares the two on edge values.
#include <cmath>
#include <map>
#include <random>

#include <gtest/gtest.h>

#include "compiler/nir/form/builder.h"
#include "compiler/nir/form/evaluate.h"
#include "compiler/nir/form/text_header.h"
#include "compiler/nir/form/validate.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::nir {
namespace {

struct RuleCase {
    const char* text;
    const char* pattern;
    bool inexact;
    bool expansion;
};

constexpr RuleCase rule_cases[] = {
#include "compiler/nir/rule_table.inc"
};

struct Tree {
    std::string name;
    std::vector<Tree> operands;
};

Tree parse_tree(std::string_view& text) {
    const size_t end = std::min(text.find_first_of("(),"), text.size());
    Tree tree{std::string(trim(text.substr(0, end))), {}};
    text.remove_prefix(end);
    if (!text.starts_with('('))
        return tree;
    while (!text.starts_with(')')) {
        text.remove_prefix(1);
        tree.operands.push_back(parse_tree(text));
    }
    text.remove_prefix(1);
    return tree;
}

uint64_t pick_value(std::mt19937& random, AluType type, bool tame) {
    constexpr float tame_floats[] = {0.25F, 0.5F, 1, 1.5F, 2, 2.5F, 3, 7.75F, -0.5F, -1, -1.5F, -2.5F, -3.25F, 0};
    constexpr uint32_t edge_floats[] = {0,          0x80000000, 1,          0x807fffff, 0x7f800000, 0xff800000,
                                        0x7fc00000, 0x7f7fffff, 0x3f800000, 0x3effffff, 0x4b000001};
    constexpr uint32_t integers[] = {0,  1,  2,   3,    4,      5,          7,          8,          16,  24,  31,
                                     32, 48, 255, 1000, 0xffff, 0x7fffffff, 0x80000000, 0x80000001, ~0U, ~1U, ~6U};
    if (type.base == BaseType::Float)
        return tame || random() % 2 == 0
                   ? float_to_bits(tame_floats[random() % std::size(tame_floats)], type.bit_size)
                   : float_to_bits(as_float(edge_floats[random() % std::size(edge_floats)]), type.bit_size);
    const uint64_t wide = uint64_t(random()) << 32 | random();
    return (random() % 4 == 0 ? wide : integers[random() % std::size(integers)]) & low_mask(type.bit_size);
}

// One pattern with one choice of sizes and values. Variables are uniforms, so that the builder cannot fold them.
class Trial {
public:
    Trial(uint32_t seed, bool tame, bool simplify, Op lowered) : random_(seed), tame_(tame), builder_(shader_) {
        shader_.form.simplify = simplify;
        if (lowered != Op::nop)
            shader_.form.lowered.add(lowered);
        builder_.alu_flags = tame ? 0 : flag::exact;
    }

    // Nothing if the sizes that were drawn do not fit the pattern.
    std::optional<uint64_t> run(const Tree& pattern, unsigned size) {
        size_ = size;
        const AluType type = info(*find_op(pattern.name)).result_type;
        const Value result = build(pattern, {type.base, type.bit_size != 0 ? type.bit_size : draw_size(type)});
        if (!fits_)
            return std::nullopt;
        EXPECT_FALSE(find_violation(shader_, Strictness::Strict));
        result_type_ = {type.base, uint8_t(shader_.bit_size(result))};
        result_op_ = shader_.def(result).op;
        return value_of(result);
    }

    AluType result_type() const { return result_type_; }
    Op result_op() const { return result_op_; }

    bool defined() const { return defined_; }

private:
    uint8_t draw_size(AluType type) const { return uint8_t(type.base == BaseType::Float ? 32 : size_); }

    uint8_t draw_operand_size(Op op) {
        if (info(op).source_types[0].base == BaseType::Float)
            return 32;
        if (info(op).converts)
            return uint8_t(8 << random_() % 4);
        return uint8_t(size_ != 1 || op == Op::ieq || op == Op::ine ? size_ : 32);
    }

    Value build(const Tree& tree, AluType type) {
        if (tree.operands.empty())
            return leaf(tree.name, type);
        const Op op = *find_op(tree.name);
        const OpInfo& op_info = info(op);
        const bool keeps_size = op_info.result_type.bit_size == 0 && !op_info.converts;
        const uint8_t operand_size = draw_operand_size(op);
        std::array<Value, 4> sources;
        for (size_t i = 0; i < tree.operands.size(); ++i) {
            AluType source = op_info.source_types[i];
            source.bit_size = source.bit_size != 0 ? source.bit_size : keeps_size ? type.bit_size : operand_size;
            source.base = op == Op::bcsel && i != 0 ? type.base : source.base;
            fits_ = fits_ && (source.base != BaseType::Float || source.bit_size == 32);
            sources[i] = build(tree.operands[i], source);
        }
        fits_ = fits_ && (op_info.result_type.bit_size == 0 || op_info.result_type.bit_size == type.bit_size);
        const bool logical = op == Op::inot || op == Op::iand || op == Op::ior || op == Op::ixor || op == Op::bcsel;
        fits_ = fits_ && (type.bit_size != 1 || logical || op_info.result_type.base == BaseType::Bool) &&
                (op_info.result_type.base != BaseType::Float || type.bit_size == 32);
        if (!fits_)
            return builder_.undef(1, type.bit_size);
        note_domain(op, sources);
        return op_info.converts ? builder_.convert(op, sources[0], type.bit_size)
                                : builder_.alu(op, sources[0], sources[1], sources[2], sources[3]);
    }

    Value leaf(const std::string& name, AluType type) {
        if (name == "True" || name == "False")
            return builder_.boolean(name == "True");
        if (const std::optional<int64_t> integer = parse_integer(name))
            return builder_.constant(uint64_t(*integer), type.bit_size);
        if (const std::optional<double> real = parse_float(name)) {
            fits_ = fits_ && type.bit_size == 32;
            return fits_ ? builder_.f32(float(*real)) : Value();
        }
        Value& bound = variables_[name];
        if (!bound) {
            uniforms_.push_back(pick_value(random_, type, tame_));
            bound = name[0] <= 'Z'
                        ? builder_.constant(uniforms_.back(), type.bit_size)
                        : builder_.load_uniform(1, type.bit_size, builder_.u32(uint32_t(uniforms_.size() - 1)));
        }
        fits_ = fits_ && shader_.bit_size(bound) == type.bit_size;
        return bound;
    }

    // Operands for which GLSL and SPIR-V leave the result open.
    void note_domain(Op op, const std::array<Value, 4>& sources) {
        const auto real = [&](unsigned i) { return as_float(uint32_t(value_of(sources[i]))); };
        const auto is_plain = [&](unsigned i) {
            return std::isnormal(real(i)) ? std::fabs(real(i)) < 1e6F : real(i) == 0;
        };
        if (op == Op::udiv || op == Op::umod || op == Op::idiv || op == Op::irem || op == Op::imod)
            defined_ = defined_ && value_of(sources[1]) != 0;
        else if (op == Op::bitfield_uextract || op == Op::bitfield_iextract)
            defined_ = defined_ && value_of(sources[1]) + value_of(sources[2]) <= 32;
        else if (op == Op::bitfield_insert)
            defined_ = defined_ && value_of(sources[2]) + value_of(sources[3]) <= 32;
        else if (op == Op::fpow)
            defined_ = defined_ && real(0) > 0;
        else if (op == Op::frexp_mantissa || op == Op::frexp_exponent)
            defined_ = defined_ && is_plain(0);
        else if (op == Op::fldexp)
            defined_ = defined_ && is_plain(0) && int32_t(value_of(sources[1])) <= 128;
    }

    uint64_t value_of(Value value) const {
        const Instr& instr = shader_.def(value);
        if (instr.is_constant_or_undef())
            return instr.constant_bits();
        if (instr.op == Op::load_uniform)
            return uniforms_[value_of(shader_.source(instr, 0))];
        uint64_t inputs[4] = {};
        for (unsigned i = 0; i < instr.source_count; ++i)
            inputs[i] = value_of(shader_.source(instr, i));
        const uint64_t* const rows[] = {inputs, inputs + 1, inputs + 2, inputs + 3};
        uint64_t result = 0;
        evaluate(instr.op,
                 operand_bits(instr.info(), [&](unsigned i) { return shader_.bit_size(shader_.source(instr, i)); }),
                 instr.bit_size, rows, &result, 1);
        return result;
    }

    std::mt19937 random_;
    bool tame_;
    Shader shader_;
    Builder builder_;
    std::map<std::string, Value> variables_;
    std::vector<uint64_t> uniforms_;
    unsigned size_ = 32;
    bool fits_ = true;
    bool defined_ = true;
    AluType result_type_;
    Op result_op_ = Op::nop;
};

// Exact results agree to the bit, any NaN standing for any other. The rest agree closely wherever the first is finite.
bool agree(uint64_t expected, uint64_t found, bool is_float, bool exact) {
    const float a = as_float(uint32_t(expected));
    const float b = as_float(uint32_t(found));
    if (expected == found || !is_float)
        return expected == found;
    // Any operation may flush a denormal or keep it, so dropping an operation may keep one.
    const bool kept_denormal = std::fpclassify(b) == FP_SUBNORMAL && expected == (found & 0x80000000);
    return exact ? (std::isnan(a) && std::isnan(b)) || kept_denormal
                 : !std::isfinite(a) || std::fabs(a - b) <= 1e-5F * (1 + std::fabs(a));
}

void check_rule(const RuleCase& rule) {
    std::string_view text = rule.pattern;
    const Tree pattern = parse_tree(text);
    const Op root = *find_op(pattern.name);
    // GLSL gives these a tolerance, so their expansions need not round alike.
    const bool approximate = rule.expansion &&
                             (info(root).has(trait::slow) || root == Op::ffma || root == Op::ftrunc ||
                              root == Op::fround_even || root == Op::ffloor) &&
                             info(root).result_type.base == BaseType::Float;
    const bool tame = rule.inexact || approximate;
    const bool is_float = info(root).result_type.base == BaseType::Float || (root == Op::bcsel && rule.inexact);
    int compared = 0;
    for (uint32_t seed = 0; seed < 160; ++seed) {
        const unsigned size = rule.expansion ? 32 : std::array{32, 32, 32, 32, 32, 1, 16, 64}[seed % 8];
        Trial plain(seed, tame, false, Op::nop);
        Trial simplified(seed, tame, true, rule.expansion ? root : Op::nop);
        const std::optional<uint64_t> expected = plain.run(pattern, size);
        if (!expected || !plain.defined())
            continue;
        const uint64_t found = simplified.run(pattern, size).value_or(0);
        ASSERT_TRUE(agree(*expected, found, is_float, !tame))
            << rule.text << ": " << std::hex << *expected << " became " << found << ", seed " << std::dec << seed;
        ASSERT_EQ(plain.result_type().bit_size, simplified.result_type().bit_size) << rule.text;
        ASSERT_FALSE(rule.expansion && simplified.result_op() == root) << rule.text;
        ++compared;
    }
    EXPECT_GE(compared, 10) << rule.text;
}

TEST(AlgebraicRules, EachKeepsItsValueOnEdgeValues) {
    for (const RuleCase& rule : rule_cases)
        check_rule(rule);
}

} // namespace
} // namespace tepui::nir
