#include <algorithm>
#include <cmath>
#include <cstring>

#include <gtest/gtest.h>

#include "compiler/tests/harness.h"
#include "util/bits.h"

namespace tepui::test {
namespace {

// The largest relative error of a GLSL expression in x, at 64 points.
double worst_error(const std::string& expression, double (*reference)(double), float first, float last) {
    Words data(64);
    for (size_t i = 0; i < data.size(); ++i)
        data[i] = as_bits(first + (last - first) * float(i) / 63);
    const std::string body = "float x = uintBitsToFloat(data[id]); data[id] = floatBitsToUint(" + expression + ");";
    const Words results = run(prepared(kernel("", body, 64)), data);
    double worst = 0;
    for (size_t i = 0; i < data.size(); ++i) {
        const double expected = reference(as_float(data[i]));
        const double error = std::abs(as_float(results[i]) - expected) / std::max(std::abs(expected), 1e-30);
        worst = error <= worst ? worst : std::isnan(error) ? INFINITY : error;
    }
    return worst;
}

} // namespace

TEST(SpirvValues, InverseTrigonometryIsWithinVulkansBound) {
    constexpr double bound = 4096 * 0x1p-23;
    EXPECT_LT(worst_error("asin(x)", std::asin, -1, 1), bound);
    EXPECT_LT(worst_error("asin(x)", std::asin, 1e-6F, 0.03F), bound);
    EXPECT_LT(worst_error("acos(x)", std::acos, -1, 1), bound);
    EXPECT_LT(worst_error("atan(x)", std::atan, -5, 5), bound);
    EXPECT_LT(worst_error("atan(x)", std::atan, 0, 1e30F), bound);
    EXPECT_LT(worst_error(
                  "atan(x, -2)", [](double x) { return std::atan2(x, -2); }, -9, 9),
              bound);
    EXPECT_LT(worst_error(
                  "atan(0.5, x)", [](double x) { return std::atan2(0.5, x); }, -4, 4),
              bound);
    EXPECT_LT(worst_error("tanh(x)", std::tanh, -200, 200), bound);
}

TEST(SpirvValues, ComparisonsOrderNaNsAsAsked) {
    const Module module = assemble(kernel_assembly(R"(
        %bits = OpLoad %uint %p0
        %x = OpBitcast %float %bits
        %t0 = OpFUnordLessThan %bool %x %one
        %t1 = OpFOrdNotEqual %bool %x %one
        %t2 = OpFUnordEqual %bool %x %one
        %t3 = OpIsNan %bool %x
        %r0 = OpSelect %uint %t0 %c1 %c0
        %r1 = OpSelect %uint %t1 %c1 %c0
        %r2 = OpSelect %uint %t2 %c1 %c0
        %r3 = OpSelect %uint %t3 %c1 %c0
        OpStore %p0 %r0
        OpStore %p1 %r1
        OpStore %p2 %r2
        OpStore %p3 %r3
        OpReturn)",
                                                   "%one = OpConstant %float 1"));
    EXPECT_EQ(run(module, {0x7fc00000, 9, 9, 9}), (Words{1, 0, 1, 1}));
    EXPECT_EQ(run(module, {as_bits(2), 9, 9, 9}), (Words{0, 1, 0, 0}));
}

TEST(SpirvValues, NestedPrivateCompositesWithRunTimeIndices) {
    const Module module = kernel("struct Inner { mat2 m; uint u[3]; }; struct Outer { uvec3 v; Inner inner[2]; };", R"(
        Outer o[2];
        for (uint i = 0; i < 2; ++i)
            o[i] = Outer(uvec3(i, 10, 20), Inner[](Inner(mat2(1, 2, 3, 4), uint[](5, 6, 7)), Inner(mat2(i), uint[](8, 9, i))));
        uint one = data[0];
        o[one].inner[one - 1].u[one + 1] += 100;
        o[one].v[one] += 30;
        Outer copy = o[one];
        data[0] = copy.inner[0].u[2];
        data[1] = copy.v.y + o[0].v[one];
        data[2] = uint(o[0].inner[0].m[one][one - 1]);)");
    EXPECT_EQ(run(module, {1, 0, 0}), (Words{107, 50, 3}));
}

