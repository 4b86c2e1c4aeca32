// The rules that an RDNA2 program must keep and that its encodings do not enforce. See docs/amd-hardware.md.
#pragma once

#include <string>
#include <vector>

#include "amd/isa/codec.h"

namespace tepui::rdna {

struct Hazard {
    uint32_t index; // of the instruction
    std::string message;
};

std::vector<Hazard> find_hazards(const Program& program, unsigned wave_size);
// What is wrong with the instruction by itself, or null.
const char* find_operand_hazard(const Instr& instr, unsigned wave_size);

// Instructions of one kind may share an s_clause.
enum class ClauseKind : uint8_t { None, Scalar, Load, Sample, Store, Flat, FlatStore };
ClauseKind clause_kind(const Instr& instr);
constexpr unsigned max_clause_length = 64;

} // namespace tepui::rdna
