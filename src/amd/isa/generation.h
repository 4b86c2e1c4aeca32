// The generations of RDNA, and what sets them apart beyond the numbers of their opcodes and fields.
#pragma once

#include <cstdint>

namespace tepui::rdna {

enum class Generation : uint8_t { Rdna2, Rdna3 };
constexpr unsigned generation_count = 2;

// From Chip::generation, which is the number in LLVM's name for the chip.
constexpr Generation generation_of(uint32_t chip_generation) {
    return chip_generation < 1100 ? Generation::Rdna2 : Generation::Rdna3;
}

struct GenerationTraits {
    const char* name;
    uint8_t max_clause_length;
    uint8_t max_nsa_dwords; // the last image address that they list stands for all that follow it
    uint16_t scratch_granule; // in bytes for a wave
    // The lowest limit that a launch may set on the input vertices of an NGG subgroup.
    uint8_t min_subgroup_vertices;

    // Otherwise every stage before the rasteriser runs as NGG, and streamout is the shader's work.
    bool has_legacy_stages = false;
    // Vertices store their parameters in a ring in memory, and pixel waves load them from LDS into VGPRs.
    bool has_attribute_ring = false;
    // The hardware sets FLAT_SCRATCH. Otherwise a wave gets its offset in the ring, and does that itself.
    bool sets_scratch_base = false;
    bool packs_local_ids = false; // into v0, ten bits each
    // An export says whether it is packed and whether EXEC has the pixels, and there is a target for none.
    bool has_export_flags = false;
    // In a short encoding, the top bit of a 16-bit operand's VGPR number chooses the upper half.
    bool has_true16 = false;
    // Two vector operations can issue in a cycle, and a dependent one stalls the SIMD unless s_delay_alu holds it.
    bool has_dual_issue = false;
    bool has_alu_hazards = false; // see hazards.cpp
    // While a load is outstanding, even the lanes of its VGPRs that it does not write must be left alone.
    bool loads_hold_all_lanes = false;
    // Stores always reach the cache that the whole chip shares, and dlc has nothing to do with coherence.
    bool has_coherent_stores = false;
};

inline constexpr GenerationTraits generation_traits[generation_count] = {
    {.name = "RDNA2",
     .max_clause_length = 63,
     .max_nsa_dwords = 3,
     .scratch_granule = 1024,
     .min_subgroup_vertices = 29,
     .has_legacy_stages = true,
     .has_export_flags = true},
    {.name = "RDNA3",
     .max_clause_length = 32,
     .max_nsa_dwords = 1,
     .scratch_granule = 256,
     .min_subgroup_vertices = 1,
     .has_attribute_ring = true,
     .sets_scratch_base = true,
     .packs_local_ids = true,
     .has_true16 = true,
     .has_dual_issue = true,
     .has_alu_hazards = true,
     .loads_hold_all_lanes = true,
     .has_coherent_stores = true},
};

constexpr const GenerationTraits& traits(Generation generation) {
    return generation_traits[unsigned(generation)];
}

} // namespace tepui::rdna
