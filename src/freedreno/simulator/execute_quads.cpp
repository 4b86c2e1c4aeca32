// The instructions that look beyond a lane's own registers without a descriptor: varyings, which belong to a quad's
// primitive, derivatives and shuffles, and the positions of samples.
#include <algorithm>
#include <numeric>

#include "freedreno/simulator/wave.h"
#include "runtime/host_vectors.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::adreno {
namespace {

// The lane that `lane` reads. It is `width` or more if there is none.
uint32_t shuffled_lane(Shuffle shuffle, uint32_t lane, uint32_t distance, uint32_t width) {
    switch (shuffle) {
    case Shuffle::Xor: return (lane ^ distance) % width;
    case Shuffle::Up: return distance <= lane ? lane - distance : width;
    case Shuffle::Down: return distance < width ? lane + distance : width;
    case Shuffle::RotateUp: return (lane - distance) % width;
    default: return (lane + distance) % width;
    }
}

} // namespace

// With no weights, the value is that of the provoking vertex. Neighbouring quads mostly belong to one primitive, and
// then share a loop.
void Wave::read_varying(uint32_t word, const uint32_t* i, const uint32_t* j, Row& result) const {
    if (varyings_released_)
        fail(ErrorKind::Fault, "the varyings were released by (ei)");
    for (unsigned quad = range_.first / 4, next = 0; quad < range_.end / 4; quad = next) {
        next = quad + 1;
        if ((executing_ >> 4 * quad & 15) == 0)
            continue;
        if (!has_quads || word >= varyings[quad].size())
            fail(ErrorKind::Fault, "there is no varying {}", word);
        while (next < range_.end / 4 && varyings[next].data() == varyings[quad].data())
            ++next;
        runtime::vectorized([i, j, first = size_t{4} * quad, end = size_t{4} * next, varying = varyings[quad][word],
                             values = result.data()] {
            if (i == nullptr || (varying.di == 0 && varying.dj == 0))
                return std::fill(values + first, values + end, varying.base);
            for (size_t lane = first; lane < end; ++lane)
                values[lane] =
                    as_bits(as_float(varying.base) + as_float(i[lane]) * varying.di + as_float(j[lane]) * varying.dj);
        });
    }
}

void Wave::execute_varying(const Step& step) {
    const Instruction& instruction = step.instruction;
    const bool interpolates = instruction.op == Op::BaryF;
    if (instruction.a.kind != Operand::Immediate || (interpolates && instruction.b.kind != Operand::Register))
        fail(ErrorKind::Fault, "a varying is named by an immediate, and its weights are in registers");
    for (unsigned repetition = 0; repetition <= instruction.repeat && !instruction.discards_result(); ++repetition) {
        std::array<const uint32_t*, 2> weights{};
        LaneMask is_defined = all_lanes;
        for (unsigned axis = 0; axis < 2 && interpolates; ++axis) {
            const RegisterUse where = nth_register(instruction.b, axis + (instruction.b.advance ? repetition : 0));
            weights[axis] = registers_.read(where, Widen::Float, range_, buffers_[axis]);
            is_defined &= registers_.defined(where);
        }
        read_varying(instruction.a.value + (instruction.a.advance ? repetition : 0), weights[0], weights[1],
                     buffers_[2]);
        const LaneSource value{buffers_[2].data()};
        finish_alu(step, repetition, {value, value, value}, is_defined);
    }
    varyings_released_ |= instruction.ei;
}

void Wave::load_varyings(const Instruction& instruction) {
    for (unsigned i = 0; i < instruction.size; ++i) {
        read_varying(instruction.slot + i, nullptr, nullptr, results_[0]);
        registers_.write(nth_register(instruction.dst, i), results_[0].data(), executing_);
    }
}

void Wave::check_helpers() const {
    if (ended_helpers_ != 0 && (whole_quads(executing_ & alive) & ended_helpers_) != 0)
        fail(ErrorKind::Fault, "it needs the helper lanes, which (eq) has ended");
}

// A derivative reads the registers of its quad whether or not those lanes still run. But a helper that had ended when
// the source was computed holds some older value.
void Wave::check_helpers_computed(const Operand& operand, unsigned count) const {
    for (unsigned i = 0; i < count && ended_helpers_ != 0; ++i) {
        const Operand source = aliases_.resolve(operand, i);
        if (source.kind != Operand::Register || source.value >= lane_registers)
            continue;
        const RegisterUse use = nth_register(source);
        if (((written_without_helpers_[use.first_unit()] |
              written_without_helpers_[use.first_unit() + use.units() - 1]) &
             executing_ & alive) != 0)
            fail(ErrorKind::Fault, "its source was computed without the helper lanes, which (eq) had ended");
    }
}