TEST(SpirvValues, RowMajorMatricesAndArrayLength) {
    const Module module = kernel("layout(binding = 0, row_major) buffer B { mat2x3 m; mat2x3 copy; uvec2 rest[]; };",
                                 "copy[1] = m[0]; copy[0][uint(m[1][0])] = m[1].z; rest[0].x = rest.length();");
    Words data(18);
    for (unsigned i = 0; i < 6; ++i)
        data[i] = as_bits(float(i));
    const Words result = run(module, data);
    EXPECT_EQ(Words(result.begin() + 6, result.begin() + 13), (Words{0, 0, as_bits(5), as_bits(2), 0, as_bits(4), 3}));
}

TEST(SpirvValues, AMatrixChainIsAppliedFromTheRightUnlessPrecise) {
    auto chain = [](const std::string& qualifier) {
        return kernel("layout(binding = 0) buffer B { mat2 a, b, c; vec2 v; };",
                      qualifier + " vec2 r = a * b * c * v; v = r;");
    };
    EXPECT_EQ(count(prepared(chain("")), nir::Op::fmul), 12U);
    EXPECT_EQ(count(prepared(chain("precise")), nir::Op::fmul), 20U);
    Words data;
    for (const float value : {1, 2, 3, 4, 0, 1, 1, 1, 2, 0, 1, 3, 1, 2})
        data.push_back(as_bits(value));
    EXPECT_EQ(run(chain(""), data), run(chain("precise"), data));
}

TEST(SpirvValues, StraightLineCodeLeavesNoVariables) {
    const Module module = kernel("void bump(inout uvec2 v) { v.y += v.x; }",
                                 "uvec2 a[2]; a[1].x = data[0]; a[1].y = 3; bump(a[1]); data[0] = a[1].y;");
    EXPECT_EQ(count(spirv::read(module), nir::Op::load_var) + count(spirv::read(module), nir::Op::store_var), 0U);
    EXPECT_EQ(run(module, {4}), Words{7});
}

// As glslang writes it: each read copies the table, whose element i is i % 5, into a variable of its own.
Module table_reads(const std::string& between) {
    std::string declarations = R"(%c100 = OpConstant %uint 100
        %Table = OpTypeArray %uint %c100
        %Table_pointer = OpTypePointer Function %Table
        %element_pointer = OpTypePointer Function %uint
        %table = OpConstantComposite %Table)";
    for (int i = 0; i < 100; ++i)
        declarations += " %c" + std::to_string(i % 5);
    return assemble(kernel_assembly(R"(%a = OpVariable %Table_pointer Function
        %b = OpVariable %Table_pointer Function
        %c = OpVariable %Table_pointer Function %table
        %i = OpLoad %uint %p0
        OpStore %a %table
        OpStore %b %table
        %in_a = OpAccessChain %element_pointer %a %i
        %in_b = OpAccessChain %element_pointer %b %i
        %in_c = OpAccessChain %element_pointer %c %i
        )" + between + R"(
        %x = OpLoad %uint %in_a
        %y = OpLoad %uint %in_b
        %z = OpLoad %uint %in_c
        OpStore %p0 %x
        OpStore %p1 %y
        OpStore %p2 %z
        OpReturn)",
                                    declarations));
}

TEST(SpirvValues, CopiesOfAConstantTableBecomeOneUnlessWritten) {
    EXPECT_EQ(count(spirv::read(table_reads("")), nir::Op::store_var), 100U);
    EXPECT_EQ(run(table_reads(""), {73, 0, 0}), (Words{3, 3, 3}));
    EXPECT_EQ(run(table_reads("OpStore %in_b %c100"), {73, 0, 0}), (Words{3, 100, 3}));
    EXPECT_EQ(run(table_reads("%alias = OpCopyObject %element_pointer %in_c\nOpStore %alias %c100"), {73, 0, 0}),
              (Words{3, 3, 100}));
}

TEST(SpirvValues, BitcastsBetweenSizes) {
    const Module module = kernel("", R"(
        uint64_t wide = pack64(u16vec4(unpack16(data[1]), unpack16(data[0])));
        u8vec4 bytes = unpack8(unpack32(wide).y);
        data[0] = pack32(bytes.wzyx); data[1] = uint(wide >> 16);)");
    EXPECT_EQ(run(module, {0x11223344, 0x55667788}), (Words{0x44332211, 0x33445566}));
}

