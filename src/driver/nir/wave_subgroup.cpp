// The interpreter's operations across lanes.
#include "compiler/nir/form/evaluate.h"
#include "driver/nir/wave.h"

namespace tepui::driver::interpreter {

// Bit 0 of a lane is its column in the quad, and bit 1 its row. A coarse derivative always starts from the first lane.
void Wave::derivative(const nir::Instr& instr) {
    const unsigned step = instr.op == nir::Op::ddx || instr.op == nir::Op::ddx_fine ? 1 : 2;
    const unsigned ignored = instr.op == nir::Op::ddx || instr.op == nir::Op::ddy ? 3 : step;
    for_each_bit(active_, [&](unsigned lane) {
        const unsigned first = lane & ~ignored;
        for (unsigned c = 0; c < instr.components; ++c)
            result(c)[lane] =
                nir::float_to_bits(real(source(0), first + step, c) - real(source(0), first, c), instr.bit_size);
    });
}

// Combines the lanes in rising order.
void Wave::combine_lanes(const nir::Instr& instr) {
    const Register& values = read(source(0));
    const bool whole = instr.op != nir::Op::reduce || instr.cluster_size() == 0;
    const unsigned cluster = whole ? wave_lanes : std::min(instr.cluster_size(), wave_lanes);
    for (unsigned first = 0; first < lanes_; first += cluster) {
        const LaneMask lanes = active_ & low_mask(cluster) << first;
        uint64_t total = nir::reduction_identity(instr.reduction(), instr.bit_size);
        for_each_bit(lanes, [&](unsigned lane) {
            const uint64_t before = total;
            const uint64_t* operands[] = {&before, &values[lane]};
            evaluate(instr.reduction(), instr.bit_size, instr.bit_size, operands, &total, 1);
            result()[lane] = instr.op == nir::Op::exclusive_scan ? before : total;
        });
        if (instr.op == nir::Op::reduce)
            for_each_bit(lanes, [&](unsigned lane) { result()[lane] = total; });
    }
}

void Wave::subgroup(const nir::Instr& instr) {
    if (instr.op == nir::Op::reduce || instr.op == nir::Op::inclusive_scan || instr.op == nir::Op::exclusive_scan)
        return combine_lanes(instr);
    const unsigned first = std::countr_zero(active_);
    const LaneMask votes = instr.source_count != 0 ? true_lanes(source(0)) : 0;
    const auto component = [&](unsigned lane, unsigned c) -> uint64_t {
        switch (instr.op) {
        case nir::Op::is_helper: return silenced_ >> lane & 1;
        case nir::Op::elect: return lane == first ? 1 : 0;
        case nir::Op::vote_any: return votes != 0 ? 1 : 0;
        case nir::Op::vote_all: return votes == active_ ? 1 : 0;
        case nir::Op::ballot: return c == 0 ? votes : 0;
        case nir::Op::read_first_lane: return read(source(0), c)[first];
        case nir::Op::read_lane:
        case nir::Op::shuffle: return read(source(0), c)[word(source(1), lane) % wave_lanes];
        default: fail(ErrorKind::Unsupported, "the interpreter lacks this operation");
        }
    };
    for_each_bit(active_, [&](unsigned lane) {
        for (unsigned c = 0; c < instr.components; ++c)
            result(c)[lane] = component(lane, c);
    });
}

} // namespace tepui::driver::interpreter
