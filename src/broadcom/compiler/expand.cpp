// Expands allocated mir into micro-ops, and places the thread switches. It is one walk with a bounded look-ahead.
//
// A TMU result takes about 100 cycles, which a thread switch hides, so the aim is for one switch to cover many
// requests. They are batched from both sides. Results are left in the TMU's queue until an instruction touches their
// registers, so later requests join the batch. And just before a switch, later requests whose sources are already there
// are issued early (*prefetched*); they need no register until their own turn, when their results are read. That is
// what lets reloads share a switch. No result stays in the queue past the end of its block.
#include <algorithm>
#include <utility>

#include "broadcom/compiler/micro_ops.h"
#include "compiler/mir/form/flow.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::v3d {
namespace {

constexpr size_t prefetch_distance = 48;
// Reading this many unwanted words costs less than setting unifa again.
constexpr uint32_t unifa_skip_words = 3;

// Either a register or a uniform.
struct MicroSource {
    qpu::Source source;
    UniformId uniform = no_uniform;
};

MicroSource in_register(qpu::Reg reg) {
    return {{reg}};
}

MicroSource from_uniform(UniformId id, qpu::Unpack unpack = qpu::Unpack::None) {
    return {{{qpu::File::Imm}, unpack}, id};
}

class Expander {
public:
    Expander(const MachineContext& machine, const mir::Program& program, const mir::Allocation& allocation,
             uint32_t spill_offset)
        : machine_(machine), device_(machine.device), program_(program), spill_offset_(spill_offset),
          spill_base_(qpu::rf(program.target->banks[0].first + allocation.budget[0])) {}

    void expand_block(const mir::Block& block, MicroBlock& out) {
        uops_ = &out.uops;
        instrs_ = program_.instrs_of(block);
        uops_->reserve(uops_->size() + instrs_.size() * 2);
        unifa_.reset();
        may_be_storing_ = &block != program_.blocks.data();
        prefetched_until_ = 0;
        for (at_ = 0; at_ < instrs_.size(); ++at_) {
            const mir::Instr& instr = program_.instrs[instrs_[at_]];
            if (awaited_ != 0 && (awaited_ & (registers_of(program_.defs(instr)) | registers_of(program_.srcs(instr)))))
                collect();
            location_ = instr.location;
            expand_instr(instr, out);
        }
        collect();
    }

    // Spills are addressed from a register that mir keeps back for the purpose: scratch + tidx * bytes per thread +
    // eidx * 4. Only the payload registers are in use this early, so rf4 or rf5 can be the temporary.
    void set_up_spill_base(MicroBlock& out) {
        uops_ = &out.uops;
        const qpu::Reg lane = qpu::rf(spill_base_.index == 4 ? 5 : 4);
        UniformTable& uniforms = machine_.uniforms;
        alu(qpu::Op::Tidx, spill_base_);
        alu(qpu::Op::Smul24, spill_base_, in_register(spill_base_),
            from_uniform(uniforms.add(uniforms.abi.scratch_stride())));
        alu(qpu::Op::Eidx, lane);
        alu(qpu::Op::Shl, lane, in_register(lane), from_uniform(uniforms.constant(2)));
        StreamWord scratch = uniforms.abi.global_word(UniformKind::SpillAddress);
        if (uniforms.abi.can_add(scratch, spill_offset_))
            scratch = scratch.plus(spill_offset_);
        else
            alu(qpu::Op::Add, lane, in_register(lane), from_uniform(uniforms.constant(spill_offset_)));
        alu(qpu::Op::Add, lane, in_register(lane), from_uniform(uniforms.add(scratch)));
        alu(qpu::Op::Add, spill_base_, in_register(spill_base_), in_register(lane));
    }

private:
    // A word in the TMU's result queue.
    struct Result {
        size_t turn; // the position of its request
        qpu::Reg dest;
        uint32_t location;
    };

    static uint64_t registers_of(std::span<const mir::Operand> operands) {
        uint64_t mask = 0;
        for (const mir::Operand& operand : operands)
            if (operand.type == register_class && operand.reg < qpu::rf_count)
                mask |= uint64_t{1} << operand.reg;
        return mask;
    }

