// SPIRV-Tools' validator, as an aid. It comes with glslang, which links it.
#include <algorithm>

#include "compiler/spirv/binary.h"
#include "compiler/spirv/marks.h"
#include "compiler/spirv/read.h"
#include "tepui_config.h"
#include "util/text.h"

#if TEPUI_HAS_GLSLANG
#include <spirv-tools/libspirv.hpp>
#endif

namespace tepui::spirv {

void validate([[maybe_unused]] const Module& module) {
#if TEPUI_HAS_GLSLANG
    std::vector<uint32_t> words = module.words;
    // The validator's time grows with the cube of the nesting, to minutes for what tepui compiles at once.
    constexpr size_t max_validated_nesting = 128;
    std::vector<uint32_t> open_merges;
    for (Binary in(module); in.advance();) {
        if (in.opcode() == SpvOpSelectionMerge || in.opcode() == SpvOpLoopMerge)
            open_merges.push_back(in.word(1));
        if (in.opcode() == SpvOpLabel)
            std::erase(open_merges, in.word(1));
        if (open_merges.size() > max_validated_nesting)
            fail_at({module.path}, ErrorKind::Limit,
                    "SPIRV-Tools' validator was not run: control flow nests deeper than its limit of {}",
                    max_validated_nesting);
        if (in.opcode() == SpvOpSourceExtension && in.string(1) == opengl_mark)
            return; // the validator has no rules for old GLSL
        if (in.opcode() == SpvOpCapability && in.word(1) == SpvCapabilityLongConstantCompositeINTEL)
            return; // nor for constants that are continued
        if (in.opcode() == SpvOpSource && in.word(1) > SpvSourceLanguageHLSL)
            words[in.offset() + 1] = SpvSourceLanguageUnknown; // it refuses languages newer than itself
    }
    std::string complaint;
    spvtools::SpirvTools tools(SPV_ENV_UNIVERSAL_1_6);
    tools.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&, const char* message) {
        if (complaint.empty())
            complaint = trim(message);
    });
    if (!tools.Validate(words))
        fail_at({module.path}, ErrorKind::InvalidInput, "invalid SPIR-V, by SPIRV-Tools' validator: {}", complaint);
#endif
}

} // namespace tepui::spirv
