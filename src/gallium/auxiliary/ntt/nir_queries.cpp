// The questions about nir that the passes and the selector both ask. Sharing the answers keeps them in agreement: a
// pass that expects an operand to be free, or a coordinate to lie in certain channels, finds the selector doing just
// that.
#include <algorithm>
#include <utility>

#include "gallium/auxiliary/ntt/nir_passes.h"

namespace tepui::ntt {
namespace {

// Dead code elimination by component. A worklist starts from the side effects and branches, and visits each component
// once.
class NeededChannels {
public:
    explicit NeededChannels(const nir::Code& code)
        : code_(code), needed_(code.size()), first_edge_(code.size()), next_edge_(code.size()) {}

    std::vector<uint8_t> run() {
        for (const nir::InstrId index : code_.ids()) {
            const nir::Instr& instr = code_[index];
            if (instr.op == nir::Op::if_ || instr.has(nir::trait::writes))
                need_sources(instr);
            else if (instr.has(nir::trait::control) && instr.source_count != 0)
                next_edge_[index] = std::exchange(first_edge_[code_.destination(index)], index);
        }
        while (!work_.empty()) {
            const nir::Value scalar = work_.back();
            work_.pop_back();
            visit(scalar.index(), scalar.swizzle());
        }
        return std::move(needed_);
    }

private:
    void need(nir::Value scalar) {
        const unsigned bit = 1U << scalar.swizzle();
        if ((needed_[scalar.index()] & bit) == 0)
            work_.push_back(scalar);
        needed_[scalar.index()] |= bit;
    }

    void need_sources(const nir::Instr& instr) {
        for (const nir::Value source : code_.sources(instr))
            for (unsigned i = 0; source && i < source.components(); ++i)
                need(source.channel(i));
    }

    void visit(nir::InstrId index, unsigned component) {
        using enum nir::Op;
        const nir::Instr& instr = code_[index];
        if (instr.op == vec) {
            need(code_.source(instr, component));
        } else if (instr.op == phi) {
            for (nir::InstrId edge = first_edge_[instr.partner()]; edge != nir::no_instr; edge = next_edge_[edge])
                need(code_.source(code_[edge], index - instr.partner() - 1).channel(component));
        } else if (instr.has(nir::trait::alu | nir::trait::derivative)) {
            for (const nir::Value source : code_.sources(instr))
                need(source.channel(component));
        } else {
            need_sources(instr);
        }
    }

