// Unrolling a loop with a guarded access leaves a row of ifs with one condition. Each would wait for its own load, but
// in one arm the loads overlap, and may merge. Pure instructions between the ifs move ahead of the first. It is one
// walk to find the rows, and a copy if there is any.
#include "compiler/nir/optimization/merge_ifs.h"

#include <algorithm>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"

namespace tepui::nir {
namespace {

bool has_one_plain_arm(const Code& code, const Instr& start) {
    const Instr& middle = code[start.partner()];
    InstrId end = start.partner() + 1;
    while (code[end].is_constant_or_undef())
        ++end;
    return !middle.has_flag(flag::unreached) && middle.partner() == end;
}

// For each `if`, the one that continues its row, or no_instr. Empty if there is no row.
std::vector<InstrId> find_rows(const Code& code) {
    std::vector<InstrId> next;
    InstrId last; // the `if` that has just ended, while nothing since stands in the way
    std::vector<InstrId> firsts{no_instr}; // for each open `if`, where the row before it starts
    InstrId last_exit; // the latest break or discard
    for (const InstrId index : code.ids()) {
        const Instr& instr = code[index];
        if (instr.op == Op::break_ || instr.has(trait::discard))
            last_exit = index;
        if (instr.op == Op::if_) {
            const bool joins = last != no_instr && has_one_plain_arm(code, instr) &&
                               code.source(instr, 0) == code.source(code[last], 0);
            if (joins) {
                next.resize(code.size());
                next[last] = index;
            } else {
                firsts.back() = index;
            }
            firsts.push_back(no_instr);
            last = no_instr;
        } else if (instr.op == Op::endif) {
            firsts.pop_back();
            last = has_one_plain_arm(code, code[instr.partner()]) ? instr.partner() : no_instr;
        } else if (last != no_instr && instr.op != Op::phi && !instr.is_constant_or_undef()) {
            const auto leaves_row = [&](Value source) {
                return source.index() > firsts.back() && code.def(source).op == Op::phi;
            };
            // An exit in the row may be what keeps a load within its bounds.
            const bool is_guarded = last_exit > firsts.back() && !instr.has(trait::alu) && instr.op != Op::vec;
            if (!instr.is_pure() || is_guarded || instr.has(trait::control | trait::quad | trait::convergent) ||
                std::ranges::any_of(code.sources(instr), leaves_row))
                last = no_instr;
        }
    }
    return next;
}

class IfMerging : public Rewriter {
public:
    IfMerging(Shader& shader, std::vector<InstrId> next)
        : Rewriter(shader), next_(std::move(next)), is_copied_(next_.size()) {}

private:
    enum Action : uint8_t { Open, EndArm, Close };

    // The walk comes to the rest of a row again after the row has been copied.
    void visit(InstrId index, const Instr& instr) override {
        if (is_copied_[index] == 0)
            Rewriter::visit(index, instr);
        is_copied_[index] = 1;
    }

    bool visit_construct(InstrId start, const Instr&) override {
        if (is_copied_[start] != 0 || next_[start] == no_instr)
            return is_copied_[start] != 0;
        std::vector<InstrId> row;
        for (InstrId member = start; member != no_instr; member = next_[member])
            row.push_back(member);
        enqueue_step(start, Close);
        for (size_t i = row.size(); i-- > 0;) {
            is_copied_[row[i]] = 1;
            enqueue_step(row[i], EndArm);
            enqueue_range(row[i] + 1, old[row[i]].partner());
        }
        enqueue_step(start, Open);
        for (size_t i = row.size(); i-- > 1;)
            enqueue_range(old.end_of(row[i - 1]) + 1, row[i]);
        return true;
    }

    void resume(InstrId start, uint8_t action) override {
        if (action == Open)
            b.begin_if(translate(old.source(old[start], 0)), old[start].hint());
        else if (action == EndArm)
            map_phis(old.end_of(start), old[old[start].partner()]);
        else
            close_row(start);
    }

    // In each arm, the old phis stand for that arm's values.
    void close_row(InstrId start) {
        std::vector<InstrId> phis;
        for (InstrId member = start; member != no_instr; member = next_[member])
            for (const InstrId phi : old.phis(old.end_of(member)))
                if (is_live(phi))
                    phis.push_back(phi);
        const auto passed = [&] {
            std::vector<Value> values;
            for (size_t i = 0; i < phis.size() && b.reachable(); ++i)
                values.push_back(translate(old.result(phis[i])));
            return values;
        };
        b.begin_else(passed());
        for (InstrId member = start; member != no_instr; member = next_[member])
            map_phis(old.end_of(member), old[old.end_of(member)]);
        const Values joined = b.end_if(passed());
        for (size_t i = 0; i < joined.size() && b.reachable(); ++i)
            map(phis[i], joined[i]);
    }

    const std::vector<InstrId> next_;
    std::vector<uint8_t> is_copied_;
};

} // namespace

void merge_ifs(Shader& shader) {
    if (!shader.ops.has(Op::if_))
        return;
    remove_dead_code(shader);
    if (std::vector<InstrId> next = find_rows(shader); !next.empty())
        IfMerging(shader, std::move(next)).run();
}

} // namespace tepui::nir
