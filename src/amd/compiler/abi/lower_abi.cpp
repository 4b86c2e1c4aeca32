// Lowers everything that a shader takes from its driver or gives to the next stage to what the hardware has: reads of
// argument registers, scalar loads, accesses through descriptors, and exports. RADV lowers its own ABI to the same
// level before its back end runs, so selection need not know which of the two it follows.
//
// The hardware packs the arguments that are enabled, so no register is known until all uses are. A first walk notes
// them, and a second rewrites the shader. The pass runs after nir's scheduler, and keeps the order that it finds.
#include "amd/compiler/abi/lower_abi.h"

#include <algorithm>

#include "amd/compiler/abi/descriptor_table.h"
#include "amd/compiler/abi/primitive_shader.h"
#include "amd/isa/pixel_inputs.h"
#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

using nir::Value;
using NirOp = nir::Op;
using Descriptor = DescriptorTable::Descriptor;
using EntryKind = TableEntry::Kind;

constexpr uint32_t max_workgroup_count = 65535;
// The words of EntryKind::DrawParameters.
enum DrawParameter : uint8_t { BaseVertex, BaseInstance, DrawId };

// The buffer or image descriptor that an instruction goes through, if it has one.
std::optional<Descriptor> descriptor_of(const nir::Instr& instr, nir::Values sources) {
    switch (instr.op) {
    case NirOp::load_uniform: return Descriptor{EntryKind::UniformsBuffer};
    case NirOp::load_constant: return Descriptor{EntryKind::ConstantsBuffer};
    case NirOp::load_input: return Descriptor{EntryKind::VertexBuffer, instr.location()};
    case NirOp::load_ubo:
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
    const Value own = sources[nir::tex_source::sampler_index];
    return {EntryKind::Samplers, instr.sampler(),
            own || instr.sampler() != instr.resource() ? own : sources[nir::tex_source::index]};
}

// Only a sampler knows cubes. For a fetch or a storage access their faces are layers.
uint32_t image_dim(const Resource& resource, const nir::Instr& instr) {
    using Shape = tepui::ImageDim;
    if (resource.multisampled)
        return image_kind(resource.arrayed ? Dim2DMsaaArray : Dim2DMsaa);
    switch (resource.dim) {
    case Shape::Buffer: return buffer_kind;
    case Shape::Rect: return image_kind(Dim2D, ImageUnnormalized);
    case Shape::D1: return image_kind(resource.arrayed ? Dim1DArray : Dim1D);
    case Shape::D3: return image_kind(Dim3D);
    case Shape::Cube:
        return image_kind(
            instr.has(nir::trait::sampler | nir::trait::query) || instr.op == NirOp::image_size ? DimCube : Dim2DArray);
    default: return image_kind(resource.arrayed ? Dim2DArray : Dim2D);
    }
}

PixelInput position_input(unsigned component) {
    using enum PixelInput;
    return std::array{PositionX, PositionY, PositionZ, PositionW}[component];
}

// What the first walk finds, and where it all lies.
class AbiLayout {
public:
    AbiLayout(const Chip& chip, ShaderLaunch& launch) : table(chip, launch), chip_(chip), launch_(launch) {}

    void note_uses(const nir::Shader& shader, const nir::Instr& instr, unsigned used_components);
    Arguments assign_registers(const Interface& interface);

    // The word of the table that holds an instruction's first component, if it lies there.
    std::optional<uint32_t> table_word(const nir::Shader& shader, const nir::Instr& instr, nir::Values sources) {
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
        default: return std::nullopt;
        }
    }
    uint32_t draw_word(const nir::Shader& shader, DrawParameter parameter) {
        return table.entry(shader.interface, EntryKind::DrawParameters) + parameter;
    }
    // The base of a vertex's or an instance's number, or of the one that indexes an attribute.
    DrawParameter base_of(const nir::Instr& instr) const {
        const bool per_instance = instr.op == NirOp::load_input && launch_.is_per_instance(instr.location());
        return per_instance || instr.op == NirOp::load_instance_id ? BaseInstance : BaseVertex;
    }

    Attribute attribute_of(const nir::Instr& instr) const {
        using enum Attribute::Kind;
        if (instr.op == NirOp::load_point_coord)
            return {PointCoord};
        if (instr.location() == location::primitive_id)
            return {PrimitiveId, launch_.parameters};
        return {instr.interpolation() == Interpolation::Flat ? Flat : Smooth, instr.location()};
    }
    // Where each sample is shaded, the sample stands for the centroid too.
    std::optional<PixelInput> barycentrics_of(const nir::Instr& instr) const {
        using enum PixelInput;
        if (instr.op == NirOp::load_point_coord)
            return LinearCenter;
        if (attribute_of(instr).kind != Attribute::Kind::Smooth)
            return std::nullopt;
        const bool perspective = instr.interpolation() == Interpolation::Smooth;
        return instr.op == NirOp::load_varying ? (perspective ? PerspectiveCenter : LinearCenter)
               : launch_.per_sample            ? (perspective ? PerspectiveSample : LinearSample)
                                               : (perspective ? PerspectiveCentroid : LinearCentroid);
    }

    DescriptorTable table;
    std::array<uint32_t, 3> workgroup_id_sgprs{};
    uint32_t group_info_sgpr = 0;
    std::array<uint32_t, pixel_input_count> pixel_vgprs{};

private:
    void enable(PixelInput input) { launch_.pixel_inputs |= 1 << unsigned(input); }
    void note_attribute(const nir::Shader& shader, const nir::Instr& instr);
    uint32_t assign_pixel_vgprs();

    const Chip& chip_;
    ShaderLaunch& launch_;
};

