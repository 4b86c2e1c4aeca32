// The first half of the direct way (direct.h): reads the SPIR-V, finds what the shader needs from its driver, and
// builds the probe shader.
//
// A probe's value is kept alive by store_preamble, and its parameter is load_preamble. No driver has a preamble at this
// point, so its passes leave both alone.
#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "compiler/link/check_limits.h"
#include "compiler/nir/analysis/analysis.h"
#include "compiler/spirv/read.h"
#include "mesa/import/direct.h"
#include "tepui_mesa.h"
#include "util/bits.h"
#include "util/events.h"

#include "compiler/nir/nir_builder.h"
#include "compiler/spirv/spirv.h"
#include "vulkan/vulkan_core.h"

namespace tepui::mesa {
namespace {

constexpr std::string_view probe_label = "probes for tepui";

struct DirectModule {
    Module module;
    bool has_aliases = false; // some name is decorated Aliased
};

bool rules_out_direct_way(uint32_t op, uint32_t first_operand) {
    if (op == SpvOpCapability)
        return first_operand == SpvCapabilityRuntimeDescriptorArray || first_operand == SpvCapabilityShaderNonUniform;
    return op == SpvOpTypeImage || op == SpvOpTypeSampler;
}

// It looks only at the declarations, so that most of the modules which must go Mesa's way cost next to nothing.
//
// A driver that trusts the aliasing rules moves a load through a NonWritable name past any store. tepui's reader does
// so only if the name is Restrict too, so the copy says that.
std::optional<DirectModule> copy_module(const tepui_spirv& spirv, const DirectDriver& driver) {
    constexpr size_t header_words = 5;
    const std::span given(static_cast<const uint32_t*>(spirv.code), spirv.bytes / 4);
    DirectModule copy{{.entry = spirv.entry_point}};
    std::vector<uint32_t>& words = copy.module.words;
    size_t copied = 0;
    const auto copy_up_to = [&](size_t end) {
        words.insert(words.end(), given.begin() + ptrdiff_t(std::exchange(copied, end)),
                     given.begin() + ptrdiff_t(end));
    };
    for (size_t at = header_words, size = 0; at + 1 < given.size(); at += size) {
        const uint32_t op = given[at] & 0xffff;
        size = given[at] >> 16;
        if (size == 0 || at + size > given.size() || rules_out_direct_way(op, given[at + 1]))
            break;
        if (op == SpvOpFunction) {
            copy_up_to(given.size());
            return copy;
        }
        if (!(op == SpvOpDecorate && size == 3) && !(op == SpvOpMemberDecorate && size == 4))
            continue;
        const uint32_t decoration = given[at + size - 1];
        copy.has_aliases |= decoration == SpvDecorationAliased;
        if (decoration == SpvDecorationNonWritable && driver.trusts_aliasing_rules) {
            copy_up_to(at + size);
            words.back() = SpvDecorationRestrict;
            copied = at;
        }
    }
    return std::nullopt;
}

void specialize(Module& module, const VkSpecializationInfo& constants) {
    for (const VkSpecializationMapEntry& entry : std::span(constants.pMapEntries, constants.mapEntryCount)) {
        uint64_t bits = 0;
        std::memcpy(&bits, static_cast<const uint8_t*>(constants.pData) + entry.offset,
                    std::min(entry.size, sizeof bits));
        module.specializations.push_back({.id = entry.constantID, .bits = bits});
    }
}

// SPIR-V says that bindings which are not Aliased do not overlap, so such a driver also moves the loads from one that
// the shader merely happens not to write.
void free_loads_of_unwritten_buffers(nir::Shader& shader) {
    const auto binding_of = [&](const nir::Instr& access) {
        const Resource& buffer = shader.interface.resources[access.resource()];
        return std::pair(buffer.set, buffer.binding);
    };
    std::set<std::pair<uint32_t, uint32_t>> written;
    for (const nir::Instr& instr : shader.instrs)
        if (instr.op == nir::Op::store_ssbo || instr.op == nir::Op::atomic_ssbo)
            written.insert(binding_of(instr));
    for (nir::Instr& instr : shader.instrs) {
        if (instr.op != nir::Op::load_ssbo || instr.has_flag(nir::flag::coherent | nir::flag::reorderable) ||
            written.contains(binding_of(instr)))
            continue;
        instr.flags = (instr.flags & ~nir::flag::unclobbered) | nir::flag::reorderable;
        shader.is_simplified = false;
    }
}

class ProbeFinder {
public:
    ProbeFinder(DirectShader& direct, const DirectDriver& driver)
        : direct_(direct), shader_(direct.shader), driver_(driver) {}

