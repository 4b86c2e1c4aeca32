// The wave's inputs and outputs, its main loop, and control flow.
#include "freedreno/simulator/wave.h"

#include <algorithm>
#include <utility>

#include "freedreno/isa/assembly.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

[[noreturn]] void fail_in(const Program& program, uint32_t index, std::string_view message) {
    fail(ErrorKind::Fault, "instruction {}, `{}`: {}", index, to_text(program.steps[index].instruction, index),
         message);
}

// A shader may use only as many registers and constants as its launch asked for, since the others are not its own.
void check_reach(const Program& program, Program::Reach reach, uint32_t vec4s, const char* what) {
    if (reach.vec4s > vec4s)
        fail_in(program, reach.instruction, fmt::format("a {} is outside the {} vec4s of the launch", what, vec4s));
}

// All but the last, of the first cluster of eight that has any.
LaneMask lanes_before_last(LaneMask lanes) {
    if (lanes == 0)
        return 0;
    const unsigned first = lowest_lane(lanes) / 8 * 8;
    const auto cluster = uint8_t(lanes >> first);
    return LaneMask(cluster - std::bit_floor(cluster)) << first;
}

} // namespace

void Wave::start(ShaderState& shader, LaneMask lanes, LaneMask chained_lanes) {
    registers_.reset(counters_->trap_undefined);
    scoreboard_.reset();
    active_ = alive = lanes;
    local_memory = nullptr;
    has_quads = false;
    chained_ = chained_lanes;
    needed_ = lanes | chained_lanes;
    ended_helpers_ = 0;
    varyings_released_ = false;
    steps_ = 0;
    chain_to(shader);
}

void Wave::chain_to(ShaderState& shader) {
    const Program& program = *shader.program;
    check_reach(program, program.registers, shader.full_registers, "register");
    check_reach(program, program.consts, shader.const_vec4s, "constant");
    if (shader.early_preamble && program.bars_early_preamble)
        fail_in(program, *program.bars_early_preamble, "it cannot run in the early preamble that the launch asks for");
    aliases_ = {};
    shader_ = &shader;
    registers_.reserve(shader.full_registers);
    pc_ = 0;
    predicated_ = all_lanes;
    parked_.clear();
    update_lanes();

    const uint64_t private_bytes = uint64_t{shader.private_bytes} * range_of(needed_).end;
    if (private_bytes == 0)
        return;
    const bool tracks = counters_->trap_undefined;
    if (!private_memory_ || private_memory_->size() < private_bytes || private_memory_->tracks_undefined() != tracks)
        private_memory_ = std::make_unique<runtime::Region>("private memory", 0, private_bytes,
                                                            tracks ? runtime::Fill::Undefined : runtime::Fill::Zero);
    private_memory_->reuse(tracks);
}

void Wave::update_lanes() {
    executing_ = active_ & predicated_;
    range_ = range_of(executing_);
    writes_unmasked_ = (needed_ & ~executing_ & first_lanes(range_.end) & ~first_lanes(range_.first)) == 0;
}

bool Wave::has_lane_register(int64_t number, bool half) const {
    return number >= 0 && number < std::min<int64_t>(int64_t{shader_->full_registers} * (half ? 8 : 4), lane_registers);
}

void Wave::check_lane_register(int64_t number, bool half) const {
    if (!has_lane_register(number, half))
        fail(ErrorKind::Fault, "register {} is outside the {} vec4s of the launch", number, shader_->full_registers);
}

void Wave::set_input(RegisterUse where, std::span<const uint32_t> values) {
    if (!where.is_shared())
        check_lane_register(where.number, where.half);
    TEPUI_CHECK(values.size() <= double_wave_lanes);
    const LaneMask lanes = first_lanes(unsigned(values.size()));
    const bool in_place = !where.half && !where.is_shared();
    std::copy(values.begin(), values.end(), in_place ? registers_.row(where) : buffers_[0].data());
    if (in_place)
        registers_.set_defined(where, lanes, all_lanes);
    else
        registers_.write(where, buffers_[0].data(), lanes);
}

const uint32_t* Wave::output(RegisterUse where, LaneMask lanes, Row& buffer, Widen widen) const {
    check_lane_register(where.number, where.half);
    scoreboard_.check_arrived(Touch(where), lanes);
    registers_.require(where, lanes, "the output");
    return registers_.read(where, widen, range_of(lanes), buffer);
}

const uint32_t* Wave::read(const Operand& operand, unsigned index, Widen widen, Row& buffer) const {
    const Operand source = aliases_.resolve(operand, index);
    if (source.kind == Operand::Register)
        return registers_.read(nth_register(source), widen, range_, buffer);
    fill_lanes(buffer.data(), shader_->alias_value(source, widen), range_);
    return buffer.data();
}