TEST(SpirvValues, DeviceAddressesCanBeStoredAndAdded) {
    const Module module = kernel(R"(
        layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
        layout(push_constant) uniform Push { Word first; };)",
                                 R"(
        Word at = first;
        for (uint i = 0; i < data[0]; ++i) at += 1;
        atomicAdd(at.value, Word(uint64_t(first) + 4).value);)");
    EXPECT_EQ(run(module, {3, 40, 0, 2}), (Words{3, 40, 0, 42}));
}

TEST(SpirvValues, SubgroupOperationsBuiltFromOthers) {
    const Module module = kernel("", R"(
        uvec4 odd = subgroupBallot((id & 1) != 0);
        uint results[8] = uint[](
            subgroupBallotExclusiveBitCount(odd) + 10 * subgroupBallotFindMSB(odd) + 100 * subgroupBallotFindLSB(odd),
            subgroupShuffleXor(id, 1) + 10 * subgroupQuadBroadcast(id, 2) + 100 * subgroupQuadSwapDiagonal(id),
            gl_SubgroupLeMask.x + 100 * gl_SubgroupEqMask.x + 10000 * (gl_SubgroupGtMask.x & 15),
            uint(subgroupInverseBallot(odd)) + 10 * uint(subgroupAllEqual(id / 4)) + 100 * uint(subgroupAllEqual(id)),
            uint(subgroupInclusiveXor(id != 1)) + 10 * uint(subgroupOr(id == 3)),
            uint(subgroupBroadcast(uint64_t(id) << 32, 3) >> 32), subgroupClusteredAdd(id, 2), subgroupExclusiveAdd(id));
        if (id == 2) for (uint i = 0; i < 8; ++i) data[i] = results[i];)",
                                 4);
    EXPECT_EQ(run(module, Words(8)), (Words{131, 123, 80407, 10, 10, 3, 5, 1}));
}

TEST(SpirvValues, SpecializationSizesArraysAndWorkgroups) {
    Module module = from_glsl(Stage::Compute, R"(#version 450
        layout(local_size_x_id = 0) in;
        layout(constant_id = 1) const float scale = 1;
        layout(constant_id = 2) const bool negate = false;
        layout(constant_id = 3) const int bias = 0;
        layout(binding = 0) buffer Data { int data[]; };
        shared int table[gl_WorkGroupSize.x * 2 + 1];
        void main() { table[0] = 1; data[gl_LocalInvocationIndex] = int(table.length() * (negate ? -scale : scale)) + bias; })");
    module.specializations = {{0, "0x3"}, {1, "2.0"}, {2, "True"}, {3, "", 20}};
    EXPECT_EQ(prepared(module).interface.shared_bytes, 28U);
    EXPECT_EQ(run(module, Words(4)), (Words{6, 6, 6, 0}));
    const spirv::ModuleInfo info = spirv::inspect(module);
    EXPECT_TRUE(std::any_of(info.spec_constants.begin(), info.spec_constants.end(), [](const auto& constant) {
        return constant.id == 1 && constant.name == "scale" && constant.default_bits == as_bits(1);
    }));

    module.specializations = {{0, "-1"}};
    EXPECT_EQ(error_of([&] { prepared(module); }).kind(), ErrorKind::Usage);
    module.specializations = {{0, "0"}};
    EXPECT_EQ(error_of([&] { prepared(module); }).kind(), ErrorKind::InvalidInput);
}

TEST(SpirvValues, PreciseAndMediumpBecomeFlags) {
    const nir::Shader shader = prepared(from_glsl(Stage::Fragment, R"(#version 320 es
        layout(location = 0) in highp float x; layout(location = 1) in mediump float y;
        layout(location = 0) out highp vec2 color;
        void main() { precise highp float sum = x + x; mediump float product = y * y; color = vec2(sum, product); })"));
    ASSERT_EQ(count(shader, nir::Op::fadd) + count(shader, nir::Op::fmul), 2U);
    for (const nir::Instr& instr : shader.instrs) {
        if (instr.has(nir::trait::alu)) {
            EXPECT_EQ(instr.flags, instr.op == nir::Op::fadd ? nir::flag::exact : nir::flag::relaxed);
            EXPECT_EQ(shader.names[instr.name], instr.op == nir::Op::fadd ? "sum" : "product");
            EXPECT_EQ(shader.place(instr.line).line, 4U);
        }
    }
}

} // namespace tepui::test
