// Makes random programs that keep mir's input contract and use all of it: tuples, ties, fixed registers, groups,
// variables, and nested uniform and divergent control flow. Every loop counts its iterations, so each program ends.
#include "compiler/mir/tests/generator.h"

#include <algorithm>
#include <random>
#include <utility>

#include "compiler/mir/form/edit.h"
#include "compiler/mir/form/flow.h"

namespace tepui::mir::test {
namespace {

class Generator {
public:
    Generator(Program& program, const Machine& machine, uint32_t seed, const Shape& shape)
        : b_(program), flow_(b_), machine_(machine), shape_(shape), random_(seed), left_(shape.statements) {}

    void run() {
        const ClassId lanes = machine_.kinds[0].type;
        keep(b_.input(lanes, 1, Register(4)), 0);
        keep(b_.input(lanes, std::min(2U, machine_.kinds[0].widest_tuple)), 0);
        keep(b_.input(machine_.kinds[1].type), 1);
        permanent_ = pool_.size();
        descend(0);
        while (left_ > 0)
            statement(0);
        for (const Entry& entry : pool_)
            b_.emit(Store, {}, {entry.operand});
        for (const Entry& entry : variables_)
            for (unsigned i = 0; i < entry.operand.count; ++i)
                b_.emit(Store, {}, {b_.split(entry.operand, i)});
        b_.finish();
    }

private:
    struct Entry {
        Operand operand;
        unsigned kind;
    };
    struct Loop {
        uint64_t id;
        bool divergent;
        unsigned divergent_ifs = 0;
    };

    unsigned below(size_t bound) { return random_() % bound; }
    bool one_in(unsigned n) { return below(n) == 0; }
    const Kind& kind_of(unsigned kind) const { return machine_.kinds[kind]; }
    bool is_scarce(unsigned kind) const { return machine_.target.bank_of(kind_of(kind).type).size <= 4; }

    unsigned pick_kind() {
        unsigned total = 0;
        for (const Kind& kind : machine_.kinds)
            total += kind.weight;
        unsigned kind = 0;
        for (unsigned pick = below(total); pick >= kind_of(kind).weight; ++kind)
            pick -= kind_of(kind).weight;
        return kind;
    }

    void keep(const Operand& result, unsigned kind) {
        for (unsigned i = 0; i < result.count; ++i) {
            if (pool_.size() >= permanent_ + shape_.live)
                pool_.erase(pool_.begin() + permanent_ +
                            (one_in(2) ? below(shape_.live) : shape_.live - 1 - below(shape_.live / 4 + 1)));
            pool_.push_back({b_.split(result, i), kind});
        }
    }

    Operand constant(unsigned kind) {
        const Operand result = b_.value(kind_of(kind).type);
        const Operand source = kind_of(kind).recomputed ? pick(0) : Operand::immediate(random_());
        b_.emit(Mix, {result}, {source}).flags |= Instr::Rematerializable;
        return result;
    }

    Operand pick(unsigned kind) {
        const size_t start = one_in(2) ? pool_.size() - 1 : below(pool_.size());
        for (size_t i = 0; i < pool_.size(); ++i)
            if (const Entry& entry = pool_[(start + pool_.size() - i) % pool_.size()]; entry.kind == kind)
                return entry.operand;
        return constant(kind);
    }

    // A run of the pool, as the parts of a vector would be, or any values.
    Operand pick_tuple(unsigned kind, unsigned count) {
        std::vector<Operand> parts;
        for (size_t at = one_in(3) ? pool_.size() : below(pool_.size()); parts.size() < count; ++at) {
            const bool next_fits = at < pool_.size() && pool_[at].kind == kind;
            parts.push_back(count > 1 && one_in(12) ? Operand::undefined(kind_of(kind).type)
                            : next_fits             ? pool_[at].operand
                                                    : pick(kind));
        }
        return b_.collect(parts);
    }

    unsigned pick_width(unsigned kind) { return one_in(3) ? 1 + below(kind_of(kind).widest_tuple) : 1; }

    Operand maybe_fixed(const Operand& operand, unsigned kind) {
        return operand.fixed(Register(is_scarce(kind) ? 0 : 4 + below(2) * 4));
    }

    std::vector<Operand> pick_sources(unsigned kind) {
        std::vector<Operand> srcs;
        bool scarce_taken = false;
        for (unsigned count = 1 + below(3); count > 0; --count) {
            const unsigned source = one_in(2) ? kind : pick_kind();
            if ((kind_of(kind).uniform && !kind_of(source).uniform) ||
                (is_scarce(source) && std::exchange(scarce_taken, true)))
                continue;
            const Operand src = pick_tuple(source, pick_width(source));
            if (srcs.empty() && one_in(16))
                srcs.push_back(maybe_fixed(src, source));
            else if (!is_scarce(source) && one_in(8))
                srcs.push_back(src.late_kill());
            else
                srcs.push_back(src);
        }
        return srcs;
    }

