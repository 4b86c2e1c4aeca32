// Lowers everything that a shader takes from its driver or gives to the next stage to what the hardware has: reads of
// argument registers, scalar loads, accesses through descriptors, and exports. RADV lowers its own ABI to the same
// level before its back end runs, so selection need not know which of the two it follows.
//
// The hardware packs the arguments that are enabled, so no register is known until all uses are. A first walk notes
// them (abi_layout.cpp), and a second rewrites the shader. The pass runs after nir's scheduler, and keeps the order
// that it finds.
#include "amd/compiler/abi/lower_abi.h"

#include <algorithm>
#include <set>

#include "amd/compiler/abi/abi_layout.h"
#include "amd/compiler/abi/driver_values.h"
#include "amd/compiler/abi/merged_stages.h"
#include "amd/compiler/lower.h"
#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

using nir::Value;
using NirOp = nir::Op;
using Descriptor = DescriptorTable::Descriptor;

constexpr uint32_t max_workgroup_count = 65535;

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

// The second walk. What it keeps is copied without simplification, which would cost time and could undo the schedule.
// What it builds is simplified, so that equal reads are shared.
class AbiLowering : public nir::Rewriter {
public:
    AbiLowering(nir::Shader& shader, const nir::Uses& uses, AbiLayout& layout, const ShaderLaunch& launch,
                bool is_multisampled)
        : Rewriter(shader), uses_(uses), layout_(layout), launch_(launch), is_multisampled_(is_multisampled) {}

