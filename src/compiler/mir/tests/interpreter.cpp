// Runs a test program on a wave of four lanes with a real lane mask, either on its values or on its registers. Each
// result is a hash of its sources, so a wrong register anywhere changes the output. Unlike the checker, this also sees
// what the schedulers did.
#include "compiler/mir/tests/interpreter.h"

#include <map>
#include <utility>

#include "compiler/mir/form/edit.h"
#include "compiler/mir/form/flow.h"
#include "util/error.h"

namespace tepui::mir::test {
namespace {

uint32_t mix(uint32_t a, uint32_t b) {
    a = (a ^ b) * 0x9e3779b1 + 0x7f4a7c15;
    return a ^ a >> 15;
}

class Wave {
public:
    Wave(const Program& program, bool allocated) : program_(program), target_(*program.target), allocated_(allocated) {}

    Lanes run() {
        const std::vector<Exit> exits = allocated_ ? plan_jumps(program_, Edges::Linear) : std::vector<Exit>();
        for (BlockId id{0}; id < program_.blocks.size();) {
            TEPUI_CHECK(++blocks_run_ < 1000000);
            taken_ = false;
            const Block& block = program_.blocks[id];
            for (const InstrId instr : program_.instrs_of(block))
                execute(program_.instrs[instr]);
            if (!allocated_)
                id = block.successors(Edges::Linear)[taken_ ? 1 : 0];
            else if (exits[id].taken != no_block && taken_ != exits[id].inverted)
                id = exits[id].taken;
            else if (exits[id].jump != no_block)
                id = exits[id].jump;
            else
                for (++id; id < exits.size() && !exits[id].emitted;)
                    ++id;
        }
        return output_;
    }

private:
    static constexpr unsigned all_lanes = (1U << lane_count) - 1;
    static constexpr Lanes junk{0xdead, 0xdead, 0xdead, 0xdead};

    struct Masks {
        unsigned parked = 0; // of an if, the other arm's lanes; of a loop, those that broke out
        unsigned entered = 0;
    };

    unsigned units(const Operand& operand) const { return operand.count * target_.size_of(operand.type); }

    Lanes& at(size_t index) {
        if (index >= cells_.size())
            cells_.resize(2 * index + 1, junk);
        return cells_[index];
    }

    Lanes& cell(const Operand& operand, unsigned unit) {
        const RegisterClass& type = target_.classes[operand.type];
        return at(allocated_ ? (operand.reg + unit) * max_banks + type.bank
                             : 2 * (program_.value_at(operand, unit / type.size) + 1) + unit % type.size);
    }

    void set(Lanes& to, const Lanes& from, unsigned mask) {
        for (unsigned lane = 0; lane < lane_count; ++lane)
            if ((mask >> lane & 1) != 0)
                to[lane] = from[lane];
    }

    unsigned written_lanes(const Bank& bank) const { return bank.edges == Edges::Logical ? active_ : all_lanes; }
    void write(const Operand& def, unsigned unit, Lanes value) {
        set(cell(def, unit), value, written_lanes(target_.bank_of(def.type)));
    }

    void move(const Instr& instr) {
        std::vector<Lanes> carried;
        for (unsigned i = 0; i < instr.src_count; ++i) {
            const Operand& src = program_.srcs(instr)[instr.opcode == pseudo::Swap ? 1 - i : i];
            for (unsigned unit = 0; unit < units(src); ++unit)
                carried.push_back(cell(src, unit));
        }
        size_t next = 0;
        for (const Operand& def : program_.defs(instr))
            for (unsigned unit = 0; unit < units(def); ++unit)
                write(def, unit, carried.at(next++));
    }

    Lanes hash_sources(const Instr& instr) {
        Lanes hash;
        hash.fill(uint32_t(instr.payload));
        for (const Operand& src : program_.srcs(instr)) {
            for (uint32_t& lane : hash)
                lane = mix(lane, src.is_register() ? 1 : src.bits());
            for (unsigned unit = 0; src.is_register() && unit < units(src); ++unit) {
                if (program_.value_at(src, unit / target_.size_of(src.type)) == no_value)
                    continue;
                const Lanes value = cell(src, unit);
                for (unsigned lane = 0; lane < lane_count; ++lane)
                    hash[lane] = mix(hash[lane], value[lane]);
            }
        }
        return hash;
    }

    void compute(const Instr& instr) {
        for (const Operand& def : program_.defs(instr))
            for (unsigned unit = 0; allocated_ && def.has(Operand::EarlyClobber) && unit < units(def); ++unit)
                write(def, unit, junk);
        Lanes hash = instr.opcode == pseudo::Entry ? Lanes{1, 2, 3, 4} : hash_sources(instr);
        for (const Operand& def : program_.defs(instr)) {
            for (unsigned unit = 0; unit < units(def); ++unit) {
                for (uint32_t& lane : hash)
                    lane = mix(lane, 7);
                write(def, unit, hash);
            }
        }
    }

    void change_mask(const Instr& instr) {
        Masks& masks = masks_[instr.payload];
        switch (instr.opcode) {
        case Narrow:
            compute(instr);
            masks.parked = active_ & ~tested_;
            active_ &= tested_;
            break;
        case Flip: std::swap(active_, masks.parked); break;
        case Restore: active_ |= masks.parked; break;
        case EnterLoop: masks = {0, active_}; break;
        case NoteBreak: masks.parked |= active_; break;
        case ParkBreak: masks.parked |= std::exchange(active_, 0); break;
        case LeaveLoop: active_ = masks.parked; break;
        case BranchNoLanes: taken_ = active_ == 0; break;
        default: taken_ = masks.parked == masks.entered; break;
        }
    }

    void execute(const Instr& instr) {
        const std::span<const Operand> srcs = program_.srcs(instr);
        switch (instr.opcode) {
        case pseudo::Entry:
        case Mix:
        case Load: return compute(instr);
        case pseudo::Group:
            for (const InstrId id : group_members(instr))
                execute(program_.instrs[id]);
            return;
        case Store: {
            Lanes hash = hash_sources(instr);
            for (unsigned lane = 0; lane < lane_count; ++lane)
                hash[lane] = mix(output_[lane], hash[lane]);
            return set(output_, hash, active_);
        }
        case MoveIf: {
            const Lanes value = cell(srcs[1], 0);
            return set(cell(program_.defs(instr)[0], 0), value, active_);
        }
        case Count: {
            Lanes value;
            value.fill(srcs.empty() ? 0 : cell(srcs[0], 0)[0] + 1);
            return write(program_.defs(instr)[0], 0, value);
        }
        case BranchBelow: taken_ = cell(srcs[0], 0)[0] < instr.payload; return;
        case TestLanes:
            tested_ = 0;
            for (unsigned lane = 0; lane < lane_count; ++lane)
                tested_ |= (mix(cell(srcs[0], 0)[lane], ++tests_) >> 9 & 1) << lane;
            return;
        default: return instr.is_pseudo() ? move(instr) : change_mask(instr);
        }
    }

    const Program& program_;
    const Target& target_;
    bool allocated_;
    std::vector<Lanes> cells_;
    std::map<uint64_t, Masks> masks_;
    unsigned active_ = all_lanes;
    unsigned tested_ = 0;
    uint32_t tests_ = 0;
    uint32_t blocks_run_ = 0;
    bool taken_ = false;
    Lanes output_{};
};

} // namespace

Lanes run_on_values(const Program& program) {
    return Wave(program, false).run();
}

Lanes run_on_registers(const Program& program) {
    return Wave(program, true).run();
}

} // namespace tepui::mir::test
