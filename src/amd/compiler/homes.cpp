// Chooses the scalar or the vector unit for each value. A uniform value is scalar if the scalar unit can make it from
// scalar sources; it has no float arithmetic. Loop phis start out scalar, and a second walk moves those that turn out
// to receive a VGPR. Any that still does is read back with v_readfirstlane.
#include <algorithm>

#include "amd/compiler/select.h"

namespace tepui::rdna {
namespace {

bool has_scalar_form(const nir::Shader& shader, const nir::Instr& instr) {
    using enum nir::Op;
    for (const nir::Value source : shader.sources(instr))
        if (source && shader.bit_size(source) != 1 && shader.bit_size(source) != 32)
            return false;
    if (instr.bit_size != 1 && instr.bit_size != 32)
        return false;
    switch (instr.op) {
    case bitfield_uextract:
    case bitfield_iextract: return shader.constant(shader.source(instr, 1)) && shader.constant(shader.source(instr, 2));
    case fneg:
    case fabs:
    case b2f:
    case b2i: return true;
    default: return instr.op >= ineg && instr.op <= bcsel && instr.op != uror;
    }
}

class HomeFinder {
public:
    HomeFinder(const nir::Shader& shader, const std::vector<uint8_t>& divergent)
        : shader_(shader), divergent_(divergent), homes_(shader.size(), Home::Scalar) {}

    std::vector<Home> run() {
        for (unsigned walk = 0; walk < 3 && (walk == 0 || changed_); ++walk) {
            changed_ = false;
            for (uint32_t index = 1; index < shader_.size(); ++index)
                visit(index, walk < 2);
        }
        return std::move(homes_);
    }

private:
    bool is_scalar(nir::Value value) const {
        for (unsigned i = 0; value && i < value.components(); ++i)
            if (homes_[shader_.scalar(value, i).index()] != Home::Scalar)
                return false;
        return true;
    }

    bool has_scalar_result(const nir::Instr& instr) const {
        using enum nir::Op;
        if (instr.has(nir::trait::alu)) {
            const auto sources = shader_.sources(instr);
            return std::all_of(sources.begin(), sources.end(), [&](nir::Value v) { return is_scalar(v); }) &&
                   has_scalar_form(shader_, instr);
        }
        switch (instr.op) {
        case load_uniform:
        case load_constant:
        case load_ubo: return instr.bit_size == 32;
        case load_ssbo: return instr.bit_size == 32 && instr.has_flag(nir::flag::reorderable | nir::flag::unclobbered);
        case constant:
        case undef:
        case ssbo_size:
        case tex_samples: return true;
        default:
            return instr.has(nir::trait::uniform) || (instr.op >= load_base_vertex && instr.op <= load_num_subgroups);
        }
    }

    void pass_to_phis(uint32_t marker, const nir::Instr& edge) {
        uint32_t phi = marker;
        for (const nir::Value source : shader_.sources(edge)) {
            if (homes_[++phi] == Home::Scalar && !is_scalar(source)) {
                homes_[phi] = Home::UniformVector;
                changed_ |= edge.op == nir::Op::endloop;
            }
        }
    }

    void visit(uint32_t index, bool follow_back_edges) {
        const nir::Instr& instr = shader_[index];
        switch (instr.op) {
        case nir::Op::if_: return;
        case nir::Op::loop:
        case nir::Op::endif: return pass_to_phis(index, instr);
        case nir::Op::else_: return pass_to_phis(instr.partner(), instr);
        case nir::Op::break_: return pass_to_phis(shader_[instr.partner()].partner(), instr);
        case nir::Op::endloop: return follow_back_edges ? pass_to_phis(instr.partner(), instr) : void();
        case nir::Op::phi: {
            const nir::Instr& marker = shader_[instr.partner()];
            if (divergent_[index] || (marker.op != nir::Op::loop && divergent_[marker.partner()]))
                homes_[index] = Home::Vector;
            return;
        }
        default:
            homes_[index] = divergent_[index]          ? Home::Vector
                            : has_scalar_result(instr) ? Home::Scalar
                                                       : Home::UniformVector;
        }
    }

    const nir::Shader& shader_;
    const std::vector<uint8_t>& divergent_;
    std::vector<Home> homes_;
    bool changed_ = false;
};

} // namespace

std::vector<Home> find_homes(const nir::Shader& shader, const std::vector<uint8_t>& divergent) {
    return HomeFinder(shader, divergent).run();
}

} // namespace tepui::rdna
