// A texture or image request, once its configuration words are decoded. Private to the TMU.
#pragma once

#include "broadcom/simulator/tmu.h"

namespace tepui::qpu {

class Tmu::TextureRequest {
public:
    TextureRequest(Tmu& tmu, Magic last);
    void run(LaneState lanes);

private:
    void decode_named(Magic last);
    void decode_ordered();
    void check_parameters() const;
    runtime::TexelIndex texel_index_of(unsigned lane) const;
    runtime::Lookup lookup_of(unsigned lane) const;
    std::array<int32_t, 3> offset_of(unsigned lane) const;
    runtime::Texel access_texel(unsigned lane);
    void filter_quads(LaneMask lanes, std::array<runtime::Texel, lane_count>& texels);
    bool has(Parameter parameter) const { return tmu_.has(parameter); }

    Tmu& tmu_;
    runtime::Texture texture;
    runtime::Sampler sampler;
    // Texels are named by integers: texelFetch and all image accesses.
    bool is_fetch = false;
    bool is_cube = false;
    bool is_gather = false;
    bool queries_lod = false;
    bool has_explicit_lod = false;
    bool returns_32_bit = false;
    // Otherwise helper lanes take part too.
    bool per_pixel = true;
    // A store's words are the channels' values, not the texel's bits.
    bool converts_writes = false;
    uint8_t returned_words = 0;
    uint8_t gather_component = 0;
    // The number by which an explicit level names the texture's base level.
    uint8_t base_level = 0;
    uint8_t operation = tmu_regular_operation;
    std::array<int32_t, 3> offset{};
};

} // namespace tepui::qpu
