// What only Mesa's drivers ask of the back end, through Conventions.
#include <gtest/gtest.h>

#include "compiler/nir/form/builder.h"
#include "freedreno/ir3/backend.h"
#include "freedreno/ir3/variant.h"

namespace tepui::ir3 {
namespace {

// The launch of a compute shader of 128 invocations, whose code `build` makes.
ShaderLaunch launch_under(Conventions conventions, auto build) {
    nir::Shader shader;
    shader.form.scalar = true;
    shader.interface = {.workgroup_size = {128, 1, 1}, .shared_bytes = 1024};
    nir::Builder b(shader);
    const nir::Value index = b.load_local_invocation_index();
    build(b, b.ishl(index, b.u32(2)));
    conventions.const_vec4s = 256;
    const Chip& chip = chips()[0];
    return compile_stage({chip, core_of(chip), {}, {.validate = true}}, conventions, shader).whole.launch;
}

TEST(Ir3Conventions, ABarrierOfAWideSubgroupNeedsDoubleWaves) {
    const auto exchange = [](nir::Builder& b, nir::Value offset) {
        b.store_shared(offset, offset);
        b.control_barrier(nir::memory_bit(nir::Memory::Shared), nir::Scope::Subgroup);
        b.store_shared(offset, b.load_shared(1, 32, b.ixor(offset, b.u32(256))));
    };
    EXPECT_EQ(launch_under({}, exchange).wave_lanes, 64U);
    EXPECT_EQ(launch_under({.subgroup_lanes = 128}, exchange).wave_lanes, 128U);
}

TEST(Ir3Conventions, LiteralsStayWithinTheDriversRoom) {
    const auto mix = [](nir::Builder& b, nir::Value offset) {
        nir::Value value = offset;
        for (uint32_t i = 1; i <= 20; ++i)
            value = b.alu(i % 2 == 0 ? nir::Op::ixor : nir::Op::iadd, value, b.u32(0x12345 * i));
        b.store_shared(offset, value);
    };
    EXPECT_EQ(launch_under({}, mix).const_words.size(), 20U);
    EXPECT_EQ(launch_under({.most_literals = 8}, mix).const_words.size(), 8U);
}

} // namespace
} // namespace tepui::ir3
