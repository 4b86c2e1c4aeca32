// Each lowering must leave the interpreter's results as they were, and leave no type that it promises to remove.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "compiler/nir/form/builder.h"
#include "compiler/nir/form/evaluate.h"
#include "compiler/nir/form/validate.h"
#include "compiler/nir/lowering/lower_subgroups.h"
#include "compiler/nir/lowering/lower_types.h"
#include "compiler/nir/passes.h"
#include "compiler/tests/harness.h"
#include "util/bits.h"
#include "util/half.h"

namespace tepui::nir {
namespace {

using test::Words;

void expect_only_words(const Shader& shader, bool allow_narrow_accesses, unsigned smallest_bits) {
    for (const Instr& instr : shader.instrs) {
        const bool is_access = allow_narrow_accesses && (instr.info().offset_source >= 0 || instr.op == Op::u2u);
        if (instr.bit_size > 1 && instr.bit_size < smallest_bits && !instr.is_constant_or_undef()) {
            EXPECT_TRUE(is_access) << instr.info().name;
        }
        if (instr.bit_size == 64) {
            EXPECT_TRUE(instr.op == Op::pack_64 || instr.op == Op::constant) << instr.info().name;
        }
    }
}

void expect_lowering_keeps_results(const Shader& original, const Words& data, const std::string& what) {
    const Words expected = test::run(original, data);
    ASSERT_NE(expected, data) << what;
    for (const unsigned way : {0, 1, 2}) {
        Shader shader = original;
        if (way != 2)
            merge_small_accesses(shader);
        if (way == 0)
            lower_small_accesses(shader, {Op::load_ssbo, Op::store_ssbo, Op::load_shared, Op::store_shared,
                                          Op::load_global, Op::store_global});
        lower_int64(shader);
        lower_small_types(shader, way == 2 ? HalfFloats::Native : HalfFloats::Packed);
        remove_dead_code(shader);
        validate(shader, "lowering");
        expect_only_words(shader, way != 0, way == 2 ? 16 : 32);
        const Words got = test::run(shader, data);
        const size_t first = std::mismatch(got.begin(), got.end(), expected.begin()).first - got.begin();
        ASSERT_EQ(first, got.size()) << what << ", way " << way << ": " << got[first] << " for " << expected[first];
    }
}

std::vector<uint64_t> edge_values(BaseType type, unsigned bits, bool positive) {
    std::vector<uint64_t> values;
    if (type != BaseType::Float)
        return {1,
                2,
                7,
                33,
                0x123456789abcdef3,
                0xfedcba9876543211,
                0x100000001,
                0x80000080000001,
                low_mask(bits),
                low_mask(bits - 1),
                low_mask(bits - 1) + 1,
                positive ? 5U : 0U};
    for (const float value : {0.25F, 1.0F, 1.5F, 2.5F, 0.1F, 3.3F, 100.7F, 17.0F, -0.75F, -2.0F, -99.9F, -7.5F})
        values.push_back(bits == 16 ? float_to_half(positive ? std::abs(value) : value)
                                    : as_bits(positive ? std::abs(value) : value));
    return values;
}

// Each invocation has a pair of edge values and a result, in eight bytes each.
void check_operation(Op op, unsigned bits, unsigned result_bits) {
    const OpInfo& op_info = info(op);
    const bool divides = info(op).has(trait::division);
    const bool needs_positive = op == Op::f2u || op == Op::fsqrt || op == Op::frsq || op == Op::flog2 || op == Op::fpow;
    const std::vector<uint64_t> values =
        edge_values(op_info.source_types[op == Op::bcsel].base, bits, divides || needs_positive);
    Words data;
    for (const uint64_t x : values)
        for (const uint64_t y : values)
            data.insert(data.end(), {uint32_t(x), uint32_t(x >> 32), uint32_t(y), uint32_t(y >> 32), 0x55555555, 0});

    Shader shader;
    shader.form.scalar = true;
    shader.interface.workgroup_size[0] = uint32_t(values.size() * values.size());
    shader.interface.resources.push_back({"data", ResourceKind::StorageBuffer});
    Builder b(shader);
    const Value zero = b.u32(0), base = b.imul(b.load_local_invocation_index(), b.u32(24));
    std::array<Value, 4> sources;
    for (unsigned i = 0; i < op_info.source_count; ++i) {
        const unsigned fixed = op_info.source_types[i].bit_size;
        sources[i] = b.load_ssbo(1, fixed == 0 ? bits : std::max(fixed, 32U), zero, b.iadd(base, b.u32(i % 2 * 8)), 0);
        sources[i] = fixed == 1 ? b.ult(sources[i], b.u32(8)) : sources[i];
    }
    const Value result =
        op_info.converts ? b.convert(op, sources[0], result_bits) : b.alu(op, sources[0], sources[1], sources[2]);
    b.store_ssbo(zero, b.iadd(base, b.u32(16)), b.bit_size(result) == 1 ? b.b2i(result) : result, 0);
    expect_lowering_keeps_results(shader, data,
                                  op_info.name + (" " + std::to_string(bits) + " " + std::to_string(result_bits)));
}

std::vector<unsigned> sizes_of(AluType type) {
    if (type.bit_size != 0)
        return {32};
    return type.base == BaseType::Float ? std::vector{16U, 32U} : std::vector{8U, 16U, 32U, 64U};
}

} // namespace

TEST(LowerTypes, EveryOperationAtEverySize) {
    for (unsigned number = 0; number < op_count; ++number) {
        const OpInfo& op = info(Op(number));
        const AluType sized = op.source_types[Op(number) == Op::bcsel];
        if (!op.has(trait::alu) || (sized.bit_size != 0 && !op.converts))
            continue;
        for (const unsigned bits : sizes_of(sized))
            for (const unsigned result_bits : op.converts ? sizes_of(op.result_type) : std::vector{bits})
                if (bits != 32 || result_bits != 32)
                    check_operation(Op(number), bits, result_bits);
    }
}

namespace {

// Pairs of patterns: the edges of each range, then numbers that are near in size, and numbers of any size.
std::vector<std::pair<uint64_t, uint64_t>> double_operands() {
    std::vector<uint64_t> edges{0x80000000000001, 0x7ff8000000000000, 0xffffffffffffffff};
    for (const double value : {0.0, 0x1p-1074, 0x1.8p-1023, 0x1p-1022, 0.5, 0x1.fffffffffffffp-1, 1.0, 2.5, 9.0,
                               0x1p-53, 0x1.8p52, 0x1.fffffffffffffp1023, double(INFINITY)})
        edges.insert(edges.end(), {std::bit_cast<uint64_t>(value), std::bit_cast<uint64_t>(-value)});
    std::vector<std::pair<uint64_t, uint64_t>> pairs;
    for (const uint64_t x : edges)
        for (const uint64_t y : edges)
            pairs.emplace_back(x, y);
    std::mt19937_64 random(1);
    const auto moderate = [&] {
        const uint64_t exponent = 1000 + random() % 80, kept = ~low_mask(unsigned(random() % 3 * 24));
        return (random() & kept & 0x800fffffffffffff) | exponent << 52;
    };
    while (pairs.size() < 2048) {
        const unsigned kind = pairs.size() % 4;
        const uint64_t x = kind == 0 ? random() : moderate();
        pairs.emplace_back(x, kind == 0 ? random() : kind == 1 ? x ^ (random() & 0x801000000000ffff) : moderate());
    }
    return pairs;
}

// Whether the interpreter's result is the only right one.
bool is_specified(Op op, unsigned result_bits, uint64_t pattern) {
    const auto x = std::bit_cast<double>(pattern);
    if (op == Op::f2i || op == Op::f2u)
        return std::abs(x) < std::ldexp(1, int(result_bits) - 1) && (op == Op::f2i || x >= 0);
    return op != Op::frexp_exponent || std::isfinite(x);
}

void check_double_operation(Op op, unsigned bits, unsigned result_bits) {
    static const std::vector<std::pair<uint64_t, uint64_t>> pairs = double_operands();
    Words data;
    for (const auto& [x, y] : pairs) {
        const uint64_t second = op == Op::fldexp ? y % 2200 - 1100 : y;
        data.insert(data.end(), {uint32_t(x), uint32_t(x >> 32), uint32_t(second), uint32_t(second >> 32), 0, 0});
    }
    Shader shader;
    shader.form.scalar = true;
    shader.interface.workgroup_size[0] = uint32_t(pairs.size());
    shader.interface.resources.push_back({"data", ResourceKind::StorageBuffer});
    Builder b(shader);
    const Value zero = b.u32(0), index = b.load_local_invocation_index(), base = b.imul(index, b.u32(24));
    const Value x = b.load_ssbo(1, bits, zero, base, 0);
    const Value y = b.load_ssbo(1, op == Op::fldexp ? 32 : 64, zero, b.iadd(base, b.u32(8)), 0);
    const Value result = info(op).converts ? b.convert(op, x, result_bits) : b.alu(op, x, y);
    const Value stored = b.bit_size(result) == 1 ? b.b2i(result) : result;
    b.store_ssbo(zero, b.iadd(base, b.u32(16)), stored, 0);
    const unsigned stored_bits = b.bit_size(stored);

    shader.interface.float_controls.keeps_denormals = 32; // for the interpreter
    const Words expected = test::run(shader, data);
    lower_doubles(shader);
    EXPECT_EQ(std::ranges::count_if(shader.instrs,
                                    [&](const Instr& instr) { return instr.op == op && instr.bit_size == 64; }),
              0);
    const Words got = test::run(shader, data);
    for (size_t i = 0; i < pairs.size(); ++i) {
        const auto result_in = [&](const Words& words) {
            const uint64_t pattern = words[6 * i + 4] | uint64_t{words[6 * i + 5]} << 32;
            const bool is_float = info(op).result_type.base == BaseType::Float;
            return is_float && std::isnan(float_from_bits<double>(pattern, stored_bits)) ? ~uint64_t{0} : pattern;
        };
        if (is_specified(op, result_bits, pairs[i].first)) {
            ASSERT_EQ(result_in(got), result_in(expected))
                << info(op).name << result_bits << std::hex << " of " << pairs[i].first << ", " << pairs[i].second;
        }
    }
}

} // namespace

// The interpreter computes with the host's doubles, so this holds the software to IEEE 754, bit for bit.
TEST(LowerTypes, DoublesInSoftware) {
    for (const Op op : {Op::fadd,   Op::fmul,  Op::fdiv,   Op::fsqrt,  Op::frsq,           Op::fmod,
                        Op::fsat,   Op::fsign, Op::ffloor, Op::fceil,  Op::ftrunc,         Op::fround_even,
                        Op::ffract, Op::fmin,  Op::fmax,   Op::fldexp, Op::frexp_mantissa, Op::frexp_exponent,
                        Op::flt,    Op::fge,   Op::feq,    Op::fneu})
        check_double_operation(op, 64, 64);
    for (const unsigned bits : {16, 32, 64}) {
        for (const Op op : {Op::f2f, Op::f2i, Op::f2u})
            check_double_operation(op, 64, bits);
        for (const Op op : {Op::f2f, Op::i2f, Op::u2f})
            check_double_operation(op, bits, 64);
    }
}

// The interpreter's subgroups may be wider, so one subgroup of 16 lanes is all that can be compared.
TEST(LowerTypes, SubgroupOperationsThroughSharedMemory) {
    const Module module = test::kernel("", R"(
        uint x = data[id];
        if (id != 0 && id != 5) {
            data[id] = subgroupAdd(x) + subgroupExclusiveMax(int(x)) + subgroupClusteredXor(x, 4) + subgroupInclusiveMul(x);
            data[16 + id] = subgroupBallot(x > 40).x + subgroupBroadcastFirst(x) + subgroupShuffle(x, 8 + id % 4);
            data[32 + id] = uint(subgroupElect()) + 2 * uint(subgroupAny(id == 5)) + 4 * uint(subgroupAll(id != 5)) + 8 * uint(subgroupMin(float(x)));
        })",
                                       14);
    Words data(48);
    for (uint32_t i = 0; i < 16; ++i)
        data[i] = (i * 37 + 1) % 101;
    Shader shader = test::prepared(module);
    const Words expected = test::run(shader, data);
    EXPECT_EQ(expected[33], 1U + 4U + 8U * 4U);
    lower_subgroups_to_shared(shader, 16);
    validate(shader, "lowering");
    EXPECT_EQ(test::count(shader, Op::reduce) + test::count(shader, Op::ballot), 0U);
    EXPECT_EQ(test::run(shader, data), expected);
}