    MicroSource source(const mir::Operand& operand) {
        const qpu::Unpack unpack = SourceBits::of(operand).unpack;
        if (!operand.is_register())
            return from_uniform(uniform_of(operand), unpack);
        // An undefined value has no register, and reads as zero.
        return operand.reg < qpu::rf_count ? MicroSource{{qpu::rf(operand.reg), unpack}}
                                           : from_uniform(machine_.uniforms.constant(0));
    }

    MicroOp& alu(qpu::Op op, qpu::Reg dest, MicroSource a = {}, MicroSource b = {}) {
        MicroOp& uop = uops_->emplace_back();
        uop.alu = {op, dest, {a.source, b.source}};
        uop.uniforms = {a.uniform, b.uniform};
        uop.location = location_;
        return uop;
    }

    MicroOp& signal(uint16_t name, qpu::Reg dest = {}) {
        MicroOp& uop = alu(qpu::Op::Nop, dest);
        uop.signal = name;
        return uop;
    }

    // Returns where the signal's result is: in `dest`, unless the device fixes the place.
    qpu::Reg load_by_signal(uint16_t name, qpu::Reg dest) {
        qpu::Instruction instruction;
        instruction.signal_dest = dest;
        return signal(name, qpu::signal_result(device_, instruction, name)).alu.dest;
    }

    void move_unless_there(qpu::Reg dest, qpu::Reg from) {
        if (dest != from && dest.file != qpu::File::None)
            alu(qpu::Op::Mov, dest, in_register(from));
    }

    void swap(qpu::Reg a, qpu::Reg b) {
        const qpu::Reg spare = device_.has_accumulators ? qpu::acc(4) : device_.implicit_dest;
        move_unless_there(spare, a);
        move_unless_there(a, b);
        move_unless_there(b, spare);
    }

    void wait_for_stores() {
        collect();
        if (std::exchange(may_be_storing_, false))
            alu(qpu::Op::Tmuwt, {});
    }

    void switch_threads() {
        if (machine_.threads > 1)
            signal(qpu::sig::Thrsw);
    }

    void expand_instr(const mir::Instr& instr, MicroBlock& out) {
        const auto defs = program_.defs(instr);
        const auto srcs = program_.srcs(instr);
        const qpu::Reg dest = defs.empty() ? Payload::of(instr).magic_dest : qpu::rf(defs[0].reg);
        switch (instr.opcode) {
        case AluOp: return expand_alu(Payload::of(instr), dest, srcs);
        case Multiply: {
            const MicroSource left = source(srcs[0]), right = source(srcs[1]);
            alu(qpu::Op::Multop, {}, left, right);
            alu(qpu::Op::Umul24, dest, left, right);
            return;
        }
        case Interpolate: return expand_varying(VaryingMode(Payload::of(instr).detail), dest, srcs);
        case UniformLoad: return expand_uniform_load(defs, srcs);
        case VpmStreamRead: return move_unless_there(dest, load_by_signal(qpu::sig::Ldvpm, dest));
        case TileRead: return expand_tile_read(dest, srcs);
        case TmuRequest:
        case mir::pseudo::Reload:
        case mir::pseudo::Spill: return expand_request(instr);
        case WaitForStores: return wait_for_stores();
        case Barrier:
            wait_for_stores();
            alu(qpu::Op::Barrierid, qpu::magic(qpu::Magic::Syncb));
            return switch_threads();
        case Jump: return expand_jump(instr, out);
        case mir::pseudo::Copy: return move_unless_there(dest, qpu::rf(srcs[0].reg));
        case mir::pseudo::Swap: return swap(dest, qpu::rf(defs[1].reg));
        default: TEPUI_CHECK(instr.opcode == mir::pseudo::Entry);
        }
    }

