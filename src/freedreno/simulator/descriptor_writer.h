// Writes the hardware's descriptors for a driver whose resources are the runtime's own, as tepui's are.
//
// The hardware cannot describe the runtime's packed levels, so each texture is copied into the hardware's linear layout
// for the launch, and what shaders store there is copied back.
#pragma once

#include <deque>
#include <vector>

#include "freedreno/simulator/descriptors.h"
#include "freedreno/simulator/resources.h"

namespace tepui::adreno {

// A storage buffer is a texture of words, or for a shader that needs its exact size, of bytes.
TextureDescriptor describe_buffer(uint64_t address, uint32_t elements,
                                  runtime::Format format = {runtime::Layout::R32, runtime::Numeric::Uint});

// One stage's descriptors, before they go into memory.
struct StageDescriptors {
    std::vector<TextureDescriptor> textures, images;
    std::vector<SamplerDescriptor> samplers;
    std::vector<uint64_t> uniform_buffers;
    std::vector<TextureDescriptor> bindless; // set 0, whose other kinds fill only their first words
};

// All that it puts into memory lasts as long as it does.
class DescriptorWriter {
public:
    explicit DescriptorWriter(runtime::Memory& memory) : memory_(memory) {}

    // Descriptors of the same texels share one copy. Throws if the hardware lacks the format or the size.
    TextureDescriptor describe_texture(const runtime::Texture& texture, bool is_written);
    // Room for a texture of this shape, which the caller fills. `words` becomes its descriptor.
    Image allocate_texture(const runtime::Texture& shape, TextureDescriptor& words);
    SamplerDescriptor describe_sampler(const runtime::Sampler& sampler, bool has_integer_border);
    uint64_t describe_uniform_buffer(uint64_t address, uint32_t bytes);

    std::shared_ptr<const Resources> upload(const StageDescriptors& descriptors);
    // Brings the textures up to date with what shaders have stored.
    void copy_back();

private:
    struct Copy {
        runtime::Texture packed;
        Image image;
        runtime::Region* region;
        std::vector<uint8_t> before; // only if shaders may write it
    };

    runtime::Region& allocate(const char* name, uint64_t bytes);
    template <typename Entry>
    uint64_t upload_table(const std::vector<Entry>& table);
    Copy& copy_of(const runtime::Texture& packed);

    runtime::Memory& memory_;
    std::vector<runtime::ScopedRegion> regions_;
    std::deque<Copy> copies_;
    std::vector<uint32_t> border_colors_;
};

} // namespace tepui::adreno