// A coarse derivative is taken at the first lane of the quad, and a fine one within the lane's own row or column.
void Wave::execute_derivative(const Instruction& instruction) {
    check_helpers_computed(instruction.a, coordinate_registers(instruction));
    if (has_quads && (whole_quads(executing_ & alive) & ~needed_) != 0)
        fail(ErrorKind::Fault, "it needs the helper lanes, which the launch has not asked for");
    const unsigned step = instruction.op == Op::Dsx || instruction.op == Op::Dsxpp1 ? 1 : 2;
    const unsigned origin_mask = info(instruction.op).is_paired ? ~step : ~3U;
    const LaneMask lanes = lanes_served_by(instruction);
    std::array<LaneMask, 4> is_defined{};
    for_each_bit(instruction.mask, [&](unsigned i) {
        const uint32_t* values = read(instruction.a, i, Widen::Float, buffers_[0]);
        for (unsigned lane = range_.first; lane < range_.end; ++lane)
            results_[i][lane] =
                as_bits(as_float(values[(lane & origin_mask) + step]) - as_float(values[lane & origin_mask]));
        if (instruction.dst.half)
            apply(half_float_kernel(Rounding::Even), {results_[i].data()}, results_[i].data(), range_);
        const LaneMask usable = defined(instruction.a, i) | ~executing_;
        is_defined[i] = all_lanes;
        for_each_lane(usable != all_lanes ? lanes : 0, [&](unsigned lane) {
            if (!has_lane(usable, lane & origin_mask) || !has_lane(usable, (lane & origin_mask) + step))
                is_defined[i] &= ~(LaneMask{1} << lane);
        });
    });
    for_each_bit(instruction.mask, [&](unsigned i) {
        registers_.write(nth_register(instruction.dst, i), results_[i].data(), lanes, is_defined[i]);
    });
}

// What a lane gets from one that is off or does not exist is not specified. Here it keeps its own value.
void Wave::shuffle(RegisterUse source, RegisterUse result, auto lane_read_by) {
    LaneMask is_defined = 0;
    for_each_lane(executing_, [&](unsigned lane) {
        uint32_t from = lane_read_by(lane);
        if (from >= shader_->wave_lanes || !has_lane(executing_, from))
            from = lane;
        results_[0][lane] = registers_.read_lane(source, from);
        is_defined |= LaneMask{has_lane(registers_.defined(source), from)} << lane;
    });
    registers_.write(result, results_[0].data(), executing_, is_defined);
}

void Wave::execute_quad_shuffle(const Instruction& instruction) {
    check_helpers();
    const unsigned step = instruction.op == Op::QuadShuffleHoriz ? 1 : instruction.op == Op::QuadShuffleVert ? 2 : 3;
    // A result may overwrite these.
    Row chosen{};
    const bool broadcasts = instruction.op == Op::QuadShuffleBrcst;
    if (broadcasts)
        merge_lanes(chosen.data(), need(instruction.b, 0, executing_ & alive, "the lane", buffers_[0]), executing_);
    for_each_bit(instruction.mask, [&](unsigned i) {
        shuffle(nth_register(instruction.a, i), nth_register(instruction.dst, i),
                [&](unsigned lane) { return broadcasts ? (lane & ~3U) | (chosen[lane] & 3) : lane ^ step; });
    });
}

void Wave::broadcast_in_clusters(const Instruction& instruction) {
    const unsigned half = 1U << (instruction.log_cluster - 1);
    for_each_bit(instruction.mask, [&](unsigned i) {
        const RegisterUse source = nth_register(instruction.a, i);
        LaneMask written = 0, is_defined = 0;
        for_each_lane(executing_, [&](unsigned lane) {
            const unsigned first = lane & ~(2 * half - 1);
            const auto lower = uint32_t(executing_ >> first & low_mask(half));
            if ((lane & half) == 0 || lower == 0)
                return;
            const unsigned from = first + std::bit_width(lower) - 1;
            results_[0][lane] = registers_.read_lane(source, from);
            written |= LaneMask{1} << lane;
            is_defined |= LaneMask{has_lane(registers_.defined(source), from)} << lane;
        });
        registers_.write(nth_register(instruction.dst, i), results_[0].data(), written, is_defined);
    });
}

void Wave::write_lane_numbers(const Instruction& instruction) {
    std::iota(results_[0].begin(), results_[0].end(), 0);
    registers_.write(nth_register(instruction.dst), results_[0].data(), executing_);
}

void Wave::execute_shuffle(const Instruction& instruction) {
    const uint32_t* distances = need(instruction.b, 0, executing_, "the distance", buffers_[0]);
    const uint32_t distance = distances[lowest_lane(executing_)];
    if (!shader_->forgiving && lanes_holding(distances, distance, executing_) != executing_)
        fail(ErrorKind::Fault, "lanes disagree on the distance of a shuffle");
    shuffle(nth_register(instruction.a), nth_register(instruction.dst),
            [&](unsigned lane) { return shuffled_lane(instruction.shuffle, lane, distance, shader_->wave_lanes); });
}

void Wave::read_sample_position(const Instruction& instruction) {
    const uint32_t* samples = read(instruction.a, 0, Widen::Zero, buffers_[0]);
    results_ = {};
    for_each_lane(executing_, [&](unsigned lane) {
        const auto& position = shader_->sample_positions[samples[lane] % shader_->core.max_samples];
        for (unsigned axis = 0; axis < 2; ++axis)
            results_[axis][lane] = as_bits(position[axis]);
    });
    write_texels(instruction.dst, instruction.mask, true, executing_, defined(instruction.a, 0));
}

} // namespace tepui::adreno
