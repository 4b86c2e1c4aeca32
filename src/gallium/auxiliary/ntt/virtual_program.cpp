// The text of a virtual program, for --print-after and the pass tests. It is TGSI's, followed by what TGSI cannot say.
#include "gallium/auxiliary/ntt/virtual_program.h"

#include "gallium/auxiliary/tgsi/text.h"
#include "util/text.h"

namespace tepui::ntt {

std::string print(const VirtualProgram& program, std::span<const Home> homes) {
    std::string text = tgsi::print(program);
    for (RegisterId reg{0}; reg < program.temporaries(); ++reg) {
        if (program.pinned[reg])
            append_format(text, "TEMP[{}] is pinned\n", uint32_t(reg));
        if (homes.empty())
            continue;
        append_format(text, "TEMP[{}] is in {}[{}].", uint32_t(reg), tgsi::file_words[unsigned(homes[reg].file)],
                      homes[reg].index);
        for (const uint8_t channel : homes[reg].channels)
            text += "xyzw"[channel];
        text += '\n';
    }
    return text;
}

} // namespace tepui::ntt