LaneMask Wave::defined(const Operand& operand, unsigned index) const {
    const Operand source = aliases_.resolve(operand, index);
    return source.kind == Operand::Register ? registers_.defined(nth_register(source)) : all_lanes;
}

const uint32_t* Wave::need(const Operand& operand, unsigned index, LaneMask lanes, const char* role, Row& buffer,
                           Widen widen) const {
    if (registers_.tracks_undefined())
        if (const Operand source = aliases_.resolve(operand, index); source.kind == Operand::Register)
            registers_.require(nth_register(source), lanes, role);
    return read(operand, index, widen, buffer);
}

Wave::Stop Wave::run() {
    const uint64_t steps_before = steps_;
    const Program& program = *shader_->program;
    Stop stop = Stop::None;
    try {
        stop = run_steps();
    } catch (const Error& error) {
        if (std::exchange(runs_preamble_, false))
            shader_->finish_preamble(false);
        if (pc_ >= program.steps.size())
            throw;
        fail_in(program, pc_, error.what());
    }
    counters_->executed_instructions += steps_ - steps_before;
    const uint64_t cycles = scoreboard_.take_cycles();
    counters_->estimated_cycles += cycles;
    counters_->charge({program.code_hash, stop == Stop::End || stop == Stop::Chain ? 1U : 0U, cycles});
    return stop;
}

Wave::Stop Wave::run_steps() {
    const std::span<const Step> steps = shader_->program->steps;
    Stop stop = Stop::None;
    for (; stop == Stop::None; pc_ = next_pc_) {
        if (pc_ >= steps.size())
            fail(ErrorKind::Fault, "the wave ran out of the program, to instruction {}", int32_t(pc_));
        const Step& step = steps[pc_];
        if (step.broken_rule != nullptr)
            fail(ErrorKind::Fault, "it {}", step.broken_rule);
        if (!parked_.empty() && parked_.back().address == pc_)
            rejoin(step.instruction);
        next_pc_ = pc_ + 1;
        steps_ += step.issue_slots;
        const LaneMask lanes =
            step.category == 0 || step.category == 5 ? lanes_served_by(step.instruction) : executing_;
        scoreboard_.issue(step, lanes);
        stop = execute(step);
        scoreboard_.retire(step, lanes, shader_->wide);
        if (ended_helpers_ != 0)
            note_writes_without_helpers(step);
    }
    return stop;
}

LaneMask Wave::lanes_served_by(const Instruction& instruction) const {
    const OpInfo& op = info(instruction.op);
    // A change of predication looks at the lanes that were off, too.
    if (instruction.op == Op::Predt || instruction.op == Op::Predf)
        return active_;
    if (op.is_one_lane)
        return executing_ & in_every_quad(1) << op.variant;
    if (!op.is_paired)
        return executing_;
    // Each half of a fine derivative does one row of the quad, or one column.
    constexpr LaneMask first_rows = in_every_quad(0b0011), first_columns = in_every_quad(0b0101);
    const LaneMask first_half = instruction.op == Op::Dsxpp1 ? first_rows : first_columns;
    return executing_ & (instruction.project ? ~first_half : first_half);
}

Wave::Stop Wave::execute(const Step& step) {
    const Instruction& instruction = step.instruction;
    switch (step.category) {
    case 0: return instruction.op == Op::Nop && !instruction.eq ? Stop::None : execute_flow(instruction);
    case 5:
        aliases_ = step.aliases;
        execute_texture(step);
        aliases_ = {};
        break;
    case 6: execute_memory(instruction); break;
    case 7: return execute_barrier_or_alias(instruction);
    default: execute_alu(step);
    }
    return Stop::None;
}

// There are no caches, so only bar has an effect. A lookup reads its aliases itself.
Wave::Stop Wave::execute_barrier_or_alias(const Instruction& instruction) {
    if (instruction.op == Op::AliasRt) {
        if (!runs_preamble_)
            fail(ErrorKind::Fault, "it is outside the preamble");
        shader_->target_aliases[instruction.base][instruction.component] = instruction.a;
    } else if (instruction.op != Op::AliasTex) {
        check_outside_preamble();
    }
    return instruction.op == Op::Bar ? Stop::Barrier : Stop::None;
}

// Other waves wait for the preamble, so the one that runs it may not stop there.
void Wave::check_outside_preamble() const {
    if (runs_preamble_)
        fail(ErrorKind::Fault, "the preamble has not reached its shpe");
}

LaneMask Wave::predicate(const Operand& operand) const {
    registers_.require(nth_register(operand), active_, "the condition");
    const LaneMask clear = lanes_holding(registers_.row(nth_register(operand)), 0, active_);
    return operand.negate ? clear : active_ & ~clear;
}

