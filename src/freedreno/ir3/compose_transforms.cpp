// Composes the linear maps that a vertex goes through, so that P * (V * (M * x)) becomes (P * V * M) * x. The product
// of the matrices is the same for all vertices, so hoist_to_preamble() then takes it out of the main part.
//
// A value is *linear* if it is a sum of up to four per-lane values, its inputs, each times a uniform, plus a uniform.
// One is rebuilt in that form where this takes fewer instructions. That changes rounding, so exact operations, and with
// them invariant outputs, are left alone. The pass runs before the binning variant is cut off, so both variants agree.
#include <algorithm>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"
#include "freedreno/ir3/lower.h"

namespace tepui::ir3 {
namespace {

constexpr unsigned most_inputs = 4;
// Fewer instructions than these do not pay for a preamble.
constexpr uint32_t least_composing_saving = 2;
// Bounds the recursion that builds the coefficients.
constexpr unsigned longest_linear_chain = 40;

struct LinearForm {
    std::array<nir::Value, most_inputs> inputs;
    uint8_t count = 0; // 0 if the value is not linear
    uint8_t depth = 0;
    uint16_t cost = 0; // the instructions that only this value needs, after fusing
    bool is_uniform = false;
    bool is_nested = false; // it multiplies what has been multiplied before
    bool has_inner_row = false; // and that has three or more inputs, like the row of a matrix
    bool is_absorbed = false; // its only user is linear too
    bool is_rebuilt = false;
};

bool multiplies(const nir::Instr& instr) {
    return instr.op == nir::Op::fmul || instr.op == nir::Op::ffma;
}

class TransformPlan {
public:
    explicit TransformPlan(const nir::Shader& shader)
        : forms(shader.size()), shader_(shader), uses_(nir::find_uses(shader)) {
        for (const nir::InstrId index : shader.ids())
            survey(index, shader[index]);
    }

    // Chooses values whose coefficients take at most `room` words. Returns whether rebuilding them is worth it.
    bool choose(uint32_t room) {
        uint32_t words = 0;
        uint32_t saving = 0;
        for (LinearForm& form : forms) {
            // A row of a matrix costs the same either way, but the rows before it may then have no user left.
            const bool frees_rows = form.count == form.cost && form.has_inner_row;
            const bool pays = form.count < form.cost || frees_rows;
            form.is_rebuilt = form.is_nested && !form.is_absorbed && pays && words + form.count + 1 <= room;
            if (form.is_rebuilt) {
                words += form.count + 1;
                saving += frees_rows ? 1 : form.cost - form.count;
            }
        }
        return saving >= least_composing_saving;
    }

    std::vector<LinearForm> forms;

private:
    void survey(nir::InstrId index, const nir::Instr& instr) {
        using nir::Op;
        if (instr.has(nir::trait::control))
            block_start_ = index;
        const std::span<const nir::Value> sources = shader_.sources(instr);
        const auto is_uniform = [&](nir::Value value) { return !value || forms[value.index()].is_uniform; };
        if (instr.op == Op::constant || instr.op == Op::load_const_file || instr.has(nir::trait::alu))
            forms[index].is_uniform = std::ranges::all_of(sources, is_uniform);
        if ((instr.op != Op::fadd && instr.op != Op::fneg && !multiplies(instr)) || forms[index].is_uniform ||
            instr.bit_size != 32 || instr.has_flag(nir::flag::exact))
            return;
        // A plain difference, such as a position less the camera's, may cancel, and so must be taken before any
        // product.
        const auto is_linear_source = [&](nir::Value value) { return is_linear(value); };
        if (multiplies(instr) ? is_uniform(sources[0]) != is_uniform(sources[1])
                              : std::ranges::any_of(sources, is_linear_source))
            combine(index, instr);
    }

    bool is_linear(nir::Value value) const { return value.index() > block_start_ && forms[value.index()].count != 0; }
    bool is_own(nir::Value value) const { return is_linear(value) && uses_.count[value.index()] == 1; }