    void operation() {
        const unsigned kind = pick_kind();
        if (kind_of(kind).recomputed || one_in(10))
            return keep(constant(kind), kind);
        std::vector<Operand> srcs = pick_sources(kind);
        std::vector<Operand> defs{b_.value(kind_of(kind).type, pick_width(kind))};
        const unsigned choice = below(16);
        if (choice < 2) {
            defs[0] = defs[0].tied(uint8_t(srcs.size()));
            srcs.push_back(pick_tuple(kind, defs[0].count));
        } else if (choice == 2) {
            defs[0] = defs[0].early_clobber();
        } else if (choice == 3) {
            defs[0] = maybe_fixed(defs[0], kind);
        } else if (choice == 4 && !srcs.empty()) {
            defs[0] = defs[0].prefers(0);
        } else if (choice == 5) {
            defs.push_back(b_.value(kind_of(kind).type));
        }
        if (defs[0].count == 1)
            b_.program().values[defs[0].value].extra = kind_of(kind).extra;
        b_.emit(defs[0].count > 1 ? Load : Mix, defs, srcs, random_());
        for (const Operand& def : defs)
            keep(def, kind);
    }

    // Two operations in a group or a no-spill region.
    void sequence() {
        const Operand a = pick(0);
        const Operand c = pick(0);
        const Operand inner = b_.value(a.type);
        const Operand result = b_.value(a.type);
        const bool group = one_in(2);
        group ? b_.begin_group() : b_.begin_no_spill();
        b_.emit(Mix, {inner}, {a}, random_());
        b_.emit(Mix, {one_in(4) && a.value != c.value ? result.tied(1) : result}, {inner, c}, random_());
        group ? b_.end_group() : b_.end_no_spill();
        keep(result, 0);
    }

    void write(const Entry& variable, const Operand& source) {
        if (machine_.software_masks && !kind_of(variable.kind).uniform)
            b_.emit(MoveIf, {variable.operand.tied(0)}, {variable.operand, source});
        else
            b_.assign(variable.operand, source);
    }

    Entry new_variable(unsigned kind, unsigned count) { return {b_.variable(kind_of(kind).type, count), kind}; }

    // Variables that trade places make cycles of phis. A wide one is an indexed array.
    void variable_access() {
        if (variables_.size() < shape_.live / 3 && (variables_.empty() || one_in(2))) {
            const unsigned kind = pick_kind();
            if (kind_of(kind).recomputed)
                return;
            const Entry variable = new_variable(kind, kind == 0 && !machine_.software_masks && one_in(6) ? 6 : 1);
            for (unsigned i = 0; i < variable.operand.count; ++i)
                b_.assign(b_.split(variable.operand, i), pick(kind));
            return variables_.push_back(variable);
        }
        const Entry a = variables_[below(variables_.size())];
        const Entry c = variables_[below(variables_.size())];
        if (a.operand.count > 1) {
            b_.emit(Mix, {a.operand.tied(0)}, {a.operand, pick(0)}, random_());
            return keep(b_.read(b_.split(a.operand, below(a.operand.count))), a.kind);
        }
        const Operand old = b_.read(a.operand);
        const bool trade = c.kind == a.kind && c.operand.count == 1;
        write(a, trade ? b_.read(c.operand) : pick(a.kind));
        if (trade)
            write(c, old);
        if (one_in(2))
            keep(old, a.kind);
    }

    void branch_if(TestOpcode condition, uint64_t id = 0) { b_.emit(condition, {}, {}, id).flags |= Instr::Terminator; }
    void mask_step(TestOpcode opcode, uint64_t id) { b_.emit(opcode, {}, {}, id); }

    // One level of the spine, whose body goes on to the next.
    void descend(unsigned depth) {
        if (depth != levels_ || levels_ == shape_.spine)
            return;
        ++levels_;
        const Operand held[] = {b_.value(kind_of(0).type), b_.value(kind_of(1).type)};
        for (const Operand& value : held)
            b_.emit(Mix, {value}, {}, random_());
        if (levels_ % 16 == 0)
            loop_statement(depth);
        else
            if_statement(depth);
        b_.emit(Store, {}, {held[0], held[1]});
    }

    void body(unsigned depth) {
        descend(depth + 1);
        for (unsigned count = below(shape_.spine != 0 ? 4 : 12); count > 0 && left_ > 0 && flow_.reachable(); --count)
            statement(depth + 1);
    }

