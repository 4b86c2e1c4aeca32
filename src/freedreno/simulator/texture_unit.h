// The units that read descriptors: the texture pipe, and the shader core's path to storage images and buffers. They
// find a descriptor in memory, and leave filtering and formats to the runtime, sixteen lanes at a time.
#pragma once

#include <vector>

#include "freedreno/simulator/descriptors.h"
#include "freedreno/simulator/resources.h"

namespace tepui::adreno {

// Where one stage's descriptors lie, as its registers say.
struct DescriptorTables {
    struct Table {
        uint64_t address = 0;
        uint32_t count = 0; // the descriptors after these count as null
    };

    Table textures, images;
    uint64_t samplers = 0;
    uint64_t border_colors = 0;
    std::vector<uint64_t> uniform_buffers; // the descriptors themselves, which are loaded into the core
    // Every descriptor of a set has the room of a texture's, whatever its kind.
    std::array<uint64_t, 8> bindless_sets{};
};

class TextureUnit final : public Resources {
public:
    // Without a decoder, a lookup in a BC or ASTC texture is an error.
    explicit TextureUnit(DescriptorTables tables, runtime::BlockDecoder block_decoder = nullptr)
        : tables_(std::move(tables)), block_decoder_(block_decoder) {}

    BufferRange uniform_buffer(runtime::Memory& memory, DescriptorId id) const override;
    BufferRange storage_buffer(runtime::Memory& memory, DescriptorId id, bool is_texture) const override;
    bool look_up(runtime::Memory& memory, const TextureRequest& request, Texels& result) const override;
    void access_image(runtime::Memory& memory, const ImageRequest& request, Texels& result) const override;

private:
    uint64_t bindless_address(DescriptorId id) const;
    // It lasts until this thread's next call.
    const TextureView& view_of(runtime::Memory& memory, const DescriptorTables::Table& table, DescriptorId id) const;
    void filter(runtime::Memory& memory, const TextureRequest& request, const TextureView& view, Texels& result) const;

    DescriptorTables tables_;
    runtime::BlockDecoder block_decoder_;
};

} // namespace tepui::adreno
