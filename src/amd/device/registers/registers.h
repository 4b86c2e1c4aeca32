// The registers of one queue, which its packets write and its draws and dispatches read.
//
// Their names and fields are generated from Mesa's description into amd/device/registers/fields.h, so that
// `registers.get<reg::DB_DEPTH_CONTROL>().z_enable` reads a field. Addresses count words.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "amd/isa/generation.h"

namespace tepui::amd_device {

// The first address of each space. A packet that sets registers counts from one of these.
inline constexpr uint32_t config_space = 0x2000, shader_space = 0x2c00, context_space = 0xa000, user_space = 0xc000;

struct RegisterName {
    uint32_t address;
    const char* name;
};

// All that a command stream can write, by address.
std::span<const RegisterName> register_names(rdna::Generation generation);

class Registers {
public:
    explicit Registers(rdna::Generation generation = rdna::Generation::Rdna2) : generation_(generation) {
        clear_context();
    }

    // Whether those of reg::rdna3 take the place of their namesakes.
    bool are_rdna3() const { return generation_ >= rdna::Generation::Rdna3; }

    // With `distance`, a register with the same fields that lies so many words on, as those of later targets do.
    template <typename Register>
    Register get(uint32_t distance = 0) const {
        return std::bit_cast<Register>(words_[Register::address + distance]);
    }
    template <typename Register>
    uint32_t word(uint32_t distance = 0) const {
        return words_[Register::address + distance];
    }
    template <typename Register>
    float real(uint32_t distance = 0) const {
        return std::bit_cast<float>(word<Register>(distance));
    }
    std::span<const uint32_t> words(uint32_t address, uint32_t count) const { return {&words_[address], count}; }

    template <typename Register>
    void set(Register fields, uint32_t distance = 0) {
        write(Register::address + distance, std::bit_cast<uint32_t>(fields));
    }
    // Both fault on an address that no register has.
    void write(uint32_t address, uint32_t value);
    uint32_t read(uint32_t address) const;

    // Gives the context registers the values that the kernel has loaded for CLEAR_STATE.
    void clear_context();

private:
    rdna::Generation generation_;
    std::array<uint32_t, user_space + 0x800> words_{};
};

} // namespace tepui::amd_device
