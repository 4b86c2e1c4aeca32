#include "amd/compiler/abi/abi_layout.h"

#include <algorithm>

#include "amd/compiler/abi/driver_values.h"
#include "amd/compiler/abi/lower_abi.h"
#include "amd/compiler/abi/merged_stages.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

using NirOp = nir::Op;
using Descriptor = DescriptorTable::Descriptor;
using EntryKind = TableEntry::Kind;

// In a stage that is not merged, the user SGPRs follow the table's address, and the hardware's own follow them.
constexpr uint32_t first_plain_user_sgpr = 2;

} // namespace

std::optional<Descriptor> descriptor_of(const nir::Shader& shader, const nir::Instr& instr, nir::Values sources) {
    if (instr.has_flag(nir::flag::bindless)) {
        const auto stand_in = uint32_t(shader.constant(sources[0]).value()); // see driver_descriptor()
        return Descriptor{EntryKind(stand_in & 0xff), stand_in >> 8};
    }
    switch (instr.op) {
    case NirOp::load_uniform: return Descriptor{EntryKind::UniformsBuffer};
    case NirOp::load_constant: return Descriptor{EntryKind::ConstantsBuffer};
    case NirOp::load_input: return Descriptor{EntryKind::VertexBuffer, instr.location()};
    case NirOp::load_output: return Descriptor{EntryKind::ColorTarget, instr.location()};
    case NirOp::load_ubo:
    case NirOp::ubo_size:
    case NirOp::load_ssbo:
    case NirOp::store_ssbo:
    case NirOp::ssbo_size:
    case NirOp::atomic_ssbo: return Descriptor{EntryKind::Buffers, instr.resource(), sources[0]};
    default:
        if (instr.has(nir::trait::image | nir::trait::texture))
            return Descriptor{EntryKind::Images, instr.resource(), sources[0]};
        return std::nullopt;
    }
}

// A combined image and sampler has one index for both.
Descriptor sampler_of(const nir::Instr& instr, nir::Values sources) {
    const nir::Value own = sources[nir::tex_source::sampler_index];
    return {EntryKind::Samplers, instr.sampler(),
            own || instr.sampler() != instr.resource() ? own : sources[nir::tex_source::index]};
}

uint32_t system_sgpr_number(const ShaderLaunch& launch, SystemSgpr which, uint32_t buffer) {
    const auto first = uint32_t(first_plain_user_sgpr + launch.user_words.size());
    const auto after_offsets = [&](unsigned buffers) {
        return first + 2 + std::popcount(launch.streamout_buffers & low_mask(buffers));
    };
    switch (which) {
    case SystemSgpr::StreamoutConfig: return first;
    case SystemSgpr::Collision: // after the primitive mask
    case SystemSgpr::StreamoutIndex: return first + 1;
    case SystemSgpr::StreamoutOffset: return after_offsets(buffer);
    default: break;
    }
    // An evaluation shader only runs in the legacy vertex stage for the sake of streamout.
    return launch.hardware_stage == HardwareStage::LegacyVertex ? after_offsets(max_feedback_buffers)
           : launch.hardware_stage == HardwareStage::Hull       ? merged_sgpr::hull_offchip_offset
                                                                : merged_sgpr::offchip_offset;
}

std::optional<uint32_t> AbiLayout::table_word(const nir::Shader& shader, const nir::Instr& instr, nir::Values sources) {
    const Interface& interface = shader.interface;
    switch (instr.op) {
    case NirOp::load_uniform: {
        const std::optional<uint64_t> offset = shader.constant(sources[0]);
        if (!offset || *offset + 4 * instr.components > align_up(interface.uniform_bytes, 16))
            return std::nullopt;
        return table.entry(interface, EntryKind::Uniforms) + *offset / 4;
    }
    case NirOp::load_num_workgroups: return table.entry(interface, EntryKind::Workgroups);
    case NirOp::load_base_vertex: return draw_word(shader, BaseVertex);
    case NirOp::load_base_instance: return draw_word(shader, BaseInstance);
    case NirOp::load_draw_id: return draw_word(shader, DrawId);
    case NirOp::load_driver_constant:
        if (SystemSgpr(instr.kind()) != SystemSgpr::CapturedVertices)
            return std::nullopt;
        return draw_word(shader, CapturedVertices);
    default: return std::nullopt;
    }
}