    void expand_alu(const Payload& payload, qpu::Reg dest, std::span<const mir::Operand> srcs) {
        const qpu::OpInfo& op = qpu::info(payload.op);
        const MicroSource a = op.source_count > 0 ? source(srcs[0]) : MicroSource{};
        const MicroSource b = op.source_count > 1 ? source(srcs[1]) : MicroSource{};
        if (op.sfu_register && !device_.has_sfu_ops) {
            alu(qpu::Op::Mov, qpu::magic(*op.sfu_register), a);
            return move_unless_there(dest, qpu::acc(4));
        }
        if (payload.op == qpu::Op::Mov && a.source == qpu::Source{dest} && payload.flags == qpu::FlagWrite::None)
            return;
        // Outstanding results are read before lanes are discarded, and before the tile buffer is written.
        if (op.uses & qpu::use::WritesMsf)
            collect();
        if (dest.file == qpu::File::Magic && (qpu::magic_infos[dest.index].uses & qpu::use::TlbWrite))
            collect();
        MicroOp& uop = alu(payload.op, dest, a, b);
        uop.alu.cond = payload.cond;
        uop.alu.flags = payload.flags;
        if (srcs.size() > op.source_count && !srcs.back().is_register())
            uop.sideband = uniform_of(srcs.back());
    }

    // ldvary gives the term that varies over the primitive, and one instruction later the constant term.
    void expand_varying(VaryingMode mode, qpu::Reg dest, std::span<const mir::Operand> srcs) {
        const MicroSource constant_term = in_register(device_.implicit_dest);
        qpu::Reg varying = load_by_signal(qpu::sig::Ldvary, dest);
        if (mode == VaryingMode::Flat) {
            alu(qpu::Op::Mov, dest, constant_term);
            return;
        }
        if (mode == VaryingMode::Perspective)
            varying = alu(qpu::Op::Fmul, dest, in_register(varying), source(srcs[0])).alu.dest;
        alu(qpu::Op::Fadd, dest, in_register(varying), constant_term);
    }

    // The tile buffer may be read only once a switch has taken the scoreboard.
    void expand_tile_read(qpu::Reg dest, std::span<const mir::Operand> config) {
        if (!std::exchange(has_scoreboard_, true)) {
            needs_switch_ = true;
            collect();
        }
        const qpu::Reg word = load_by_signal(config.empty() ? qpu::sig::Ldtlb : qpu::sig::Ldtlbu, dest);
        uops_->back().sideband = config.empty() ? no_uniform : uniform_of(config[0]);
        move_unless_there(dest, word);
    }

    // unifa advances by a word with each load, so a load that starts at or just after the last one need not set it.
    void expand_uniform_load(std::span<const mir::Operand> defs, std::span<const mir::Operand> srcs) {
        const std::optional<StreamWord> address =
            srcs.size() == 1 ? std::optional(machine_.uniforms[uniform_of(srcs[0])]) : std::nullopt;
        const uint32_t gap = address && unifa_ ? address->addend - unifa_->addend : ~0U;
        if (gap <= unifa_skip_words * 4 && *address == unifa_->plus(gap)) {
            for (uint32_t skipped = 0; skipped < gap; skipped += 4)
                signal(qpu::sig::Ldunifa, device_.implicit_dest);
        } else {
            const MicroSource base = source(srcs[0]);
            alu(address ? qpu::Op::Mov : qpu::Op::Add, qpu::magic(qpu::Magic::Unifa), base,
                address ? MicroSource{} : source(srcs[1]));
        }
        for (const mir::Operand& def : defs)
            signal(qpu::sig::Ldunifarf, qpu::rf(def.reg));
        unifa_ = address;
        if (unifa_)
            unifa_->addend += uint32_t(defs.size()) * 4;
    }

    void expand_jump(const mir::Instr& instr, MicroBlock& out) const {
        using qpu::BranchCond;
        const Payload payload = Payload::of(instr);
        const bool on_a = payload.cond == qpu::Cond::IfA;
        out.branch = qpu::Branch{};
        out.branch->cond = payload.detail & jump::in_all_lanes ? (on_a ? BranchCond::AllA : BranchCond::AllNotA)
                                                               : (on_a ? BranchCond::AnyA : BranchCond::AnyNotA);
        out.branch->lanes =
            payload.detail & jump::counts_helpers ? qpu::BranchLanes::LiveQuads : qpu::BranchLanes::LivePixels;
        out.branch_location = instr.location;
    }

    static bool drops_result(const mir::Instr& instr) {
        return instr.opcode == TmuRequest && (Payload::of(instr).detail & request::drops_result);
    }

    static unsigned result_count(const mir::Instr& instr) {
        return instr.opcode == mir::pseudo::Spill ? 0 : instr.def_count;
    }

