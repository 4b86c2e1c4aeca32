#include "driver/a6xx/stage.h"

#include "freedreno/isa/reconvergence.h"
#include "util/archive.h"

namespace tepui::driver {
namespace {

// The rows past the interface's own are the default block and the constant data.
Descriptor a6xx_descriptor(const StageState& bound, uint32_t row, uint32_t element) {
    const Interface& interface = *bound.interface;
    if (row == interface.resources.size() + ir3::default_block_row)
        return {bound.uniforms_address, align_up(uint32_t(bound.uniforms.size()), 16)};
    if (row == interface.resources.size() + ir3::constant_data_row)
        return {bound.constant_data_address, align_up(uint32_t(4 * interface.constant_data.size()), 16)};
    return bound.descriptor(row, element);
}

// A bindless shader has one set for all kinds, where each descriptor has the room of the largest.
class A6xxTables {
public:
    A6xxTables(const ir3::ShaderLaunch& info, adreno::DescriptorWriter& writer) : info_(info), writer_(writer) {}

    void add(ResourceKind kind, const ir3::ResourceSlots& slots, uint32_t array_size, const Descriptor& given) {
        const ir3::DescriptorTable table = ir3::table_of(kind);
        if (table == ir3::UniformBuffers)
            put(tables.uniform_buffers, slots.descriptor, writer_.describe_uniform_buffer(given.address, given.size));
        else if (kind <= ResourceKind::AtomicCounterBuffer)
            add_storage_buffer(kind, slots.descriptor, array_size, given);
        else if (table == ir3::Images)
            add_storage_image(slots.descriptor, given.texture);
        else if (table == ir3::Textures)
            add_texture(slots.descriptor, writer_.describe_texture(given.texture, false));
        if (table == ir3::Samplers || kind == ResourceKind::SampledImage)
            add_sampler(table == ir3::Samplers ? slots.descriptor : slots.sampler, given);
    }

    void add_texture(uint32_t slot, const adreno::TextureDescriptor& words) { put(tables.textures, slot, words); }

    adreno::StageDescriptors tables;

private:
    template <typename Entry>
    void put(std::vector<Entry>& own, uint32_t slot, const Entry& entry) {
        if (slot >= 1U << 20)
            fail(ErrorKind::Limit, "the shader has over a million descriptors");
        const auto put_in = [&](auto& table) {
            table.resize(std::max<size_t>(table.size(), slot + 1));
            std::memcpy(&table[slot], &entry, sizeof entry);
        };
        info_.bindless ? put_in(tables.bindless) : put_in(own);
    }

    void add_storage_buffer(ResourceKind kind, uint32_t slot, uint32_t array_size, const Descriptor& given) {
        const uint32_t words = info_.byte_ranges ? divide_up(given.size, 4) : given.size / 4;
        put(tables.images, slot, adreno::describe_buffer(given.address, words));
        if (kind == ResourceKind::StorageBuffer && info_.byte_ranges)
            put(tables.images, slot + array_size,
                adreno::describe_buffer(given.address, given.size, {runtime::Layout::R8, runtime::Numeric::Uint}));
    }

    // As storage, a cube is an array of its faces.
    void add_storage_image(uint32_t slot, runtime::Texture texture) {
        if (texture.dimension == runtime::Dimension::Cube)
            texture.dimension = runtime::Dimension::D2;
        put(tables.images, slot, writer_.describe_texture(texture, true));
    }

    // A sampler without a texture has one of Vulkan's own border colours, whose alpha shows whether it holds integers.
    void add_sampler(uint32_t slot, const Descriptor& given) {
        const bool is_integer =
            given.texture.address != 0 ? given.texture.format.is_integer() : given.sampler.border[3] == 1;
        put(tables.samplers, slot, writer_.describe_sampler(given.sampler, is_integer));
    }

    const ir3::ShaderLaunch& info_;
    adreno::DescriptorWriter& writer_;
};

uint32_t a6xx_const_word(const Launch& launch, const A6xxDrawMemory& added, ir3::ConstWord word) {
    switch (word.kind) {
    case ir3::ConstKind::NumWorkgroups: return launch.workgroups.at(word.value);
    case ir3::ConstKind::BaseWorkgroup: return launch.base_workgroup.at(word.value);
    case ir3::ConstKind::BaseVertex: return launch.base_vertex;
    case ir3::ConstKind::BaseInstance: return launch.base_instance;
    case ir3::ConstKind::DrawId: return launch.draw_id;
    case ir3::ConstKind::TessFactors: return uint32_t(added.tess_factors >> 32 * (word.value & 1));
    case ir3::ConstKind::TessParameters: return uint32_t(added.tess_parameters >> 32 * (word.value & 1));
    default: return word.value;
    }
}

} // namespace

A6xxStage::A6xxStage(const adreno::Core& core, const CompiledShader& shader)
    : stage(shader.stage), info(from_archive<ir3::ShaderLaunch>(shader.launch)),
      state(core, shader.code, info.wave_lanes != 0 ? adreno::Rules::All : adreno::Rules::FirstRelease) {
    state.full_registers = info.full_registers;
    state.private_bytes = info.private_bytes;
    state.early_preamble = info.early_preamble;
    // A stored launch with no wave width is from a compiler that counted too few entries.
    state.branch_stack = info.wave_lanes != 0 ? info.branch_stack
                                              : adreno::branch_stack_depth(adreno::decode_program(shader.code, core));
    state.wave_lanes = std::max(info.wave_lanes, adreno::single_wave_lanes);
    state.wide = stage == Stage::Fragment || stage == Stage::Compute;
}

void A6xxStage::bind(const Launch& launch, adreno::DescriptorWriter& writer, const A6xxDrawMemory& added) {
    const StageState& bound = launch.stage(stage);
    state.forget_consts();
    for (const ir3::ConstUpload& upload : info.uploads) {
        const Descriptor buffer = a6xx_descriptor(bound, upload.row, upload.element);
        for (uint32_t i = 0; i < upload.words; ++i) {
            const uint64_t word = uint64_t{upload.first_word} + i;
            state.set_const(upload.first_const + i,
                            4 * word < buffer.size ? launch.memory.load(buffer.address + 4 * word) : 0);
        }
    }
    for (uint32_t i = 0; i < info.const_words.size(); ++i)
        state.set_const(info.first_const_word + i, a6xx_const_word(launch, added, info.const_words[i]));

    A6xxTables descriptors(info, writer);
    const std::vector<Resource>& resources = bound.interface->resources;
    for (uint32_t row = 0; row < info.slots.size(); ++row) {
        const ResourceKind kind = row < resources.size() ? resources[row].kind : ResourceKind::UniformBuffer;
        const uint32_t array_size = row < resources.size() ? resources[row].array_size : 1;
        for (uint32_t element = 0; element < array_size; ++element)
            descriptors.add(kind, {info.slots[row].descriptor + element, info.slots[row].sampler + element}, array_size,
                            a6xx_descriptor(bound, row, element));
    }
    for (uint32_t target = 0; stage == Stage::Fragment && target < added.targets.size(); ++target)
        descriptors.add_texture(info.first_target_texture + target, added.targets[target]);
    state.resources = writer.upload(descriptors.tables);
}

} // namespace tepui::driver
