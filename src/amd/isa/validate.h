// The rules that an RDNA program must keep and that its encodings do not enforce. See docs/amd-internals.md.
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
const char* find_operand_hazard(const Instr& instr, unsigned wave_size, Generation generation = Generation::Rdna2);

// Instructions of one kind are worth keeping together in an s_clause.
enum class ClauseKind : uint8_t { None, Scalar, Load, Sample, Store, Flat, FlatStore };
ClauseKind clause_kind(const Instr& instr);
// Whether the hardware lets the two stand in one clause.
bool can_share_clause(const Instr& one, const Instr& other, Generation generation);

// Exports finish in order only among those of one kind. Each holds its sources and EXEC until then.
enum class ExportKind : uint8_t { Pixel, Position, Parameter };
constexpr unsigned export_kind_count = 3;
inline ExportKind export_kind(const Instr& instr) {
    return instr.target <= NullTarget || instr.target == DualSource0 || instr.target == DualSource1 ? ExportKind::Pixel
           : instr.target < PrimitiveTarget ? ExportKind::Position
                                            : ExportKind::Parameter;
}
bool writes_exec(const Instr& instr);

// Whether the opcode honours `clamp`, `mul:2` and their kin on a float result.
bool has_output_modifiers(Op op);

// The chip fetches three lines of 64 bytes past the one that it runs, and faults if they are not mapped.
constexpr unsigned instruction_line_dwords = 16, prefetch_dwords = 3 * instruction_line_dwords;
// What is wrong with the end of a whole shader's code, or null.
const char* find_prefetch_hazard(const Program& program);

} // namespace tepui::rdna
