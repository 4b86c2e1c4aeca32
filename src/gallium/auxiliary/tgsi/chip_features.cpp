// Finds the first opcode, operand, semantic or property in a program that a driver lacks. Each function returns the
// name of the missing feature, as it reads after "shaders have no". docs/tgsi-internals.md lists the rules, and where
// in Mesa each comes from.
#include <algorithm>

#include "gallium/auxiliary/tgsi/chip_limits.h"
#include "util/text.h"

namespace tepui::tgsi {
namespace {

constexpr uint32_t generic_indices = 32;

const char* missing_register_feature(const Register& reg, const Limits& limits) {
    if (reg.file == File::Constant && reg.index.indirect() && !limits.indexed_constants)
        return "indexed constants";
    if (limits.modern_operands)
        return nullptr;
    if (reg.index.indirect() && reg.file != File::Constant)
        return reg.file == File::Sampler ? "indexed samplers" : "indexed temporaries";
    if (reg.index.indirect() && reg.index.base < 0)
        return "negative offsets from an address";
    if (reg.index.address > 0)
        return "second address register";
    if (reg.file == File::SystemValue)
        return "system values";
    return reg.dimension != Index{} ? "uniform buffers" : nullptr;
}

const char* missing_source_feature(const Instruction& instruction, unsigned i, const Limits& limits) {
    const Source& source = instruction.sources[i];
    if (source.absolute && limits.absolute == Absolute::Missing)
        return "absolute-value modifier";
    if (source.absolute && (i == offset_source || instruction.info().sources[i] != Type::Float))
        return "absolute-value modifier for integers";
    // The driver would compute it into a register that does not last into the lookup's phase.
    if (source.absolute && limits.absolute == Absolute::ByInstruction && instruction.uses_texture_unit())
        return "absolute-value modifier for coordinates";
    return missing_register_feature(source, limits);
}

// Empty if nothing is missing.
std::string missing_instruction_feature(const Instruction& instruction, const Limits& limits) {
    const TargetInfo& target = info(instruction.target);
    if (!limits.has(instruction.opcode))
        return fmt::format("{} instruction", instruction.info().name);
    if ((!limits.modern_operands && target.modern) || (!limits.shadow_targets && target.reference != 0))
        return fmt::format("{} textures", target.name);
    if (!limits.modern_operands && instruction.sources[offset_source].file != File::Null)
        return "texel offsets";
    if (instruction.saturate && !limits.saturate)
        return "saturate modifier";
    if (instruction.saturate && !limits.modern_operands && instruction.info().kind == Kind::Texture)
        return "saturate modifier for lookups";
    if (instruction.opcode == Opcode::CMP && !limits.selects_three_temporaries &&
        are_three_temporaries(instruction.sources[0], instruction.sources[1], instruction.sources[2]))
        return "CMP of three different temporaries";
    const char* feature = missing_register_feature(instruction.destination, limits);
    for (unsigned i = 0; i < instruction.sources.size() && feature == nullptr; ++i)
        feature = missing_source_feature(instruction, i, limits);
    return feature != nullptr ? feature : "";
}

std::string missing_input_feature(const Declaration& entry, const Interpolators& interpolators) {
    const std::string name = entry.semantic();
    if (name == "FACE")
        return interpolators.has_face ? "" : "gl_FrontFacing";
    if (name == "GENERIC" && (entry.has_word("CONSTANT") || entry.has_word("LINEAR")))
        return entry.has_word("CONSTANT") ? "flat inputs" : "noperspective inputs";
    if (name == "COLOR" && entry.semantic_index() >= interpolators.color_channels.size())
        return "third colour input";
    const bool known = name == "GENERIC" || name == "COLOR" || name == "POSITION" || name == "PCOORD";
    return known ? "" : name + " input";
}

std::string missing_output_feature(const Declaration& entry, Stage stage) {
    const std::string name = entry.semantic();
    const bool known = name == "POSITION" || name == "COLOR" ||
                       (stage == Stage::Vertex && (name == "GENERIC" || name == "BCOLOR" || name == "PSIZE"));
    return known ? "" : name == "CLIPDIST" ? "clip or cull distances" : name + " output";
}

std::string missing_declaration_feature(const Declaration& entry, Stage stage, const Limits& limits) {
    if (entry.semantic() == "GENERIC" && entry.semantic_index() >= generic_indices)
        return fmt::format("varyings past location {}", generic_indices - 1);
    if (entry.file == File::Input && limits.interpolators)
        return missing_input_feature(entry, *limits.interpolators);
    return entry.file == File::Output ? missing_output_feature(entry, stage) : "";
}

SourceLine first_use(const Program& program, const Declaration& entry) {
    const auto is_declared = [&](const Register& reg) { return reg == direct_register(entry.file, entry.first); };
    for (const Instruction& instruction : program.instructions)
        if (is_declared(instruction.destination) ||
            std::any_of(instruction.sources.begin(), instruction.sources.end(), is_declared))
            return instruction.line;
    return {};
}

bool reads_missing_color_channel(const Program& program, const Instruction& instruction,
                                 const Interpolators& interpolators) {
    for (unsigned i = 0; i < instruction.sources.size(); ++i) {
        const Source& source = instruction.sources[i];
        const Declaration* entry =
            source.file == File::Input ? program.declaration(File::Input, source.index.base) : nullptr;
        if (entry != nullptr && entry->semantic() == "COLOR" &&
            instruction.channels_read(i) >> interpolators.color_channels[entry->semantic_index() & 1] != 0)
            return true;
    }
    return false;
}

// The old chips number pixels in one way only, and test depth when they see fit.
const char* missing_property_feature(const Program& program) {
    if (program.property("FS_COORD_ORIGIN") == "LOWER_LEFT")
        return "lower-left origin";
    if (program.property("FS_COORD_PIXEL_CENTER") == "INTEGER")
        return "integer pixel centres";
    return program.property("FS_EARLY_DEPTH_STENCIL").empty() ? nullptr : "early fragment tests";
}

} // namespace

std::optional<Refusal> find_missing_feature(const Program& program, const Limits& limits) {
    for (const Instruction& instruction : program.instructions) {
        if (const std::string feature = missing_instruction_feature(instruction, limits); !feature.empty())
            return limits.lacks(program.stage, feature, instruction.line);
        if (limits.interpolators && reads_missing_color_channel(program, instruction, *limits.interpolators))
            return limits.lacks(program.stage, "alpha in the second colour", instruction.line);
    }
    if (limits.modern_operands)
        return std::nullopt;
    for (const Declaration& entry : program.declarations)
        if (const std::string feature = missing_declaration_feature(entry, program.stage, limits); !feature.empty())
            return limits.lacks(program.stage, feature, first_use(program, entry));
    if (const char* feature = missing_property_feature(program))
        return limits.lacks(program.stage, feature, {});
    return std::nullopt;
}

} // namespace tepui::tgsi
