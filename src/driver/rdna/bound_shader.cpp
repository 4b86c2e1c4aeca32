// The driver's side of the binding ABI in amd/compiler/abi.
#include "driver/rdna/bound_shader.h"

#include <algorithm>

#include "util/archive.h"

namespace tepui::driver {
namespace {

// The most threads in a workgroup or subgroup.
constexpr uint32_t rdna_group_threads = 1024;

rdna::ProgramConfig config_of(const rdna::ShaderLaunch& info) {
    if (unsigned(info.generation) >= rdna::generation_count)
        fail(ErrorKind::InvalidInput, "the shader is for an unknown generation");
    return {.wave_size = info.wave_size,
            .vgpr_count = info.vgprs,
            .lds_bytes = info.lds_bytes,
            .scratch_bytes_per_wave = info.scratch_bytes_per_wave,
            .float_mode = {info.float_mode},
            .generation = info.generation};
}

} // namespace

RdnaShader::RdnaShader(const CompiledShader& shader, const StagedImages& images)
    : images_(images), info_(from_archive<rdna::ShaderLaunch>(shader.launch)),
      executable_(rdna::words_from_bytes(shader.code), config_of(info_)) {}

void RdnaShader::allocate(const Launch& launch) {
    runtime::Memory& memory = launch.memory;
    table_ = {memory, memory.allocate("shader table",
                                      uint64_t{4} * (info_.table_words + rdna::ShaderLaunch::table_padding_words))};
    table_->read_only = true;
    const Interface* compute = launch.stage(Stage::Compute).interface;
    const uint32_t threads = std::min(compute ? compute->workgroup_invocations() : 256, rdna_group_threads);
    if (info_.scratch_bytes_per_wave != 0)
        scratch_ = {memory, memory.allocate(
                                "scratch", uint64_t{info_.scratch_bytes_per_wave} * divide_up(threads, info_.wave_size),
                                runtime::Fill::Undefined)};
}

rdna::Buffer RdnaShader::store_sample_positions(const Launch& launch) {
    const runtime::SamplePattern pattern =
        launch.draw != nullptr ? launch.draw->setup.rules.samples : runtime::SamplePattern{};
    std::vector<uint32_t> words;
    for (const runtime::WindowPoint& position : std::span(pattern.positions).first(pattern.count))
        words.insert(words.end(), {as_bits(float(position[0])), as_bits(float(position[1]))});
    sample_positions_ = {launch.memory, launch.memory.allocate_words("sample positions", words)};
    return {sample_positions_->address(), uint32_t(4 * words.size())};
}

void RdnaShader::write_entry(const rdna::TableEntry& entry, const Launch& launch, const RdnaBuffers& buffers) {
    using Kind = rdna::TableEntry::Kind;
    uint64_t next = uint64_t{4} * entry.first_word;
    auto put = [&](const auto& data) {
        const auto bytes = std::as_bytes(std::span(data));
        if (next + bytes.size() > table_->size())
            fail(ErrorKind::InvalidInput, "the shader's table is too small for its entries");
        std::copy(bytes.begin(), bytes.end(), reinterpret_cast<std::byte*>(table_->bytes().data()) + next);
        next += bytes.size();
    };
    const auto put_buffer = [&](const rdna::Buffer& buffer) { put(rdna::pack_descriptor(buffer, info_.generation)); };
    const StageState& stage = launch.stages.at(unsigned(entry.stage));
    switch (entry.kind) {
    case Kind::ScratchAddress: return put(std::array{scratch_ ? scratch_->address() : 0});
    case Kind::Uniforms:
        return put(stage.uniforms.first(std::min<size_t>(stage.uniforms.size(), stage.interface->uniform_bytes)));
    case Kind::UniformsBuffer: return put_buffer({stage.uniforms_address, align_up(stage.interface->uniform_bytes, 4)});
    case Kind::ConstantsBuffer:
        return put_buffer({stage.constant_data_address, uint32_t(4 * stage.interface->constant_data.size())});
    case Kind::VertexBuffer:
        return put_buffer(entry.row < buffers.attributes.size() ? buffers.attributes[entry.row] : rdna::Buffer{});
    case Kind::OffchipRing: return put_buffer(buffers.offchip_ring);
    case Kind::FactorRing: return put_buffer(buffers.factor_ring);
    case Kind::GeometryRing: return put_buffer(buffers.geometry_rings[entry.row % max_streams]);
    case Kind::CopyRing: return put_buffer(buffers.copy_ring);
    case Kind::FeedbackBuffer: return put_buffer(buffers.feedback[entry.row % max_feedback_buffers]);
    case Kind::AttributeRing: return put_buffer(buffers.attribute_ring);
    case Kind::SamplePositions: return put_buffer(store_sample_positions(launch));
    case Kind::ColorTarget: return put(images_.descriptor_of_target(launch, entry.row));
    case Kind::Workgroups: return put(launch.workgroups);
    case Kind::DrawParameters:
        return put(std::array{launch.base_vertex, launch.base_instance, launch.draw_id, buffers.captured_vertices});
    default: break;
    }
    for (const Descriptor& descriptor : stage.resources.at(entry.row)) {
        if (entry.kind == Kind::Buffers) {
            // Uniforms are read in whole words, so their range is rounded up, as RADV rounds it.
            const bool uniform = stage.interface->resources[entry.row].kind == ResourceKind::UniformBuffer;
            put_buffer({descriptor.address, align_up(descriptor.size, uniform ? 4 : 1)});
        } else if (entry.kind == Kind::Images) {
            runtime::Texture texture = descriptor.texture;
            // A comparison's one result is taken from the first channel.
            if (stage.interface->resources[entry.row].shadow)
                texture.swizzle = runtime::Texture{}.swizzle;
            if (stage.interface->resources[entry.row].dim == ImageDim::Buffer)
                texture.dimension = runtime::Dimension::Buffer;
            put(images_.descriptor_of(texture));
        } else {
            put(rdna::pack_descriptor(descriptor.sampler, border_colors_.size(), info_.generation));
            if (descriptor.sampler.border != runtime::Texel{})
                border_colors_.push_back(descriptor.sampler.border);
        }
    }
}

void RdnaShader::write_table(const Launch& launch, const RdnaBuffers& buffers) {
    border_colors_.clear();
    for (const rdna::TableEntry& entry : info_.table)
        write_entry(entry, launch, buffers);
    if (!border_colors_.empty()) {
        const auto* bytes = reinterpret_cast<const uint8_t*>(border_colors_.data());
        borders_ = {launch.memory, launch.memory.allocate_copy("border colours", {bytes, 16 * border_colors_.size()})};
        launcher_->environment().border_colors = borders_->address();
    }
    launcher_->user_sgprs = {uint32_t(table_->address()), uint32_t(table_->address() >> 32)};
    for (const uint32_t word : info_.user_words) {
        launcher_->user_sgprs.emplace_back();
        if (word != rdna::ShaderLaunch::unused_sgpr)
            launcher_->user_sgprs.back() = launch.memory.load(table_->address() + uint64_t{4} * word);
    }
}

} // namespace tepui::driver