    // False if the shader must go Mesa's way after all.
    bool run() {
        const nir::Uses uses = nir::find_uses(shader_);
        for (const nir::InstrId index : shader_.ids())
            if (!shader_[index].has(nir::trait::alu) && !note(shader_[index], uses.components[index]))
                return false;
        uint32_t next = 0;
        for (auto& [probe, slot] : direct_.probes)
            slot = next++;
        return true;
    }

private:
    bool is_uniform(nir::Value value) {
        if (shader_.constant(value))
            return true;
        if (divergent_.empty())
            divergent_ = nir::find_divergence(shader_);
        return divergent_[value.index()] == 0;
    }

    void add(Probe probe) { direct_.probes.try_emplace(probe); }

    bool note(const nir::Instr& instr, unsigned used_components) {
        using enum nir::Op;
        const bool is_atomic = instr.op == atomic_ssbo || instr.op == atomic_global || instr.op == atomic_shared;
        if (is_atomic && driver_.merges_uniform_atomics &&
            is_uniform(shader_.source(instr, instr.info().offset_source)))
            return false;
        // Derivatives need the driver to arrange the invocations in quads.
        if (instr.has(nir::trait::derivative))
            return false;
        if (accesses_buffer(instr))
            return note_descriptor(instr);
        if (!driver_.probed.has(instr.op))
            return true;
        if (instr.op == load_uniform)
            return note_push_constants(instr, used_components);
        for_each_bit(used_components, [&](unsigned component) { add({instr.op, component}); });
        return true;
    }

    bool note_descriptor(const nir::Instr& access) {
        const Probe probe = descriptor_probe(shader_, access);
        add(probe);
        if (probe.part == Probe::at_run_time)
            return driver_.indexes_descriptors && is_uniform(shader_.source(access, 0));
        return probe.part < shader_.interface.resources[probe.resource].array_size;
    }

    // An unrolled loop may name a word past the end. That has no probe, and is undefined.
    bool note_push_constants(const nir::Instr& load, unsigned used_components) {
        const std::optional<uint64_t> offset = shader_.constant(shader_.source(load, 0));
        if (!offset) {
            add({load.op, Probe::at_run_time});
            return is_uniform(shader_.source(load, 0));
        }
        for_each_bit(used_components, [&](unsigned component) {
            const uint64_t first = *offset + component * load.bit_size / 8;
            const uint64_t end = std::min<uint64_t>(first + load.bit_size / 8, shader_.interface.uniform_bytes);
            for (uint64_t byte = first; byte < end; byte += 4)
                add({load.op, uint32_t(byte / 4)});
        });
        return true;
    }