TEST(LowerTypes, LargeFloatsToIntegers) {
    const Module module = test::kernel("layout(binding = 0) buffer Wide { int64_t wide[]; };",
                                       "wide[2 + id] = int64_t(uintBitsToFloat(data[id]));", 4);
    Words data{as_bits(1e18F), as_bits(-3e12F), as_bits(4294967296.0F), as_bits(-4294967040.0F)};
    data.resize(12);
    expect_lowering_keeps_results(test::prepared(module), data, "f2i");
}

TEST(LowerTypes, MemoryLoopsArraysAndSubgroups) {
    const char* declarations = R"(
        layout(binding = 0) buffer Bytes { uint8_t bytes[]; };
        layout(binding = 0) buffer Halves { u16vec2 halves[]; };
        layout(binding = 0) buffer Wide { u64vec2 wide[]; };
        layout(buffer_reference, buffer_reference_align = 4) buffer Far { u8vec4 quads[64]; u64vec2 pairs[]; };
        layout(push_constant) uniform Push { Far far; };
        shared int16_t shorts[8];)";
    Words data(128);
    for (size_t i = 0; i < data.size(); ++i)
        data[i] = uint32_t(i * 0x9e3779b9 + 0x81828384);
    for (
        const char* body : {
            "bytes[64 + id] = bytes[3 * id + 1] + bytes[3 * id + 6];",
            "halves[32 + id] = halves[id].yx; halves[48 + id].y = uint16_t(bytes[4 * id + 2]);",
            "shorts[id] = int16_t(data[id]); barrier(); data[16 + id] = shorts[7 - id] / int16_t(3);",
            "far.pairs[id] = u64vec2(far.quads[id].wx) << 37; far.quads[32 + id] = far.quads[id].wzyx;",
            R"(u64vec2 sum = wide[id]; int8_t small = int8_t(1);
                for (uint i = 0; i < (data[id] & 15); ++i) {
                    if ((sum.x & 1) != 0) sum = sum.yx * 3; else small *= int8_t(-3);
                    sum += small;
                }
                wide[16 + id] = sum;)",
            R"(uint64_t table[20]; uint8_t narrow[20];
                for (uint i = 0; i < 20; ++i) { table[i] = wide[i % 8].x; narrow[i] = bytes[i]; }
                table[id] += 1; narrow[id] -= uint8_t(200);
                wide[16 + id] = u64vec2(table[data[id] % 20], narrow[data[id] % 9]);)",
            R"(if (id != 2) wide[16 + id] = u64vec2(subgroupInclusiveAdd(wide[id].x), subgroupClusteredMax(wide[id].y, 4));
                wide[24 + id] = u64vec2(subgroupExclusiveMin(int64_t(wide[id].x)), subgroupMul(wide[id].y));)",
            R"(data[16 + id] = subgroupExclusiveMin(int16_t(data[id])); data[32 + id] = subgroupExclusiveMax(int16_t(data[id]));
                data[48 + id] = uint(subgroupAdd(float16_t(id)));)",
        })
        expect_lowering_keeps_results(test::prepared(test::kernel(declarations, body, 8)), data, body);
}

} // namespace tepui::nir
