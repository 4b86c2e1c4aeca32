// Descriptors that are the runtime's own textures and samplers, for tepui's driver.
#pragma once

#include <vector>

#include "freedreno/simulator/resources.h"
#include "runtime/texture.h"

namespace tepui::adreno {

// A buffer is a texture of 32-bit words, as it is for the hardware.
struct Descriptor {
    runtime::Texture texture;
    runtime::Sampler sampler;

    static Descriptor buffer(uint64_t address, uint32_t bytes);
    // The same memory as a texture of bytes.
    static Descriptor byte_view(uint64_t address, uint32_t bytes);
};

using DescriptorTable = std::vector<Descriptor>;

class BoundTables final : public Resources {
public:
    BufferRange uniform_buffer(runtime::Memory& memory, DescriptorId id) const override;
    BufferRange storage_buffer(runtime::Memory& memory, DescriptorId id) const override;
    bool look_up(runtime::Memory& memory, const TextureRequest& request, Texels& result) const override;
    void access_image(runtime::Memory& memory, const ImageRequest& request, Texels& result) const override;

    DescriptorTable textures, samplers, images, uniform_buffers;
    std::array<DescriptorTable, 8> bindless;

private:
    const Descriptor& find(const DescriptorTable& table, DescriptorId id) const;
    runtime::Texel texel_of(runtime::Memory& memory, const TextureRequest& request, unsigned lane) const;
};

} // namespace tepui::adreno
