// Chooses between an SGPR and a VGPR for each value, and so between the scalar and the vector unit.
//
// A divergent value needs a VGPR. A uniform one is scalar if the scalar unit can make it from scalar sources, which
// rules out float arithmetic. A loop's phis are taken to be scalar at first, and the walk is repeated, at most twice,
// while a back edge shows that to be wrong. A scalar phi that still receives a VGPR reads it with v_readfirstlane.
#include <algorithm>

#include "amd/compiler/select.h"

namespace tepui::rdna {
namespace {

bool is_integer_arithmetic(const nir::OpInfo& op) {
    return op.result_type.base != BaseType::Float && op.source_types[0].base != BaseType::Float;
}

bool has_scalar_form(const nir::Shader& shader, const nir::Instr& instr) {
    using enum nir::Op;
    if (instr.bit_size == 64 || shader.bit_size(shader.source(instr, 0)) == 64) {
        static const nir::OpSet wide{pack_64, unpack_64_low, unpack_64_high, iadd, isub, ishl, ishr, ushr,
                                     ieq,     ine,           bit_count};
        return wide.has(instr.op);
    }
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
    case udot_4x8:
    case sdot_4x8:
    case uror: return false;
    default: return !instr.info().converts && is_integer_arithmetic(instr.info());
    }
}

class RegisterFileChooser {
public:
    RegisterFileChooser(const nir::Shader& shader, const std::vector<uint8_t>& divergent)
        : shader_(shader), divergent_(divergent), files_(shader.size(), File::Scalar) {}

    std::vector<File> run() {
        for (unsigned walk = 0; walk < 3 && (walk == 0 || changed_); ++walk) {
            changed_ = false;
            for (nir::InstrId index = nir::first_instr; index < shader_.size(); ++index)
                visit(index, walk < 2);
        }
        return std::move(files_);
    }

private:
    bool is_scalar(nir::Value value) const {
        for (unsigned i = 0; value && i < value.components(); ++i)
            if (files_[shader_.scalar(value, i).index()] != File::Scalar)
                return false;
        return true;
    }

    bool has_scalar_result(const nir::Instr& instr) const {
        using enum nir::Op;
        if (is_read_back(shader_, instr))
            return true;
        if (instr.has(nir::trait::alu)) {
            const auto sources = shader_.sources(instr);
            return std::all_of(sources.begin(), sources.end(), [&](nir::Value v) { return is_scalar(v); }) &&
                   has_scalar_form(shader_, instr);
        }
        switch (instr.op) {
        case load_uniform:
        case load_constant:
        case load_ubo: return instr.bit_size == 32;
        case load_global:
        case load_ssbo: return instr.bit_size == 32 && instr.has_flag(nir::flag::reorderable | nir::flag::unclobbered);
        case constant:
        case undef:
        case load_scalar_argument:
        case ubo_size:
        case ssbo_size:
        case image_samples:
        case tex_samples: return true;
        default: return instr.has(nir::trait::uniform) || instr.source_count == 0; // a system value
        }
    }

    void pass_to_phis(nir::InstrId index) {
        const nir::Instr& edge = shader_[index];
        nir::InstrId phi = shader_.destination(index);
        for (const nir::Value source : shader_.sources(edge)) {
            if (files_[++phi] == File::Scalar && !is_scalar(source)) {
                files_[phi] = File::UniformVector;
                changed_ |= edge.op == nir::Op::endloop;
            }
        }
    }

    void visit(nir::InstrId index, bool follow_back_edges) {
        const nir::Instr& instr = shader_[index];
        switch (instr.op) {
        case nir::Op::if_: return;
        case nir::Op::loop:
        case nir::Op::endif:
        case nir::Op::else_:
        case nir::Op::break_: return pass_to_phis(index);
        case nir::Op::endloop: return follow_back_edges ? pass_to_phis(index) : void();
        case nir::Op::phi: {
            const nir::Instr& marker = shader_[instr.partner()];
            if (divergent_[index] || (marker.op != nir::Op::loop && divergent_[marker.partner()]))
                files_[index] = File::Vector;
            return;
        }
        default:
            files_[index] = divergent_[index]          ? File::Vector
                            : has_scalar_result(instr) ? File::Scalar
                                                       : File::UniformVector;
        }
    }

    const nir::Shader& shader_;
    const std::vector<uint8_t>& divergent_;
    std::vector<File> files_;
    bool changed_ = false;
};

} // namespace

bool is_read_back(const nir::Shader& shader, const nir::Instr& instr) {
    return instr.op == nir::Op::f2u && instr.bit_size == 32 && shader.bit_size(shader.source(instr, 0)) == 32;
}

std::vector<File> choose_register_files(const nir::Shader& shader, const std::vector<uint8_t>& divergent) {
    return RegisterFileChooser(shader, divergent).run();
}

} // namespace tepui::rdna
