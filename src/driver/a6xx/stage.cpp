#include "driver/a6xx/stage.h"

#include "freedreno/isa/reconvergence.h"
#include "freedreno/simulator/bound_tables.h"
#include "util/archive.h"

namespace tepui::driver {
namespace {

// The rows past the interface's own are the default block and the constant data.
adreno::Descriptor a6xx_descriptor(const StageState& bound, uint32_t row, uint32_t element, bool byte_ranges) {
    const Interface& interface = *bound.interface;
    if (row == interface.resources.size() + ir3::default_block_row)
        return adreno::Descriptor::buffer(bound.uniforms_address, align_up(uint32_t(bound.uniforms.size()), 16));
    if (row == interface.resources.size() + ir3::constant_data_row)
        return adreno::Descriptor::buffer(bound.constant_data_address, uint32_t(4 * interface.constant_data.size()));
    const Descriptor& descriptor = bound.descriptor(row, element);
    const ResourceKind kind = interface.resources[row].kind;
    if (kind <= ResourceKind::AtomicCounterBuffer) {
        const bool rounds_up = byte_ranges || kind == ResourceKind::UniformBuffer;
        return adreno::Descriptor::buffer(descriptor.address,
                                          rounds_up ? align_up(descriptor.size, 4) : descriptor.size);
    }
    runtime::Texture texture = descriptor.texture;
    // As storage, a cube is an array of its faces.
    if (kind == ResourceKind::StorageImage && texture.dimension == runtime::Dimension::Cube) {
        texture.dimension = runtime::Dimension::D2;
        texture.is_array = true;
    }
    return {texture, descriptor.sampler};
}

uint32_t a6xx_const_word(const Launch& launch, ir3::ConstWord word) {
    switch (word.kind) {
    case ir3::ConstKind::NumWorkgroups: return launch.workgroups.at(word.value);
    case ir3::ConstKind::BaseWorkgroup: return launch.base_workgroup.at(word.value);
    case ir3::ConstKind::BaseVertex: return launch.base_vertex;
    case ir3::ConstKind::BaseInstance: return launch.base_instance;
    case ir3::ConstKind::DrawId: return launch.draw_id;
    default: return word.value;
    }
}

} // namespace

A6xxStage::A6xxStage(const adreno::Core& core, const CompiledShader& shader)
    : stage(shader.stage), info(from_archive<ir3::ShaderLaunch>(shader.launch)),
      state(core, std::make_shared<adreno::Program>(shader.code)) {
    state.full_registers = info.full_registers;
    state.private_bytes = info.private_bytes;
    // A stored launch with no wave width is from a compiler that counted too few entries.
    state.branch_stack =
        info.wave_lanes != 0 ? info.branch_stack : adreno::branch_stack_depth(adreno::decode_program(shader.code));
    state.wave_lanes = std::max(info.wave_lanes, adreno::single_wave_lanes);
    state.wide = stage == Stage::Fragment || stage == Stage::Compute;
}

void A6xxStage::bind(const Launch& launch) {
    const StageState& bound = launch.stage(stage);
    state.forget_consts();
    for (const ir3::ConstUpload& upload : info.uploads) {
        const runtime::Texture buffer = a6xx_descriptor(bound, upload.row, upload.element, false).texture;
        for (uint32_t i = 0; i < upload.words; ++i) {
            const uint64_t word = uint64_t{upload.first_word} + i;
            state.set_const(upload.first_const + i,
                            word < buffer.size[0] ? launch.memory.load(buffer.address + 4 * word) : 0);
        }
    }
    for (uint32_t i = 0; i < info.const_words.size(); ++i)
        state.set_const(info.first_const_word + i, a6xx_const_word(launch, info.const_words[i]));

    const auto tables = std::make_shared<adreno::BoundTables>();
    state.resources = tables;
    const std::vector<Resource>& resources = bound.interface->resources;
    const auto put = [&](adreno::DescriptorTable& own, uint32_t slot, const adreno::Descriptor& descriptor) {
        adreno::DescriptorTable& table = info.bindless ? tables->bindless[0] : own;
        if (slot >= 1U << 20)
            fail(ErrorKind::Limit, "the shader has over a million descriptors");
        table.resize(std::max<size_t>(table.size(), slot + 1));
        table[slot] = descriptor;
    };
    for (uint32_t row = 0; row < info.slots.size(); ++row) {
        const ResourceKind kind = row < resources.size() ? resources[row].kind : ResourceKind::UniformBuffer;
        for (uint32_t element = 0; element < (row < resources.size() ? resources[row].array_size : 1); ++element) {
            const adreno::Descriptor descriptor = a6xx_descriptor(bound, row, element, info.byte_ranges);
            const ir3::DescriptorTable table = ir3::table_of(kind);
            put(std::array{&tables->textures, &tables->samplers, &tables->images, &tables->uniform_buffers}[table][0],
                info.slots[row].descriptor + element, descriptor);
            if (kind == ResourceKind::SampledImage)
                put(tables->samplers, info.slots[row].sampler + element, descriptor);
            if (kind == ResourceKind::StorageBuffer && info.byte_ranges) {
                const Descriptor& range = bound.descriptor(row, element);
                put(tables->images, info.slots[row].descriptor + resources[row].array_size + element,
                    adreno::Descriptor::byte_view(range.address, range.size));
            }
        }
    }
}

} // namespace tepui::driver
