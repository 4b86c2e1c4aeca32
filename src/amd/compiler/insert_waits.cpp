// Inserts s_waitcnt, since the hardware does not stall for the result of a memory instruction, or before overwriting
// what an export has yet to read.
//
// The hardware counts the outstanding operations of each kind, and s_waitcnt waits until a counter has dropped to a
// given number. The pass tracks which registers those operations own. Where one is touched, it inserts the highest
// counts that cover it. Scalar loads finish in any order, so only a count of zero covers them.
//
// It is one walk. States are joined at labels, and nothing that a loop starts is left outstanding on the way round it,
// so no fixed point is needed. Later passes must not change the order in which instructions run.
#include <algorithm>
#include <bitset>
#include <utility>

#include "amd/compiler/machine_code.h"
#include "amd/isa/dual.h"
#include "amd/isa/validate.h"

namespace tepui::rdna {
namespace {

// A wait also covers what the next few instructions would wait for, if that was issued right behind it.
constexpr unsigned wait_lookahead = 24, issued_together = 6;

// An operation that may not have finished, and the registers that it owns until then.
struct Pending {
    Reg first{};
    uint16_t count = 0;
    Unit unit = Unit::Vmem;
    uint8_t path = 0; // see path_of()
    uint8_t younger = 0; // operations that came after it, and that cannot finish before it
    uint32_t line = 0;
    bool before_stores = false; // see Line
};

// Operations finish in order only along one path through their unit. Each kind of export has its own, and so have
// vector loads with and without a sampler, and GDS. That also holds its sources as if it were one more kind of export.
constexpr uint8_t gds_path = export_kind_count;
uint8_t path_of(const Instr& instr) {
    if (instr.gds)
        return gds_path;
    return info(instr.op).unit == Unit::Export ? uint8_t(export_kind(instr)) : info(instr.op).has(OpFlag::Sampled);
}

class WaitState {
public:
    bool empty() const { return pending_.empty(); }

    // Lowers `counts` to what the instruction needs of the operations issued up to line `newest`. Returns the line of
    // the youngest that it has to wait for.
    uint32_t require(const Instr& instr, unsigned wave_size, WaitCounts& counts, uint32_t newest = ~0U) const {
        if (instr.op == Op::v_dual) {
            const std::array<Instr, 2> halves = split_dual(instr);
            const uint32_t first = require(halves[0], wave_size, counts, newest);
            return std::max(first, require(halves[1], wave_size, counts, newest));
        }
        const OpInfo& op = info(instr.op);
        uint32_t youngest = 0;
        auto touch = [&](Reg reg, bool writes) {
            for (size_t i = 0; owned_[reg] && i < pending_.size(); ++i) {
                const Pending& entry = pending_[i];
                // A load may overwrite the result of an earlier one on its own path without waiting.
                const bool in_order = writes && entry.unit == op.unit &&
                                      (op.unit == Unit::Lds || op.unit == Unit::Vmem) && entry.path == path_of(instr);
                if (unsigned(reg - entry.first) < entry.count && !in_order && (writes || entry.unit != Unit::Export) &&
                    entry.line <= newest) {
                    cover(entry, counts);
                    youngest = std::max(youngest, entry.line);
                }
            }
        };
        for (unsigned slot = 0; slot < SlotCount; ++slot)
            for (unsigned i = 0, size = op.types[slot] == Type::None ? 0 : operand_size(instr, Slot(slot), wave_size);
                 i < size; ++i)
                touch(operand_reg(instr, Slot(slot), i), slot < Src0 || instr.op == Op::v_swap_b32);
        if (owned_[exec] && writes_exec(instr))
            touch(exec, true);
        return youngest;
    }

    void require_unit(Unit unit, WaitCounts& counts) const {
        for (const Pending& entry : pending_)
            if (entry.unit == unit)
                cover(entry, counts);
    }

    // A vector store could overtake a scalar load of the same memory.
    void require_before_store(WaitCounts& counts) const {
        for (const Pending& entry : pending_)
            if (entry.before_stores)
                cover(entry, counts);
    }

    // Leaves out the vector loads that were issued before the line `first_load`.
    void require_all(WaitCounts& counts, uint32_t first_load = 0) const {
        for (const Pending& entry : pending_)
            if (entry.count != 0 && (entry.unit != Unit::Vmem || entry.line >= first_load))
                cover(entry, counts);
    }