void Wave::park(uint32_t address, LaneMask lanes) {
    const auto place =
        std::find_if(parked_.begin(), parked_.end(), [&](const Parked& entry) { return entry.address <= address; });
    if (place != parked_.end() && place->address == address)
        place->lanes |= lanes;
    else
        parked_.insert(place, {address, lanes});
    if (parked_.size() > granted_branch_stack(shader_->branch_stack))
        fail(ErrorKind::Fault, "lanes wait at {} addresses, and the launch has a branch stack of {}", parked_.size(),
             shader_->branch_stack);
}

void Wave::rejoin(const Instruction& instruction) {
    if (!instruction.jp)
        fail(ErrorKind::Fault, "lanes are parked here, but (jp) is missing");
    active_ |= parked_.back().lanes;
    parked_.pop_back();
    update_lanes();
}

// The lanes with the earliest address run, and all others are parked. So a branch that all active lanes take parks them
// too, if it passes over lanes that are waiting.
void Wave::branch(LaneMask taken, int32_t distance) {
    if (predicated_ != all_lanes)
        fail(ErrorKind::Fault, "a branch inside a predicated region");
    if (taken == 0)
        return;
    counters_->check_steps(steps_);
    next_pc_ = pc_ + distance;
    if (taken != active_ && distance != 1) {
        const LaneMask staying = active_ & ~taken;
        park(std::max(next_pc_, pc_ + 1), distance > 0 ? taken : staying);
        active_ = distance > 0 ? staying : taken;
        next_pc_ = std::min(next_pc_, pc_ + 1);
    } else if (!parked_.empty() && parked_.back().address < next_pc_) {
        park(next_pc_, active_);
        active_ = 0;
        next_pc_ = parked_.back().address;
    }
}

// (eq). If only helpers were running, the wave goes on where other lanes wait, or ends.
Wave::Stop Wave::end_helpers() {
    const bool leaves_none = (active_ & alive) == 0;
    if (leaves_none && predicated_ != all_lanes)
        return Stop::None;
    check_outside_preamble();
    if (ended_helpers_ == 0 && (active_ & ~alive) != 0)
        written_without_helpers_.fill(0);
    ended_helpers_ |= active_ & ~alive;
    active_ &= alive;
    if (leaves_none && parked_.empty())
        return Stop::End;
    if (leaves_none)
        next_pc_ = parked_.back().address;
    return Stop::None;
}

void Wave::note_writes_without_helpers(const Step& step) {
    const LaneMask lanes = executing_ & whole_quads(ended_helpers_);
    for (const Touch& touch : step.writes)
        for (unsigned unit = touch.first_unit; unit <= touch.last_unit && touch.use.number < lane_registers; ++unit)
            written_without_helpers_[unit] |= lanes;
}

Wave::Stop Wave::execute_flow(const Instruction& instruction) {
    const int32_t distance = instruction.target;
    switch (instruction.op) {
    case Op::End:
    case Op::Chsh:
        check_outside_preamble();
        if (!parked_.empty() || predicated_ != all_lanes)
            fail(ErrorKind::Fault, "the program ends while some lanes are off");
        return instruction.op == Op::End ? Stop::End : Stop::Chain;
    case Op::Chmask: active_ = alive = needed_ = chained_; break;
    case Op::Predt: predicated_ = predicate(register_operand(p0)) | ~active_; break;
    case Op::Predf: predicated_ = ~predicate(register_operand(p0)); break;
    case Op::Prede: predicated_ = all_lanes; break;
    case Op::Kill: alive &= ~(predicate(instruction.a) & predicated_); break;
    case Op::Shps:
        check_outside_preamble();
        runs_preamble_ = active_ != 0 && shader_->claim_preamble();
        branch(runs_preamble_ ? 0 : active_, distance);
        break;
    case Op::Shpe:
        if (std::exchange(runs_preamble_, false))
            shader_->finish_preamble(true);
        break;
    // Every lane branches but the lowest.
    case Op::Getone: branch(active_ & (active_ - 1), distance); break;
    case Op::Getlast: branch(lanes_before_last(active_), distance); break;
    case Op::Jump: branch(active_, distance); break;
    case Op::Br: branch(predicate(instruction.a), distance); break;
    case Op::Brao: branch(predicate(instruction.a) | predicate(instruction.b), distance); break;
    case Op::Braa: branch(predicate(instruction.a) & predicate(instruction.b), distance); break;
    case Op::Bany: branch(predicate(instruction.a) != 0 ? active_ : 0, distance); break;
    case Op::Ball: branch(predicate(instruction.a) == active_ ? active_ : 0, distance); break;
    default: break;
    }
    const Stop stop = instruction.eq ? end_helpers() : Stop::None;
    update_lanes();
    return stop;
}

} // namespace tepui::adreno
