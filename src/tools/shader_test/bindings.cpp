// Answers a launch's requests from OpenGL's state as the commands have left it. A uniform block is filled again for
// each launch, since a command may have changed a member in between.
#include "tools/shader_test/bindings.h"

#include "util/text.h"

namespace tepui::shader_test {

namespace {

const char* buffer_kind_name(GlBindings::BufferKind kind) {
    return std::array{"storage buffer", "atomic counter buffer", "transform feedback buffer"}[unsigned(kind)];
}

} // namespace

void GlBindings::fill_uniforms(const Interface& interface, std::span<uint8_t> block) {
    stage_ = interface.stage;
    uniforms.fill_default_block(interface, block);
}

driver::Descriptor GlBindings::descriptor(const Resource& resource, uint32_t element) {
    if (resource.kind == ResourceKind::UniformBuffer) {
        // As in piglit, every block has a buffer of its own, whatever its binding.
        runtime::ScopedRegion& block = uniform_blocks_[{resource.name, resource.binding, element, resource.size}];
        if (!block)
            block = {memory_, memory_.allocate("uniform block " + resource.name, align_up(resource.size, 16))};
        uniforms.fill_block(resource, element, block->bytes());
        return {block->address(), uint32_t(block->size())};
    }
    if (resource.kind == ResourceKind::StorageBuffer || resource.kind == ResourceKind::AtomicCounterBuffer) {
        const auto kind =
            resource.kind == ResourceKind::StorageBuffer ? BufferKind::Storage : BufferKind::AtomicCounters;
        const uint32_t binding = resource.has_binding ? resource.binding + element : 0;
        if (kind == BufferKind::Storage && storage_ranges_.contains(binding)) {
            const auto [buffer, offset, size] = storage_ranges_.at(binding);
            buffer_bytes(kind, buffer, offset, size); // throws unless the buffer has them
            return {buffers_.at({kind, buffer})->address() + offset, size};
        }
        const auto found = buffers_.find({kind, binding});
        return found == buffers_.end() ? driver::Descriptor{}
                                       : driver::Descriptor{found->second->address(), uint32_t(found->second->size())};
    }
    return textures.descriptor(resource, uniforms.unit(stage_, resource, element));
}

void GlBindings::create_buffer(BufferKind kind, uint32_t binding, uint64_t size) {
    buffers_[{kind, binding}] = {memory_,
                                 memory_.allocate(fmt::format("{} {}", buffer_kind_name(kind), binding), size)};
}

std::span<uint8_t> GlBindings::buffer_bytes(BufferKind kind, uint32_t binding, uint64_t offset, uint64_t size) {
    const auto found = buffers_.find({kind, binding});
    if (found == buffers_.end())
        fail(ErrorKind::InvalidInput, "there is no {} {}", buffer_kind_name(kind), binding);
    const std::span<uint8_t> bytes = found->second->bytes();
    if (offset + size > bytes.size())
        fail(ErrorKind::InvalidInput, "{} {} has only {} bytes", buffer_kind_name(kind), binding, bytes.size());
    return bytes.subspan(offset, size);
}

driver::FeedbackBuffers GlBindings::feedback_buffers() const {
    driver::FeedbackBuffers feedback;
    for (const auto& [key, region] : buffers_)
        if (key.first == BufferKind::Feedback)
            feedback[key.second] = {region->address(), uint32_t(region->size())};
    return feedback;
}

bool GlBindings::run_buffer_command(const Command& command) {
    constexpr BufferKind storage = BufferKind::Storage, counters = BufferKind::AtomicCounters;
    const auto number = [&](size_t i) { return uint64_t{command.whole(i)}; };
    const auto write = [](std::span<uint8_t> to, const uint32_t* words) { std::memcpy(to.data(), words, to.size()); };
    switch (command.verb) {
    case Verb::Ssbo:
        create_buffer(storage, number(0), uint64_t(command.numbers[1]));
        storage_ranges_.erase(command.whole(0));
        break;
    case Verb::SsboRange:
        if (number(2) % 16 != 0)
            fail(ErrorKind::InvalidInput, "a range's offset must be a multiple of 16");
        storage_ranges_[command.whole(0)] = {command.whole(1), command.whole(2), command.whole(3)};
        break;
    case Verb::XfbBuffer:
        if (number(0) >= max_feedback_buffers)
            fail(ErrorKind::Limit, "there are {} transform feedback buffers", max_feedback_buffers);
        create_buffer(BufferKind::Feedback, number(0), uint64_t(command.numbers[1]));
        break;
    case Verb::AtomicCounters: create_buffer(counters, 0, 4 * number(0)); break;
    case Verb::AtomicCounterBuffer: create_buffer(counters, number(0), 4 * number(1)); break;
    case Verb::SsboSubdata:
        write(buffer_bytes(storage, number(0), number(1), 4 * command.values.size()), command.values.data());
        break;
    case Verb::AtomicCounter: {
        const uint32_t value = command.whole(2);
        write(buffer_bytes(counters, number(0), 4 * number(1), 4), &value);
        break;
    }
    default: return false;
    }
    return true;
}

} // namespace tepui::shader_test
