// The wave's registers, its main loop, and control flow.
#include "freedreno/simulator/wave.h"

#include <algorithm>

#include "freedreno/isa/assembly.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

constexpr LaneMask all_lanes = ~LaneMask{0};

} // namespace

void Wave::start(ShaderState& shader, LaneMask lanes) {
    defined_.fill(0);
    if (!counters_->trap_undefined)
        std::fill_n(defined_.begin(), 2 * lane_registers, all_lanes);
    scoreboard_.reset();
    active_ = alive = lanes;
    chained_lanes = 0;
    varyings_released_ = false;
    steps_ = 0;
    width_ = 0;
    chain_to(shader);
}

void Wave::chain_to(ShaderState& shader) {
    shader_ = &shader;
    pc_ = 0;
    predicated_ = all_lanes;
    parked_.clear();
    for (width_ = 0; (active_ & ~first_lanes(width_)) != 0;)
        width_ += 4;
    const uint64_t private_bytes = uint64_t{shader.private_bytes} * width_;
    if (!private_memory_ || private_memory_->size() != private_bytes)
        private_memory_ =
            std::make_unique<runtime::Region>("private memory", 0, private_bytes, runtime::Fill::Undefined);
    private_memory_->reuse(counters_->trap_undefined);
}

// A shader may use only as many registers as its launch asked for, since the others belong to other waves.
void Wave::check_number(int64_t number, bool half) const {
    const int64_t limit = std::min<int64_t>(shader_->full_registers * (half ? 8 : 4), lane_registers);
    const bool special = number >= first_shared_register &&
                         (number < shared_register_end || number == a0 || number == a1 || number / 4 == p0 / 4);
    if ((number < 0 || number >= limit) && !special)
        fail(ErrorKind::Fault, "register {} is outside the {} vec4s of the launch", number, shader_->full_registers);
}

uint32_t Wave::load(RegisterUse where, unsigned lane) const {
    const unsigned unit = where.first_unit();
    const uint32_t word = registers_[unit / 2][lane];
    return where.half ? word >> 16 * (unit % 2) & 0xffff : word;
}

LaneMask Wave::defined(RegisterUse where) const {
    return defined_[where.first_unit()] & defined_[where.first_unit() + where.units() - 1];
}

void Wave::store(RegisterUse where, unsigned lane, uint32_t value, bool is_defined) {
    const unsigned unit = where.first_unit();
    const unsigned shift = 16 * (unit % 2);
    const LaneMask lanes = where.is_shared() ? all_lanes : LaneMask{1} << lane;
    for_each_lane(lanes, [&](unsigned each) {
        uint32_t& word = registers_[unit / 2][each];
        word = where.half ? (word & ~(0xffffU << shift)) | (value & 0xffff) << shift : value;
    });
    for (unsigned i = unit; i < unit + where.units(); ++i)
        defined_[i] = is_defined ? defined_[i] | lanes : defined_[i] & ~lanes;
}

void Wave::set_register(RegisterUse where, unsigned lane, uint32_t value) {
    check_number(where.number, where.half);
    store(where, lane, value, true);
}

uint32_t Wave::need(const Operand& operand, unsigned index, unsigned lane, const char* role) const {
    if (operand.kind == Operand::Immediate)
        return operand.value;
    const RegisterUse where = nth_register(operand, index);
    if ((defined(where) >> lane & 1) == 0)
        fail(ErrorKind::Fault, "{} in {} is undefined in lane {}", role, register_name(where.number, where.half), lane);
    return load(where, lane);
}

uint32_t Wave::output(RegisterUse where, unsigned lane) const {
    check_number(where.number, where.half);
    scoreboard_.check_arrived(where, LaneMask{1} << lane);
    return need(register_operand(where.number, where.half), 0, lane, "the output");
}

Wave::Stop Wave::run() {
    const uint64_t steps_before = steps_;
    Stop stop = Stop::None;
    while (stop == Stop::None) {
        if (pc_ >= shader_->program.size())
            fail(ErrorKind::Fault, "the wave ran out of the program, to instruction {}", int32_t(pc_));
        const Instruction& instruction = shader_->program[pc_];
        try {
            stop = step(instruction);
        } catch (const Error& error) {
            fail(ErrorKind::Fault, "instruction {}, `{}`: {}", pc_, to_text(instruction, pc_), error.what());
        }
        pc_ = next_pc_;
    }
    counters_->executed_instructions += steps_ - steps_before;
    counters_->estimated_cycles += scoreboard_.take_cycles();
    return stop;
}

