// Turns a * b + c into ffma, for targets that have it. That changes the rounding, so exact operations are left alone. A
// product is fused only if nothing but sums use it; otherwise it would be computed anyway, and fusing would only keep
// its factors live for longer.
//
// The algebraic rules do not look into an ffma, so this runs late. It is two walks to choose and one copy.
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"

namespace tepui::nir {
namespace {

// A source of a sum, seen through a negation.
struct Term {
    Value value;
    bool negated = false;
};

Term term_of(const Code& code, const Instr& sum, unsigned i) {
    const Value source = code.source(sum, i);
    const Instr& instr = code.def(source);
    return instr.op == Op::fneg ? Term{code.source(instr, 0).swizzled_like(source), true} : Term{source};
}

bool is_inexact(const Instr& instr, Op op) {
    return instr.op == op && !instr.has_flag(flag::exact);
}

// For each sum, which source to fuse, plus one.
PoolVector<uint8_t> choose_products(const Code& code) {
    PoolVector<uint32_t> sums(code.size()); // how many sums use each value
    PoolVector<uint8_t> needed(code.size()); // it has a use that cannot absorb it
    for (InstrId index = code.end_id() - 1; index != no_instr; --index) {
        const Instr& instr = code[index];
        for (unsigned i = 0; i < instr.source_count; ++i) {
            if (is_inexact(instr, Op::fadd))
                ++sums[term_of(code, instr, i).value.index()];
            else if (instr.op != Op::fneg || needed[index] != 0)
                needed[code.source(instr, i).index()] = 1;
        }
    }

    PoolVector<uint8_t> choices(code.size());
    for (const InstrId index : code.ids()) {
        if (!is_inexact(code[index], Op::fadd))
            continue;
        const InstrId terms[] = {term_of(code, code[index], 0).value.index(),
                                 term_of(code, code[index], 1).value.index()};
        const auto fusable = [&](unsigned i) { return is_inexact(code[terms[i]], Op::fmul) && needed[terms[i]] == 0; };
        // Of two products, the one with fewer uses is likelier to vanish. If they are equal, take the later, which
        // keeps the order of a chain.
        const bool second = fusable(1) && (!fusable(0) || sums[terms[1]] <= sums[terms[0]]);
        if (second || fusable(0)) {
            choices[index] = second ? 2 : 1;
            needed[terms[second ? 0 : 1]] = 1;
        }
    }
    return choices;
}

class Fusion : public Rewriter {
public:
    explicit Fusion(Shader& shader) : Rewriter(shader), choices_(choose_products(old)) { visit_only({Op::fadd}); }

private:
    void visit(InstrId index, const Instr& instr) override {
        if (choices_[index] == 0) {
            Rewriter::visit(index, instr);
            return;
        }
        const Term term = term_of(old, instr, choices_[index] - 1);
        const Instr& product = old.def(term.value);
        b.alu_flags = instr.flags & product.flags;
        const Value first = translate(old.source(product, 0).swizzled_like(term.value));
        const Value second = translate(old.source(product, 1).swizzled_like(term.value));
        const Value signed_second = term.negated ? b.fneg(second) : second;
        map(index, b.ffma(first, signed_second, translate(old.source(instr, 2 - choices_[index]))));
        b.alu_flags = 0;
    }

    PoolVector<uint8_t> choices_;
};

} // namespace

void fuse_multiply_add(Shader& shader) {
    if (!shader.ops.has(Op::fmul) || !shader.ops.has(Op::fadd))
        return;
    // Without this, a later copy would split what this pass has fused.
    shader.form.lowered.remove(Op::ffma);
    remove_dead_code(shader);
    Fusion(shader).run();
}

} // namespace tepui::nir