    void wait(WaitCounts counts) {
        std::erase_if(pending_, [&](const Pending& entry) {
            if (entry.unit == Unit::Smem)
                return counts.lgkm == 0;
            return entry.younger >= (entry.unit == Unit::Vmem  ? counts.vm
                                     : entry.unit == Unit::Lds ? counts.lgkm
                                                               : counts.exp);
        });
        owned_.reset();
        for (const Pending& entry : pending_)
            own(entry);
    }

    void issue(const Line& issued, unsigned wave_size, uint32_t line) {
        issue_to(info(issued.instr.op).unit, issued, wave_size, line);
        if (issued.instr.gds)
            issue_to(Unit::Export, issued, wave_size, line);
    }

    void issue_to(Unit unit, const Line& issued, unsigned wave_size, uint32_t line) {
        const Instr& instr = issued.instr;
        if (unit < Unit::Smem)
            return;
        const uint16_t results = operand_size(instr, Dst, wave_size);
        if (unit == Unit::Vmem && results == 0)
            return;
        const uint8_t path = path_of(instr);
        for (Pending& entry : pending_)
            entry.younger += entry.unit == unit && unit != Unit::Smem && (unit == Unit::Vmem || entry.path == path);
        // A full counter holds the next operation back until the oldest is done.
        const unsigned capacity = unit >= Unit::Export ? WaitCounts::max_exp : WaitCounts::max_vm;
        std::erase_if(pending_, [&](const Pending& entry) {
            return entry.unit == unit && (entry.younger >= capacity || (entry.count == 0 && entry.path == path));
        });
        const auto hold = [&](Reg first, uint16_t count) {
            own(pending_.emplace_back(Pending{first, count, unit, path, 0, line, issued.before_stores}));
        };
        if (unit != Unit::Export)
            return hold(operand_reg(instr, Dst), results);
        hold(exec, 1);
        if (instr.gds)
            hold(m0, 1);
        for (const Slot slot : {Src0, Src1, Src2, Src3})
            if (const unsigned size = operand_size(instr, slot, wave_size); size != 0)
                hold(instr.reg[slot], size);
    }

    void join(const WaitState& other) {
        for (const Pending& entry : other.pending_) {
            const auto same = std::find_if(pending_.begin(), pending_.end(), [&](const Pending& f) {
                return f.first == entry.first && f.count == entry.count && f.unit == entry.unit &&
                       f.path == entry.path && f.before_stores == entry.before_stores;
            });
            if (same == pending_.end()) {
                own(pending_.emplace_back(entry));
            } else {
                same->younger = std::min(same->younger, entry.younger);
                same->line = std::max(same->line, entry.line);
            }
        }
    }

    // A prolog has started loads into these registers.
    void assume_loads(Reg first, uint16_t count) { own(pending_.emplace_back(Pending{first, count})); }

    // At the head of a loop, an LDS store of the previous iteration may be outstanding, which a fence must wait for.
    void assume_lds_store() { pending_.push_back({.unit = Unit::Lds}); }

private:
    static void cover(const Pending& entry, WaitCounts& counts) {
        uint8_t& count = entry.unit == Unit::Vmem ? counts.vm : entry.unit >= Unit::Export ? counts.exp : counts.lgkm;
        count = std::min(count, entry.younger);
    }

    void own(const Pending& entry) {
        for (unsigned i = 0; i < entry.count; ++i)
            owned_[entry.first + i] = true;
    }

    std::vector<Pending> pending_;
    std::bitset<512> owned_; // by Reg; it spares most operands the search of pending_
};

class WaitInserter {
public:
    explicit WaitInserter(MachineCode& code)
        : code_(code), in_(std::move(code.lines)), arriving_(code.label_count), labels_(code.label_count) {
        uint32_t last_load = 0;
        for (uint32_t i = 0; i < in_.size(); ++i) {
            const Line& line = in_[i];
            if (line.is_label()) {
                labels_[line.label].line = i;
            } else if (line.is_branch() && labels_[line.label].line != ~0U) {
                labels_[line.label].is_loop = true;
                labels_[line.label].has_load = last_load > labels_[line.label].line;
            } else if (const OpInfo& op = info(line.instr.op); op.unit == Unit::Vmem && op.has(OpFlag::Loads)) {
                last_load = i;
            }
        }
        code.lines.clear();
        code.lines.reserve(in_.size() + in_.size() / 4);
    }

