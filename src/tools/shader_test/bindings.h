// The uniforms, buffers and textures that a test has set, as a launch asks for them.
#pragma once

#include <map>

#include "driver/device.h"
#include "tools/shader_test/textures.h"
#include "tools/shader_test/uniforms.h"

namespace tepui::shader_test {

class GlBindings final : public driver::Bindings {
public:
    explicit GlBindings(runtime::Memory& memory) : textures(memory), memory_(memory) {}

    void fill_uniforms(const Interface& interface, std::span<uint8_t> block) override;
    driver::Descriptor descriptor(const Resource& resource, uint32_t element) override;

    // Runs a command that makes or writes a buffer, and says whether it was one.
    bool run_buffer_command(const Command& command);
    // Throws an Error if the buffer lacks these bytes.
    std::span<uint8_t> buffer_bytes(ResourceKind kind, uint32_t binding, uint64_t offset, uint64_t size);

    Uniforms uniforms;
    Textures textures;

private:
    void create_buffer(ResourceKind kind, uint32_t binding, uint64_t size);

    runtime::Memory& memory_;
    std::map<std::pair<ResourceKind, uint32_t>, runtime::ScopedRegion> buffers_;
    std::map<uint32_t, std::array<uint32_t, 3>> storage_ranges_; // by binding: the buffer's binding, offset and size
    std::map<std::tuple<std::string, uint32_t, uint32_t>, runtime::ScopedRegion> uniform_blocks_; // name, element, size
};

} // namespace tepui::shader_test
