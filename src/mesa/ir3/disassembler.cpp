#include "mesa/ir3/disassembler.h"

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "util/error.h"
#include "util/text.h"

#include "compiler/isaspec/isaspec.h"

// Its header is generated, by a part of Mesa's build that need not have run when tepui is compiled.
extern "C" void ir3_isa_disasm(void* code, int bytes, FILE* out, const isa_decode_options* options);

namespace tepui::mesa {

std::string disassemble_with_mesa(std::span<const uint8_t> code, unsigned generation) {
    char* buffer = nullptr;
    size_t size = 0;
    FILE* stream = open_memstream(&buffer, &size);
    TEPUI_CHECK(stream != nullptr);
    const isa_decode_options options{.gpu_id = 100 * generation, .show_errors = true};
    ir3_isa_disasm(const_cast<uint8_t*>(code.data()), int(code.size()), stream, &options);
    std::fclose(stream);
    std::string text(buffer, size);
    std::free(buffer);

    // Its description of the dot products prints a count of idle slots even where there is none, and complains of that.
    for (const std::string_view slip : {"(nop) ", "\t; no field 'NOP'"})
        for (size_t at = 0; (at = text.find(slip, at)) != std::string::npos;)
            text.erase(at, slip.size());

    // A complaint follows its instruction as a comment.
    const std::vector<std::string_view> lines = split(text, '\n');
    for (size_t index = 0; index < lines.size(); ++index)
        if (lines[index].find(';') != std::string_view::npos || lines[index].starts_with("no match"))
            fail(ErrorKind::Internal, "Mesa's disassembler complains of instruction {}: {}", index, lines[index]);
    return text;
}

} // namespace tepui::mesa