    void run(const Arguments& arguments) {
        if (arguments.loading_vgprs != 0)
            state_.assume_loads(vgpr(arguments.vgprs - arguments.loading_vgprs), uint16_t(arguments.loading_vgprs));
        for (index_ = 0; index_ < in_.size(); ++index_) {
            const Line& line = in_[index_];
            if (line.is_label())
                reach_label(line);
            else
                step(line);
        }
    }

private:
    struct LabelFacts {
        uint32_t line = ~0U;
        bool is_loop = false;
        bool has_load = false; // the loop has a vector load
    };

    void emit_wait(WaitCounts counts, uint32_t location) {
        if (counts == WaitCounts{})
            return;
        code_.add(make_instr(Op::s_waitcnt, {}, counts.pack()), location);
        state_.wait(counts);
    }

    // For any edge to the head of a loop. Earlier loads may stay outstanding if the first turn has loads that they
    // overlap with, since their waits in the loop then cost little beside its own.
    void require_for_loop(const LabelFacts& head, WaitCounts& counts) const {
        const bool is_back_edge = head.line < index_;
        state_.require_all(counts, is_back_edge ? head.line : head.has_load ? ~0U : 0);
    }

    void reach_label(const Line& line) {
        if (labels_[line.label].is_loop) {
            WaitCounts counts;
            require_for_loop(labels_[line.label], counts);
            emit_wait(counts, in_[index_ + 1].location);
            state_.assume_lds_store();
        }
        state_.join(std::exchange(arriving_[line.label], {}));
        code_.lines.push_back(line);
    }

    // Widens a wait to cover the next few instructions too, which saves their own waits.
    void look_ahead(WaitCounts& counts, uint32_t youngest) const {
        for (size_t i = index_ + 1; i < std::min(in_.size(), index_ + wait_lookahead); ++i) {
            const Unit unit = info(in_[i].instr.op).unit;
            // A load in between should start as early as it can.
            if (unit <= Unit::Branch || unit == Unit::Vmem)
                return;
            WaitCounts later = counts;
            state_.require(in_[i].instr, code_.wave_size, later, youngest + issued_together);
            // A slow load is only waited for early behind another of its kind.
            counts = {counts.vm == WaitCounts::max_vm ? counts.vm : later.vm, later.exp, later.lgkm};
        }
    }

    void step(const Line& line) {
        WaitCounts counts;
        if (line.fence & FenceLds)
            state_.require_unit(Unit::Lds, counts);
        const OpInfo& op = info(line.instr.op);
        if ((line.fence & FenceMemory) ||
            (op.unit == Unit::Vmem && op.has(OpFlag::Stores) && op.encoding != Encoding::Scratch))
            state_.require_before_store(counts);
        if (line.fence & FenceMemory)
            state_.require_unit(Unit::Vmem, counts);
        if (line.fence & FenceAll)
            state_.require_all(counts);
        if (line.is_branch() && labels_[line.label].is_loop)
            require_for_loop(labels_[line.label], counts);
        const bool waits_itself = line.instr.encoding == Encoding::Vinterp; // for its parameters
        if (!state_.empty()) {
            const uint32_t youngest = state_.require(line.instr, code_.wave_size, counts);
            if (counts != WaitCounts{} && !waits_itself)
                look_ahead(counts, youngest);
        }
        const uint8_t own_count = waits_itself ? std::exchange(counts.exp, WaitCounts::max_exp) : 0;
        emit_wait(counts, line.location);
        if (line.fence != 0)
            return;
        code_.lines.push_back(line);
        if (waits_itself) {
            code_.lines.back().instr.imm = own_count;
            state_.wait({.exp = own_count});
        }
        state_.issue(line, code_.wave_size, index_);
        if (line.is_branch() && labels_[line.label].line > index_)
            arriving_[line.label].join(state_);
        if (ends_path(line.instr.op))
            state_ = {};
    }

    MachineCode& code_;
    const std::vector<Line> in_;
    std::vector<WaitState> arriving_;
    std::vector<LabelFacts> labels_;
    WaitState state_;
    size_t index_ = 0;
};

} // namespace

void insert_waits(MachineCode& code, const Arguments& arguments) {
    WaitInserter(code).run(arguments);
}

} // namespace tepui::rdna