    // The exports can then be added through the builder.
    nir::Builder& lower(Outputs& outputs) {
        outputs_ = &outputs;
        if (old.ops.has(NirOp::texel_residency))
            for (const nir::Instr& instr : old.instrs)
                if (instr.op == NirOp::texel_residency)
                    sparse_.insert(old.scalar(old.source(instr, 0)).index());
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
        index_ = index;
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
    Value vertex_argument(uint32_t which) { return vector_argument(first_vertex_vgpr(launch_.hardware_stage) + which); }
    Value ancillary(unsigned first_bit, unsigned width) {
        return bit_field_of(b, pixel_input(PixelInput::Ancillary), first_bit, width);
    }

    // The hardware counts vertices and instances from 0, and the shader adds their base.
    Value vertex_or_instance(const nir::Instr& instr) {
        const DrawParameter parameter = layout_.base_of(instr);
        const Value base = layout_.table.read_word(b, layout_.draw_word(b.shader(), parameter));
        return b.iadd(base,
                      vertex_argument(parameter == BaseInstance ? vertex_vgpr::instance_id : vertex_vgpr::vertex_id));
    }

    // A vertex buffer is read like a texel buffer, from its first channel up to the last that is needed.
    Value fetch_attribute(const nir::Instr& instr, Value descriptor) {
        nir::TexSources sources{descriptor};
        sources[nir::tex_source::coord] = vertex_or_instance(instr);
        const Value texel = b.texture(NirOp::tex_fetch, instr.component() + std::bit_width(used_), sources, buffer_kind,
                                      0, 0, nir::flag::bindless);
        return each_used(instr, [&](unsigned i) { return texel.channel(instr.component() + i); });
    }

    // `vertex` is the constant of a load_vertex_input.
    Value interpolate(const nir::Instr& instr, uint32_t vertex = 0) {
        const std::vector<Attribute>& attributes = launch_.attributes;
        const auto found = std::find(attributes.begin(), attributes.end(), layout_.attribute_of(instr));
        const std::optional<PixelInput> barycentrics = layout_.barycentrics_of(instr);
        return b.load_interpolated(instr.components, 32, barycentrics ? pixel_input(*barycentrics) : Value(),
                                   found - attributes.begin(), instr.component(), vertex);
    }

    // The hardware may rotate a triangle's vertices. An SGPR says by how many, in two bits for each quad.
    Value barycentrics(const nir::Instr& instr) {
        const Value given = pixel_input(*layout_.barycentrics_of(instr)), i = given.channel(0), j = given.channel(1);
        const Value rest = b.fsub(b.fsub(b.f32(1), i), j);
        const Value rotations = b.load_scalar_argument(1, 32, layout_.provoking_sgpr);
        const Value lane = b.load_subgroup_invocation(), doubled = b.ushr(lane, b.u32(1));
        const Value shifted = b.ushr(rotations, b.iand(doubled, b.u32(30))), rotation = b.iand(shifted, b.u32(3));
        const Value once = b.ieq(rotation, b.u32(1)), twice = b.ieq(rotation, b.u32(2));
        const Value at_most_once = b.bcsel(once, b.vec({j, rest}), given);
        return b.bcsel(twice, b.vec({rest, i}), at_most_once);
    }

    // The target is bound as an image, and read at the pixel's own place.
    Value fetch_framebuffer(const nir::Instr& instr, Value descriptor) {
        const Value position = pixel_input(PixelInput::FixedPosition);
        nir::TexSources sources{descriptor};
        sources[nir::tex_source::coord] =
            b.vec({bit_field_of(b, position, 0, 16), bit_field_of(b, position, 16, 16), ancillary(16, 13)});
        sources[nir::tex_source::lod] = launch_.per_sample ? ancillary(8, 4) : Value();
        const Value texel =
            b.texture(is_multisampled_ ? NirOp::tex_fetch_sample : NirOp::tex_fetch, 4, sources,
                      image_kind(is_multisampled_ ? Dim2DMsaaArray : Dim2DArray), 0, 0, nir::flag::bindless);
        return texel.channels(instr.component(), instr.components);
    }

    uint32_t describe_image(const nir::Instr& instr, nir::Values sources) const {
        const Resource& resource = b.shader().interface.resources[instr.resource()];
        const bool has_level = (instr.op == NirOp::image_load || instr.op == NirOp::image_store) &&
                               !resource.multisampled && sources[2] && b.shader().constant(sources[2]) != 0U;
        return image_dim(resource, instr) | (has_level ? uint32_t{ImageHasLevel} : 0) |
               (instr.op == NirOp::tex_gather_bias ? uint32_t{ImageGathers} : 0) |
               (sparse_.contains(index_) ? uint32_t{ImageSparse} : 0);
    }

    Value access_through(Value descriptor, const nir::Instr& instr, nir::Values given) {
        if (instr.op == NirOp::load_input)
            return fetch_attribute(instr, descriptor);
        if (instr.op == NirOp::load_output)
            return fetch_framebuffer(instr, descriptor);
        if (instr.op == NirOp::load_uniform || instr.op == NirOp::load_constant)
            return b.load_ubo(instr.components, instr.bit_size, descriptor, given[0], 0, nir::flag::bindless);
        nir::TexSources sources;
        std::copy(given.begin(), given.end(), sources.begin());
        sources[0] = descriptor;
        if (instr.has(nir::trait::sampler))
            sources[nir::tex_source::sampler_index] = layout_.table.read_descriptor(b, sampler_of(instr, given));
        nir::Instr access = instr;
        // The off-chip ring is used again by other compute units, so no cache may serve it. Marking it any earlier
        // would keep its accesses from being merged.
        if (instr.has_flag(nir::flag::bindless)) {
            access.flags |= instr.op == NirOp::load_ssbo || instr.op == NirOp::store_ssbo ? nir::flag::coherent : 0;
            return b.copy(access, nir::Values(sources.data(), given.size()));
        }
        access.flags |= nir::flag::bindless;
        access.imm[0] = instr.has(nir::trait::image | nir::trait::texture) ? describe_image(instr, given) : 0;
        access.op = instr.op == NirOp::tex_gather_bias ? NirOp::tex_bias : instr.op;
        access.imm[1] = 0; // the sampler's row
        return b.copy(access, nir::Values(sources.data(), given.size()));
    }

    std::optional<Value> lower_intrinsic(const nir::Instr& instr, nir::Values sources) {
        if (const std::optional<uint32_t> word = layout_.table_word(b.shader(), instr, sources)) {
            const uint32_t maximum = instr.op == NirOp::load_num_workgroups ? max_workgroup_count : 0;
            return each_used(instr, [&](unsigned i) { return layout_.table.read_word(b, *word + i, maximum); });
        }
        if (const std::optional<Descriptor> descriptor = descriptor_of(b.shader(), instr, sources))
            return access_through(layout_.table.read_descriptor(b, *descriptor), instr, sources);
        if (instr.op == NirOp::load_vertex_input)
            return interpolate(instr, uint32_t(b.shader().constant(sources[0]).value()));
        if (instr.op != NirOp::store_output)
            return lower_system_value(instr);
        b.note_stored(sources[0]);
        OutputChannels& channels = (*outputs_)[instr.location()];
        for (unsigned i = 0; i < sources[0].components(); ++i)
            if (const Value part = b.shader().scalar(sources[0], i); b.shader().def(part).op != NirOp::undef)
                channels[instr.component() + i] = part;
        return Value();
    }

    Value local_id(unsigned axis) {
        const Interface& interface = b.shader().interface;
        const uint32_t highest = interface.workgroup_size[axis] - 1;
        if (!traits(launch_.generation).packs_local_ids)
            return vector_argument(axis, highest);
        if (axis == 0 && interface.workgroup_invocations() == highest + 1)
            return vector_argument(0, highest);
        return bit_field_of(b, vector_argument(0), 10 * axis, std::bit_width(highest | 1));
    }

    Value wave_index() {
        if (b.shader().stage() != Stage::Compute)
            return primitive_wave_index(b);
        if (!launch_.has_group_info)
            return b.u32(0);
        return bit_field_of(b, b.load_scalar_argument(1, 32, layout_.group_info_sgpr), 20, 5);
    }

    Value primitive_id() {
        switch (b.shader().stage()) {
        case Stage::TessControl: return vector_argument(hull_vgpr::patch_id);
        case Stage::TessEvaluation: return vertex_argument(vertex_vgpr::patch_id);
        default: return vector_argument(primitive_vgpr::primitive_id);
        }
    }

    Value invocation_id() {
        if (b.shader().stage() == Stage::TessControl)
            return bit_field_of(b, vector_argument(hull_vgpr::place), 8, 5);
        const Value with_edge_flags = vector_argument(primitive_vgpr::invocation);
        return b.iand(with_edge_flags, b.u32(0x7f));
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
            return instr.from_zero() ? vertex_argument(vertex_vgpr::instance_id) : vertex_or_instance(instr);
        case NirOp::load_primitive_id: return primitive_id();
        case NirOp::load_invocation_id: return invocation_id();
        case NirOp::load_tess_coord:
            return each_used(instr, [&](unsigned i) { return vertex_argument(vertex_vgpr::tess_coord + i); });
        case NirOp::load_driver_constant:
            return b.load_scalar_argument(1, 32, system_sgpr_number(launch_, SystemSgpr(instr.kind()), instr.slot()));
        case NirOp::load_local_invocation_id: return each_used(instr, [&](unsigned i) { return local_id(i); });
        case NirOp::load_workgroup_id:
            return each_used(instr, [&](unsigned i) {
                return b.load_scalar_argument(1, 32, layout_.workgroup_id_sgprs[i], max_workgroup_count);
            });
        default: return lower_pixel_value(instr);
        }
    }

