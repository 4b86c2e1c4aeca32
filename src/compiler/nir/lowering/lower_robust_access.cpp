// Checks each access to a buffer against the buffer's size, in one copy of the shader.
//
// Loads stay in straight-line code, where their latency can be hidden: one select makes the offset safe before the
// load, and another zeroes the result after it. Since the offset itself is safe, later passes may move such a load
// anywhere. Stores and atomics get a branch.
#include "compiler/nir/lowering/lower_robust_access.h"

#include <algorithm>

#include "compiler/nir/form/idioms.h"
#include "compiler/nir/form/rewriter.h"

namespace tepui::nir {
namespace {

// Vulkan lets an access count as out of bounds only if one that is less than this many bytes away is.
constexpr unsigned most_checked_bytes = 16;

// Makes `access` only if `in_range` holds. `position` is the source that has its offset or coordinate.
Value guard_access(Builder& b, const Instr& access, std::span<Value> sources, unsigned position, Value in_range) {
    if (!access.has(trait::writes)) {
        sources[position] = b.bcsel(in_range, sources[position], b.u32(0));
        const Value loaded = b.copy(access, sources);
        return b.bcsel(in_range, loaded, b.constant(0, access.bit_size));
    }
    b.begin_if(in_range);
    const Value old_value = b.copy(access, sources);
    if (access.components == 0) {
        b.end_if();
        return {};
    }
    b.begin_else({&old_value, 1});
    const Value zero = b.constant(0, access.bit_size);
    return b.end_if({&zero, 1})[0];
}

// offset + bytes <= size, in a form that cannot overflow and whose right side all accesses of one width share.
Value ends_within(Builder& b, Value offset, unsigned bytes, Value size) {
    const Value last_byte = b.u32(bytes - 1);
    return b.ult(offset, b.isub(b.umax(size, last_byte), last_byte));
}

Value guard_buffer_access(Builder& b, const Instr& access, std::span<Value> sources) {
    const OpInfo& op = access.info();
    const Value size = b.ssbo_size(sources[0], access.resource(), access.flags & flag::non_uniform);
    const Value start = sources[op.offset_source];
    const Value data = op.value_source >= 0 ? sources[op.value_source] : Value();
    const unsigned components = data ? data.components() : access.components;
    const unsigned component_bytes = (data ? b.bit_size(data) : access.bit_size) / 8;

    std::array<Value, 2> results;
    size_t pieces = 0;
    for (unsigned first = 0; first < components; first += most_checked_bytes / component_bytes) {
        const unsigned count = std::min(components - first, most_checked_bytes / component_bytes);
        Instr piece = access;
        piece.components = uint8_t(access.components != 0 ? count : 0);
        const Value offset = sources[op.offset_source] = b.iadd(start, b.u32(first * component_bytes));
        if (data)
            sources[op.value_source] = data.channels(first, count);
        results[pieces++] =
            guard_access(b, piece, sources, op.offset_source, ends_within(b, offset, count * component_bytes, size));
    }
    return access.components != 0 ? b.vec(Values(results.data(), pieces)) : Value();
}

Value guard_texel_access(Builder& b, const Instr& access, std::span<Value> sources) {
    const uint8_t flags = access.flags & flag::non_uniform;
    const bool is_fetch = access.op == Op::tex_fetch;
    const Value texels =
        is_fetch ? b.texture(Op::tex_size, 1, {sources[0], sources[1]}, access.resource(), access.sampler(), 0, flags)
                 : b.image_size(1, 32, sources[0], access.resource(), flags);
    const unsigned coordinate = is_fetch ? tex_source::coord : 1;
    return guard_access(b, access, sources, coordinate, b.ult(sources[coordinate], texels));
}

Value guard_image_access(Builder& b, const Instr& access, std::span<Value> sources, const Resource& image) {
    const bool is_cube = image.dim == ImageDim::Cube;
    Value size = b.image_size(image.coordinates() - (is_cube ? 1 : 0), 32, sources[0], access.resource(),
                              access.flags & flag::non_uniform);
    if (is_cube) {
        const Value faces = b.u32(6);
        size = b.vec({size.channels(0, 2), image.arrayed ? b.imul(size.channel(2), faces) : faces});
    }
    return guard_access(b, access, sources, 1, reduce_components(b, Op::iand, b.ult(sources[1], size)));
}

std::optional<Value> make_robust(Builder& b, const Instr& access, Values given, const RobustAccess& checked) {
    TexSources copy;
    const std::span<Value> sources(copy.begin(), std::copy(given.begin(), given.end(), copy.begin()));
    b.alu_flags = 0;
    if (access.info().offset_source >= 0)
        return guard_buffer_access(b, access, sources);
    const Resource& image = b.shader().interface.resources[access.resource()];
    if (image.dim == ImageDim::Buffer && checked.texel_buffers)
        return guard_texel_access(b, access, sources);
    if (image.dim != ImageDim::Buffer && checked.images && access.has(trait::image))
        return guard_image_access(b, access, sources, image);
    return std::nullopt;
}

} // namespace

void lower_robust_access(Shader& shader) {
    lower_chosen_robust_access(shader, {});
}

void lower_chosen_robust_access(Shader& shader, const RobustAccess& checked) {
    OpSet ops;
    if (checked.uniform_buffers)
        ops.add(Op::load_ubo);
    if (checked.storage_buffers)
        ops.add({Op::load_ssbo, Op::store_ssbo, Op::atomic_ssbo});
    if (checked.texel_buffers || checked.images)
        ops.add({Op::tex_fetch, Op::image_load, Op::image_store, Op::image_atomic});
    lower_instructions(shader, ops, [&](Builder& b, const Instr& access, Values sources) {
        return make_robust(b, access, sources, checked);
    });
}

} // namespace tepui::nir
