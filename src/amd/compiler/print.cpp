// The text of RDNA's mir instructions and of its machine code, for --print-after and the pass tests.
#include "amd/compiler/machine_code.h"
#include "amd/isa/tables.h"
#include "amd/isa/text.h"
#include "util/text.h"

namespace tepui::rdna {

std::string opcode_text(const mir::Instr& instr) {
    static constexpr const char* pseudo_names[] = {
        "branch_if_no_lane", "end_if_no_lane", "mask_word",    "fence",          "reduce",
        "inclusive_scan",    "exclusive_scan", "shuffle_loop", "shared_shuffle", "make_mask",
        "constant_data",     "keep_alive",     "jump_to_part", "interpolate"};
    std::string text = instr.opcode < op_count ? info(Op(instr.opcode)).name : pseudo_names[instr.opcode - op_count];
    const Fields f = Fields::of(instr);
    const std::pair<const char*, int32_t> fields[] = {{"imm", f.imm},
                                                      {"target", f.target},
                                                      {"channel", f.channel},
                                                      {"clamp", f.clamp},
                                                      {"omod", f.omod},
                                                      {"dpp", f.dpp},
                                                      {"glc", f.glc},
                                                      {"offen", f.offen},
                                                      {"idxen", f.idxen},
                                                      {"dmask", f.dmask},
                                                      {"dim", f.dim},
                                                      {"unorm", f.unorm},
                                                      {"compr", f.compr},
                                                      {"done", f.done},
                                                      {"slc", f.slc},
                                                      {"tfe", f.tfe},
                                                      {"gds", f.gds},
                                                      {"format", f.format},
                                                      {"active_only", f.active_only},
                                                      {"high", f.high}};
    for (const auto& [name, value] : fields)
        if (value != 0)
            append_format(text, ".{}={}", name, value);
    return text;
}

std::string print(const MachineCode& code) {
    std::string text;
    for (const Line& line : code.lines) {
        if (line.is_label())
            append_format(text, "L{}:\n", uint32_t{line.label});
        else if (line.is_branch() && line.instr.imm == 0)
            append_format(text, "    {} L{}\n", info(line.instr.op).name, uint32_t{line.label});
        else
            append_format(text, "    {}\n", print(line.instr, code.wave_size, code.generation));
    }
    return text;
}

} // namespace tepui::rdna
