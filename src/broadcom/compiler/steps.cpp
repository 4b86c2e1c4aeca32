// Small passes over steps. All are linear but for liveness, which repeats its walk until loops have settled.
#include "broadcom/compiler/steps.h"

#include <algorithm>

namespace tepui::v3d {
namespace {

// How far a move and the operation that feeds it may lie apart and still be folded.
constexpr size_t fold_distance = 24;

qpu::RegSet written_by(const Machine& machine, const Step& step) {
    qpu::RegSet set;
    set.add(step.alu.dest);
    // Any uniform operand may need the register that also receives a varying's constant term.
    if (step.signal == qpu::sig::Ldvary || step.uniforms[0] != no_uniform || step.uniforms[1] != no_uniform)
        set.add(machine.device.implicit_dest);
    if (step.uses() & qpu::use::SfuRegister)
        set.add(qpu::acc(4));
    if (step.is_switch()) {
        set.acc = 0xff;
        set.add(machine.device.implicit_dest);
    }
    return set;
}

bool is_plain_move(const Step& step) {
    return step.alu.op == qpu::Op::Mov && step.alu.sources[0].unpack == qpu::Unpack::None &&
           step.alu.flags == qpu::FlagWrite::None;
}

bool can_write_magic(const Step& producer) {
    return producer.signal == 0 && !producer.is_masked() && producer.uses() == 0;
}

// Parameters of one request may be written in any order, but data and requests may not.
bool must_stay_before(const Step& earlier, const Step& move) {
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

// Returns the step that is no longer needed.
std::optional<size_t> fold_move(const Machine& machine, std::vector<Step>& steps, size_t at) {
    const Step move = steps[at];
    const qpu::Reg source = move.alu.sources[0].reg;
    qpu::RegSet overwritten;
    bool can_rise = !move.is_masked();
    for (size_t i = at; i-- > 0 && at - i <= fold_distance;) {
        const Step& step = steps[i];
        if (step.alu.dest == source) {
            const bool can_sink = !step.reads().meets(overwritten);
            if (!can_write_magic(step) || !(can_sink || can_rise))
                return std::nullopt;
            Step folded = move;
            folded.alu.op = step.alu.op;
            folded.alu.sources = step.alu.sources;
            folded.uniforms = step.uniforms;
            steps[can_sink ? at : i] = folded;
            return can_sink ? i : at;
        }
        if (step.reads().has(source))
            return std::nullopt;
        const qpu::RegSet written = written_by(machine, step);
        overwritten.rf |= written.rf;
        overwritten.acc |= written.acc;
        can_rise = can_rise && !must_stay_before(step, move);
    }
    return std::nullopt;
}

// The registers that a block reads before it writes them, and those that it writes.
std::pair<uint64_t, uint64_t> summarise(const StepBlock& block) {
    uint64_t read = 0;
    qpu::RegSet written;
    for (const Step& step : block.steps) {
        read |= step.reads().rf & ~written.rf;
        written.add(step.alu.dest);
    }
    return {read, written.rf};
}

uint32_t successor(const StepProgram& program, uint32_t id) {
    return program.blocks[id].jump == mir::kNone ? id + 1 : program.blocks[id].jump;
}

bool only_copies(const StepBlock& block) {
    return !block.branch && !block.steps.empty() &&
           std::all_of(block.steps.begin(), block.steps.end(), [](const Step& step) {
               return is_plain_move(step) && !step.is_masked() && step.alu.dest.file == qpu::File::Rf;
           });
}

} // namespace

uint32_t Step::uses() const {
    uint32_t all = signal != 0 ? qpu::signal_infos[std::countr_zero(signal)].uses : qpu::info(alu.op).uses;
    if (alu.dest.file == qpu::File::Magic)
        all |= qpu::magic_infos[alu.dest.index].uses;
    if (alu.cond != qpu::Cond::Always || qpu::is_update(alu.flags))
        all |= qpu::use::ReadsFlags;
    if (alu.flags != qpu::FlagWrite::None)
        all |= qpu::use::WritesFlags;
    return sideband != no_uniform ? all | qpu::use::Uniform : all;
}

bool Step::starts_request() const {
    using qpu::Magic;
    return alu.dest.file == qpu::File::Magic &&
           (writes(Magic::Tmua) || writes(Magic::Tmuau) || writes(Magic::Tmus) || writes(Magic::Tmuscm) ||
            writes(Magic::Tmusf) || writes(Magic::Tmuslod) || writes(Magic::Tmul));
}

qpu::RegSet Step::reads() const {
    qpu::RegSet set;
    for (unsigned i = 0; i < source_count(); ++i)
        set.add(alu.sources[i].reg);
    if (is_masked())
        set.add(alu.dest);
    return set;
}

void find_live_registers(StepProgram& program) {
    std::vector<std::pair<uint64_t, uint64_t>> summaries;
    for (StepBlock& block : program.blocks) {
        summaries.push_back(summarise(block));
        block.live_in = block.live_out = 0;
    }
    const auto live_into = [&](uint32_t id) { return id < program.blocks.size() ? program.blocks[id].live_in : 0; };
    for (bool changed = true; changed;) {
        changed = false;
        for (auto id = uint32_t(program.blocks.size()); id-- > 0;) {
            StepBlock& block = program.blocks[id];
            block.live_out = live_into(successor(program, id)) | live_into(block.taken);
            const uint64_t live_in = summaries[id].first | (block.live_out & ~summaries[id].second);
            changed |= live_in != block.live_in;
            block.live_in = live_in;
        }
    }
}

// The shape is: branch to `taken`; the copies; jump, with `taken` the block after the copies.
void hoist_edge_copies(StepProgram& program) {
    std::vector<uint32_t> arrivals(program.blocks.size());
    for (const StepBlock& block : program.blocks)
        for (const uint32_t target : {block.taken, block.jump})
            if (target != mir::kNone)
                ++arrivals[target];
    for (uint32_t id = 0; id + 2 < program.blocks.size(); ++id) {
        StepBlock& block = program.blocks[id];
        StepBlock& edge = program.blocks[id + 1];
        if (block.taken != id + 2 || block.jump != mir::kNone || arrivals[id + 1] != 0 || edge.jump == mir::kNone ||
            !only_copies(edge) || (summarise(edge).second & program.blocks[id + 2].live_in) != 0)
            continue;
        block.steps.insert(block.steps.end(), edge.steps.begin(), edge.steps.end());
        block.branch->cond = negated(block.branch->cond);
        block.taken = edge.jump;
        block.live_out = edge.live_out | program.blocks[id + 2].live_in;
        edge = {};
    }
}

void fold_magic_moves(const Machine& machine, StepBlock& block) {
    std::vector<Step>& steps = block.steps;
    std::vector<size_t> moves;
    qpu::RegSet live{block.live_out};
    for (size_t i = steps.size(); i-- > 0;) {
        const Step& step = steps[i];
        const qpu::Reg source = step.alu.sources[0].reg;
        if (step.alu.dest.file == qpu::File::Magic && is_plain_move(step) && source.file == qpu::File::Rf &&
            !live.has(source))
            moves.push_back(i);
        if (step.alu.dest.file == qpu::File::Rf)
            live.rf &= ~(uint64_t{1} << step.alu.dest.index);
        live.rf |= step.reads().rf;
    }
    for (auto move = moves.rbegin(); move != moves.rend(); ++move)
        if (const std::optional<size_t> spare = fold_move(machine, steps, *move))
            steps[*spare] = {};
    if (!moves.empty())
        std::erase_if(steps, [](const Step& step) { return step.alu.op == qpu::Op::Nop && step.signal == 0; });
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
