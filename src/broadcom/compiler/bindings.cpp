// The binding pass, which asks the BindingAbi for each word that a shader needs. bindings.h says what it leaves.
//
// The pass runs after everything that needs to know which resource an access belongs to, and after accesses have been
// merged into vectors. It copies the shader once, for both of its variants.
#include "broadcom/compiler/bindings.h"

#include <algorithm>

#include "broadcom/compiler/lower.h"
#include "compiler/nir/form/rewriter.h"

namespace tepui::v3d {
namespace {

using Kind = UniformKind;

class BindingLowering {
public:
    BindingLowering(nir::Builder& b, const CompileContext& context, const nir::Instr& instr, nir::Values sources)
        : b(b), device_(context.device), abi_(context.abi), instr_(instr), source_count_(sources.size()) {
        std::copy(sources.begin(), sources.end(), sources_.begin());
    }

    nir::Value lower() {
        using nir::Op;
        switch (instr_.op) {
        case Op::load_base_vertex: return global(Kind::DrawParameter, 0);
        case Op::load_base_instance: return base_instance();
        case Op::load_draw_id: return global(Kind::DrawParameter, 2);
        case Op::load_instance_id:
            if (instr_.from_zero() != 0)
                return b.copy(instr_, {});
            return add_base([&](unsigned) { return base_instance(); });
        case Op::load_workgroup_id: return add_base([&](unsigned i) { return global(Kind::WorkgroupBase, i); });
        case Op::load_num_workgroups: return gather([&](unsigned i) { return global(Kind::WorkgroupCount, i); });
        case Op::load_constant: return load_from(Kind::ConstantDataAddress);
        case Op::load_uniform:
            // At a known offset, the driver copies the uniform's own words into the stream.
            if (const std::optional<uint64_t> offset = b.shader().constant(sources_[0]))
                return gather([&](unsigned i) { return global(Kind::BufferWord, uint32_t(*offset) + 4 * i); });
            return load_from(Kind::DefaultBlockAddress);
        case Op::load_ubo:
            if (const std::optional<uint64_t> offset = b.shader().constant(sources_[1]); offset && is_inline(*offset))
                return gather([&](unsigned i) { return inline_word(*offset + uint64_t{4} * i).value().load(b); });
            break;
        case Op::ubo_size:
        case Op::ssbo_size: return of_resource(Kind::BufferSize);
        case Op::tex_levels: return of_resource(Kind::TextureLevels);
        case Op::image_samples:
        case Op::tex_samples: return of_resource(Kind::TextureSamples);
        case Op::image_format: return of_resource(Kind::TexelFormat, instr_.component());
        case Op::tex_size:
        case Op::image_size: {
            // The components are the axes and then the layers, which the driver gives as the fourth.
            const unsigned axes = resource().dim == ImageDim::Cube ? 2 : resource().axes();
            return gather([&](unsigned i) { return of_resource(Kind::TextureSize, i < axes ? i : 3); });
        }
        default: break;
        }
        if (instr_.has(nir::trait::texture))
            return device_.has_named_tmu_registers ? lower_lookup() : lower_ordered_lookup();
        if (instr_.has(nir::trait::image))
            return bind(of_resource(Kind::TextureState), shape(false));
        return bind(of_resource(Kind::BufferAddress), 0);
    }

private:
    const Resource& resource() const { return b.shader().interface.resources[instr_.resource()]; }

    nir::Value global(Kind kind, uint32_t data = 0) { return abi_.global_word(kind, data).load(b); }
    nir::Value base_instance() {
        return abi_.fetches_base_instance() ? b.load_base_instance() : global(Kind::DrawParameter, 1);
    }

    Uniform descriptor(Kind kind, uint32_t row, nir::Value index, uint32_t data = 0) const {
        return {kind, uint16_t(row), data, uint16_t(index ? b.shader().constant(index).value() : 0)};
    }

    // A word that describes the descriptor which the instruction accesses.
    nir::Value of_resource(Kind kind, uint32_t data = 0) {
        return abi_.word_for(descriptor(kind, instr_.resource(), sources_[0], data)).load(b);
    }

    std::optional<StreamWord> inline_word(uint64_t offset) const {
        return abi_.inline_word(descriptor(Kind::BufferAddress, instr_.resource(), sources_[0]), uint32_t(offset));
    }
    bool is_inline(uint64_t offset) const {
        return inline_word(offset) && inline_word(offset + uint64_t{4} * (instr_.components - 1));
    }

    // A result of the instruction's size, whose components are component(i).
    nir::Value gather(auto component) {
        std::array<nir::Value, 4> parts;
        for (unsigned i = 0; i < instr_.components; ++i)
            parts[i] = component(i);
        return b.vec(nir::Values(parts.data(), instr_.components));
    }

    nir::Value add_base(auto base) {
        const nir::Value counted = b.copy(instr_, {});
        return gather([&](unsigned i) { return b.iadd(counted.channel(i), base(i)); });
    }

