#include "amd/device/registers/registers.h"

#include <algorithm>
#include <bitset>

#include "amd/device/registers/fields.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::amd_device {
namespace {

void check_register(uint32_t address, rdna::Generation generation) {
    static const auto known = [] {
        std::array<std::bitset<0x10000>, rdna::generation_count> addresses;
        for (unsigned i = 0; i < addresses.size(); ++i)
            for (const RegisterName& entry : register_names(rdna::Generation(i)))
                addresses[i].set(entry.address);
        return addresses;
    }();
    if (address >= known[0].size() || !known[unsigned(generation)][address])
        fail(ErrorKind::Fault, "the simulated GPU has no register at 0x{:x}", uint64_t{address} * 4);
}

} // namespace

void Registers::write(uint32_t address, uint32_t value) {
    check_register(address, generation_);
    words_[address] = value;
}

uint32_t Registers::read(uint32_t address) const {
    check_register(address, generation_);
    return words_[address];
}

// Whatever is not zero leaves a draw alone: scissors and masks that pass everything, and ranges of 0 to 1.
void Registers::clear_context() {
    std::fill(&words_[context_space], &words_[context_space + 0x400], 0);
    constexpr uint32_t far_corner = 0x4000'4000, no_window_offset = 0x8000'0000;
    const auto open_scissor = [&](uint32_t top_left, uint32_t flags) {
        words_[top_left] = flags;
        words_[top_left + 1] = far_corner;
    };
    open_scissor(reg::PA_SC_SCREEN_SCISSOR_TL::address, 0);
    open_scissor(reg::PA_SC_WINDOW_SCISSOR_TL::address, no_window_offset);
    open_scissor(reg::PA_SC_GENERIC_SCISSOR_TL::address, no_window_offset);
    for (uint32_t rectangle = 0; rectangle < 4; ++rectangle)
        open_scissor(reg::PA_SC_CLIPRECT_0_TL::address + 2 * rectangle, 0);
    for (uint32_t viewport = 0; viewport < 16; ++viewport) {
        open_scissor(reg::PA_SC_VPORT_SCISSOR_0_TL::address + 2 * viewport, no_window_offset);
        words_[reg::PA_SC_VPORT_ZMAX_0::address + 2 * viewport] = as_bits(1);
    }
    words_[reg::PA_SC_CLIPRECT_RULE::address] = 0xffff;
    words_[reg::PA_SC_EDGERULE::address] = 0xaa99'aaaa;
    for (const uint32_t address : {reg::CB_TARGET_MASK::address, reg::CB_SHADER_MASK::address,
                                   reg::PA_SC_AA_MASK_X0Y0_X1Y0::address, reg::PA_SC_AA_MASK_X0Y1_X1Y1::address})
        words_[address] = ~0U;
    std::fill_n(&words_[reg::PA_CL_GB_VERT_CLIP_ADJ::address], 4, as_bits(1));
}

} // namespace tepui::amd_device
