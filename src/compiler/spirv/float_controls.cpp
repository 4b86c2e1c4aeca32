// The execution modes that steer arithmetic and subgroups.
#include "compiler/spirv/reader.h"

namespace tepui::spirv {

bool Reader::read_arithmetic_mode() {
    switch (word(2)) {
    case SpvExecutionModeSignedZeroInfNanPreserve: forced_flags_ |= nir::flag::exact; break;
    case SpvExecutionModeRoundingModeRTE:
    case SpvExecutionModeSubgroupUniformControlFlowKHR: break;
    default: return false;
    }
    return true;
}

} // namespace tepui::spirv
