// Where the TMU finds the texture and sampler state records that its configuration words point at.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/texture.h"

namespace tepui::qpu {

// A record does not say what shape its texture has. The registers that a request writes do.
struct TextureQuery {
    uint32_t texture_address = 0;
    uint32_t sampler_address = 0; // 0 if the request has no sampler word
    runtime::Dimension dimension = runtime::Dimension::D2;
    bool is_array = false;
    bool returns_32_bit = false;

    bool operator==(const TextureQuery&) const = default;
};

struct TextureState {
    runtime::Texture texture;
    // On 3.3, where lookups have no sampler word, the texture's record holds these too.
    runtime::Sampler sampler;
    bool returns_32_bit = true;
    // Whether the shape and format are known to be what the shader declared, so that a misfit is the compiler's fault.
    // Under Mesa an application may bind any image, and the GPU survives it.
    bool suits_shader = true;
};

// Any number of threads may use one at once.
class TextureStates {
public:
    virtual ~TextureStates() = default;
    // What the result points to lasts until the same host thread asks again.
    virtual TextureState find(runtime::Memory& memory, const TextureQuery& query) const = 0;
};

// For a driver that writes no records, which no shader can read. Entry i of either list stands at state_address(i).
class ListedTextureStates final : public TextureStates {
public:
    static constexpr uint32_t state_address(size_t index) { return uint32_t(index + 1) * 32; }
    TextureState find(runtime::Memory& memory, const TextureQuery& query) const override;

    std::vector<TextureState> textures;
    std::vector<runtime::Sampler> samplers;
};

inline bool blends_texels(const runtime::Sampler& sampler) {
    return sampler.min_filter == runtime::Filter::Linear || sampler.mag_filter == runtime::Filter::Linear ||
           sampler.mip_filter == runtime::MipFilter::Linear;
}

} // namespace tepui::qpu