LaneMask Wave::lanes_served_by(const Instruction& instruction) const {
    // A change of predication looks at the lanes that were off, too.
    if (instruction.op == Op::Predt || instruction.op == Op::Predf)
        return active_;
    if (!info(instruction.op).is_paired)
        return executing();
    // Each half of a fine derivative does one row of the quad, or one column.
    const unsigned first_half = instruction.op == Op::Dsxpp1 ? 0b0011 : 0b0101;
    return executing() & in_every_quad(instruction.project ? first_half ^ 15 : first_half);
}

Wave::Stop Wave::step(const Instruction& instruction) {
    if (!parked_.empty() && parked_.back().address == pc_) {
        if (!instruction.jp)
            fail(ErrorKind::Fault, "lanes are parked here, but (jp) is missing");
        active_ |= parked_.back().lanes;
        parked_.pop_back();
    }
    const Footprint& footprint = shader_->footprints[pc_];
    for (const RegisterUse use : footprint.writes)
        check_number(use.number, use.half);
    scoreboard_.issue(instruction, footprint, lanes_served_by(instruction), shader_->wide);
    next_pc_ = pc_ + 1;
    steps_ += instruction.slots() + instruction.nop;

    Stop stop = Stop::None;
    switch (instruction.category()) {
    case 0: stop = execute_flow(instruction); break;
    case 5: execute_texture(instruction); break;
    case 6: execute_memory(instruction); break;
    case 7: stop = instruction.op == Op::Bar ? Stop::Barrier : Stop::None; break;
    default:
        for (unsigned repetition = 0; repetition <= instruction.repeat; ++repetition) {
            if (instruction.op == Op::Swz)
                execute_swap(instruction);
            else if (instruction.category() == 1)
                execute_move(instruction, repetition);
            else
                execute_arithmetic(instruction, repetition);
        }
        varyings_released_ |= instruction.ei;
    }
    scoreboard_.retire(instruction, footprint, executing());
    return stop;
}

LaneMask Wave::predicate(const Operand& operand) const {
    LaneMask set = 0;
    for_each_lane(active_, [&](unsigned lane) {
        if ((need(operand, 0, lane, "the condition") != 0) != operand.negate)
            set |= LaneMask{1} << lane;
    });
    return set;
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

Wave::Stop Wave::execute_flow(const Instruction& instruction) {
    const int32_t distance = instruction.target;
    switch (instruction.op) {
    case Op::End:
    case Op::Chsh:
        if (!parked_.empty() || predicated_ != all_lanes)
            fail(ErrorKind::Fault, "the program ends while some lanes are off");
        return instruction.op == Op::End ? Stop::End : Stop::Chain;
    case Op::Chmask: active_ = alive = chained_lanes; break;
    case Op::Predt: predicated_ = predicate(register_operand(p0)) | ~active_; break;
    case Op::Predf: predicated_ = ~predicate(register_operand(p0)); break;
    case Op::Prede: predicated_ = all_lanes; break;
    case Op::Kill: alive &= ~(predicate(instruction.a) & predicated_); break;
    case Op::Shps: branch(shader_->preamble_done ? active_ : 0, distance); break;
    case Op::Shpe: shader_->preamble_done = true; break;
    // Every lane branches but the lowest.
    case Op::Getone: branch(active_ & (active_ - 1), distance); break;
    case Op::Jump: branch(active_, distance); break;
    case Op::Br: branch(predicate(instruction.a), distance); break;
    case Op::Brao: branch(predicate(instruction.a) | predicate(instruction.b), distance); break;
    case Op::Braa: branch(predicate(instruction.a) & predicate(instruction.b), distance); break;
    case Op::Bany: branch(predicate(instruction.a) != 0 ? active_ : 0, distance); break;
    case Op::Ball: branch(predicate(instruction.a) == active_ ? active_ : 0, distance); break;
    default: break;
    }
    if (instruction.eq && (active_ & alive) != 0)
        active_ &= alive;
    return Stop::None;
}

} // namespace tepui::adreno
