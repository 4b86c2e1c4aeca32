// tepui's binding ABI for TGSI: which register holds each uniform, buffer, sampler and image. No other pass decides
// that, so a driver with an ABI of its own replaces this pass alone.
//
// CONST[0] holds the default uniform block, then the constant data, then the state constants. Uniform buffers are
// CONST[1] and up. Every other kind of resource has a file of its own, whose slots are handed out in order of first
// use. TGSI has no separate samplers, so a texture takes a slot for each sampler that it is used with.
//
// The pass needs resources as the source declared them. It leaves the shader with a new table of resources, in which
// `binding` is the first slot, and with load_uniform as the only load from CONST[0]. It edits instructions in place in
// one walk, and copies the code only if it reads state constants.
#include <algorithm>
#include <utility>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"
#include "gallium/auxiliary/ntt/nir_passes.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::ntt {
namespace {

using nir::Op;
using nir::Value;

constexpr uint32_t max_resource_slots = 1024;
constexpr uint32_t max_uniform_buffer_bytes = 65536;

// Gallium's name for one of SPIR-V's image formats.
std::string pipe_format_name(uint32_t spirv_format) {
    static const std::vector<std::string_view> names = split_words(
        "NONE R32G32B32A32_FLOAT R16G16B16A16_FLOAT R32_FLOAT R8G8B8A8_UNORM R8G8B8A8_SNORM R32G32_FLOAT R16G16_FLOAT "
        "R11G11B10_FLOAT R16_FLOAT R16G16B16A16_UNORM R10G10B10A2_UNORM R16G16_UNORM R8G8_UNORM R16_UNORM R8_UNORM "
        "R16G16B16A16_SNORM R16G16_SNORM R8G8_SNORM R16_SNORM R8_SNORM R32G32B32A32_SINT R16G16B16A16_SINT "
        "R8G8B8A8_SINT R32_SINT R32G32_SINT R16G16_SINT R8G8_SINT R16_SINT R8_SINT R32G32B32A32_UINT R16G16B16A16_UINT "
        "R8G8B8A8_UINT R32_UINT R10G10B10A2_UINT R32G32_UINT R16G16_UINT R8G8_UINT R16_UINT R8_UINT");
    return fmt::format("PIPE_FORMAT_{}", names[spirv_format < names.size() ? spirv_format : 0]);
}

class SlotAssigner {
public:
    SlotAssigner(nir::Shader& shader, const tgsi::Limits& limits) : shader_(shader), limits_(limits) {}

    Bindings run() {
        Launch& launch = result_.launch;
        launch.constant_data_slot = divide_up(shader_.interface.uniform_bytes, 16);
        result_.indexable_constants = launch.constant_data_slot + divide_up(shader_.interface.constant_data.size(), 4);
        nir::lower_instructions(shader_, {Op::load_driver_constant},
                                [&](nir::Builder& b, const nir::Instr& instr, nir::Values) {
                                    const StateWord word = state_word_of(instr);
                                    return b.load_uniform(1, 32, b.u32(16 * state_slot(word) + 4 * word.channel));
                                });
        // Dead code must not take slots.
        nir::remove_dead_code(shader_);
        for (nir::Instr& instr : shader_.instrs) {
            if (instr.op == Op::load_constant) {
                instr.op = Op::load_uniform;
                instr.imm[1] = launch.constant_data_slot;
                shader_.ops.add(instr.op);
            } else if (const tgsi::File file = resource_file(instr); file != tgsi::File::Null) {
                bind(instr, file);
            }
        }
        result_.source_resources = std::exchange(shader_.interface.resources, std::move(bound_));
        return std::move(result_);
    }

private:
    uint32_t state_slot(const StateWord& word) {
        std::vector<StateConstant>& known = result_.launch.state_constants;
        for (const StateConstant& entry : known)
            if (entry.kind == word.kind && entry.row == word.row && entry.element == word.element)
                return entry.slot;
        known.push_back({result_.indexable_constants + uint32_t(known.size()), word.kind, word.row, word.element});
        return known.back().slot;
    }

