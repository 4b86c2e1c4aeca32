// The order of the checks, and the rules within one stage that glslang's own linker lacks.
#include "compiler/link/rules/rules.h"

#include <algorithm>
#include <map>

#include "compiler/link/rules/stage.h"
#include "compiler/spirv/binary.h"
#include "compiler/spirv/read.h"
#include "util/text.h"

namespace tepui::link {
namespace {

Language language_of(std::span<const DeclaredStage> stages, const GlslProgram& program) {
    Language language;
    for (const DeclaredStage& stage : stages)
        for (const SourceText& text : stage.texts) {
            const std::optional<std::string_view> stated = text.after({"#", "version"});
            const auto version = uint32_t(parse_integer(stated.value_or("")).value_or(program.default_version));
            language.version = std::max(language.version, version);
            language.es |= version == 100 || (stated ? text.after({"version", *stated}) == "es" : program.default_es);
        }
    return language;
}

// Global initialisers are the first stores in the module, and equal constants have one id.
void check_global_initializers(const DeclaredStage& stage) {
    std::map<std::string_view, size_t> counts;
    for (const SourceText& text : stage.texts)
        for (const std::string_view name : text.initialized_globals())
            ++counts[name];
    for (const auto& [name, count] : counts) {
        const Declaration* declared = count > 1 ? stage.find(Storage::Private, name) : nullptr;
        if (declared == nullptr || declared->stored_values.size() < count)
            continue;
        const std::span<const uint32_t> values = std::span(declared->stored_values).first(count);
        if (size_t(std::count(values.begin(), values.end(), values[0])) != count)
            stage.refuse(name, fmt::format("the initialisers of '{}' in the {} shaders are not one constant",
                                           declared->name, stage.name()));
    }
}

void check_frag_coord_redeclarations(const DeclaredStage& stage) {
    if (!stage.has({"vec4", "gl_FragCoord", ";"}))
        return;
    for (const SourceText& text : stage.texts)
        if (text.has({"gl_FragCoord"}) && !text.may_have({"vec4", "gl_FragCoord"}))
            stage.refuse("gl_FragCoord", "one fragment shader redeclares gl_FragCoord, and another uses it without");
}

// A member that is not the last gets its size from the indices that it is used with.
void check_unsized_members(const DeclaredStage& stage) {
    for (const Declaration& block : stage.declarations)
        for (size_t i = 0; i + 1 < block.members.size() && block.storage == Storage::Buffer; ++i)
            if (const Declaration& member = block.members[i];
                !member.used && member.type.name.ends_with("[1]") && stage.has({member.name, "[", "]", ";"}))
                stage.refuse(member.name, fmt::format("'{}' has no size, and is not the last member of '{}'",
                                                      member.name, block.name));
}

void check_streams(const DeclaredStage& stage) {
    constexpr uint32_t max_streams = 4;
    std::map<uint32_t, uint32_t> constants;
    bool emits_points = false;
    for (spirv::Binary in(*stage.module); in.advance();) {
        emits_points |= in.opcode() == SpvOpExecutionMode && in.word(2) == SpvExecutionModeOutputPoints;
        if (in.opcode() == SpvOpConstant)
            constants[in.word(2)] = in.word(3);
        if (in.opcode() != SpvOpEmitStreamVertex && in.opcode() != SpvOpEndStreamPrimitive)
            continue;
        const char* function = in.opcode() == SpvOpEmitStreamVertex ? "EmitStreamVertex" : "EndStreamPrimitive";
        const uint32_t stream = constants[in.word(1)];
        if (stream >= max_streams)
            stage.refuse(function, fmt::format("{} takes a stream from 0 to {}", function, max_streams - 1));
        if (stream != 0 && !emits_points)
            stage.refuse(function, "only points can go to a stream other than 0");
    }
}

// A program that is not separable must have the stages that its others rely on.
void check_stages(std::span<const DeclaredStage> stages, Language language) {
    const auto lacks = [&](Stage stage) { return std::ranges::count(stages, stage, &DeclaredStage::stage) == 0; };
    for (const DeclaredStage& stage : stages) {
        const auto needs = [&](Stage other) {
            if (lacks(other))
                stage.refuse("main", fmt::format("a {} shader needs a {} shader", stage.name(), stage_name(other)));
        };
        if (precedes(stage.stage, Stage::Fragment))
            needs(Stage::Vertex);
        if (stage.stage == Stage::TessControl)
            needs(Stage::TessEvaluation);
        if (stage.stage == Stage::TessEvaluation && language.es)
            needs(Stage::TessControl);
    }
}

void check_complete(const DeclaredStage& stage, Language language) {
    if (stage.stage == Stage::Vertex && language.before(140, 0) && !stage.may_have({"gl_Position"}))
        stage.refuse("main", "before GLSL 1.40, a vertex shader must write gl_Position");
    const auto states = [&](std::string_view size) { return stage.may_have({size}); };
    if (stage.stage == Stage::Compute && !states("local_size_x") && !states("local_size_y") &&
        !states("local_size_z") && !states("local_size_variable"))
        stage.refuse("main", "no compute shader states the workgroup's size, as in layout(local_size_x = 64) in");
}

void check_one_program(std::span<const DeclaredStage> stages, const GlslProgram& program) {
    const Language language = language_of(stages, program);
    if (program.complete && program.linkage == Linkage::OneProgram)
        check_stages(stages, language);
    for (size_t i = 0; i < stages.size(); ++i) {
        const DeclaredStage& stage = stages[i];
        if (program.complete)
            check_complete(stage, language);
        if (stage.stage == Stage::Geometry)
            check_streams(stage);
        check_unsized_members(stage);
        if (stage.texts.size() > 1) {
            check_global_initializers(stage);
            check_frag_coord_redeclarations(stage);
        }
        if (stage.stage != Stage::Vertex)
            check_shared_locations(stage, Storage::Input);
        check_shared_locations(stage, Storage::Output);
        for (const DeclaredStage& earlier : stages.first(i))
            check_uniform_rules(earlier, stage, language);
        if (i != 0 && stage.stage != Stage::Compute)
            check_varying_rules(stages[i - 1], stage, language, program.linkage);
    }
}

} // namespace

void apply_rules(const GlslProgram& program) {
    std::vector<DeclaredStage> stages;
    for (Module& module : program.modules) {
        const Stage stage = spirv::stage_of(module);
        const std::vector<glsl::Source>& sources = program.sources[unsigned(stage)];
        stages.push_back(
            {stage, &module, read_declarations(module), std::vector<SourceText>(sources.begin(), sources.end())});
    }
    std::ranges::sort(stages, precedes, &DeclaredStage::stage);
    if (program.linkage == Linkage::ProgramForEachStage) {
        for (const DeclaredStage& stage : stages)
            check_one_program({&stage, 1}, program);
        for (size_t i = 1; i < stages.size(); ++i)
            pair_spare_varyings(stages[i - 1], stages[i]);
        return;
    }
    check_one_program(stages, program);
    for (const DeclaredStage& from : stages)
        for (const DeclaredStage& to : stages)
            if (&from != &to)
                share_bindings(from, to);
}

} // namespace tepui::link
