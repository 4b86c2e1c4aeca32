// Turns instructions into steps. The parts of an instruction all read before any writes, so its steps go in this order:
//
//   1. Unpacks, and each operation whose result must wait in a slot of its own.
//   2. Flag writes, which may look at the sources.
//   3. Operations that can write straight to their register. Most are of this kind.
//   4. Late results of earlier instructions, then signals.
//   5. The results that waited. So wrtmuc precedes the write that starts its lookup, and ldtmu makes room for one.
//   6. The branch, switch or end whose last delay slot this is.
//
// The cost is linear in the program.
#include <algorithm>

#include "broadcom/simulator/arithmetic.h"
#include "broadcom/simulator/thread.h"

namespace tepui::qpu {
namespace {

// r5 holds one word for each quad, so a write to it is not plain.
bool is_plain_register(Reg reg) {
    return reg.file != File::Magic && reg != acc(5);
}

bool is_move(const Alu& alu) {
    return alu.op == Op::Mov || alu.op == Op::Fmov || (alu.op == Op::Or && alu.sources[0] == alu.sources[1]);
}

Step with_condition(Step step, Cond cond, bool uses_saved_flags) {
    if (cond == Cond::Always)
        return step;
    const bool is_b = cond == Cond::IfB || cond == Cond::IfNotB;
    step.flag = uses_saved_flags ? (is_b ? flag::SavedB : flag::SavedA) : (is_b ? flag::B : flag::A);
    step.inverted = cond == Cond::IfNotA || cond == Cond::IfNotB ? all_lanes : 0;
    return step;
}

class StepMaker {
public:
    StepMaker(const Program& program, SwitchBeforeRead rule)
        : program_(program), device_(program.device()), code_(program.instructions()), effects_(program.effects()),
          rule_(rule), in_last_segment_(program.threading().single_segment || program.threading().threads == 1) {
        for (size_t i = 0; i < code_.size(); ++i) {
            const bool ends_branch = i >= branch_delay_slots && code_[i - branch_delay_slots].branch;
            late_writes_go_anywhere_ |=
                effects_[i].has(use::SfuRegister) || (ends_branch && effects_[i].has(use::Varying));
            can_lose_rf0_ |= endangers_rf0(i);
        }
    }

    std::vector<Step> run() {
        std::vector<uint32_t> first_steps(code_.size());
        steps_.reserve(2 * code_.size());
        for (index_ = 0; index_ < code_.size(); ++index_) {
            first_steps[index_] = uint32_t(steps_.size());
            add_instruction(code_[index_]);
            add_sequel();
        }
        // The validator has seen to it that no path leaves the program.
        for (const size_t position : jumps_) {
            Step& jump = steps_[position];
            jump.target = first_steps[branch_target_index(*code_[jump.instruction].branch, jump.instruction)];
        }
        return std::move(steps_);
    }

private:
    // One ALU's share of the instruction.
    struct Part {
        const Alu* alu = nullptr;
        // The slots of its sources once they are unpacked, and of its result.
        Step operands;
        bool is_direct = false;
    };

    void add(HandlerVersions handler, Step step = {}) {
        step.run = handler.for_host();
        step.instruction = index_;
        steps_.push_back(step);
    }
    void add(Action action, Step step = {}) { add(Thread::handler_of(action), step); }

    bool follows(uint32_t uses, size_t i) const { return i > 0 && effects_[i - 1].has(uses); }
    bool may_land_late_write() const { return late_writes_go_anywhere_ || follows(use::Varying, index_); }
    bool may_land_in(Reg reg) const { return may_land_late_write() && (reg == device_.implicit_dest || reg == acc(4)); }

    void add_instruction(const Instruction& instruction) {
        std::array<Part, 2> parts{read_sources(instruction.add, 0), read_sources(instruction.mul, 1)};
        order_direct_writes(parts);
        for (Part& part : parts)
            if (part.alu && !part.is_direct)
                compute_aside(part);

        const bool saves_flags = effects_[index_].has(use::WritesFlags) &&
                                 (instruction.add.cond != Cond::Always || instruction.mul.cond != Cond::Always);
        if (saves_flags)
            add(save_flags_handler());
        for (const Part& part : parts)
            if (part.alu)
                add_flag_write_and_pack(part);
        for (Part& part : parts) {
            if (part.is_direct) {
                part.operands.dest = slot_of(part.alu->dest);
                compute(part);
            }
        }

        if (may_land_late_write())
            add(Action::LandLateWrites);
        for_each_bit(instruction.signals & ~sig::Thrsw, [&](unsigned bit) { add_signal(instruction, bit); });
        for (const Part& part : parts)
            if (part.alu && !part.is_direct && info(part.alu->op).has_dest)
                write(part.alu->dest, with_condition({.a = part.operands.dest}, part.alu->cond, saves_flags));
        if (instruction.branch)
            add(Action::TestBranch);
        add_bookkeeping();
    }