    std::optional<Value> lower_pixel_value(const nir::Instr& instr) {
        switch (instr.op) {
        case NirOp::load_barycentrics: return barycentrics(instr);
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
        case NirOp::load_sample_id: return ancillary(8, 4);
        case NirOp::load_sample_mask_in: return pixel_input(PixelInput::SampleCoverage);
        case NirOp::load_fully_covered: {
            const Value inner_coverage = pixel_input(PixelInput::SampleCoverage);
            return b.ine(inner_coverage, b.u32(0));
        }
        // The width and the height each have two bits, which are 1 for two pixels. SPIR-V has the height first.
        case NirOp::load_shading_rate: {
            const Value width = ancillary(2, 2), height = ancillary(4, 2);
            return b.ior(height, b.ishl(width, b.u32(2)));
        }
        default: return std::nullopt;
        }
    }

    const nir::Uses& uses_;
    AbiLayout& layout_;
    const ShaderLaunch& launch_;
    bool is_multisampled_;
    Outputs* outputs_ = nullptr;
    std::set<uint32_t> sparse_; // the accesses whose status is asked for
    nir::InstrId index_; // the instruction at hand
    unsigned used_ = 0; // a mask of its components that are read
};

} // namespace

uint32_t group_threads(const Interface& interface, const ShaderLaunch& launch) {
    return std::max(
        {interface.workgroup_invocations(), launch.max_vertices, launch.max_primitives * launch.amplification});
}

Arguments lower_abi(std::span<nir::Shader> parts, const Chip& chip, const VariantKey& key, ShaderLaunch& launch) {
    const Stage stage = parts.back().stage();
    const bool exports_vertices =
        stage != Stage::Compute && stage != Stage::Fragment &&
        (launch.hardware_stage == HardwareStage::Primitive || launch.hardware_stage == HardwareStage::LegacyVertex);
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
        AbiLowering lowering(parts[i], uses[i], layout, launch, key.multisampled);
        nir::Builder& b = lowering.lower(outputs);
        if (stage == Stage::Fragment)
            export_fragment(b, outputs, key, launch);
        else if (exports_vertices && i + 1 == parts.size())
            export_vertex(b, outputs, chip, launch);
    }
    return arguments;
}

} // namespace tepui::rdna
