// The registers of a wave. A half register is a half of a full one's words, and a shared register has its value in all
// lanes.
//
// On request, each half also records the lanes in which it is defined. Undefined values may flow through arithmetic,
// and fault only where they decide something, such as an address, a branch or an output.
#pragma once

#include <memory>

#include "freedreno/isa/footprint.h"
#include "freedreno/simulator/arithmetic.h"

namespace tepui::adreno {

class Registers {
public:
    Registers();

    // For a new wave. The words stay as the last one left them.
    void reset(bool tracks_undefined);
    // Must be called before the first `vec4s` are used.
    void reserve(uint32_t vec4s);

    // The row of the full register that holds it.
    uint32_t* row(RegisterUse where) const { return rows_[where.first_unit() / 2].data(); }
    // A full register in place, or a half one widened into `buffer`.
    const uint32_t* read(RegisterUse where, Widen widen, LaneRange range, Row& buffer) const;
    uint32_t read_lane(RegisterUse where, unsigned lane) const;
    // A shared register takes the value of the lowest lane.
    void write(RegisterUse where, const uint32_t* values, LaneMask lanes, LaneMask is_defined = all_lanes);

    bool tracks_undefined() const { return tracks_undefined_; }
    LaneMask defined(RegisterUse where) const {
        const unsigned unit = where.first_unit();
        return tracks_undefined_ ? defined_[unit] & defined_[unit + where.units() - 1] : all_lanes;
    }
    void set_defined(RegisterUse where, LaneMask lanes, LaneMask is_defined) {
        if (tracks_undefined_)
            set_defined_halves(where, lanes, {is_defined, is_defined});
    }
    // The same for each half of a full register, which a plain move carries along also if only one is defined.
    using Halves = std::array<LaneMask, 2>;
    Halves defined_halves(RegisterUse where) const;
    void set_defined_halves(RegisterUse where, LaneMask lanes, const Halves& halves);
    // A fault, which names the register's `role`, if it is undefined in any of `lanes`.
    void require(RegisterUse where, LaneMask lanes, const char* role) const {
        if (tracks_undefined_ && (lanes & ~defined(where)) != 0)
            fail_undefined(where, lanes, role);
    }

private:
    [[noreturn]] void fail_undefined(RegisterUse where, LaneMask lanes, const char* role) const;

    // Most shaders use few rows, so the others are left untouched and take no memory.
    std::unique_ptr<Row[]> rows_;
    uint32_t reserved_vec4s_ = 0;
    bool tracks_undefined_ = false;
    std::vector<LaneMask> defined_; // by unit
};

// Register `operand + index`.
constexpr RegisterUse nth_register(const Operand& operand, unsigned index = 0) {
    return {uint8_t(operand.value + index), operand.half, 0};
}

} // namespace tepui::adreno
