// Small passes over micro-ops, which remove the moves and jumps that register allocation leaves. All are linear but for
// liveness, which repeats its walk until the loops have settled.
#include "broadcom/compiler/micro_ops.h"
#include "broadcom/qpu/estimate.h"

#include <algorithm>

namespace tepui::v3d {
namespace {

// How far a move and the operation that feeds it may lie apart and still be folded.
constexpr size_t fold_distance = 24;

// All that a micro-op may overwrite, including what the packer may use on its behalf.
qpu::RegSet written_by(const MachineContext& machine, const MicroOp& uop) {
    qpu::RegSet set;
    set.add(uop.alu.dest);
    // Any uniform operand may need the register that also receives a varying's constant term.
    if (uop.signal == qpu::sig::Ldvary || uop.uniforms[0] != no_uniform || uop.uniforms[1] != no_uniform)
        set.add(machine.device.implicit_dest);
    if (uop.uses() & qpu::use::SfuRegister)
        set.add(qpu::acc(4));
    if (uop.is_switch()) {
        set.acc = 0xff;
        set.add(machine.device.implicit_dest);
    }
    return set;
}

bool is_plain_move(const MicroOp& uop) {
    return uop.alu.op == qpu::Op::Mov && uop.alu.sources[0].unpack == qpu::Unpack::None &&
           uop.alu.flags == qpu::FlagWrite::None;
}

bool can_write_magic(const MicroOp& producer) {
    return producer.signal == 0 && !producer.is_masked() && producer.uses() == 0;
}

// Whether `move`, a write to a magic register, may not rise above `earlier`. The parameters of one TMU request may be
// written in any order, but data and requests may not.
bool must_stay_before(const MicroOp& earlier, const MicroOp& move) {
    // A write to a special-function register takes r4.
    if ((move.uses() & qpu::use::SfuRegister) && earlier.reads().has(qpu::acc(4)))
        return true;
    if (move.writes_memory && (earlier.uses() & qpu::use::UnifaRead))
        return true;
    constexpr uint32_t ordered = qpu::use::Peripherals | qpu::use::Switch | qpu::use::WritesMsf;
    const uint32_t uses = earlier.uses() & ordered & ~(qpu::use::Sfu | qpu::use::VpmRead | qpu::use::TmuRead);
    const bool is_parameter = (move.uses() & qpu::use::TmuWrite) && !move.starts_request() &&
                              !move.writes(qpu::Magic::Tmud) && !move.writes(qpu::Magic::Tmu);
    if (is_parameter && (uses & ~(qpu::use::TmuWrite | qpu::use::TmuConfig)) == 0)
        return earlier.starts_request();
    return uses != 0 || (move.results != 0 && earlier.signal == qpu::sig::Ldtmu);
}

// Merges the move at `at` with the operation that computes its source, if nothing else reads that. The operation sinks
// to the move if its own sources survive that long, and otherwise the move rises to it. Returns the micro-op that is no
// longer needed.
std::optional<size_t> fold_move(const MachineContext& machine, std::vector<MicroOp>& uops, size_t at) {
    const MicroOp move = uops[at];
    const qpu::Reg source = move.alu.sources[0].reg;
    qpu::RegSet overwritten;
    bool can_rise = !move.is_masked();
    for (size_t i = at; i-- > 0 && at - i <= fold_distance;) {
        const MicroOp& uop = uops[i];
        if (uop.alu.dest == source) {
            const bool can_sink = !uop.reads().meets(overwritten);
            if (!can_write_magic(uop) || !(can_sink || can_rise))
                return std::nullopt;
            MicroOp folded = move;
            folded.alu.op = uop.alu.op;
            folded.alu.sources = uop.alu.sources;
            folded.uniforms = uop.uniforms;
            uops[can_sink ? at : i] = folded;
            return can_sink ? i : at;
        }
        if (uop.reads().has(source))
            return std::nullopt;
        const qpu::RegSet written = written_by(machine, uop);
        overwritten.rf |= written.rf;
        overwritten.acc |= written.acc;
        can_rise = can_rise && !must_stay_before(uop, move);
    }
    return std::nullopt;
}

// The moves to a magic register whose source dies there, from the last to the first.
std::vector<size_t> find_magic_moves(const MicroBlock& block) {
    std::vector<size_t> moves;
    qpu::RegSet live{block.live_out};
    for (size_t i = block.uops.size(); i-- > 0;) {
        const MicroOp& uop = block.uops[i];
        const qpu::Reg source = uop.alu.sources[0].reg;
        if (uop.alu.dest.file == qpu::File::Magic && is_plain_move(uop) && source.file == qpu::File::Rf &&
            !live.has(source))
            moves.push_back(i);
        if (uop.alu.dest.file == qpu::File::Rf)
            live.rf &= ~(uint64_t{1} << uop.alu.dest.index);
        live.rf |= uop.reads().rf;
    }
    return moves;
}

// The registers that a block reads before it writes them, and those that it writes.
std::pair<uint64_t, uint64_t> summarise(const MicroBlock& block) {
    uint64_t read = 0;
    qpu::RegSet written;
    for (const MicroOp& uop : block.uops) {
        read |= uop.reads().rf & ~written.rf;
        written.add(uop.alu.dest);
    }
    return {read, written.rf};
}

MicroBlockId successor(const MicroProgram& program, MicroBlockId id) {
    return program.blocks[id].jump == no_micro_block ? id + 1 : program.blocks[id].jump;
}

bool only_copies(const MicroBlock& block) {
    return !block.branch && !block.uops.empty() &&
           std::all_of(block.uops.begin(), block.uops.end(), [](const MicroOp& uop) {
               return is_plain_move(uop) && !uop.is_masked() && uop.alu.dest.file == qpu::File::Rf;
           });
}

} // namespace

uint32_t MicroOp::uses() const {
    uint32_t all = signal != 0 ? qpu::signal_infos[std::countr_zero(signal)].uses : qpu::info(alu.op).uses;
    if (alu.dest.file == qpu::File::Magic)
        all |= qpu::magic_infos[alu.dest.index].uses;
    if (alu.cond != qpu::Cond::Always || qpu::is_update(alu.flags))
        all |= qpu::use::ReadsFlags;
    if (alu.flags != qpu::FlagWrite::None)
        all |= qpu::use::WritesFlags;
    return sideband != no_uniform ? all | qpu::use::Uniform : all;
}

bool MicroOp::starts_request() const {
    return alu.dest.file == qpu::File::Magic && qpu::starts_request(alu.dest);
}

qpu::RegSet MicroOp::reads() const {
    qpu::RegSet set;
    for (unsigned i = 0; i < source_count(); ++i)
        set.add(alu.sources[i].reg);
    if (is_masked())
        set.add(alu.dest);
    return set;
}

void find_live_registers(MicroProgram& program) {
    std::vector<std::pair<uint64_t, uint64_t>> summaries;
    for (MicroBlock& block : program.blocks) {
        summaries.push_back(summarise(block));
        block.live_in = block.live_out = 0;
    }
    const auto live_into = [&](MicroBlockId id) { return id < program.blocks.size() ? program.blocks[id].live_in : 0; };
    for (bool changed = true; changed;) {
        changed = false;
        for (auto id = MicroBlockId(program.blocks.size()); id-- > 0;) {
            MicroBlock& block = program.blocks[id];
            block.live_out = live_into(successor(program, id)) | live_into(block.taken);
            const uint64_t live_in = summaries[id].first | (block.live_out & ~summaries[id].second);
            changed |= live_in != block.live_in;
            block.live_in = live_in;
        }
    }
}

std::vector<uint32_t> MicroProgram::count_arrivals() const {
    std::vector<uint32_t> arrivals(blocks.size());
    for (const MicroBlock& block : blocks)
        for (const MicroBlockId target : {block.taken, block.jump})
            if (target != no_micro_block)
                ++arrivals[target];
    return arrivals;
}

// The allocator puts the copies of an edge into a block of their own, which gives "branch over; copies; jump; over:".
// If the copies overwrite nothing that is live at `over`, that becomes "copies; opposite branch". A loop's back edge
// is the usual case.
void hoist_edge_copies(MicroProgram& program) {
    const std::vector<uint32_t> arrivals = program.count_arrivals();
    for (MicroBlockId id; id + 2 < program.blocks.size(); ++id) {
        MicroBlock& block = program.blocks[id];
        MicroBlock& edge = program.blocks[id + 1];
        if (block.taken != id + 2 || block.jump != no_micro_block || arrivals[id + 1] != 0 ||
            edge.jump == no_micro_block || !only_copies(edge) ||
            (summarise(edge).second & program.blocks[id + 2].live_in) != 0)
            continue;
        block.uops.insert(block.uops.end(), edge.uops.begin(), edge.uops.end());
        block.branch->cond = negated(block.branch->cond);
        block.taken = edge.jump;
        block.live_out = edge.live_out | program.blocks[id + 2].live_in;
        edge = {};
    }
}

void fold_magic_moves(const MachineContext& machine, MicroProgram& program) {
    for (MicroBlock& block : program.blocks) {
        std::vector<MicroOp>& uops = block.uops;
        const std::vector<size_t> moves = find_magic_moves(block);
        for (auto move = moves.rbegin(); move != moves.rend(); ++move)
            if (const std::optional<size_t> spare = fold_move(machine, uops, *move))
                uops[*spare] = {};
        if (!moves.empty())
            std::erase_if(uops, [](const MicroOp& uop) { return uop.alu.op == qpu::Op::Nop && uop.signal == 0; });
    }
}

qpu::BranchCond negated(qpu::BranchCond cond) {
    using qpu::BranchCond;
    switch (cond) {
    case BranchCond::AllA: return BranchCond::AnyNotA;
    case BranchCond::AnyNotA: return BranchCond::AllA;
    case BranchCond::AnyA: return BranchCond::AllNotA;
    default: return BranchCond::AnyA;
    }
}

} // namespace tepui::v3d