    Part read_sources(const Alu& alu, unsigned unit) {
        if (alu.op == Op::Nop)
            return {};
        const unsigned count = info(alu.op).source_count;
        std::array<uint8_t, 2> sources{slot::FirstImmediate, slot::FirstImmediate};
        for (unsigned i = 0; i < count; ++i) {
            sources[i] = slot_of(alu.sources[i].reg);
            if (alu.sources[i].unpack == Unpack::None)
                continue;
            const auto unpacked = uint8_t(slot::FirstUnpacked + 2 * unit + i);
            add(unpack_handler(alu.sources[i].unpack), {.dest = unpacked, .a = sources[i], .b = sources[i]});
            sources[i] = unpacked;
        }
        Part part{&alu, {.dest = uint8_t(slot::FirstResult + unit), .a = sources[0], .b = sources[count > 1]}};
        const uint8_t dest = slot_of(alu.dest);
        const bool overwrites_own_source = !arithmetic_handler(alu.op) && (dest == sources[0] || dest == sources[1]);
        part.is_direct = alu.cond == Cond::Always && alu.flags == FlagWrite::None && alu.pack == Pack::None &&
                         info(alu.op).has_dest && is_plain_register(alu.dest) && !may_land_in(alu.dest) &&
                         !overwrites_own_source && (info(alu.op).uses & use::ReadsFlags) == 0;
        return part;
    }

    // The first direct write must not destroy a source of the second.
    static void order_direct_writes(std::array<Part, 2>& parts) {
        const auto destroys = [](const Part& writer, const Part& reader) {
            const uint8_t dest = slot_of(writer.alu->dest);
            return dest == reader.operands.a || dest == reader.operands.b;
        };
        if (!parts[0].is_direct || !parts[1].is_direct || !destroys(parts[0], parts[1]))
            return;
        if (destroys(parts[1], parts[0]))
            parts[0].is_direct = false;
        else
            std::swap(parts[0], parts[1]);
    }

    void compute(const Part& part) {
        const Op op = part.alu->op;
        if (const HandlerVersions handler = arithmetic_handler(is_move(*part.alu) ? Op::Mov : op))
            return add(handler, part.operands);
        Step step = with_condition(part.operands, part.alu->cond, false);
        step.detail = uint8_t(op);
        add(Action::Compute, step);
    }

    // The result of a move can stay where it is, unless this instruction changes that register.
    void compute_aside(Part& part) {
        const Alu& alu = *part.alu;
        const Reg source = alu.sources[0].reg;
        if (is_move(alu) && alu.pack == Pack::None && !effects_[index_].writes.has(source) && !may_land_in(source))
            part.operands.dest = part.operands.a;
        else if (alu.op != Op::Fcmp || alu.dest.file != File::None)
            compute(part);
    }

    void add_flag_write_and_pack(const Part& part) {
        const Alu& alu = *part.alu;
        Step test = part.operands;
        test.detail = uint8_t(alu.flags);
        if (alu.flags != FlagWrite::None)
            add(flag_write_handler(alu.op, info(alu.flags).test), test);
        const bool has_old_value = alu.dest.file == File::Rf || alu.dest.file == File::Acc;
        if (alu.pack != Pack::None)
            add(pack_handler(alu.pack), {.dest = part.operands.dest,
                                         .a = part.operands.dest,
                                         .b = has_old_value ? slot_of(alu.dest) : uint8_t{slot::FirstImmediate}});
    }

    // `step` has the value's slot as its source, and the condition.
    void write(Reg dest, Step step) {
        step.b = step.a;
        if (dest.file == File::None)
            return;
        if (is_plain_register(dest)) {
            step.dest = slot_of(dest);
            return add(step.flag == flag::Always ? arithmetic_handler(Op::Mov) : conditional_move_handler(), step);
        }
        const Magic name = dest == acc(5) ? Magic::Quad : Magic(dest.index);
        const uint32_t uses = magic_infos[unsigned(name)].uses;
        const auto computes_it = [name](const OpInfo& row) { return row.sfu_register == name; };
        if (uses & use::SfuRegister) {
            const auto op = Op(std::find_if(op_infos, op_infos + op_count, computes_it) - op_infos);
            const Step late{.dest = slot::LateSfu, .a = step.a, .b = step.a, .detail = uint8_t(op)};
            const HandlerVersions handler = arithmetic_handler(op);
            add(handler ? handler : Thread::handler_of(Action::Compute), late);
        }
        step.detail = uint8_t(name);
        const bool is_for_tmu = (uses & use::TmuWrite) && name != Magic::Tmuc;
        add(!is_for_tmu                         ? Action::WriteMagic
            : program_.accesses_scratch(index_) ? Action::WriteScratchAddress
                                                : Action::WriteTmu,
            step);
    }