    // Makes the instruction name its row of the new table. That table runs parallel to Launch::resources.
    void bind(nir::Instr& instr, tgsi::File file) {
        ResourceSlots wanted{file, 0, instr.resource(), instr.resource()};
        if (instr.has(nir::trait::sampler) && instr.sampler() != instr.resource()) {
            const Value element = shader_.source(instr, nir::tex_source::sampler_index);
            if (element && !shader_.constant(element))
                refuse_feature(shader_, instr.line, limits_, "arrays of separate samplers with a computed index");
            wanted.sampler_row = instr.sampler();
            wanted.sampler_element = element ? shader_.constant(element).value_or(0) : 0;
        }
        const std::vector<ResourceSlots>& known = result_.launch.resources;
        const auto row = uint32_t(std::find_if(known.begin(), known.end(),
                                               [&](const ResourceSlots& slots) {
                                                   return slots.file == file && slots.row == wanted.row &&
                                                          slots.sampler_row == wanted.sampler_row &&
                                                          slots.sampler_element == wanted.sampler_element;
                                               }) -
                                  known.begin());
        if (row == known.size())
            add_slots(instr, wanted);
        instr.imm[0] = row;
        if (file == tgsi::File::Sampler)
            instr.imm[1] = row;
    }

    void add_slots(const nir::Instr& first_use, ResourceSlots slots) {
        Resource resource = shader_.interface.resources[slots.row];
        const bool uniform_buffer = slots.file == tgsi::File::Constant;
        uint32_t& used = slots_used_[unsigned(slots.file)];
        const uint32_t most = uniform_buffer ? tgsi::max_constant_buffers - 1 : max_resource_slots;
        if (resource.array_size > most - used)
            fail_at(shader_.place(first_use.line), ErrorKind::Limit,
                    "with '{}' the shader needs {} slots of that kind, and TGSI has {}", resource.name,
                    uint64_t{used} + resource.array_size, most);
        if (uniform_buffer && resource.size > max_uniform_buffer_bytes)
            fail_at(shader_.place(first_use.line), ErrorKind::Limit,
                    "'{}' needs {} bytes, and a constant buffer has {}", resource.name, resource.size,
                    max_uniform_buffer_bytes);
        resource.binding = slots.first = used + (uniform_buffer ? 1 : 0);
        used += resource.array_size;
        for (uint32_t i = 0; i < resource.array_size; ++i)
            declare(first_use, slots.file, slots.first + i, resource);
        result_.launch.resources.push_back(slots);
        bound_.push_back(std::move(resource));
    }

    void declare(const nir::Instr& first_use, tgsi::File file, uint32_t slot, const Resource& resource) {
        using enum tgsi::File;
        tgsi::Declaration entry{file, slot, slot};
        if (file == Constant) {
            entry = {Constant, 0, std::max(divide_up(resource.size, 16), 1U) - 1, slot};
        } else if (file == Image) {
            entry.words = {info(target_of(resource, false)).name, pipe_format_name(resource.format), "WR"};
        } else if (file == Sampler) {
            result_.declarations.push_back(entry);
            entry.file = SamplerView;
            entry.words = {info(lay_out_lookup(shader_, first_use).target).name,
                           std::array{"FLOAT", "SINT", "UINT", "UINT"}[unsigned(resource.texel_type)]};
        }
        result_.declarations.push_back(std::move(entry));
    }

    nir::Shader& shader_;
    const tgsi::Limits& limits_;
    Bindings result_;
    std::vector<Resource> bound_;
    std::array<uint32_t, tgsi::file_count> slots_used_{};
};

} // namespace

Bindings lower_bindings(nir::Shader& shader, const tgsi::Limits& limits) {
    return SlotAssigner(shader, limits).run();
}

} // namespace tepui::ntt
