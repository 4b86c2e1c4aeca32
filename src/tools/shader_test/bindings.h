// The uniforms, buffers and textures that a test has set, as a launch asks for them.
#pragma once

#include <map>

#include "driver/device.h"
#include "tools/shader_test/textures.h"
#include "tools/shader_test/uniforms.h"

namespace tepui::shader_test {

class GlBindings final : public driver::Bindings {
public:
    GlBindings(const File& file, runtime::Memory& memory)
        : uniforms(file), textures(memory, profile_of(file)), memory_(memory) {}

    enum class BufferKind : uint8_t { Storage, AtomicCounters, Feedback };

    void fill_uniforms(const Interface& interface, std::span<uint8_t> block) override;
    driver::Descriptor descriptor(const Resource& resource, uint32_t element) override;

    // Runs a command that makes or writes a buffer, and says whether it was one.
    bool run_buffer_command(const Command& command);
    // Throws an Error if the buffer lacks these bytes.
    std::span<uint8_t> buffer_bytes(BufferKind kind, uint32_t binding, uint64_t offset, uint64_t size);
    // As they are when transform feedback begins.
    driver::FeedbackBuffers feedback_buffers() const;

    Uniforms uniforms;
    Textures textures;

private:
    void create_buffer(BufferKind kind, uint32_t binding, uint64_t size);

    runtime::Memory& memory_;
    Stage stage_ = Stage::Vertex; // whose descriptors are being asked for
    std::map<std::pair<BufferKind, uint32_t>, runtime::ScopedRegion> buffers_;
    std::map<uint32_t, std::array<uint32_t, 3>> storage_ranges_; // by binding: the buffer's binding, offset and size
    // By name, binding, element and size.
    std::map<std::tuple<std::string, uint32_t, uint32_t, uint32_t>, runtime::ScopedRegion> uniform_blocks_;
};

} // namespace tepui::shader_test