    void add_signal(const Instruction& instruction, unsigned bit) {
        const auto signal = uint16_t(1 << bit);
        const Reg dest = signal_result(device_, instruction, signal);
        const bool is_uniform = signal & (sig::Ldunif | sig::Ldunifrf | sig::Ldunifa | sig::Ldunifarf);
        // A uniform is the same in all lanes, so r5 holds it as well as any register does.
        const bool is_direct = is_plain_register(dest) || (is_uniform && dest == acc(5));
        const Action action = signal & (sig::Ldunif | sig::Ldunifrf) ? Action::LoadUniform
                              : is_uniform                           ? Action::LoadThroughUnifa
                              : signal == sig::Ldvary                ? Action::LoadVarying
                              : signal == sig::Ldtmu                 ? Action::LoadFromTmu
                                                                     : Action::OtherSignal;
        // In a delay slot of the switch, the read only stalls.
        const bool needs_switch = rule_ == SwitchBeforeRead::Required && !follows(use::Switch, index_) &&
                                  !(index_ > 0 && follows(use::Switch, index_ - 1));
        add(action, {.dest = is_direct ? slot_of(dest) : uint8_t{slot::SignalResult},
                     .detail = uint8_t(signal == sig::Ldtmu ? needs_switch : bit)});
        if (!is_direct)
            write(dest, {.a = slot::SignalResult});
    }

    // On 7.1, rf0 can be lost at a thread switch if its latest write was an implicit one (ldunif, ldunifa or ldvary's
    // constant term) that coincided with a signal's write to the register file, and a signal writes the register file
    // in the switch's last delay slot too.
    bool writes_rf0_implicitly(size_t i) const {
        return device_.implicit_dest == rf(0) && (code_[i].has(sig::Ldunif | sig::Ldunifa) || follows(use::Varying, i));
    }
    bool signal_writes_rf(size_t i) const {
        return has_signal_address(device_, code_[i]) && code_[i].signal_dest.file == File::Rf;
    }
    bool endangers_rf0(size_t i) const { return writes_rf0_implicitly(i) && signal_writes_rf(i); }

    void add_bookkeeping() {
        // Reading the result of a special-function operation in the next instruction costs a cycle.
        if (follows(use::Sfu, index_) && !follows(use::SfuRegister, index_) &&
            effects_[index_].reads.has(code_[index_ - 1].add.dest))
            add(Action::Stall);
        if (can_lose_rf0_ && (writes_rf0_implicitly(index_) || effects_[index_].writes.has(rf(0))))
            add(Action::NoteRf0Write, {.detail = endangers_rf0(index_)});
    }

    void add_sequel() {
        if (index_ >= branch_delay_slots) {
            const std::optional<Branch>& branch = code_[index_ - branch_delay_slots].branch;
            if (branch && branch->target == BranchTarget::Relative) {
                jumps_.push_back(steps_.size());
                add(Action::Jump);
                steps_.back().instruction = index_ - branch_delay_slots;
            }
        }
        // Two thrsw in a row are one switch, the last.
        const size_t first = index_ - switch_delay_slots;
        if (index_ >= switch_delay_slots && effects_[first].has(use::Switch) && !follows(use::Switch, first)) {
            add(in_last_segment_ ? Action::End : Action::Switch, {.detail = signal_writes_rf(index_)});
            in_last_segment_ |= effects_[first + 1].has(use::Switch);
        }
    }

    const Program& program_;
    const Device& device_;
    std::span<const Instruction> code_;
    std::span<const Effects> effects_;
    SwitchBeforeRead rule_;
    bool in_last_segment_;
    // Otherwise a late write can only land in the instruction that lies after an ldvary.
    bool late_writes_go_anywhere_ = false;
    bool can_lose_rf0_ = false;

    uint32_t index_ = 0;
    std::vector<Step> steps_;
    std::vector<size_t> jumps_;
};

} // namespace

std::vector<Step> make_steps(const Program& program, SwitchBeforeRead rule) {
    return StepMaker(program, rule).run();
}

} // namespace tepui::qpu
