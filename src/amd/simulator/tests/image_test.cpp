// Image instructions on a small linear image, with operands and descriptor fields that only RADV and ACO use.
#include <gtest/gtest.h>

#include "amd/isa/text.h"
#include "amd/simulator/image_descriptor.h"
#include "amd/simulator/launch.h"
#include "util/bits.h"
#include "util/half.h"

namespace tepui::rdna {
namespace {

// Four layers of 2x2 texels, each 4 KiB apart. Texel (x, y) of layer l holds 10 * l + 2 * y + x, and ten times that.
class RdnaImages : public testing::Test {
protected:
    RdnaImages() {
        for (uint32_t i = 0; i < 16; ++i) {
            const uint32_t number = i / 4 * 10 + i % 4;
            const auto value = float(number);
            memory.store(texels.address() + i / 4 * 4096 + i / 2 % 2 * 256 + i % 2 * 8, std::array{value, 10 * value});
        }
    }

    // Runs one thread, with the image in s[0:7] and the sampler in s[8:11], and gives v0 to v3, which start as all
    // ones.
    runtime::Texel run(const std::vector<uint32_t>& addresses, const std::string& instruction) {
        std::string text = "v_mov_b32 v0, -1\nv_mov_b32 v1, -1\nv_mov_b32 v2, -1\nv_mov_b32 v3, -1\nv_mov_b32 v15, 0\n";
        for (size_t i = 0; i < addresses.size(); ++i)
            text += fmt::format("v_mov_b32 v{}, {:#x}\n", 4 + i, addresses[i]);
        const Executable program(
            assemble(text + instruction + "\ns_waitcnt 0\nglobal_store_dwordx4 v15, v[0:3], s[12:13]\ns_endpgm"),
            {.vgpr_count = 16});
        runtime::Counters counters;
        ComputeLauncher launcher(program, memory, counters, nullptr);
        launcher.environment().border_colors =
            memory.allocate_words("border", {{as_bits(5), 0, 0, as_bits(7)}}).address();
        launcher.user_sgprs.assign(image.begin(), image.end());
        launcher.user_sgprs.insert(launcher.user_sgprs.end(), sampler.begin(), sampler.end());
        const uint32_t output = memory.allocate("output", 16).address();
        launcher.user_sgprs.insert(launcher.user_sgprs.end(), {output, 0});
        launcher.dispatch({}, {1, 1, 1});
        return memory.load<runtime::Texel>(output);
    }

    runtime::Memory memory;
    runtime::Region& texels = memory.allocate("image", uint64_t{4} * 4096);
    ImageDescriptor image = pack_descriptor(runtime::Texture{.address = texels.address(),
                                                             .format = {runtime::Layout::RG32, runtime::Numeric::Float},
                                                             .is_array = true,
                                                             .size = {2, 16, 1},
                                                             .layers = 4});
    SamplerDescriptor sampler = pack_descriptor(runtime::Sampler{runtime::Filter::Linear, runtime::Filter::Linear}, 0);
};

const std::string array_load = "image_load v[0:1], v[4:6], s[0:7] dmask:0x3 dim:SQ_RSRC_IMG_2D_ARRAY";
const std::string plain_sample = "image_sample_lz v[0:1], v[4:5], s[0:7], s[8:11] dmask:0x3 dim:SQ_RSRC_IMG_2D";

TEST_F(RdnaImages, AViewCountsLayersFromItsFirst) {
    image[4] = 2 | 1 << 16;
    EXPECT_EQ(run({1, 1, 1}, array_load)[1], as_bits(230));
    EXPECT_EQ(run({1, 1, 2}, array_load)[1], 0U);
}

TEST_F(RdnaImages, HalvesLieTwoToARegister) {
    const runtime::Texel result =
        run({1 << 16, 2}, "image_load v[0:1], v[4:5], s[0:7] dmask:0xb dim:SQ_RSRC_IMG_2D_ARRAY a16 d16");
    EXPECT_EQ(result[0], float_to_half(22) | uint32_t{float_to_half(220)} << 16);
    EXPECT_EQ(result[1], float_to_half(1) | 0xffff0000);
}

TEST_F(RdnaImages, AnAbsentPageIsReported) {
    const uint8_t resident[] = {1, 0, 1, 1};
    texels.resident = resident;
    const std::string load = "image_load v[0:1], v[4:6], s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_2D_ARRAY tfe";
    EXPECT_EQ(run({0, 0, 1}, load)[1], 1U);
    EXPECT_EQ(run({0, 0, 2}, load)[1], 0U);
}

TEST_F(RdnaImages, AFilterMayKeepTheGreatest) {
    const std::vector<uint32_t> middle{as_bits(0.5F), as_bits(1.0F / 16)};
    EXPECT_EQ(run(middle, plain_sample)[0], as_bits(1.5F));
    sampler[0] |= 2U << 29;
    EXPECT_EQ(run(middle, plain_sample)[0], as_bits(3));
}

TEST_F(RdnaImages, ABorderColourIsPutInTheOrderOfMemory) {
    sampler = pack_descriptor(runtime::Sampler{.wrap = {runtime::Wrap::ClampToBorder}, .border = {1}}, 0);
    constexpr uint32_t alpha_second = 1;
    image[3] |= alpha_second << 25;
    EXPECT_EQ(run({as_bits(-1), 0}, plain_sample), (runtime::Texel{as_bits(5), as_bits(7), ~0U, ~0U}));
}

TEST_F(RdnaImages, AnAtomicMayHave64Bits) {
    const runtime::Texel old = run({1, 0}, "image_atomic_swap v[0:1], v[4:5], s[0:7] dmask:0x3 dim:SQ_RSRC_IMG_2D glc");
    EXPECT_EQ(old[1], as_bits(10));
    EXPECT_EQ(memory.load<uint64_t>(texels.address() + 8), ~uint64_t{0});
}

TEST_F(RdnaImages, ANullDescriptorReadsZeros) {
    image = {};
    EXPECT_EQ(run({0, 0, 0}, array_load), (runtime::Texel{0, 0, ~0U, ~0U}));
    EXPECT_EQ(run({0, 0}, plain_sample), (runtime::Texel{0, 0, ~0U, ~0U}));
}

} // namespace
} // namespace tepui::rdna