DrawParameter AbiLayout::base_of(const nir::Instr& instr) const {
    const bool per_instance = instr.op == NirOp::load_input && launch_.is_per_instance(instr.location());
    return per_instance || instr.op == NirOp::load_instance_id ? BaseInstance : BaseVertex;
}

Attribute AbiLayout::attribute_of(const nir::Instr& instr) const {
    using enum Attribute::Kind;
    if (instr.op == NirOp::load_point_coord)
        return {PointCoord};
    if (instr.location() == location::primitive_id)
        return {launch_.hardware_stage == HardwareStage::LegacyVertex ? Flat : PrimitiveId, launch_.parameters};
    if (instr.op == NirOp::load_vertex_input)
        return {PerVertex, instr.location()};
    return {instr.interpolation() == Interpolation::Flat ? Flat : Smooth, instr.location()};
}

// Where each sample is shaded, the sample stands for the centroid too.
std::optional<PixelInput> AbiLayout::barycentrics_of(const nir::Instr& instr) const {
    using enum PixelInput;
    if (instr.op == NirOp::load_point_coord)
        return LinearCenter;
    const bool is_bare = instr.op == NirOp::load_barycentrics;
    if (!is_bare && attribute_of(instr).kind != Attribute::Kind::Smooth)
        return std::nullopt;
    const bool perspective = instr.interpolation() == Interpolation::Smooth;
    const bool at_center = is_bare ? SamplePoint(instr.kind()) == SamplePoint::Center : instr.op == NirOp::load_varying;
    return at_center            ? (perspective ? PerspectiveCenter : LinearCenter)
           : launch_.per_sample ? (perspective ? PerspectiveSample : LinearSample)
                                : (perspective ? PerspectiveCentroid : LinearCentroid);
}

void AbiLayout::note_attribute(const nir::Shader& shader, const nir::Instr& instr) {
    std::vector<Attribute>& attributes = launch_.attributes;
    if (std::find(attributes.begin(), attributes.end(), attribute_of(instr)) == attributes.end())
        attributes.push_back(attribute_of(instr));
    if (const uint32_t limit = chip_.limits.varying_components / 4; attributes.size() > limit)
        chip_.check_limit(attributes.size(), limit, "fragment inputs of four components", shader.place(instr.line));
    if (const std::optional<PixelInput> barycentrics = barycentrics_of(instr))
        enable(*barycentrics);
}

void AbiLayout::note_pixel_uses(const nir::Shader& shader, const nir::Instr& instr, unsigned used_components) {
    switch (instr.op) {
    case NirOp::load_varying:
    case NirOp::load_varying_centroid:
    case NirOp::load_varying_sample:
    case NirOp::load_vertex_input:
    case NirOp::load_point_coord: return note_attribute(shader, instr);
    case NirOp::load_barycentrics: launch_.has_provoking_sgpr = true; return enable(*barycentrics_of(instr));
    case NirOp::load_frag_coord: return for_each_bit(used_components, [&](unsigned i) { enable(position_input(i)); });
    case NirOp::load_front_facing: return enable(PixelInput::FrontFace);
    case NirOp::load_output: enable(PixelInput::FixedPosition); [[fallthrough]];
    case NirOp::load_shading_rate:
    case NirOp::load_sample_id: return enable(PixelInput::Ancillary);
    case NirOp::load_fully_covered: launch_.inner_coverage = true; [[fallthrough]];
    case NirOp::load_sample_mask_in: return enable(PixelInput::SampleCoverage);
    case NirOp::load_driver_constant:
        launch_.has_collision_sgpr |= SystemSgpr(instr.kind()) == SystemSgpr::Collision;
        return;
    default: return;
    }
}

