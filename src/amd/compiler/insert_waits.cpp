// Inserts s_waitcnt where a register is touched that a memory instruction or an export still owns, with the highest
// counts that cover it. One walk: states are joined at labels, and nothing is left outstanding on the way into a loop
// or round it, so no fixed point is needed. A register's bit is tested first, so most instructions cost a few steps.
#include <algorithm>
#include <bitset>
#include <utility>

#include "amd/compiler/machine_code.h"
#include "amd/isa/validate.h"

namespace tepui::rdna {
namespace {

// A wait also covers what the next few instructions would wait for, if that was issued right behind it.
constexpr unsigned wait_lookahead = 24, issued_together = 24;

struct Flight {
    Reg first = 0, count = 0;
    Unit unit = Unit::Vmem;
    uint8_t path = 0; // see path_of()
    uint8_t younger = 0; // operations that came after it, and that cannot finish before it
    uint32_t line = 0;
    bool before_stores = false; // see Line
};

// The ways through a unit: the kinds of export, and vector loads with and without a sampler.
uint8_t path_of(const Instr& instr) {
    return info(instr.op).unit == Unit::Export ? uint8_t(export_kind(instr)) : clause_kind(instr) == ClauseKind::Sample;
}

class WaitState {
public:
    bool empty() const { return flights_.empty(); }