    void expand_request(const mir::Instr& instr) {
        if (at_ >= prefetched_until_ || result_count(instr) == 0) {
            if (queue_.size() + result_count(instr) > machine_.tmu_results())
                collect(false);
            issue(instr, at_);
        }
        if (result_count(instr) != 0 && !drops_result(instr))
            awaited_ |= registers_of(program_.defs(instr));
        // Where flags do not survive a switch, selection expects it right after the request.
        if (!device_.flags_survive_switch && machine_.threads > 1) {
            ++at_;
            collect(false);
            --at_;
        }
    }

    // Writes a request to the TMU. `turn` is its position in the block, which is later than at_ for a prefetch.
    void issue(const mir::Instr& instr, size_t turn) {
        const uint32_t location = std::exchange(location_, instr.location);
        if (instr.opcode == TmuRequest) {
            write_request(instr);
        } else if (instr.opcode == mir::pseudo::Reload) {
            write_spill_address(program_.srcs(instr)[0].reg);
        } else {
            alu(qpu::Op::Mov, qpu::magic(qpu::Magic::Tmud), source(program_.srcs(instr)[0]));
            write_spill_address(program_.defs(instr)[0].reg);
        }
        uops_->back().results = uint8_t(result_count(instr));
        for (unsigned i = 0; i < result_count(instr); ++i)
            queue_.push_back(
                {turn, drops_result(instr) ? qpu::Reg{} : qpu::rf(program_.defs(instr)[i].reg), location_});
        needs_switch_ |= result_count(instr) != 0;
        may_be_storing_ |= result_count(instr) == 0;
        location_ = location;
    }

    void write_request(const mir::Instr& instr) {
        for (const mir::Operand& operand : program_.srcs(instr)) {
            const SourceBits bits = SourceBits::of(operand);
            if (bits.role == SourceRole::Write) {
                alu(bits.unpack == qpu::Unpack::None ? qpu::Op::Mov : qpu::Op::Fmov, qpu::magic(bits.target),
                    source(operand));
            } else if (bits.role == SourceRole::Addend) {
                const MicroSource addend = source(operand);
                uops_->back().alu.op = qpu::Op::Add;
                uops_->back().alu.sources[1] = addend.source;
                uops_->back().uniforms[1] = addend.uniform;
            } else {
                (bits.role == SourceRole::Config ? signal(qpu::sig::Wrtmuc) : uops_->back()).sideband =
                    uniform_of(operand);
            }
        }
        uops_->back().alu.cond = Payload::of(instr).cond;
        uops_->back().writes_memory = (Payload::of(instr).detail & request::writes_memory) != 0;
    }

    // Helper lanes must keep their values, so a fragment shader spills whole quads.
    void write_spill_address(uint32_t slot) {
        const bool whole_quads = machine_.stage == Stage::Fragment;
        const qpu::Reg address = qpu::magic(whole_quads ? qpu::Magic::Tmuau : qpu::Magic::Tmua);
        if (slot == 0)
            alu(qpu::Op::Mov, address, in_register(spill_base_));
        else
            alu(qpu::Op::Add, address, in_register(spill_base_),
                from_uniform(machine_.uniforms.constant(slot * spill_slot_bytes)));
        if (whole_quads)
            uops_->back().sideband = machine_.uniforms.constant(
                tmu_config::make(tmu_config::load_or_store, tmu_config::type_of(1, 32), true));
    }

    // Issues the coming loads that nothing in between can affect. Results come back in order, so this stops at the
    // first that cannot go ahead.
    void prefetch() {
        uint64_t changing = awaited_;
        bool memory_changes = false;
        spilled_slots_.clear();
        for (size_t turn = at_; turn < instrs_.size() && turn < at_ + prefetch_distance; ++turn) {
            const mir::Instr& instr = program_.instrs[instrs_[turn]];
            const Payload payload = Payload::of(instr);
            if (instr.opcode == Barrier || instr.opcode == WaitForStores ||
                (instr.opcode == AluOp && payload.op == qpu::Op::Setmsf))
                return;
            const bool is_reload = instr.opcode == mir::pseudo::Reload;
            if (is_reload || (instr.opcode == TmuRequest && instr.def_count != 0)) {
                const auto srcs = program_.srcs(instr);
                const bool blocked = is_reload
                                         ? std::count(spilled_slots_.begin(), spilled_slots_.end(), srcs[0].reg) != 0
                                         : (registers_of(srcs) & changing) != 0 || payload.cond != qpu::Cond::Always ||
                                               (payload.detail & request::writes_memory) ||
                                               (memory_changes && !(payload.detail & request::reads_fixed_memory));
                if (blocked || queue_.size() + instr.def_count > machine_.tmu_results())
                    return;
                issue(instr, turn);
                prefetched_until_ = turn + 1;
            }
            if (instr.opcode == mir::pseudo::Spill)
                spilled_slots_.push_back(program_.defs(instr)[0].reg);
            memory_changes |= instr.opcode == TmuRequest && (payload.detail & request::writes_memory);
            changing |= registers_of(program_.defs(instr));
        }
    }

