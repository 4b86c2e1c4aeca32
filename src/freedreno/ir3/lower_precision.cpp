// Runs the mediump arithmetic of a fragment shader in half registers.
//
// Halves save registers but no instructions, and each conversion is an instruction unless the hardware does it on the
// way: for constants, varyings, texels, colours, and the results of add, mul and mad. So connected mediump operations
// form a region, which is narrowed as a whole, and only if all the values that enter or leave it are of those kinds.
//
// The pass leaves f2f around each narrowed operation. The builder cancels those inside a region, and selection folds
// the rest. It costs a union-find over the instructions, and one rewrite.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"
#include "freedreno/ir3/lower.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

bool can_narrow(const nir::Shader& shader, const nir::Instr& instr) {
    static const nir::OpSet ops = {Op::fneg,   Op::fabs,        Op::fsat,   Op::fsign, Op::ffloor, Op::fceil,
                                   Op::ftrunc, Op::fround_even, Op::ffract, Op::fadd,  Op::fmul,   Op::ffma,
                                   Op::fmin,   Op::fmax,        Op::flrp,   Op::fdiv,  Op::frcp,   Op::frsq,
                                   Op::fsqrt,  Op::fexp2,       Op::flog2,  Op::fpow};
    if (!ops.has(instr.op) || instr.bit_size != 32 || !instr.has_flag(nir::flag::relaxed) ||
        instr.has_flag(nir::flag::exact))
        return false;
    // Folding may have made constants that a half cannot hold.
    for (const Value source : shader.sources(instr)) {
        const float size = std::fabs(as_float(uint32_t(shader.constant(source).value_or(0))));
        if (size > 16384 || (size != 0 && size < 0x1p-14F))
            return false;
    }
    return true;
}

// These can write a result of another width than their sources.
bool converts_result(const nir::Instr& instr) {
    return instr.op == Op::fadd || instr.op == Op::fmul || instr.op == Op::ffma;
}

class Regions {
public:
    explicit Regions(const nir::Shader& shader)
        : shader_(shader), parent_(shader.size()), member_(shader.size()), widths_read_(shader.size()),
          costly_(shader.size()) {
        std::iota(parent_.begin(), parent_.end(), nir::no_instr);
        for (const nir::InstrId index : shader.ids()) {
            member_[index] = can_narrow(shader, shader[index]);
            note_sources(index);
        }
        // A value that is needed at both widths costs a conversion. So does a half that is read as a full float, unless
        // its own instruction can widen it for all users.
        for (const nir::InstrId index : shader.ids())
            if (widths_read_[index] != 0 &&
                (member_[index] == 0 || !converts_result(shader[index]) || widths_read_[index] != wide))
                costly_[root(index)] |=
                    (widths_read_[index] & wide) != 0 && (member_[index] != 0 || (widths_read_[index] & narrow) != 0);
    }

    bool is_narrow(nir::InstrId index) { return member_[index] != 0 && costly_[root(index)] == 0; }

private:
    static constexpr uint8_t wide = 1;
    static constexpr uint8_t narrow = 2;

    nir::InstrId root(nir::InstrId index) {
        while (parent_[index] != index)
            index = parent_[index] = parent_[parent_[index]];
        return index;
    }

    bool stores_mediump_color(const nir::Instr& instr) const {
        const std::vector<Varying>& outputs = shader_.interface.outputs;
        return instr.op == Op::store_output && std::any_of(outputs.begin(), outputs.end(), [&](const Varying& output) {
                   return output.location == instr.location() && output.relaxed_precision &&
                          output.type == BaseType::Float && output.location < location::first_builtin;
               });
    }

    // Records at which width this instruction reads its sources, and joins it to those that it reads as halves.
    void note_sources(nir::InstrId index) {
        const nir::Instr& instr = shader_[index];
        if (instr.op == Op::vec)
            return;
        const bool reads_half = member_[index] != 0 || stores_mediump_color(instr);
        for (const Value source : shader_.sources(instr)) {
            for (unsigned i = 0; source && i < source.components(); ++i) {
                const nir::InstrId from = shader_.scalar(source, i).index();
                const nir::Instr& def = shader_[from];
                if (def.is_constant_or_undef() || def.op == Op::load_uniform || def.op == Op::load_ubo)
                    continue;
                widths_read_[from] |= reads_half ? narrow : wide;
                if (!reads_half)
                    continue;
                const bool narrows_itself = member_[from] != 0 || converts_result(def) || def.op == Op::b2f ||
                                            def.op == Op::tex || def.op == Op::tex_lod || def.op == Op::tex_bias ||
                                            (def.op == Op::load_varying && def.interpolation() != Interpolation::Flat);
                if (!narrows_itself)
                    widths_read_[from] |= wide;
                parent_[root(from)] = root(index);
            }
        }
    }

    const nir::Shader& shader_;
    std::vector<nir::InstrId> parent_;
    std::vector<uint8_t> member_; // whether the instruction could be narrowed
    std::vector<uint8_t> widths_read_; // a mask of `wide` and `narrow`
    std::vector<uint8_t> costly_; // for a region's root: whether it would need a conversion
};

class Narrowing : public nir::Rewriter {
public:
    Narrowing(nir::Shader& shader, const std::vector<bool>& chosen) : Rewriter(shader), chosen_(chosen) {}

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (!chosen_[index])
            return Rewriter::visit(index, instr);
        std::array<Value, 3> sources;
        for (unsigned i = 0; i < instr.source_count; ++i)
            sources[i] = b.f2f(translate(old.source(instr, i)), 16);
        map(index, b.f2f(b.alu(instr.op, sources[0], sources[1], sources[2]), 32));
    }

    const std::vector<bool>& chosen_;
};

} // namespace

void lower_precision(Context& context) {
    const nir::Shader& shader = context.shader;
    const auto is_relaxed = [](const nir::Instr& instr) { return instr.has_flag(nir::flag::relaxed); };
    if (context.stage() != Stage::Fragment || std::none_of(shader.instrs.begin(), shader.instrs.end(), is_relaxed))
        return;
    Regions regions(shader);
    std::vector<bool> chosen(shader.size());
    for (const nir::InstrId index : shader.ids())
        chosen[index] = regions.is_narrow(index);
    if (std::find(chosen.begin(), chosen.end(), true) != chosen.end())
        Narrowing(context.shader, chosen).run();
}

} // namespace tepui::ir3
