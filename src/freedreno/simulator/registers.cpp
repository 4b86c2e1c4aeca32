#include "freedreno/simulator/registers.h"

#include <algorithm>

#include "freedreno/isa/assembly.h"
#include "util/error.h"

namespace tepui::adreno {

Registers::Registers() : rows_(new Row[unit_count / 2]) {
    std::fill(&rows_[first_shared_register], &rows_[shared_register_end], Row{});
    std::fill(&rows_[a0], &rows_[no_register], Row{});
}

void Registers::reset(bool tracks_undefined) {
    tracks_undefined_ = tracks_undefined;
    if (tracks_undefined)
        defined_.assign(unit_count, 0);
}

void Registers::reserve(uint32_t vec4s) {
    for (; reserved_vec4s_ < std::min<uint32_t>(vec4s, lane_registers / 4); ++reserved_vec4s_)
        std::fill_n(&rows_[size_t{4} * reserved_vec4s_], 4, Row{});
}

const uint32_t* Registers::read(RegisterUse where, Widen widen, LaneRange range, Row& buffer) const {
    if (!where.half)
        return row(where);
    apply(widening_kernel(widen, where.first_unit() % 2 != 0), {row(where)}, buffer.data(), range);
    return buffer.data();
}

uint32_t Registers::read_lane(RegisterUse where, unsigned lane) const {
    const uint32_t word = row(where)[lane];
    return where.half ? word >> 16 * (where.first_unit() % 2) & 0xffff : word;
}

void Registers::write(RegisterUse where, const uint32_t* values, LaneMask lanes, LaneMask is_defined) {
    if (lanes == 0 || where.number >= no_register)
        return;
    Row spread;
    if (where.is_shared()) {
        fill_lanes(spread.data(), values[lowest_lane(lanes)], {0, double_wave_lanes});
        values = spread.data();
        is_defined = has_lane(is_defined, lowest_lane(lanes)) ? all_lanes : 0;
        lanes = all_lanes;
    }
    const unsigned shift = 16 * (where.first_unit() % 2);
    merge_lanes(row(where), values, lanes, where.half ? 0xffffU << shift : ~0U, shift);
    set_defined(where, lanes, is_defined);
}

Registers::Halves Registers::defined_halves(RegisterUse where) const {
    if (!tracks_undefined_ || where.half)
        return {defined(where), defined(where)};
    return {defined_[where.first_unit()], defined_[where.first_unit() + 1]};
}

void Registers::set_defined_halves(RegisterUse where, LaneMask lanes, const Halves& halves) {
    for (unsigned i = 0; i < where.units() && tracks_undefined_; ++i) {
        LaneMask& unit = defined_[where.first_unit() + i];
        unit = (unit & ~lanes) | (halves[i] & lanes);
    }
}

void Registers::fail_undefined(RegisterUse where, LaneMask lanes, const char* role) const {
    fail(ErrorKind::Fault, "{} in {} is undefined in lane {}", role, register_name(where.number, where.half),
         lowest_lane(lanes & ~defined(where)));
}

} // namespace tepui::adreno