    // Lowers `counts` to what the instruction needs of flights that were issued up to line `newest`.
    uint32_t require(const Instr& instr, unsigned wave_size, WaitCounts& counts, uint32_t newest = ~0U) const {
        const OpInfo& op = info(instr.op);
        uint32_t youngest = 0;
        auto touch = [&](Reg reg, bool writes) {
            for (size_t i = 0; owned_[reg] && i < flights_.size(); ++i) {
                const Flight& flight = flights_[i];
                const bool in_order =
                    writes && flight.unit == op.unit &&
                    (op.unit == Unit::Lds || (op.unit == Unit::Vmem && flight.path == path_of(instr)));
                if (Reg(reg - flight.first) < flight.count && !in_order && (writes || flight.unit != Unit::Export) &&
                    flight.line <= newest) {
                    cover(flight, counts);
                    youngest = std::max(youngest, flight.line);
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
        for (const Flight& flight : flights_)
            if (flight.unit == unit)
                cover(flight, counts);
    }

    // Scalar and vector memory do not keep their order.
    void require_before_store(WaitCounts& counts) const {
        for (const Flight& flight : flights_)
            if (flight.before_stores)
                cover(flight, counts);
    }

    void require_all(WaitCounts& counts) const {
        for (const Flight& flight : flights_)
            if (flight.count != 0)
                cover(flight, counts);
    }

    void wait(WaitCounts counts) {
        std::erase_if(flights_, [&](const Flight& flight) {
            if (flight.unit == Unit::Smem)
                return counts.lgkm == 0;
            return flight.younger >= (flight.unit == Unit::Vmem  ? counts.vm
                                      : flight.unit == Unit::Lds ? counts.lgkm
                                                                 : counts.exp);
        });
        owned_.reset();
        for (const Flight& flight : flights_)
            own(flight);
    }

    void issue(const Line& issued, unsigned wave_size, uint32_t line) {
        const Instr& instr = issued.instr;
        const Unit unit = info(instr.op).unit;
        if (unit < Unit::Smem)
            return;
        const Reg results = operand_size(instr, Dst, wave_size);
        if (unit == Unit::Vmem && results == 0)
            return;
        const uint8_t path = path_of(instr);
        for (Flight& flight : flights_)
            flight.younger +=
                flight.unit == unit && unit != Unit::Smem && (unit != Unit::Export || flight.path == path);
        // A full counter holds the next operation back until the oldest is done.
        const unsigned capacity = unit == Unit::Export ? WaitCounts::max_exp : WaitCounts::max_vm;
        std::erase_if(flights_, [&](const Flight& flight) {
            return flight.unit == unit && (flight.younger >= capacity || flight.count == 0);
        });
        const auto hold = [&](Reg first, Reg count) {
            own(flights_.emplace_back(Flight{first, count, unit, path, 0, line, issued.before_stores}));
        };
        if (unit != Unit::Export)
            return hold(operand_reg(instr, Dst), results);
        hold(exec, 1);
        for (const Slot slot : {Src0, Src1, Src2, Src3})
            if (operand_size(instr, slot, wave_size) != 0)
                hold(instr.reg[slot], 1);
    }

    void join(const WaitState& other) {
        for (const Flight& flight : other.flights_) {
            const auto same = std::find_if(flights_.begin(), flights_.end(), [&](const Flight& f) {
                return f.first == flight.first && f.count == flight.count && f.unit == flight.unit &&
                       f.path == flight.path && f.before_stores == flight.before_stores;
            });
            if (same == flights_.end())
                own(flights_.emplace_back(flight));
            else
                same->younger = std::min(same->younger, flight.younger);
        }
    }

    // At a loop's head: an LDS store of the turn before may be under way.
    void assume_lds_store() { flights_.push_back({.unit = Unit::Lds}); }

private:
    static void cover(const Flight& flight, WaitCounts& counts) {
        uint8_t& count = flight.unit == Unit::Vmem ? counts.vm : flight.unit == Unit::Export ? counts.exp : counts.lgkm;
        count = std::min(count, flight.younger);
    }

    void own(const Flight& flight) {
        for (unsigned i = 0; i < flight.count; ++i)
            owned_[flight.first + i] = true;
    }

    std::vector<Flight> flights_;
    std::bitset<512> owned_;
};

class WaitInserter {
public:
    explicit WaitInserter(MachineCode& code)
        : code_(code), in_(std::move(code.lines)), arriving_(code.labels), is_loop_(code.labels) {
        std::vector<bool> placed(code.labels);
        for (const Line& line : in_) {
            if (line.instr.op == Op::none)
                placed[line.label] = true;
            else if (line.label != Line::no_label && placed[line.label])
                is_loop_[line.label] = true;
        }
        code.lines.clear();
        code.lines.reserve(in_.size() + in_.size() / 4);
    }

    void run() {
        for (index_ = 0; index_ < in_.size(); ++index_) {
            const Line& line = in_[index_];
            if (line.instr.op == Op::none)
                reach_label(line);
            else
                step(line);
        }
    }

private:
    void emit_wait(WaitCounts counts, uint32_t location) {
        if (counts == WaitCounts{})
            return;
        code_.add(make_instr(Op::s_waitcnt, {}, counts.pack()), location);
        state_.wait(counts);
    }

    void reach_label(const Line& line) {
        if (is_loop_[line.label]) {
            WaitCounts counts;
            state_.require_all(counts);
            emit_wait(counts, in_[index_ + 1].location);
            state_.assume_lds_store();
        }
        state_.join(std::exchange(arriving_[line.label], {}));
        code_.lines.push_back(line);
    }

    void look_ahead(WaitCounts& counts, uint32_t youngest) const {
        for (size_t i = index_ + 1; i < std::min(in_.size(), index_ + wait_lookahead); ++i) {
            const Unit unit = info(in_[i].instr.op).unit;
            if (unit <= Unit::Branch)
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
        if (line.label != Line::no_label && is_loop_[line.label])
            state_.require_all(counts);
        if (!state_.empty()) {
            const uint32_t youngest = state_.require(line.instr, code_.wave_size, counts);
            if (counts != WaitCounts{})
                look_ahead(counts, youngest);
        }
        emit_wait(counts, line.location);
        if (line.fence != 0)
            return;
        code_.lines.push_back(line);
        state_.issue(line, code_.wave_size, index_);
        if (line.label != Line::no_label && !is_loop_[line.label])
            arriving_[line.label].join(state_);
        if (line.instr.op == Op::s_branch || line.instr.op == Op::s_endpgm)
            state_ = {};
    }

    MachineCode& code_;
    const std::vector<Line> in_;
    std::vector<WaitState> arriving_;
    std::vector<bool> is_loop_;
    WaitState state_;
    size_t index_ = 0;
};

} // namespace

void insert_waits(MachineCode& code) {
    WaitInserter(code).run();
}

} // namespace tepui::rdna
