// Shapes sums for r300's fragment unit, which can compute 1 - x or 1 - 2x on the way into an instruction for nothing.
//
// The driver recognises those only as `ADD 1, -x` and `MAD -x, 2, 1`. So this pass puts the operands in that order, and
// turns x - 1 and 2x - 1 into the negations of those, which their readers undo with a modifier. It needs a virtual
// program, adds no instruction, and is two walks.
#include <utility>

#include "gallium/auxiliary/ntt/virtual_program.h"

namespace tepui::ntt {
namespace {

class PresubtractionShaper {
public:
    explicit PresubtractionShaper(VirtualProgram& program)
        : program_(program), writes_(program.temporaries()), must_keep_sign_(program.temporaries()),
          negated_(program.temporaries()) {}

    void run() {
        for (const tgsi::Instruction& instruction : program_.instructions) {
            if (instruction.destination.file == tgsi::File::Temporary)
                ++writes_[instruction.destination.index.base];
            // A copy with a modifier could not be coalesced, and the texture unit takes none.
            for (const tgsi::Source& source : instruction.sources)
                if (source.file == tgsi::File::Temporary &&
                    (instruction.opcode == tgsi::Opcode::MOV || instruction.uses_texture_unit()))
                    must_keep_sign_[source.index.base] = true;
        }
        // A temporary with one write is read only after it.
        for (tgsi::Instruction& instruction : program_.instructions) {
            for (tgsi::Source& source : instruction.sources)
                if (source.file == tgsi::File::Temporary && negated_[source.index.base] && !source.absolute)
                    source.negate = !source.negate;
            if (instruction.opcode == tgsi::Opcode::ADD || instruction.opcode == tgsi::Opcode::MAD)
                shape(instruction);
        }
    }

private:
    // Whether the source is that number, with either sign, in every channel that is read. Returns the sign, or 0.
    int sign_of(const tgsi::Instruction& instruction, unsigned i, float size) const {
        const tgsi::Source& source = instruction.sources[i];
        if (source.file != tgsi::File::Immediate || source.absolute)
            return 0;
        bool positive = true, negative = true;
        for_each_bit(instruction.channels_read(i), [&](unsigned channel) {
            const float value = as_float(program_.immediates[source.index.base][channel]);
            positive &= value == (source.negate ? -size : size);
            negative &= value == (source.negate ? size : -size);
        });
        return positive ? 1 : negative ? -1 : 0;
    }

    tgsi::Source number(float value) {
        program_.immediates.emplace_back().fill(as_bits(value));
        return {tgsi::direct_register(tgsi::File::Immediate, program_.immediates.size() - 1)};
    }

    void shape(tgsi::Instruction& sum) {
        const bool scales = sum.opcode == tgsi::Opcode::MAD;
        const unsigned variable = sum.sources[0].file == tgsi::File::Immediate ? 1 : 0;
        tgsi::Source x = sum.sources[variable];
        const int one = sign_of(sum, scales ? 2 : 1 - variable, 1), two = scales ? sign_of(sum, 1 - variable, 2) : 1;
        // The constant and the variable term must have opposite signs.
        if (one * two * (x.negate ? -1 : 1) != -1 || x.absolute || sum.saturate ||
            sum.destination.file != tgsi::File::Temporary)
            return;
        const int32_t result = sum.destination.index.base;
        if (one < 0 && (writes_[result] != 1 || must_keep_sign_[result]))
            return;
        negated_[result] = one < 0;
        x.negate = true;
        if (scales)
            sum.sources = {x, number(2), number(1)};
        else
            sum.sources = {number(1), x};
    }

    VirtualProgram& program_;
    // For each temporary:
    std::vector<uint32_t> writes_;
    std::vector<bool> must_keep_sign_;
    std::vector<bool> negated_;
};

} // namespace

void shape_presubtractions(VirtualProgram& program) {
    PresubtractionShaper(program).run();
}

} // namespace tepui::ntt