    // To the hardware, the default block and the constant data are uniform buffers like any other.
    nir::Value load_from(Kind address) {
        return b.load_ubo(instr_.components, instr_.bit_size, global(address), sources_[0], 0,
                          uint8_t(instr_.flags | nir::flag::bindless));
    }

    uint32_t shape(bool returns_halves) const {
        const Resource& row = resource();
        const bool is_float = row.texel_type == BaseType::Float || instr_.op == nir::Op::tex_query_lod;
        const ResultWords halves = is_float                          ? ResultWords::FloatHalves
                                   : row.texel_type == BaseType::Int ? ResultWords::IntHalves
                                                                     : ResultWords::UintHalves;
        return TextureShape{row.dim, uint8_t(row.axes()), row.arrayed, returns_halves ? halves : ResultWords::Whole}
            .bits();
    }

    // The bindless form of the instruction. `sampler` is only for lookups.
    nir::Value bind(nir::Value descriptor, uint32_t shape, nir::Value sampler = {}) {
        nir::Instr bound = instr_;
        nir::TexSources sources = sources_;
        bound.flags |= nir::flag::bindless;
        bound.imm[0] = shape;
        sources[0] = descriptor;
        if (instr_.has(nir::trait::texture)) {
            bound.imm[1] = 0;
            sources[nir::tex_source::sampler_index] = sampler;
        }
        return b.copy(bound, nir::Values(sources.data(), source_count_));
    }

    // A combined image and sampler has one index for both, and a fetch has only the texture.
    Uniform sampler() const {
        if (instr_.op == nir::Op::tex_fetch || instr_.sampler() == instr_.resource())
            return descriptor(Kind::SamplerState, instr_.resource(), sources_[0]);
        return descriptor(Kind::SamplerState, instr_.sampler(), sources_[nir::tex_source::sampler_index]);
    }

    bool may_return_halves() const { return abi_.returns_halves(instr_.op, resource(), sampler()); }

    nir::Value lower_lookup() {
        const nir::Value texture = of_resource(Kind::TextureState);
        if (instr_.op == nir::Op::tex_fetch)
            return bind(texture, shape(may_return_halves()));
        return bind(texture, shape(may_return_halves()), abi_.word_for(sampler()).load(b));
    }

    // 3.3 keeps the sampler in the texture's state, and leaves to the shader and the driver what later TMUs do
    // themselves.
    nir::Value lower_ordered_lookup() {
        using nir::Op;
        if (instr_.sampler() != instr_.resource())
            fail_at(b.shader().place(instr_.line), ErrorKind::Unsupported, "{} does not support separate samplers",
                    device_.name);
        const bool is_fetch = instr_.op == Op::tex_fetch;
        // It has no unnormalised coordinates.
        if (nir::Value& coord = sources_[nir::tex_source::coord]; resource().dim == ImageDim::Rect && !is_fetch) {
            const nir::Value x = b.fmul(coord.channel(0), of_resource(Kind::TextureInverseSize, 0));
            coord = b.vec({x, b.fmul(coord.channel(1), of_resource(Kind::TextureInverseSize, 1))});
        }
        // It counts levels from the first that is stored, not from the base level.
        if (nir::Value& level = sources_[nir::tex_source::lod]; level && instr_.op != Op::tex_bias)
            level = b.alu(is_fetch ? Op::iadd : Op::fadd, level, of_resource(Kind::TextureBaseLevel, is_fetch ? 1 : 0));

        // It filters and compares only with 16-bit results, which are too coarse for some textures. A shader that must
        // work with any texture does both lookups, and the driver says which result suits the one that is bound.
        const bool compares = bool(sources_[nir::tex_source::comparator]);
        const bool halves = may_return_halves() || (compares && !device_.filters_32_bit_lookups);
        const bool filters = !is_fetch && instr_.op != Op::tex_gather && resource().texel_type == BaseType::Float;
        nir::Value state = of_resource(halves ? Kind::HalfTextureState : Kind::TextureState);
        if (!halves && filters && !device_.filters_32_bit_lookups)
            state = b.vec({state, of_resource(Kind::HalfTextureState), of_resource(Kind::TextureIsWide)});
        return bind(state, shape(halves), of_resource(Kind::TextureWrapModes));
    }

    nir::Builder& b;
    const qpu::Device& device_;
    const BindingAbi& abi_;
    const nir::Instr& instr_;
    nir::TexSources sources_{};
    size_t source_count_;
};

} // namespace

void lower_bindings(nir::Shader& shader, const CompileContext& context) {
    using nir::Op;
    nir::OpSet ops{Op::load_uniform, Op::load_constant,    Op::load_base_vertex,    Op::load_base_instance,
                   Op::load_draw_id, Op::load_instance_id, Op::load_num_workgroups, Op::image_format};
    ops.add(descriptor_ops());
    if (context.key.dispatch_base)
        ops.add(Op::load_workgroup_id);
    nir::lower_instructions(shader, ops, [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
        return BindingLowering(b, context, instr, sources).lower();
    });
}

} // namespace tepui::v3d
