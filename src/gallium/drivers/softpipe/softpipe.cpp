// Any consumer of full TGSI. The only limits are those of TGSI's own encoding.
#include "gallium/auxiliary/tgsi/text.h"
#include "gallium/drivers/drivers.h"

namespace tepui::gallium {

const tgsi::Driver& softpipe_driver() {
    constexpr uint32_t registers = tgsi::max_register_index + 1;
    using enum tgsi::Opcode;
    // Only shaders from Mesa lead to these, and the interpreter does not run them.
    const tgsi::OpcodeSet optional{ATOMFADD, CLOCK, FBFETCH, INTERP_SAMPLE, VOTE_ALL, VOTE_ANY};
    static const tgsi::Limits limits{.chip = "softpipe",
                                     .most = {.temporaries = registers, .constants = registers},
                                     .opcodes = tgsi::OpcodeSet::all() - optional,
                                     .branch_stack = 32};
    static const tgsi::Driver driver{"softpipe", "any consumer of full TGSI", {limits, limits, limits, limits}};
    return driver;
}

} // namespace tepui::gallium
