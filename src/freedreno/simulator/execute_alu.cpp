// Categories 1 to 4: finds the sources of each repetition, runs the step's kernels on them, and writes the result.
// Where all lanes that matter are running, a kernel reads and writes full registers in place.
#include "freedreno/simulator/wave.h"

namespace tepui::adreno {
namespace {

constexpr LaneRange one_block{0, block_lanes};

LaneSource broadcast(uint32_t value, Row& buffer) {
    fill_lanes(buffer.data(), value, one_block);
    return {buffer.data(), 0};
}

} // namespace

const uint32_t* Wave::index_register() const {
    registers_.require({a0, false, 0}, executing_, "the address");
    return registers_.row({a0, false, 0});
}

// r<a0.x + offset>. Each lane has its own a0.x, so the hazards are known only now. Calls visit(touch, lanes, checked)
// for each register. A helper's index may lie outside its array, where the compiler has placed no flags.
void Wave::for_each_indexed(int32_t offset, bool half, unsigned slot, auto visit) {
    for_each_value(index_register(), executing_, [&](uint32_t index, LaneMask lanes) {
        const int32_t number = int16_t(index) + offset;
        if (shader_->forgiving && !has_lane_register(number, half))
            return;
        check_lane_register(number, half);
        visit(Touch({uint8_t(number), half, uint8_t(slot)}, shader_->core.delays, true), lanes,
              shader_->forgiving ? lanes & alive : lanes);
    });
}

LaneSource Wave::read_indexed_register(int32_t offset, bool half, unsigned slot, Row& buffer, LaneMask& is_defined) {
    fill_lanes(buffer.data(), 0, range_);
    for_each_indexed(offset, half, slot, [&](const Touch& touch, LaneMask lanes, LaneMask checked) {
        scoreboard_.check_read(touch, checked);
        merge_lanes(buffer.data(), registers_.read(touch.use, Widen::Zero, range_, results_[0]), lanes);
        is_defined &= registers_.defined(touch.use) | ~lanes;
    });
    return {buffer.data()};
}

// A shader may read past the constants that were loaded, as long as that does no harm.
LaneSource Wave::read_indexed_const(int32_t offset, Row& buffer) {
    const uint32_t* indices = index_register();
    const auto constant = [&](uint32_t index) {
        const auto number = uint32_t(int16_t(index) + offset);
        const bool exists = number < const_words && (number < 4 * shader_->const_vec4s || number >= first_shared_const);
        return exists && (!registers_.tracks_undefined() || shader_->const_defined[number]) ? shader_->consts[number]
                                                                                            : 0;
    };
    const uint32_t first = indices[lowest_lane(executing_)];
    if (lanes_holding(indices, first, executing_) == executing_)
        return broadcast(constant(first), buffer);
    for (unsigned lane = range_.first; lane < range_.end; ++lane)
        buffer[lane] = constant(indices[lane]);
    return {buffer.data()};
}

// Source `which` of a step, widened and with its modifiers. Clears the lanes in which it is undefined.
inline LaneSource Wave::read_source(const Step& step, unsigned which, unsigned repetition, LaneMask& is_defined) {
    const Instruction& instruction = step.instruction;
    const Operand& operand = which == 0 ? instruction.a : which == 1 ? instruction.b : instruction.c;
    const int32_t number = operand.value + int32_t(operand.advance ? repetition : 0);
    Row& buffer = buffers_[which];
    LaneSource source{buffer.data()};
    unsigned half_index = 0;
    switch (operand.kind) {
    case Operand::Register: {
        const RegisterUse where{uint8_t(number), operand.half, 0};
        source = {registers_.row(where)};
        half_index = where.first_unit() % 2;
        if (registers_.tracks_undefined())
            is_defined = registers_.defined(where);
        break;
    }
    case Operand::Const:
        source = broadcast(shader_->consts[number % const_words], buffer);
        if (registers_.tracks_undefined() && (number >= const_words || !shader_->const_defined[number]))
            is_defined = 0;
        break;
    // (r) on the immediate of a move is a hint for the hardware, and changes no value.
    case Operand::Immediate: source = broadcast(step.category == 1 ? operand.value : number, buffer); break;
    case Operand::TableFloat: source = broadcast(as_bits(float_table[operand.value]), buffer); break;
    case Operand::RelativeConst: source = read_indexed_const(number, buffer); break;
    case Operand::RelativeRegister: {
        const unsigned slot = repetition + (which == 2 ? shader_->core.delays.lateness_of(instruction.op) : 0);
        source = read_indexed_register(number, operand.half, slot, buffer, is_defined);
        break;
    }
    default: return source;
    }
    const AluPlan::Source& plan = step.plan.sources[which];
    for (const Kernel kernel : {plan.widen[half_index], plan.modify}) {
        if (kernel != nullptr) {
            apply(kernel, source, buffer.data(), source.is_uniform() ? one_block : range_);
            source.words = buffer.data();
        }
    }
    return source;
}

// A select is defined if its condition and the source that it picks are.
LaneMask Wave::defined_result(const Instruction& instruction, LaneSource condition,
                              const std::array<LaneMask, 3>& sources) const {
    if (!info(instruction.op).is_select || condition.is_uniform())
        return sources[0] & sources[1] & sources[2];
    const LaneMask picks_last = lanes_holding(condition.words, 0, executing_);
    return sources[1] & ((picks_last & sources[2]) | (~picks_last & sources[0]));
}

void Wave::finish_alu(const Step& step, unsigned repetition, const LaneSources& sources, LaneMask is_defined) {
    const Operand& dst = step.instruction.dst;
    const RegisterUse where = nth_register(dst, repetition);
    if (dst.kind == Operand::Register && dst.value + repetition >= no_register)
        return;
    const bool in_place = writes_unmasked_ && dst.kind == Operand::Register && !dst.half && !where.is_shared();
    uint32_t* result = in_place ? registers_.row(where) : results_[0].data();
    const std::array<Kernel, 3>& kernels = step.plan.compute;
    kernels[0](sources, result, range_);
    for (unsigned i = 1; i < kernels.size() && kernels[i] != nullptr; ++i)
        apply(kernels[i], {result}, result, range_);

    if (in_place)
        return registers_.set_defined(where, executing_, is_defined);
    if (dst.kind == Operand::Register)
        return registers_.write(where, result, executing_, is_defined);
    for_each_indexed(dst.value + int32_t(repetition), dst.half, repetition,
                     [&](const Touch& touch, LaneMask lanes, LaneMask checked) {
                         scoreboard_.check_write(touch, checked);
                         scoreboard_.note_alu_write(touch, checked);
                         registers_.write(touch.use, result, lanes, is_defined);
                     });
}

// A plain move of a full register carries its halves along, also if only one of them is defined.
void Wave::execute_parallel_move(const Instruction& instruction) {
    std::array<Registers::Halves, 4> halves{};
    for (unsigned slot = 0; slot < instruction.slots(); ++slot) {
        const RegisterUse from = nth_register(parallel_move(instruction, slot).from);
        merge_lanes(results_[slot].data(), registers_.read(from, Widen::Zero, range_, buffers_[0]), executing_);
        halves[slot] = registers_.defined_halves(from);
    }
    for (unsigned slot = 0; slot < instruction.slots(); ++slot) {
        const RegisterUse to = nth_register(parallel_move(instruction, slot).to);
        registers_.write(to, results_[slot].data(), executing_);
        registers_.set_defined_halves(to, executing_, halves[slot]);
    }
}

void Wave::execute_mask_move(const Instruction& instruction) {
    for (unsigned word = 0; word <= instruction.repeat; ++word) {
        fill_lanes(results_[0].data(), uint32_t(executing_ >> 32 * word), range_);
        registers_.write(nth_register(instruction.dst, word), results_[0].data(), executing_);
    }
}

void Wave::execute_tracked(const Step& step, unsigned repetition) {
    const Instruction& instruction = step.instruction;
    std::array<LaneMask, 3> is_defined = {all_lanes, all_lanes, all_lanes};
    LaneSources sources{};
    for (unsigned i = 0; i < sources.size(); ++i)
        sources[i] = read_source(step, i, repetition, is_defined[i]);
    const RegisterUse from = nth_register(instruction.a, instruction.a.advance ? repetition : 0);
    const RegisterUse to = nth_register(instruction.dst, repetition);
    const bool carries_halves = instruction.op == Op::Mov && instruction.type == instruction.source_type &&
                                instruction.a.kind == Operand::Register && instruction.dst.kind == Operand::Register &&
                                to.number < lane_registers;
    const Registers::Halves halves = carries_halves ? registers_.defined_halves(from) : Registers::Halves{};
    finish_alu(step, repetition, sources, defined_result(instruction, sources[1], is_defined));
    if (carries_halves)
        registers_.set_defined_halves(to, executing_, halves);
}

void Wave::execute_alu(const Step& step) {
    const Instruction& instruction = step.instruction;
    if (instruction.op == Op::BaryF || instruction.op == Op::FlatB)
        return execute_varying(step);
    if (executing_ == 0)
        return;
    if (step.plan.compute[0] == nullptr)
        return instruction.op == Op::Movmsk ? execute_mask_move(instruction) : execute_parallel_move(instruction);
    for (unsigned repetition = 0; repetition <= instruction.repeat; ++repetition) {
        if (registers_.tracks_undefined()) {
            execute_tracked(step, repetition);
            continue;
        }
        LaneMask unused = 0;
        const LaneSources sources = {read_source(step, 0, repetition, unused), read_source(step, 1, repetition, unused),
                                     read_source(step, 2, repetition, unused)};
        finish_alu(step, repetition, sources, all_lanes);
    }
}

} // namespace tepui::adreno