    const nir::Code& code_;
    std::vector<uint8_t> needed_;
    // For each marker, the list of edges that lead to its phis.
    std::vector<nir::InstrId> first_edge_;
    std::vector<nir::InstrId> next_edge_;
    std::vector<nir::Value> work_;
};

tgsi::Opcode lookup_opcode(nir::Op op) {
    using enum tgsi::Opcode;
    switch (op) {
    case nir::Op::tex: return TEX;
    case nir::Op::tex_bias: return TXB;
    case nir::Op::tex_lod: return TXL;
    case nir::Op::tex_grad: return TXD;
    case nir::Op::tex_gather: return TG4;
    case nir::Op::tex_query_lod: return LODQ;
    case nir::Op::tex_size:
    case nir::Op::tex_levels: return TXQ;
    case nir::Op::tex_samples: return TXQS;
    default: return TXF;
    }
}

} // namespace

std::vector<uint8_t> find_needed_channels(const nir::Code& code) {
    return NeededChannels(code).run();
}

std::optional<SplitOffset> split_offset(const nir::Code& code, nir::Value offset, int32_t unit) {
    using enum nir::Op;
    constexpr unsigned max_terms = 16;
    SplitOffset result;
    std::vector<nir::Value> terms{offset};
    for (size_t i = 0; i < terms.size(); ++i) {
        const nir::Value term = code.scalar(terms[i]);
        const nir::Instr& instr = code.def(term);
        if (instr.op == constant) {
            result.bytes = int32_t(result.bytes + instr.imm[0]);
            continue;
        }
        if ((instr.op != iadd && instr.op != ishl && instr.op != imul) || terms.size() > max_terms)
            return std::nullopt;
        const nir::Value x = code.source(instr, 0).channel(term.swizzle()),
                         y = code.source(instr, 1).channel(term.swizzle());
        if (instr.op == iadd) {
            terms.insert(terms.end(), {x, y});
            continue;
        }
        const std::optional<uint64_t> amount = code.constant(y);
        const auto factor = int32_t(!amount ? 1 : instr.op == imul ? *amount : 1U << (*amount & 31));
        if (factor % unit != 0)
            return std::nullopt;
        result.terms.push_back({x, factor});
    }
    return result;
}

void refuse_feature(const nir::Shader& shader, SourceLine line, const tgsi::Limits& limits, std::string_view feature) {
    fail_at(shader.place(line), ErrorKind::Unsupported, "{}", limits.lacks(shader.stage(), feature, line).message);
}

SourceLine first_test_line(const nir::Code& code, nir::InstrId loop) {
    const auto is_test = [](const nir::Instr& instr) { return instr.op == nir::Op::if_; };
    return std::find_if(code.instrs.begin() + loop, code.instrs.begin() + code[loop].partner(), is_test)->line;
}

tgsi::File resource_file(const nir::Instr& instr) {
    using enum nir::Op;
    if (instr.has(nir::trait::texture | nir::trait::image))
        return instr.has(nir::trait::image) ? tgsi::File::Image : tgsi::File::Sampler;
    if (instr.op == load_ssbo || instr.op == store_ssbo || instr.op == atomic_ssbo || instr.op == ssbo_size)
        return tgsi::File::Buffer;
    return instr.op == load_ubo ? tgsi::File::Constant : tgsi::File::Null;
}

bool is_scalar_operation(nir::Op op) {
    using enum nir::Op;
    return op == frcp || op == frsq || op == fsqrt || op == fexp2 || op == flog2 || op == fpow || op == fsin ||
           op == fcos;
}

bool is_direct_load(const nir::Code& code, const nir::Instr& instr) {
    using enum nir::Op;
    switch (instr.op) {
    case load_uniform: return !code.source(instr, 0);
    case load_ubo: return !code.source(instr, 1) && (!code.source(instr, 0) || code.constant(code.source(instr, 0)));
    case load_vertex_input:
    case load_indexed_input:
        return std::ranges::all_of(code.sources(instr),
                                   [&](nir::Value index) { return !index || code.constant(index); });
    case load_front_facing: return false;
    // Inputs and system values.
    default: return instr.has(nir::trait::pure) && instr.source_count == 0 && !instr.is_constant_or_undef();
    }
}

Modified peel_modifiers(const nir::Code& code, nir::Value scalar) {
    Modified result{code.scalar(scalar)};
    for (;;) {
        const nir::Instr& instr = code.def(result.value);
        if (instr.op != nir::Op::fneg && instr.op != nir::Op::fabs)
            return result;
        result.negate ^= instr.op == nir::Op::fneg && !result.absolute;
        result.absolute |= instr.op == nir::Op::fabs;
        result.value = code.scalar(code.source(instr, 0), result.value.swizzle());
    }
}

tgsi::Target target_of(const Resource& resource, bool shadow) {
    using enum tgsi::Target;
    const bool array = resource.arrayed;
    switch (resource.dim) {
    case ImageDim::D1: return shadow ? (array ? ShadowArray1D : Shadow1D) : array ? Array1D : D1;
    case ImageDim::D3: return D3;
    case ImageDim::Cube: return shadow ? (array ? ShadowCubeArray : ShadowCube) : array ? CubeArray : Cube;
    case ImageDim::Rect: return shadow ? ShadowRect : Rect;
    case ImageDim::Buffer: return Buffer;
    case ImageDim::D2: break;
    }
    if (resource.multisampled)
        return array ? MultisampleArray2D : Multisample2D;
    return shadow ? (array ? ShadowArray2D : Shadow2D) : array ? Array2D : D2;
}

LookupLayout lay_out_lookup(const nir::Shader& shader, const nir::Instr& instr) {
    using enum tgsi::Opcode;
    namespace from = nir::tex_source;
    const Resource& resource = shader.interface.resources[instr.resource()];
    const auto source = [&](unsigned which) { return shader.source(instr, which); };
    const bool compares =
        source(from::coord) && instr.op != nir::Op::tex_query_lod ? bool(source(from::comparator)) : resource.shadow;
    LookupLayout layout{lookup_opcode(instr.op), target_of(resource, compares)};
    // lower_fragment_state() may have given a 1D lookup its second axis.
    if (resource.coordinates() == 1 && source(from::coord) && source(from::coord).components() == 2)
        layout.target = compares ? tgsi::Target::Shadow2D : tgsi::Target::D2;
    const tgsi::TargetInfo& target = info(layout.target);
    std::array<nir::Value, 8>& channels = layout.channels;
    if (layout.opcode == TXQ || layout.opcode == TXQS) {
        channels[0] = source(from::lod);
        return layout;
    }
    for (unsigned i = 0; i < std::min(target.coordinates(), source(from::coord).components()); ++i)
        channels[i] = source(from::coord).channel(i);
    const bool has_level = layout.opcode == TXB || layout.opcode == TXL;
    if (source(from::comparator))
        channels[target.reference] = source(from::comparator);
    if (source(from::projector)) {
        layout.opcode = TXP;
        channels[3] = source(from::projector);
    } else if (has_level && channels[3]) {
        layout.opcode = layout.opcode == TXB ? TXB2 : TXL2;
        channels[channels[4] ? 5 : 4] = source(from::lod);
    } else if (has_level || layout.opcode == TXF) {
        channels[3] = source(from::lod);
    } else if (layout.opcode == TEX && channels[4]) {
        layout.opcode = TEX2;
    }
    return layout;
}

} // namespace tepui::ntt