    // Switches threads if a result is outstanding, and then reads the results of all requests whose turn has come.
    void collect(bool may_prefetch = true) {
        if (needs_switch_) {
            if (may_prefetch)
                prefetch();
            switch_threads();
            needs_switch_ = false;
        }
        size_t taken = 0;
        for (; taken < queue_.size() && queue_[taken].turn < at_; ++taken) {
            const uint32_t location = std::exchange(location_, queue_[taken].location);
            move_unless_there(queue_[taken].dest, load_by_signal(qpu::sig::Ldtmu, queue_[taken].dest));
            location_ = location;
        }
        queue_.erase(queue_.begin(), queue_.begin() + ptrdiff_t(taken));
        awaited_ = 0;
    }

    const MachineContext& machine_;
    const qpu::Device& device_;
    const mir::Program& program_;
    uint32_t spill_offset_;
    qpu::Reg spill_base_;

    std::vector<MicroOp>* uops_ = nullptr;
    std::span<const mir::InstrId> instrs_;
    size_t at_ = 0; // the position in instrs_ of the instruction that is being expanded
    uint32_t location_ = 0;
    std::optional<StreamWord> unifa_; // the address of the next ldunifa

    std::vector<Result> queue_;
    uint64_t awaited_ = 0; // registers whose values are still in the queue
    bool needs_switch_ = false; // a result has been requested since the last switch
    bool has_scoreboard_ = false; // for certain, because the tile buffer has been read
    bool may_be_storing_ = false; // a store has been issued since the last tmuwt, perhaps in another block
    size_t prefetched_until_ = 0; // requests for results before this position have been issued
    std::vector<uint32_t> spilled_slots_; // prefetch()'s list, kept here to save allocating it
};

} // namespace

MicroProgram expand(const MachineContext& machine, const mir::Program& program, const mir::Allocation& allocation,
                    uint32_t spill_offset) {
    const std::vector<mir::Exit> exits = mir::plan_jumps(program, mir::Edges::Linear);
    // Blocks that only jump are left out. One more block is added for jumps to the program's end.
    std::vector<MicroBlockId> numbers;
    numbers.reserve(exits.size() + 1);
    MicroBlockId count;
    for (const mir::Exit& exit : exits)
        numbers.push_back(exit.emitted ? count++ : no_micro_block);
    numbers.push_back(count);

    MicroProgram result;
    result.blocks.resize(count + 1);
    Expander expander(machine, program, allocation, spill_offset);
    if (allocation.used[1] != 0)
        expander.set_up_spill_base(result.blocks[0]);
    bool end_is_target = false;
    for (mir::BlockId id; id < exits.size(); ++id) {
        const mir::Exit& exit = exits[id];
        if (!exit.emitted)
            continue;
        MicroBlock& block = result.blocks[numbers[id]];
        expander.expand_block(program.blocks[id], block);
        block.taken = exit.taken == mir::no_block ? no_micro_block : numbers[exit.taken];
        block.jump = exit.jump == mir::no_block ? no_micro_block : numbers[exit.jump];
        if (block.taken == no_micro_block)
            block.branch.reset();
        else if (exit.inverted)
            block.branch->cond = negated(block.branch->cond);
        end_is_target |= block.taken == count || block.jump == count ||
                         (numbers[id] + 1 == count && (block.branch || block.jump != no_micro_block));
    }
    if (!end_is_target && count > 0)
        result.blocks.pop_back();
    return result;
}

} // namespace tepui::v3d
