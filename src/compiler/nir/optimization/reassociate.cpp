// Reassociation regroups scalar 32-bit float sums and products where that leaves fewer operations: so that several
// share a subexpression, so that a part depends on uniforms alone, or so that more products can be fused. Where
// uniform work is free, integer products are regrouped too, since an index is often scaled by several sizes in turn.
//
// That changes rounding, so exact operations are left alone. It runs after the ALU expansions and before
// fuse_multiply_add(). One walk counts uses, one chooses, and the shader is copied only if anything was chosen.
#include <algorithm>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"
#include "util/hash_index.h"

namespace tepui::nir {
namespace {

struct Regrouping {
    enum Kind : uint8_t {
        None,
        Share, // (x op a) op b becomes x op (a op b)
        Chain, // (p + q) + x, of products, becomes (x + p) + q, in which every product can be fused
        Scale, // (x + A) * B becomes x * B + A * B
    };
    Kind kind = None;
    uint8_t inner = 0; // the source that is taken apart
    uint8_t kept = 0; // which of its sources is x
};

class RegroupingPlan {
public:
    RegroupingPlan(const Code& code, Reassociation goal)
        : choices(code.size()), code_(code), goal_(goal), facts_(code.size()) {
        count_uses();
        for (const InstrId index : code.ids())
            survey(index);
        for (const Candidate& candidate : candidates_)
            choose_shared(candidate);
    }

    PoolVector<Regrouping> choices;
    bool any = false;

private:
    static constexpr uint8_t most_products = 8;

    struct Facts {
        uint32_t depth = 0; // of the longest chain of operations that leads to it in its block
        InstrId first_term; // the earliest instruction among the terms of a sum
        uint8_t uses = 0; // up to two
        uint8_t products = 0; // if it is a sum of that many products, and nothing else uses any part of it
        bool is_uniform = false;
    };

    struct Candidate {
        InstrId index;
        Regrouping choice;
        uint32_t pair; // in pairs_
    };

    struct Pair {
        uint64_t key = 0;
        uint32_t count = 0;
    };

    void count_uses() {
        for (InstrId index = code_.end_id() - 1; index != no_instr; --index)
            if (facts_[index].uses != 0 || !code_[index].has(trait::alu))
                for (const Value source : code_.sources(code_[index]))
                    facts_[source.index()].uses += facts_[source.index()].uses < 2 ? 1 : 0;
    }

    static bool may_regroup(const Instr& instr, Op op) {
        return instr.op == op && instr.bit_size == 32 && instr.components == 1 && !instr.has_flag(flag::exact);
    }
    // Only a value with one use, in the same block, vanishes when it is taken apart.
    bool is_single_use(Value value) const { return value.index() > block_start_ && facts_[value.index()].uses == 1; }
    uint32_t depth_of(Value value) const { return value.index() > block_start_ ? facts_[value.index()].depth : 0; }
    unsigned products_in(Value value) const { return is_single_use(value) ? facts_[value.index()].products : 0; }

    void survey(InstrId index) {
        const Instr& instr = code_[index];
        Facts& facts = facts_[index];
        if (instr.has(trait::control))
            block_start_ = index;
        if (facts.uses == 0)
            return;
        facts.is_uniform =
            instr.has(trait::alu) || instr.op == Op::constant || (goal_.free_load && instr.op == *goal_.free_load);
        facts.first_term = index;
        for (const Value source : code_.sources(instr)) {
            if (instr.op == Op::fneg || instr.op == Op::fadd)
                facts.first_term = std::min(facts.first_term, facts_[source.index()].first_term);
            facts.is_uniform &= !source || facts_[source.index()].is_uniform;
            facts.depth = std::max(facts.depth, depth_of(source));
        }
        if (instr.has(trait::texture | trait::reads))
            facts.depth += 10;
        else if (!facts.is_uniform && instr.op != Op::fneg)
            facts.depth += instr.has(trait::slow) ? 3 : 1;

        if (may_regroup(instr, Op::fneg))
            facts.products = uint8_t(products_in(code_.source(instr, 0)));
        if (may_regroup(instr, Op::fmul))
            facts.products = facts.is_uniform && goal_.free_load ? 0 : 1;
        if (facts.is_uniform && goal_.free_load)
            return;
        if (goal_.fuses && may_regroup(instr, Op::fadd))
            survey_sum(index, instr);
        if (goal_.fuses && may_regroup(instr, Op::fmul))
            survey_scale(index, instr);
        if (choices[index].kind == Regrouping::None && (may_regroup(instr, Op::fmul) || may_regroup(instr, Op::fadd)))
            survey_pairs(index, instr);
        if (goal_.free_load && may_regroup(instr, Op::imul))
            survey_pairs(index, instr);
    }

