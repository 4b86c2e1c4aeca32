// Any consumer of full TGSI. The only limits are those of TGSI's own encoding.
#include "gallium/auxiliary/tgsi/text.h"
#include "gallium/drivers/drivers.h"

namespace tepui::gallium {

const tgsi::Driver& softpipe_driver() {
    constexpr uint32_t registers = tgsi::max_register_index + 1;
    using enum tgsi::Opcode;
    // Mesa's softpipe offers no extension that leads to the first three, and skips the others without a word.
    const tgsi::OpcodeSet optional{CLOCK, VOTE_ALL, VOTE_ANY, DCEIL, DROUND, DSSG, DTRUNC};
    static const tgsi::Limits limits{.chip = "softpipe",
                                     .most = {.temporaries = registers, .constants = registers},
                                     .opcodes = tgsi::OpcodeSet::all() - optional,
                                     .branch_stack = 32};
    static const tgsi::Driver driver{
        "softpipe", "any consumer of full TGSI", {limits, limits, limits, limits, limits, limits}};
    return driver;
}

} // namespace tepui::gallium