    void combine(nir::InstrId index, const nir::Instr& instr) {
        LinearForm form;
        bool is_free = instr.op == nir::Op::fneg;
        for (unsigned i = 0; i < instr.source_count; ++i) {
            const nir::Value source = shader_.source(instr, i);
            const LinearForm& part = forms[source.index()];
            if (part.is_uniform)
                continue;
            // Coefficients are built where they are first needed, so a form must not reach into another block.
            if (part.count != 0 && !is_linear(source))
                return;
            for (const nir::Value input :
                 part.count != 0 ? nir::Values(part.inputs.data(), part.count) : nir::Values(&source, 1))
                if (!add_input(form, input))
                    return;
            form.depth = std::max<uint8_t>(form.depth, part.depth + 1);
            form.cost += is_own(source) ? part.cost : 0;
            form.is_nested |= part.is_nested || (multiplies(instr) && i < 2 && part.count != 0);
            form.has_inner_row |= part.has_inner_row || (multiplies(instr) && i < 2 && part.count >= 3);
            // A sum is fused with a product.
            is_free |= instr.op == nir::Op::fadd && is_own(source) &&
                       (shader_.def(source).op == nir::Op::fmul || shader_.def(source).op == nir::Op::fneg);
        }
        if (form.depth > longest_linear_chain)
            return;
        form.cost += is_free ? 0 : 1;
        for (const nir::Value source : shader_.sources(instr))
            forms[source.index()].is_absorbed = is_own(source);
        forms[index] = form;
    }

    static bool add_input(LinearForm& form, nir::Value input) {
        if (std::count(form.inputs.begin(), form.inputs.begin() + form.count, input) != 0)
            return true;
        if (form.count == most_inputs)
            return false;
        form.inputs[form.count++] = input;
        return true;
    }

    const nir::Shader& shader_;
    nir::Uses uses_;
    nir::InstrId block_start_;
};

class TransformComposer : public nir::Rewriter {
public:
    TransformComposer(nir::Shader& shader, std::vector<LinearForm> forms)
        : Rewriter(shader), forms_(std::move(forms)), known_(old.size()) {}

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        const LinearForm& form = forms_[index];
        if (!form.is_rebuilt)
            return Rewriter::visit(index, instr);
        nir::Value sum = coefficient(old.result(index), {});
        for (const nir::Value input : nir::Values(form.inputs.data(), form.count)) {
            const nir::Value factor = coefficient(old.result(index), input);
            sum = add(sum, b.fmul(translate(input), factor));
        }
        map(index, sum);
    }

    // In these two, an absent value is zero.
    nir::Value add(nir::Value x, nir::Value y) { return x && y ? b.fadd(x, y) : x ? x : y; }

    // The factor of `input` in `value`, or with no input the constant term.
    nir::Value coefficient(nir::Value value, nir::Value input) {
        const LinearForm& form = forms_[value.index()];
        if (form.is_uniform)
            return input ? nir::Value() : translate(value);
        if (form.count == 0)
            return value == input ? b.f32(1) : nir::Value();
        // The constant term takes the place after the inputs.
        const auto place =
            std::find(form.inputs.begin(), form.inputs.begin() + form.count, input) - form.inputs.begin();
        if (input && place == form.count)
            return {};
        std::optional<nir::Value>& known = known_[value.index()][place];
        if (!known)
            known = build_coefficient(old.def(value), input);
        return *known;
    }

    nir::Value build_coefficient(const nir::Instr& instr, nir::Value input) {
        const unsigned own = multiplies(instr) && forms_[old.source(instr, 0).index()].is_uniform ? 1 : 0;
        const nir::Value first = coefficient(old.source(instr, own), input);
        if (instr.op == nir::Op::fadd)
            return add(first, coefficient(old.source(instr, 1), input));
        if (instr.op == nir::Op::fneg)
            return first ? b.fneg(first) : first;
        const nir::Value product = first ? b.fmul(first, translate(old.source(instr, 1 - own))) : first;
        return instr.op == nir::Op::ffma ? add(coefficient(old.source(instr, 2), input), product) : product;
    }

    std::vector<LinearForm> forms_;
    std::vector<std::array<std::optional<nir::Value>, most_inputs + 1>> known_;
};

} // namespace

void compose_transforms(Context& context) {
    if (context.stage() == Stage::Fragment || context.stage() == Stage::Compute ||
        !context.shader.ops.has_any({nir::Op::fmul, nir::Op::ffma}))
        return;
    nir::remove_dead_code(context.shader);
    TransformPlan plan(context.shader);
    // A coefficient that the preamble could not store would be computed for each vertex, so half the room is left.
    if (plan.choose(context.consts.room_for_preamble() / 2))
        TransformComposer(context.shader, std::move(plan.forms)).run();
}

} // namespace tepui::ir3