    void choose(InstrId index, Regrouping choice) {
        choices[index] = choice;
        any = true;
    }

    void survey_sum(InstrId index, const Instr& instr) {
        const Value terms[] = {code_.source(instr, 0), code_.source(instr, 1)};
        const unsigned products[] = {products_in(terms[0]), products_in(terms[1])};
        // A fused product takes no step of its own.
        facts_[index].depth = std::max(depth_of(terms[0]) + (products[0] == 1 ? 0 : 1),
                                       depth_of(terms[1]) + (products[1] == 1 && products[0] != 1 ? 0 : 1));
        if (products[0] != 0 && products[1] != 0 && products[0] + products[1] <= most_products) {
            facts_[index].products = uint8_t(products[0] + products[1]);
            return;
        }
        // The other term then passes through every step. That must not make the result much later, nor keep the
        // products' sources live while the term is computed.
        const unsigned chain = products[1] > products[0] ? 1 : 0;
        const Value other = terms[1 - chain];
        const uint32_t through_chain = depth_of(other) + products[chain];
        const bool comes_first = depth_of(other) == 0 || other.index() < facts_[terms[chain].index()].first_term;
        if (products[chain] >= 2 && comes_first && through_chain <= facts_[index].depth + 2) {
            choose(index, {Regrouping::Chain, uint8_t(chain)});
            facts_[index].depth = std::max(through_chain, depth_of(terms[chain]));
        }
    }

    // Only a power of two is distributed over a sum, since both forms then round alike.
    void survey_scale(InstrId index, const Instr& instr) {
        const Value sum = code_.source(instr, 0);
        const std::optional<uint64_t> factor = code_.constant(code_.source(instr, 1));
        const bool is_near_one = factor && (*factor >> 23 & 0xff) >= 127 - 16 && (*factor >> 23 & 0xff) <= 127 + 16;
        if (is_near_one && (*factor & 0x7fffff) == 0 && is_single_use(sum) && may_regroup(code_.def(sum), Op::fadd) &&
            code_.constant(code_.source(code_.def(sum), 1)) && products_in(code_.source(code_.def(sum), 0)) == 0 &&
            choices[sum.index()].kind == Regrouping::None) {
            choose(index, {Regrouping::Scale});
            facts_[index].products = 0;
        }
    }

    // Counts each pair (a, b) that (x op a) op b could compute first. That pays if the pair occurs twice, or if it is
    // free.
    void survey_pairs(InstrId index, const Instr& instr) {
        for (uint8_t inner = 0; inner < 2; ++inner) {
            const Value part = code_.source(instr, inner), outer = code_.source(instr, 1 - inner);
            if (!is_single_use(part) || !may_regroup(code_.def(part), instr.op) ||
                (products_in(outer) != 0 && instr.op == Op::fadd))
                continue;
            for (uint8_t kept = 0; kept < 2; ++kept) {
                const Value other = code_.source(code_.def(part), 1 - kept);
                const uint64_t pair =
                    uint64_t{std::min(other.bits(), outer.bits())} << 32 | std::max(other.bits(), outer.bits());
                const bool is_free =
                    goal_.free_load && facts_[other.index()].is_uniform && facts_[outer.index()].is_uniform;
                // Bit 8 of a scalar Value is always zero, so it can tell sums from products.
                const uint32_t row = pair_row(pair | (instr.op == Op::fadd ? 0x100 : 0));
                pairs_[row].count += is_free ? 2 : 1;
                candidates_.push_back({index, {Regrouping::Share, inner, kept}, row});
            }
        }
    }