void AbiLayout::note_attribute(const nir::Shader& shader, const nir::Instr& instr) {
    std::vector<Attribute>& attributes = launch_.attributes;
    if (std::find(attributes.begin(), attributes.end(), attribute_of(instr)) == attributes.end())
        attributes.push_back(attribute_of(instr));
    if (const uint32_t limit = chip_.limits.varying_components / 4; attributes.size() > limit)
        chip_.check_limit(attributes.size(), limit, "fragment inputs of four components", shader.place(instr.line));
    if (const std::optional<PixelInput> barycentrics = barycentrics_of(instr))
        enable(*barycentrics);
}

void AbiLayout::note_uses(const nir::Shader& shader, const nir::Instr& instr, unsigned used_components) {
    const nir::Values sources = shader.sources(instr);
    if (const std::optional<uint32_t> word = table_word(shader, instr, sources))
        return for_each_bit(used_components, [&](unsigned i) { table.note_word(*word + i); });
    if (const std::optional<Descriptor> descriptor = descriptor_of(instr, sources))
        table.note_descriptor(shader, *descriptor, instr.op == NirOp::load_ubo && shader.constant(sources[1]));
    if (instr.has(nir::trait::sampler))
        table.note_descriptor(shader, sampler_of(instr, sources));
    switch (instr.op) {
    case NirOp::load_instance_id: return instr.from_zero() ? void() : table.note_word(draw_word(shader, BaseInstance));
    case NirOp::load_input:
    case NirOp::load_vertex_id: return table.note_word(draw_word(shader, base_of(instr)));
    case NirOp::load_varying:
    case NirOp::load_varying_centroid:
    case NirOp::load_varying_sample:
    case NirOp::load_point_coord: return note_attribute(shader, instr);
    case NirOp::load_frag_coord: return for_each_bit(used_components, [&](unsigned i) { enable(position_input(i)); });
    case NirOp::load_front_facing: return enable(PixelInput::FrontFace);
    case NirOp::load_sample_id: return enable(PixelInput::Ancillary);
    case NirOp::load_sample_mask_in:
        if (launch_.per_sample)
            enable(PixelInput::Ancillary);
        return enable(PixelInput::SampleCoverage);
    case NirOp::load_workgroup_id:
        return for_each_bit(used_components, [&](unsigned i) { launch_.has_workgroup_id[i] = true; });
    case NirOp::load_local_invocation_id:
        launch_.local_id_components = std::max<uint32_t>(launch_.local_id_components, std::bit_width(used_components));
        return;
    case NirOp::load_subgroup_id:
        launch_.has_group_info = shader.interface.workgroup_invocations() > launch_.wave_size;
        return;
    default: return;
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

// A primitive shader has its system SGPRs at fixed places before the user SGPRs. Other stages have theirs after them.
Arguments AbiLayout::assign_registers(const Interface& interface) {
    const bool compute = interface.stage == Stage::Compute, fragment = interface.stage == Stage::Fragment;
    const uint32_t first_user_sgpr = compute || fragment ? 2 : primitive_sgpr::first_user;
    table.choose_user_sgprs(first_user_sgpr, compute ? 14 : 30);
    Arguments arguments{.wave_size = launch_.wave_size,
                        .workgroup_threads = group_threads(interface, launch_),
                        .scratch_pointer = sgpr(0),
                        .user_sgprs = uint32_t(launch_.user_words.size()),
                        .starts_without_exec = !compute && !fragment,
                        .has_whole_table = true};
    uint32_t next = first_user_sgpr + arguments.user_sgprs;
    if (compute) {
        for (unsigned axis = 0; axis < 3; ++axis)
            if (launch_.has_workgroup_id[axis])
                workgroup_id_sgprs[axis] = next++;
        if (launch_.has_group_info)
            group_info_sgpr = next++;
        arguments.vgprs = launch_.local_id_components;
    } else if (fragment) {
        arguments.primitive_mask = sgpr(next++);
        arguments.vgprs = assign_pixel_vgprs();
    }
    arguments.scratch_offset = sgpr(compute || fragment ? next++ : primitive_sgpr::scratch_offset);
    arguments.sgprs = next;
    return arguments;
}

// The second walk. What it keeps is copied without simplification, which would cost time and could undo the schedule.
// What it builds is simplified, so that equal reads are shared.
class AbiLowering : public nir::Rewriter {
public:
    AbiLowering(nir::Shader& shader, const nir::Uses& uses, AbiLayout& layout, const ShaderLaunch& launch)
        : Rewriter(shader), uses_(uses), layout_(layout), launch_(launch) {}

    // The exports can then be added through the builder.
    nir::Builder& lower(Outputs& outputs) {
        outputs_ = &outputs;
        simplify(false);
        run();
        simplify(true);
        return b;
    }

private:
    void simplify(bool on) { b.shader().form.simplify = on; }

    void visit(nir::InstrId index, const nir::Instr& instr) override {
        const nir::Values sources = translate_sources(instr);
        if (instr.has(nir::trait::alu))
            return map(index, b.copy(instr, sources));
        used_ = uses_.components[index];
        simplify(true);
        const std::optional<Value> lowered = lower_intrinsic(instr, sources);
        simplify(false);
        map(index, lowered ? *lowered : b.copy(instr, sources));
    }

    // Reading an unused component could name an argument that is not enabled.
    Value each_used(const nir::Instr& instr, const auto& make) {
        std::array<Value, 4> parts;
        for (unsigned i = 0; i < instr.components; ++i)
            parts[i] = used_ >> i & 1 ? make(i) : b.undef(1, 32);
        return b.vec(nir::Values(parts.data(), instr.components));
    }

    Value vector_argument(uint32_t index, uint32_t maximum = 0) {
        return b.load_vector_argument(1, 32, index, maximum);
    }
    Value pixel_input(PixelInput input) {
        return b.load_vector_argument(vgprs_of(input), 32, layout_.pixel_vgprs[unsigned(input)], 0);
    }
    Value sample_id() {
        const Value ancillary = pixel_input(PixelInput::Ancillary), first_bit = b.u32(8);
        return b.bitfield_uextract(ancillary, first_bit, b.u32(4));
    }

    // The hardware counts vertices and instances from 0, and the shader adds their base.
    Value vertex_or_instance(const nir::Instr& instr) {
        const DrawParameter parameter = layout_.base_of(instr);
        const Value base = layout_.table.read_word(b, layout_.draw_word(b.shader(), parameter));
        return b.iadd(
            base, vector_argument(parameter == BaseInstance ? primitive_vgpr::instance_id : primitive_vgpr::vertex_id));
    }

    // A vertex buffer is read like a texel buffer, from its first channel up to the last that is needed.
    Value fetch_attribute(const nir::Instr& instr, Value descriptor) {
        nir::TexSources sources{descriptor};
        sources[nir::tex_source::coord] = vertex_or_instance(instr);
        const Value texel = b.texture(NirOp::tex_fetch, instr.component() + std::bit_width(used_), sources, buffer_kind,
                                      0, 0, nir::flag::bindless);
        return each_used(instr, [&](unsigned i) { return texel.channel(instr.component() + i); });
    }

    Value interpolate(const nir::Instr& instr) {
        const std::vector<Attribute>& attributes = launch_.attributes;
        const auto found = std::find(attributes.begin(), attributes.end(), layout_.attribute_of(instr));
        const std::optional<PixelInput> barycentrics = layout_.barycentrics_of(instr);
        return b.load_interpolated(instr.components, 32, barycentrics ? pixel_input(*barycentrics) : Value(),
                                   found - attributes.begin(), instr.component());
    }

    Value access_through(Value descriptor, const nir::Instr& instr, nir::Values given) {
        if (instr.op == NirOp::load_input)
            return fetch_attribute(instr, descriptor);
        if (instr.op == NirOp::load_uniform || instr.op == NirOp::load_constant)
            return b.load_ubo(instr.components, instr.bit_size, descriptor, given[0], 0, nir::flag::bindless);
        nir::TexSources sources;
        std::copy(given.begin(), given.end(), sources.begin());
        sources[0] = descriptor;
        if (instr.has(nir::trait::sampler))
            sources[nir::tex_source::sampler_index] = layout_.table.read_descriptor(b, sampler_of(instr, given));
        nir::Instr access = instr;
        access.flags |= nir::flag::bindless;
        access.imm[0] = instr.has(nir::trait::image | nir::trait::texture)
                            ? image_dim(b.shader().interface.resources[instr.resource()], instr)
                            : 0;
        access.imm[1] = 0; // the sampler's row
        return b.copy(access, nir::Values(sources.data(), given.size()));
    }

    std::optional<Value> lower_intrinsic(const nir::Instr& instr, nir::Values sources) {
        if (const std::optional<uint32_t> word = layout_.table_word(b.shader(), instr, sources)) {
            const uint32_t maximum = instr.op == NirOp::load_num_workgroups ? max_workgroup_count : 0;
            return each_used(instr, [&](unsigned i) { return layout_.table.read_word(b, *word + i, maximum); });
        }
        if (const std::optional<Descriptor> descriptor = descriptor_of(instr, sources))
            return access_through(layout_.table.read_descriptor(b, *descriptor), instr, sources);
        if (instr.op != NirOp::store_output)
            return lower_system_value(instr);
        OutputChannels& channels = (*outputs_)[instr.location()];
        for (unsigned i = 0; i < sources[0].components(); ++i)
            if (const Value part = b.shader().scalar(sources[0], i); b.shader().def(part).op != NirOp::undef)
                channels[instr.component() + i] = part;
        return Value();
    }

    Value wave_index() {
        if (b.shader().stage() != Stage::Compute)
            return primitive_wave_index(b);
        if (!launch_.has_group_info)
            return b.u32(0);
        const Value info = b.load_scalar_argument(1, 32, layout_.group_info_sgpr), first_bit = b.u32(20);
        return b.bitfield_uextract(info, first_bit, b.u32(5));
    }

    std::optional<Value> lower_system_value(const nir::Instr& instr) {
        switch (instr.op) {
        case NirOp::load_subgroup_id: return wave_index();
        case NirOp::load_local_invocation_index: return primitive_thread_index(b, launch_.wave_size);
        case NirOp::load_subgroup_size: return b.u32(launch_.wave_size);
        case NirOp::load_num_subgroups:
            return b.u32(divide_up(b.shader().interface.workgroup_invocations(), launch_.wave_size));
        case NirOp::load_vertex_id: return vertex_or_instance(instr);
        case NirOp::load_instance_id:
            return instr.from_zero() ? vector_argument(primitive_vgpr::instance_id) : vertex_or_instance(instr);
        case NirOp::load_primitive_id: return vector_argument(primitive_vgpr::primitive_id);
        case NirOp::load_invocation_id: {
            const Value with_edge_flags = vector_argument(primitive_vgpr::invocation);
            return b.iand(with_edge_flags, b.u32(0x7f));
        }
        case NirOp::load_varying:
        case NirOp::load_varying_centroid:
        case NirOp::load_varying_sample:
        case NirOp::load_point_coord: return interpolate(instr);
        case NirOp::load_frag_coord:
            return each_used(instr, [&](unsigned i) {
                const Value position = pixel_input(position_input(i));
                return i == 3 ? b.frcp(position) : position;
            });
        case NirOp::load_front_facing: {
            const Value sign = pixel_input(PixelInput::FrontFace);
            return b.flt(b.f32(0), sign);
        }
        case NirOp::load_sample_id: return sample_id();
        case NirOp::load_sample_mask_in: {
            // The hardware gives the whole pixel's coverage, even to a wave that shades one sample.
            const Value coverage = pixel_input(PixelInput::SampleCoverage), one = b.u32(1);
            return launch_.per_sample ? b.iand(coverage, b.ishl(one, sample_id())) : coverage;
        }
        case NirOp::load_local_invocation_id:
            return each_used(
                instr, [&](unsigned i) { return vector_argument(i, b.shader().interface.workgroup_size[i] - 1); });
        case NirOp::load_workgroup_id:
            return each_used(instr, [&](unsigned i) {
                return b.load_scalar_argument(1, 32, layout_.workgroup_id_sgprs[i], max_workgroup_count);
            });
        default: return std::nullopt;
        }
    }

    const nir::Uses& uses_;
    AbiLayout& layout_;
    const ShaderLaunch& launch_;
    Outputs* outputs_ = nullptr;
    unsigned used_ = 0; // a mask of the components that are read of the instruction at hand
};

} // namespace

ShaderLaunch begin_launch(const nir::Shader& shader, const nir::Shader* next, const VariantKey& key, uint32_t wave_size,
                          uint32_t parameters) {
    ShaderLaunch launch{.wave_size = wave_size, .lds_bytes = shader.interface.shared_bytes};
    if (shader.stage() == Stage::Vertex) {
        // A subgroup is one wave. It passes the primitive's id on, whereas a geometry shader's is an ordinary varying.
        launch.max_vertices = launch.max_primitives = wave_size;
        launch.exports_primitive_id =
            next && std::ranges::any_of(next->instrs, [](const nir::Instr& instr) {
                return instr.op == NirOp::load_varying && instr.location() == location::primitive_id;
            });
    } else if (shader.stage() == Stage::Geometry) {
        launch.first_vertex_provokes = key.first_vertex_provokes;
    } else if (shader.stage() == Stage::Fragment) {
        launch.parameters = parameters;
        launch.per_sample =
            key.sample_shading || has_sample_inputs(shader.interface) || shader.ops.has(NirOp::load_sample_id);
    }
    return launch;
}

uint32_t group_threads(const Interface& interface, const ShaderLaunch& launch) {
    return std::max(
        {interface.workgroup_invocations(), launch.max_vertices, launch.max_primitives * launch.amplification});
}

Arguments lower_abi(std::span<nir::Shader> parts, const Chip& chip, const VariantKey& key, ShaderLaunch& launch) {
    const Stage stage = parts.back().stage();
    const bool primitive_shader = stage == Stage::Vertex || stage == Stage::Geometry;
    launch.instance_attributes = primitive_shader ? key.instance_attributes : 0;
    AbiLayout layout(chip, launch);
    std::vector<nir::Uses> uses;
    for (const nir::Shader& part : parts) {
        const std::vector<uint8_t>& used = uses.emplace_back(nir::find_uses(part)).components;
        for (const nir::InstrId index : part.ids())
            if (!part[index].has(nir::trait::alu))
                layout.note_uses(part, part[index], used[index]);
    }
    const Arguments arguments = layout.assign_registers(parts.back().interface);

    for (size_t i = 0; i < parts.size(); ++i) {
        Outputs outputs;
        AbiLowering lowering(parts[i], uses[i], layout, launch);
        nir::Builder& b = lowering.lower(outputs);
        if (stage == Stage::Fragment)
            export_fragment(b, outputs, key, launch);
        else if (primitive_shader && i + 1 == parts.size())
            export_vertex(b, outputs, chip, launch);
    }
    return arguments;
}

} // namespace tepui::rdna