    void jump() {
        const Loop& loop = loops_.back();
        const bool divergent = loop.divergent_ifs != 0;
        if (divergent && !loop.divergent)
            return;
        if (!divergent && loop.divergent)
            mask_step(NoteBreak, loop.id);
        flow_.add_break(divergent);
        if (!divergent)
            return;
        mask_step(ParkBreak, loop.id);
        if (one_in(2)) {
            branch_if(BranchLoopDone, loop.id);
            flow_.branch_to_exit();
        }
    }

    // Returns whether it ends in a jump.
    bool arm(unsigned depth, const Entry& result, bool may_jump) {
        const std::vector<Entry> pool = pool_;
        const size_t variables = variables_.size();
        body(depth);
        if (may_jump && !loops_.empty() && one_in(2))
            jump();
        const bool jumped = !flow_.reachable();
        if (!jumped)
            write(result, pick(0));
        pool_ = pool;
        variables_.resize(variables);
        flow_.end_arm();
        return jumped;
    }

    void if_statement(unsigned depth) {
        const bool divergent = !one_in(3);
        const uint64_t id = constructs_++;
        const Entry result = new_variable(0, 1);
        const Operand token = b_.value(kind_of(1).type); // stands for a saved mask
        if (divergent) {
            b_.emit(TestLanes, {}, {pick(0)});
            const Operand source = pick(1);
            flow_.begin_mask();
            b_.emit(Narrow, {token}, {source}, id).flags |= Instr::SideEffects;
            if (!one_in(3))
                branch_if(BranchNoLanes);
        } else {
            b_.emit(BranchBelow, {}, {pick(1)}, 1U << 31).flags |= Instr::Terminator;
        }
        if (!loops_.empty())
            loops_.back().divergent_ifs += divergent ? 1 : 0;
        flow_.begin_if(divergent);
        const bool jumped = arm(depth, result, true);
        if (divergent)
            mask_step(Flip, id);
        if (divergent && one_in(2))
            branch_if(BranchNoLanes);
        flow_.begin_else();
        arm(depth, result, !jumped);
        if (divergent)
            b_.emit(Restore, {}, {token}, id);
        flow_.end_if();
        if (!loops_.empty())
            loops_.back().divergent_ifs -= divergent ? 1 : 0;
        keep(b_.read(result.operand), 0);
    }

    void count_iteration(const Operand& counter) {
        b_.emit(Count, {counter}, {counter});
        b_.emit(BranchBelow, {}, {counter}, 3 + below(2)).flags |= Instr::Terminator;
        flow_.begin_if(false);
        if (loops_.back().divergent)
            mask_step(NoteBreak, loops_.back().id);
        flow_.add_break(false);
        flow_.end_arm();
        flow_.begin_else();
        flow_.end_arm();
        flow_.end_if();
    }

    void loop_statement(unsigned depth) {
        const Loop loop{constructs_++, !one_in(4)};
        const Operand counter = b_.variable(kind_of(1).type);
        b_.emit(Count, {counter}, {});
        if (loop.divergent)
            mask_step(EnterLoop, loop.id);
        const std::vector<Entry> pool = pool_;
        const size_t variables = variables_.size();
        loops_.push_back(loop);
        flow_.begin_loop(loop.divergent);
        count_iteration(counter);
        body(depth);
        body(depth);
        flow_.begin_latch();
        if (loop.divergent && !one_in(3))
            branch_if(BranchNoLanes);
        flow_.end_loop();
        if (loop.divergent)
            mask_step(LeaveLoop, loop.id);
        flow_.end_mask();
        loops_.pop_back();
        pool_ = pool;
        variables_.resize(variables);
    }

    void statement(unsigned depth) {
        --left_;
        const unsigned choice = below(depth < shape_.depth ? 40 : 35);
        if (choice < 20) {
            operation();
        } else if (choice < 29) {
            variable_access();
        } else if (choice < 32) {
            b_.emit(Store, Builder::Operands(), pick_sources(0));
        } else if (choice < 33) {
            keep(b_.copy(b_.collect({pick(0), pick(0)})), 0);
        } else if (choice < 35) {
            sequence();
        } else if (choice < 38) {
            if_statement(depth);
        } else {
            loop_statement(depth);
        }
    }

    Builder b_;
    Flow flow_;
    const Machine& machine_;
    Shape shape_;
    std::mt19937 random_;
    unsigned left_;
    std::vector<Entry> pool_;
    size_t permanent_ = 0;
    std::vector<Entry> variables_;
    std::vector<Loop> loops_;
    uint64_t constructs_ = 0;
    unsigned levels_ = 0;
};

} // namespace

Program generate(const Machine& machine, uint32_t seed, const Shape& shape) {
    Program program(machine.target);
    Generator(program, machine, seed, shape).run();
    return program;
}

} // namespace tepui::mir::test