    uint32_t pair_row(uint64_t key) {
        HashIndex::Slot& slot = pair_rows_.find(mix_hash(0, key), [&](uint32_t row) { return pairs_[row].key == key; });
        if (slot.row != 0)
            return slot.row;
        pairs_.push_back({key});
        pair_rows_.fill(slot, uint32_t(pairs_.size() - 1));
        return uint32_t(pairs_.size() - 1);
    }

    void choose_shared(const Candidate& candidate) {
        const InstrId part = code_.source(code_[candidate.index], candidate.choice.inner).index();
        // If the inner operation has been regrouped itself, only its shared operand can take on another.
        const Regrouping earlier = choices[part];
        const bool fits = earlier.kind == Regrouping::None ||
                          (earlier.kind == Regrouping::Share && earlier.inner == candidate.choice.kept);
        if (fits && choices[candidate.index].kind == Regrouping::None && pairs_[candidate.pair].count >= 2)
            choose(candidate.index, candidate.choice);
    }

    const Code& code_;
    Reassociation goal_;
    PoolVector<Facts> facts_;
    InstrId block_start_;
    PoolVector<Candidate> candidates_;
    PoolVector<Pair> pairs_{Pair{}};
    HashIndex pair_rows_{0};
};

class Regrouper : public Rewriter {
public:
    Regrouper(Shader& shader, PoolVector<Regrouping> choices)
        : Rewriter(shader), choices_(std::move(choices)), operands_(old.size()) {
        visit_only({Op::fadd, Op::fmul, Op::imul});
    }

private:
    struct Operands {
        Value own;
        Value shared;
    };

    void visit(InstrId index, const Instr& instr) override {
        const Regrouping choice = choices_[index];
        if (choice.kind == Regrouping::None)
            return Rewriter::visit(index, instr);
        const Value part = old.source(instr, choice.inner);
        const Value outer = translate(old.source(instr, 1 - choice.inner));
        b.alu_flags = instr.flags;
        if (choice.kind == Regrouping::Chain) {
            map(index, add_products(outer, part, false));
        } else {
            Operands operands = operands_[part.index()];
            if (!operands.own)
                operands = {translate(old.source(old.def(part), choice.kept)),
                            translate(old.source(old.def(part), 1 - choice.kept))};
            const Value shared = b.alu(instr.op, operands.shared, outer);
            if (choice.kind == Regrouping::Share)
                operands_[index] = {operands.own, shared};
            map(index, choice.kind == Regrouping::Share ? b.alu(instr.op, operands.own, shared)
                                                        : b.fadd(b.fmul(operands.own, outer), shared));
        }
        b.alu_flags = 0;
    }

    Value add_products(Value sum, Value part, bool negated) {
        const Instr& instr = old.def(part);
        if (instr.op == Op::fmul)
            return b.fadd(sum, negated ? b.fneg(translate(part)) : translate(part));
        if (instr.op == Op::fneg)
            return add_products(sum, old.source(instr, 0), !negated);
        return add_products(add_products(sum, old.source(instr, 0), negated), old.source(instr, 1), negated);
    }

    PoolVector<Regrouping> choices_;
    PoolVector<Operands> operands_; // of each old operation that was regrouped to share one
};

} // namespace

void reassociate(Shader& shader, Reassociation goal) {
    if (!shader.ops.has_any({Op::fmul, Op::fadd}) && !(goal.free_load && shader.ops.has(Op::imul)))
        return;
    RegroupingPlan plan(shader, goal);
    if (plan.any)
        Regrouper(shader, std::move(plan.choices)).run();
}

} // namespace tepui::nir
