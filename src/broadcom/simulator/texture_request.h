// A texture or image request, from the write that starts it to its results. Private to the TMU.
#pragma once

#include "broadcom/simulator/tmu.h"
#include "runtime/texture_lanes.h"

namespace tepui::qpu {

class Tmu::TextureRequest {
public:
    // Decodes the configuration words. `last` is the register whose write started the request.
    TextureRequest(Tmu& tmu, Magic last);
    void run(LaneState lanes);

private:
    using Texels = runtime::TexelLanes<lane_count>;
    using Offsets = std::array<runtime::IntLanes<lane_count>, 3>;

    void decode_named(Magic last);
    void decode_modes(uint32_t word);
    void decode_ordered();
    void check_parameters() const;

    bool has(Parameter parameter) const { return tmu_.has(parameter); }
    // Zeros, if the request did not write the register.
    const Lanes& parameter(Parameter which) const;
    bool writes() const { return tmu_.data_count_ > 0 || operation_ != tmu_regular_operation; }

    bool has_offsets() const { return has(Offset) || offset_fields_ != 0; }
    Offsets offsets() const;
    runtime::TexelIndices<lane_count> texel_indices() const;
    Texels filter(LaneMask lanes) const;
    Texels write(LaneMask lanes) const;
    uint32_t update_texel(const runtime::TexelIndex& index, unsigned lane) const;
    void store_texel(const runtime::TexelIndex& index, unsigned lane) const;
    void return_results(const Texels& texels, const Value& spoiled) const;

    Tmu& tmu_;
    TextureState state_;
    // Texels are named by integers: texelFetch and all image accesses.
    bool is_fetch_ = false;
    bool is_cube_ = false;
    bool is_gather_ = false;
    bool queries_lod_ = false;
    bool has_explicit_lod_ = false;
    bool returns_32_bit_ = false;
    // Otherwise helper lanes take part too.
    bool per_pixel_ = true;
    // A store's words are the channels' values, not the texel's bits.
    bool converts_writes_ = false;
    uint8_t returned_words_ = 0;
    uint8_t gather_component_ = 0;
    // The number by which an explicit level names the texture's base level.
    uint8_t base_level_ = 0;
    uint8_t operation_ = tmu_regular_operation;
    // Four bits for each axis.
    uint32_t offset_fields_ = 0;
};

} // namespace tepui::qpu