void AbiLayout::note_uses(const nir::Shader& shader, const nir::Instr& instr, unsigned used_components) {
    const nir::Values sources = shader.sources(instr);
    if (const std::optional<uint32_t> word = table_word(shader, instr, sources))
        return for_each_bit(used_components, [&](unsigned i) { table.note_word(*word + i); });
    if (const std::optional<Descriptor> descriptor = descriptor_of(shader, instr, sources))
        table.note_descriptor(shader, *descriptor, instr.op == NirOp::load_ubo && shader.constant(sources[1]));
    if (instr.has(nir::trait::sampler))
        table.note_descriptor(shader, sampler_of(instr, sources));
    switch (instr.op) {
    case NirOp::load_instance_id: return instr.from_zero() ? void() : table.note_word(draw_word(shader, BaseInstance));
    case NirOp::load_input:
    case NirOp::load_vertex_id: return table.note_word(draw_word(shader, base_of(instr)));
    case NirOp::load_workgroup_id:
        return for_each_bit(used_components, [&](unsigned i) { launch_.has_workgroup_id[i] = true; });
    case NirOp::load_local_invocation_id:
        launch_.local_id_components = std::max<uint32_t>(launch_.local_id_components, std::bit_width(used_components));
        return;
    case NirOp::load_subgroup_id:
        launch_.has_group_info = shader.interface.workgroup_invocations() > launch_.wave_size;
        return;
    default: return note_pixel_uses(shader, instr, used_components);
    }
}

// Returns how many there are.
uint32_t AbiLayout::assign_pixel_vgprs() {
    // The hardware needs some barycentrics to be enabled, and perspective ones if the position's w is.
    const bool has_w = (launch_.pixel_inputs >> unsigned(PixelInput::PositionW) & 1) != 0;
    if ((launch_.pixel_inputs & (has_w ? perspective_inputs : barycentric_inputs)) == 0)
        enable(PixelInput::PerspectiveCenter);
    uint32_t next = 0;
    for_each_bit(launch_.pixel_inputs, [&](unsigned input) {
        pixel_vgprs[input] = next;
        next += vgprs_of(PixelInput(input));
    });
    // It also wants the attributes of the primitive after those of its vertices.
    std::vector<Attribute>& attributes = launch_.attributes;
    for (Attribute& attribute : attributes)
        if (attribute.kind == Attribute::Kind::PrimitiveId)
            std::swap(attribute, attributes.back());
    return next;
}

// A merged stage has its system SGPRs at fixed places before the user SGPRs. Other stages have theirs after them.
Arguments AbiLayout::assign_registers(const Interface& interface) {
    const bool compute = interface.stage == Stage::Compute, fragment = interface.stage == Stage::Fragment;
    const bool merged = !compute && !fragment && launch_.hardware_stage != HardwareStage::LegacyVertex;
    const uint32_t first_user_sgpr = merged ? merged_sgpr::first_user : first_plain_user_sgpr;
    table.choose_user_sgprs(first_user_sgpr, compute ? 14 : 30);
    Arguments arguments{.generation = launch_.generation,
                        .wave_size = launch_.wave_size,
                        .workgroup_threads = group_threads(interface, launch_),
                        .scratch_pointer = sgpr(0),
                        .user_sgprs = uint32_t(launch_.user_words.size()),
                        .starts_without_exec = merged,
                        .has_whole_table = true};
    uint32_t next = first_user_sgpr + arguments.user_sgprs;
    if (compute) {
        for (unsigned axis = 0; axis < 3; ++axis)
            if (launch_.has_workgroup_id[axis])
                workgroup_id_sgprs[axis] = next++;
        if (launch_.has_group_info)
            group_info_sgpr = next++;
        arguments.vgprs = traits(launch_.generation).packs_local_ids ? 1 : launch_.local_id_components;
    } else if (fragment) {
        arguments.primitive_mask = sgpr(next++);
        next += launch_.has_collision_sgpr ? 1 : 0;
        if (launch_.has_provoking_sgpr)
            provoking_sgpr = next++;
        arguments.vgprs = assign_pixel_vgprs();
    } else if (!merged && launch_.streamout_buffers != 0) {
        next = system_sgpr_number(launch_, SystemSgpr::OffchipOffset) + (launch_.evaluates ? 1 : 0);
    }
    arguments.scratch_offset = sgpr(merged ? merged_sgpr::scratch_offset : next++);
    arguments.sgprs = next;
    return arguments;
}

} // namespace tepui::rdna