    DirectShader& direct_;
    const nir::Shader& shader_;
    const DirectDriver& driver_;
    std::vector<uint8_t> divergent_; // found when it is first needed
};

nir_def* constant_or_parameter(nir_builder* b, uint32_t part) {
    return part == Probe::at_run_time ? nir_load_preamble(b, 1, 32) : nir_imm_int(b, int(part));
}

// The first word of a buffer. The adapter takes the descriptor from the load.
nir_def* probe_descriptor(nir_builder* b, const Probe& probe, const Resource& buffer, unsigned components) {
    const bool is_storage = probe.op == nir::Op::load_ssbo;
    const unsigned type = is_storage ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
    nir_def* const index = nir_vulkan_resource_index(b, components + 1, 32, constant_or_parameter(b, probe.part));
    nir_intrinsic_set_desc_set(nir_instr_as_intrinsic(index->parent_instr), buffer.set);
    nir_intrinsic_set_binding(nir_instr_as_intrinsic(index->parent_instr), buffer.binding);
    nir_def* const address = nir_load_vulkan_descriptor(b, components + 1, 32, index);
    for (const nir_def* step : {index, address})
        nir_intrinsic_set_desc_type(nir_instr_as_intrinsic(step->parent_instr), type);
    nir_def* const name = nir_trim_vector(b, address, components);
    nir_def* const zero = nir_imm_int(b, 0);
    return is_storage ? nir_load_ssbo(b, 1, 32, name, zero) : nir_load_ubo(b, 1, 32, name, zero);
}

nir_def* build_probe(nir_builder* b, const Probe& probe, const Interface& interface, const DirectDriver& driver) {
    using enum nir::Op;
    switch (probe.op) {
    case load_ubo:
    case load_ssbo: return probe_descriptor(b, probe, interface.resources[probe.resource], driver.buffer_components);
    case load_uniform: {
        const uint32_t offset = probe.part == Probe::at_run_time ? probe.part : 4 * probe.part;
        return nir_load_push_constant(b, 1, 32, constant_or_parameter(b, offset));
    }
    // A driver whose hardware counts from the base of vkCmdDispatchBase() makes the second term 0.
    case load_workgroup_id: {
        nir_def* const number = nir_channel(b, nir_load_workgroup_id(b), probe.part);
        return nir_iadd(b, number, nir_channel(b, nir_load_base_workgroup_id(b, 32), probe.part));
    }
    case load_num_workgroups: return nir_channel(b, nir_load_num_workgroups(b), probe.part);
    case load_local_invocation_id: return nir_channel(b, nir_load_local_invocation_id(b), probe.part);
    case load_local_invocation_index: return nir_load_local_invocation_index(b);
    case load_subgroup_id: return nir_load_subgroup_id(b);
    case load_num_subgroups: return nir_load_num_subgroups(b);
    case load_subgroup_size: return nir_load_subgroup_size(b);
    default: fail(ErrorKind::Internal, "there is no probe for {}", nir::info(probe.op).name);
    }
}

unsigned execution_mode_of(const FloatControls& controls) {
    unsigned mode = 0;
    // Mesa's bits for 16, 32 and 64 follow one another.
    for (unsigned size = 0; size < 3; ++size) {
        const auto bit = [&](uint8_t sizes, unsigned first) { return (sizes & 16 << size) != 0 ? first << size : 0; };
        mode |= bit(controls.keeps_denormals, FLOAT_CONTROLS_DENORM_PRESERVE_FP16) |
                bit(controls.flushes_denormals, FLOAT_CONTROLS_DENORM_FLUSH_TO_ZERO_FP16) |
                bit(controls.rounds_to_zero, FLOAT_CONTROLS_ROUNDING_MODE_RTZ_FP16);
    }
    return mode;
}

// What the driver launches the shader by.
void describe_launch(const nir::Shader& shader, shader_info& info) {
    info.internal = false;
    std::ranges::copy(shader.interface.workgroup_size, info.workgroup_size);
    info.shared_size = shader.interface.shared_bytes;
    info.shared_memory_explicit_layout = true;
    info.float_controls_execution_mode = execution_mode_of(shader.interface.float_controls);
    info.uses_wide_subgroup_intrinsics =
        std::ranges::any_of(shader.instrs, [](const nir::Instr& instr) { return instr.has(nir::trait::subgroup); });
}

nir_shader* build_probe_shader(DirectShader direct, const DirectDriver& driver,
                               const nir_shader_compiler_options* options) {
    nir_builder b = nir_builder_init_simple_shader(MESA_SHADER_COMPUTE, options, nullptr);
    describe_launch(direct.shader, b.shader->info);
    for (const auto& [probe, slot] : direct.probes) {
        nir_def* const value = build_probe(&b, probe, direct.shader.interface, driver);
        nir_intrinsic_set_base(nir_store_preamble(&b, value), int(slot));
    }
    // A shader without tables has no use for this pointer, and frees what it points to along with itself.
    b.shader->constant_data = new (ralloc_size(b.shader, sizeof direct)) DirectShader(std::move(direct));
    ralloc_set_destructor(b.shader->constant_data,
                          [](void* held) { static_cast<DirectShader*>(held)->~DirectShader(); });
    b.shader->info.label = ralloc_strdup(b.shader, probe_label.data());
    return b.shader;
}

} // namespace

DirectShader* direct_shader_of(const nir_shader& source) {
    const bool is_labelled = source.info.label != nullptr && source.info.label == probe_label;
    return is_labelled && source.constant_data_size == 0 ? static_cast<DirectShader*>(source.constant_data) : nullptr;
}

bool is_probe_shader(const nir_shader& source) {
    return direct_shader_of(source) != nullptr;
}

nir_shader* read_directly(const tepui_spirv& spirv, const std::function<DirectDriver()>& describe_driver) noexcept try {
    if (!tepui_is_selected())
        return nullptr;
    const DirectDriver driver = describe_driver();
    std::optional<DirectModule> copy = copy_module(spirv, driver);
    if (!copy)
        return nullptr;
    if (spirv.constants != nullptr)
        specialize(copy->module, *spirv.constants);
    const uint64_t beginning = tepui_compile_begins();
    DirectShader direct{spirv::read(copy->module, driver.tuning), driver.tuning, driver.probed};
    if (direct.shader.stage() != Stage::Compute)
        return nullptr;
    if (driver.trusts_aliasing_rules && !copy->has_aliases)
        free_loads_of_unwritten_buffers(direct.shader);
    nir::optimize(direct.shader, driver.tuning);
    link::check_limits(driver.chip, direct.shader);
    const bool is_taken = ProbeFinder(direct, driver).run();
    // This is tepui's time too, although the back end has not been called yet.
    events::record(events::compile_ns, tepui_compile_begins() - beginning);
    return is_taken ? build_probe_shader(std::move(direct), driver, spirv.nir_options) : nullptr;
} catch (const std::exception&) {
    // If Mesa's way fails too, that says why.
    return nullptr;
}

} // namespace tepui::mesa
