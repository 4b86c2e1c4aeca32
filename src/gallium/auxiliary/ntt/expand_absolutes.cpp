// Computes |x| as MAX x, -x, for a driver that has no such modifier (r300's vertex shaders, virgl) or that spends an
// instruction on each use of it (i915). Uses of the same channels in one block share a MAX.
//
// It needs a virtual program, in which a block reads no channel that it has written twice.
// It leaves no absolute-value modifier, and is one walk.
#include <map>
#include <tuple>

#include "gallium/auxiliary/ntt/virtual_program.h"

namespace tepui::ntt {
namespace {

void make_absolute_maximum(tgsi::Instruction& instruction, tgsi::Source source) {
    source.absolute = source.negate = false;
    instruction.opcode = tgsi::Opcode::MAX;
    instruction.sources[0] = instruction.sources[1] = source;
    instruction.sources[1].negate = true;
}

} // namespace

void expand_absolutes(VirtualProgram& program) {
    // The temporary that holds the absolute value of these channels of this register.
    std::map<std::tuple<tgsi::File, int32_t, uint8_t>, tgsi::Register> computed;
    std::vector<tgsi::Instruction> expanded;
    for (tgsi::Instruction instruction : program.instructions) {
        if (instruction.opcode == tgsi::Opcode::MOV && instruction.sources[0].absolute &&
            !instruction.sources[0].negate)
            make_absolute_maximum(instruction, instruction.sources[0]);
        for (unsigned i = 0; i < instruction.sources.size(); ++i) {
            tgsi::Source& source = instruction.sources[i];
            if (!source.absolute)
                continue;
            const uint8_t channels = instruction.channels_read(i);
            tgsi::Register unshared;
            tgsi::Register& held = source.index.indirect() || source.dimension != tgsi::Index{}
                                       ? unshared
                                       : computed[{source.file, source.index.base, channels}];
            if (held.file == tgsi::File::Null) {
                held = program.add_temporary();
                expanded.push_back({.destination = {held, channels}, .line = instruction.line});
                make_absolute_maximum(expanded.back(), {tgsi::Register(source)});
            }
            source = {held, source.swizzle, source.negate};
        }
        expanded.push_back(instruction);
        if (instruction.info().kind == tgsi::Kind::Flow)
            computed.clear();
    }
    program.instructions = std::move(expanded);
}

} // namespace tepui::ntt
