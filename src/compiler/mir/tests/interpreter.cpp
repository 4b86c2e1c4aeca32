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
        for (BlockId id = 0, steps = 0; id < program_.blocks.size(); ++steps) {
            TEPUI_CHECK(steps < 1000000);
            taken_ = false;
            const Block& block = program_.blocks[id];
            for (const InstrId instr : program_.instrs_of(block))
                execute(program_.instrs[instr]);
            if (!allocated_)
                id = block.successors(Edges::Linear)[taken_ ? 1 : 0];
            else if (exits[id].taken != none && taken_ != exits[id].inverted)
                id = exits[id].taken;
            else if (exits[id].jump != none)
                id = exits[id].jump;
            else
                for (++id; id < exits.size() && !exits[id].emitted;)
                    ++id;
        }
        return output_;
    }

private:
    static constexpr unsigned kAll = (1U << kLanes) - 1;
    static constexpr Lanes kJunk{0xdead, 0xdead, 0xdead, 0xdead};

    struct Masks {
        unsigned parked = 0; // of an if, the other arm's lanes; of a loop, those that broke out
        unsigned continued = 0;
        unsigned entered = 0;
    };

    unsigned units(const Operand& operand) const { return operand.count * target_.classes[operand.type].size; }

    Lanes& at(size_t index) {
        if (index >= cells_.size())
            cells_.resize(2 * index + 1, kJunk);
        return cells_[index];
    }

    Lanes& cell(const Operand& operand, unsigned unit) {
        const RegisterClass& type = target_.classes[operand.type];
        return at(allocated_ ? (operand.reg + unit) * max_banks + type.bank
                             : 2 * (program_.value_at(operand, unit / type.size) + 1) + unit % type.size);
    }

    void set(Lanes& to, const Lanes& from, unsigned mask) {
        for (unsigned lane = 0; lane < kLanes; ++lane)
            if ((mask >> lane & 1) != 0)
                to[lane] = from[lane];
    }

    unsigned written_lanes(const Bank& bank) const { return bank.edges == Edges::Logical ? active_ : kAll; }
    void write(const Operand& def, unsigned unit, Lanes value) {
        set(cell(def, unit), value, written_lanes(target_.bank_of(def.type)));
    }

    void clobber(const Instr& instr) {
        for (size_t i = 0; i < target_.clobbers.size() && allocated_; ++i)
            for (uint32_t reg = 0; (instr.clobbers >> i & 1) != 0 && reg < target_.clobbers[i].count; ++reg)
                set(at((target_.clobbers[i].first + reg) * max_banks + target_.clobbers[i].bank), kJunk,
                    written_lanes(target_.banks[target_.clobbers[i].bank]));
    }

    void move(const Instr& instr) {
        std::vector<Lanes> carried;
        for (unsigned i = 0; i < instr.src_count; ++i) {
            const Operand& src = program_.srcs(instr)[instr.opcode == pseudo::Swap ? 1 - i : i];
            // A predicate's one unit may be spilled to a pair, and back.
            for (unsigned unit = 0; unit < units(program_.defs(instr)[i]); ++unit)
                carried.push_back(cell(src, std::min(unit, units(src) - 1)));
        }
        clobber(instr);
        size_t next = 0;
        for (const Operand& def : program_.defs(instr))
            for (unsigned unit = 0; unit < units(def); ++unit)
                write(def, unit, next < carried.size() ? carried[next++] : kJunk);
    }

    Lanes hash_sources(const Instr& instr) {
        Lanes hash;
        hash.fill(uint32_t(instr.payload));
        for (const Operand& src : program_.srcs(instr)) {
            for (uint32_t& lane : hash)
                lane = mix(lane, src.is_register() ? 1 : uint32_t(src.value));
            for (unsigned unit = 0; src.is_register() && unit < units(src); ++unit) {
                if (program_.value_at(src, unit / target_.classes[src.type].size) == no_value)
                    continue;
                const Lanes value = cell(src, unit);
                for (unsigned lane = 0; lane < kLanes; ++lane)
                    hash[lane] = mix(hash[lane], value[lane]);
            }
        }
        return hash;
    }

    void compute(const Instr& instr) {
        for (const Operand& def : program_.defs(instr))
            for (unsigned unit = 0; allocated_ && def.has(Operand::EarlyClobber) && unit < units(def); ++unit)
                write(def, unit, kJunk);
        Lanes hash = instr.opcode == pseudo::Entry ? Lanes{1, 2, 3, 4} : hash_sources(instr);
        clobber(instr);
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
        case kNarrow:
            compute(instr);
            masks.parked = active_ & ~tested_;
            active_ &= tested_;
            break;
        case kFlip: std::swap(active_, masks.parked); break;
        case kRestore: active_ |= masks.parked; break;
        case kEnterLoop: masks = {0, 0, active_}; break;
        case kNoteBreak: masks.parked |= active_; break;
        case kParkBreak: masks.parked |= std::exchange(active_, 0); break;
        case kParkContinue: masks.continued |= std::exchange(active_, 0); break;
        case kWake: active_ |= std::exchange(masks.continued, 0); break;
        case kLeaveLoop: active_ = masks.parked; break;
        case kBranchNoLanes: taken_ = active_ == 0; break;
        case kBranchLoopDone: taken_ = masks.parked == masks.entered; break;
        default: taken_ = (masks.parked | masks.continued) == masks.entered; break;
        }
    }

    void execute(const Instr& instr) {
        const std::span<const Operand> srcs = program_.srcs(instr);
        switch (instr.opcode) {
        case pseudo::Entry:
        case kMix:
        case kLoad: return compute(instr);
        case pseudo::Group:
            for (InstrId id = group_members(instr).begin; id < group_members(instr).end; ++id)
                execute(program_.instrs[id]);
            return;
        case kStore: {
            Lanes hash = hash_sources(instr);
            for (unsigned lane = 0; lane < kLanes; ++lane)
                hash[lane] = mix(output_[lane], hash[lane]);
            return set(output_, hash, active_);
        }
        case kMoveIf: {
            const Lanes value = cell(srcs[1], 0);
            return set(cell(program_.defs(instr)[0], 0), value, active_);
        }
        case kCount: {
            Lanes value;
            value.fill(srcs.empty() ? 0 : cell(srcs[0], 0)[0] + 1);
            return write(program_.defs(instr)[0], 0, value);
        }
        case kBranchBelow: taken_ = cell(srcs[0], 0)[0] < instr.payload; return;
        case kTest:
            tested_ = 0;
            for (unsigned lane = 0; lane < kLanes; ++lane)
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
    unsigned active_ = kAll;
    unsigned tested_ = 0;
    uint32_t tests_ = 0;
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
