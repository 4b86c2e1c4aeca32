// What the binding ABI (bindings.h) hands to the selector.
#pragma once

#include <bit>

#include "compiler/nir/form/builder.h"

namespace tepui::v3d {

// One word of the uniform stream. `kind` and `slot` name a value that the driver supplies, and mean something only to
// the binding ABI. The word is that value plus `addend`, which lets an address take a constant offset, and a state
// pointer its configuration bits, at no cost. The default kind and slot name zero, so that a constant is its addend.
struct StreamWord {
    uint32_t kind = 0;
    uint32_t slot = 0;
    uint32_t addend = 0;

    static constexpr StreamWord constant(uint32_t bits) { return {0, 0, bits}; }
    static StreamWord of(const nir::Instr& load) { return {load.kind(), load.slot(), load.addend()}; }

    bool is_constant() const { return kind == 0 && slot == 0; }
    StreamWord plus(uint32_t more) const { return {kind, slot, addend + more}; }
    nir::Value load(nir::Builder& b) const {
        return is_constant() ? b.u32(addend) : b.load_driver_constant(kind, slot, addend);
    }
    bool operator==(const StreamWord&) const = default;
};

// What each word of a lookup's result holds: one 32-bit channel, or two of 16 bits.
enum class ResultWords : uint8_t { Whole, FloatHalves, IntHalves, UintHalves };

// What the TMU must be told of a texture or image. It is the `resource` immediate of a bindless access.
struct TextureShape {
    ImageDim dim = ImageDim::D2;
    uint8_t axes = 2;
    bool arrayed = false;
    ResultWords words = ResultWords::Whole;

    static TextureShape of(const nir::Instr& access) { return std::bit_cast<TextureShape>(access.resource()); }
    uint32_t bits() const { return std::bit_cast<uint32_t>(*this); }
};

} // namespace tepui::v3d
