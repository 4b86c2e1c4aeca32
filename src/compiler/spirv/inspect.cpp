// Lists a module's declarations without translating it.
#include <algorithm>

#include "compiler/spirv/binary.h"
#include "compiler/spirv/capabilities.h"
#include "compiler/spirv/marks.h"
#include "compiler/spirv/names.h"
#include "compiler/spirv/read.h"

namespace tepui::spirv {

Stage stage_of(const Module& module) {
    return Binary(module).find_entry_point().stage;
}

ModuleInfo inspect(const Module& module) {
    struct Facts {
        std::string_view name;
        std::optional<uint32_t> spec_id;
        BaseType type = BaseType::Bool;
        uint32_t bit_size = 1;
    };
    Binary in(module);
    std::vector<Facts> ids;
    auto facts = [&](uint32_t operand) -> Facts& {
        const uint32_t id = in.word(operand);
        in.require(id < in.id_bound(), "an id is past the bound");
        if (id >= ids.size())
            ids.resize(id + 1);
        return ids[id];
    };
    ModuleInfo info{.version = module.words[1]};
    while (in.advance() && in.opcode() != SpvOpFunction) {
        switch (in.opcode()) {
        case SpvOpCapability: {
            const CapabilityRow* row = find_capability(in.word(1));
            info.capabilities.push_back(name_of(NameKind::Capability, in.word(1)));
            info.features.push_back(row != nullptr ? row->feature : std::nullopt);
            break;
        }
        case SpvOpExtension: info.extensions.emplace_back(in.string(1)); break;
        case SpvOpEntryPoint:
            info.entry_points.push_back({std::string(in.string(3)), name_of(NameKind::ExecutionModel, in.word(1))});
            break;
        case SpvOpSourceExtension: info.opengl |= in.string(1) == opengl_mark; break;
        case SpvOpName: facts(1).name = in.string(2); break;
        case SpvOpDecorate:
            if (in.word(2) == SpvDecorationSpecId)
                facts(1).spec_id = in.word(3);
            break;
        case SpvOpTypeInt: facts(1) = {{}, {}, in.word(3) != 0 ? BaseType::Int : BaseType::Uint, in.word(2)}; break;
        case SpvOpTypeFloat: facts(1) = {{}, {}, BaseType::Float, in.word(2)}; break;
        case SpvOpSpecConstantTrue:
        case SpvOpSpecConstantFalse:
        case SpvOpSpecConstant: {
            const Facts type = facts(1), constant = facts(2);
            uint64_t bits = in.opcode() == SpvOpSpecConstantTrue ? 1 : 0;
            if (in.opcode() == SpvOpSpecConstant)
                bits = in.word(3) | (type.bit_size == 64 ? uint64_t(in.word(4)) << 32 : 0);
            if (constant.spec_id)
                info.spec_constants.push_back(
                    {*constant.spec_id, std::string(constant.name), type.type, type.bit_size, bits});
            break;
        }
        default: break;
        }
    }
    std::stable_sort(info.spec_constants.begin(), info.spec_constants.end(),
                     [](const SpecConstantInfo& a, const SpecConstantInfo& b) { return a.id < b.id; });
    return info;
}

} // namespace tepui::spirv
