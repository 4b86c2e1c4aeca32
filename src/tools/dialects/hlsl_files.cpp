// HLSL leaves the stage and the entry point to the command line, and one file often holds several. What the user does
// not say is taken from the file's name, or from the attributes and semantics of the functions that nothing calls.
#include <algorithm>
#include <filesystem>
#include <set>

#include "tools/dialects/dialects.h"
#include "tools/dialects/outline.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

// "blur.comp.hlsl", and Direct3D's "blur.cs.hlsl" or "blur_cs.hlsl".
std::optional<Stage> hlsl_stage_in_name(const std::string& path) {
    constexpr std::pair<std::string_view, Stage> direct3d_names[] = {
        {"vs", Stage::Vertex},   {"hs", Stage::TessControl}, {"ds", Stage::TessEvaluation},
        {"gs", Stage::Geometry}, {"ps", Stage::Fragment},    {"cs", Stage::Compute}};
    const std::string stem = to_lower(std::filesystem::path(path).stem().string());
    for (const auto& [name, stage] : direct3d_names)
        if (stem.substr(stem.find_last_of("._-") + 1) == name)
            return stage;
    return glsl::stage_from_path(stem);
}

// A fragment shader has SV_Position only among its inputs, so the stages are tried in this order.
std::optional<Stage> hlsl_stage_of(const Definition& function, const std::vector<Definition>& definitions) {
    constexpr std::pair<std::string_view, Stage> marks[] = {{"numthreads", Stage::Compute},
                                                            {"maxvertexcount", Stage::Geometry},
                                                            {"patchconstantfunc", Stage::TessControl},
                                                            {"sv_domainlocation", Stage::TessEvaluation},
                                                            {"sv_target", Stage::Fragment},
                                                            {"sv_depth", Stage::Fragment},
                                                            {"sv_position", Stage::Vertex}};
    std::string signature = function.head;
    for (const Definition& type : definitions)
        if (type.head_has("struct") && function.head_has(words_in(type.head).back()))
            signature += type.body;
    signature = to_lower(signature);
    for (const auto& [mark, stage] : marks)
        if (signature.find(mark) != std::string::npos)
            return stage;
    return std::nullopt;
}

struct HlslEntryPoint {
    std::string name;
    std::optional<Stage> stage;
};

// The one that is asked for; or else main(); or else all that look like one.
std::vector<HlslEntryPoint> hlsl_entry_points(const std::string& text, const std::string& chosen) {
    const std::vector<Definition> definitions = outline(text);
    if (const Definition* named = find_function(definitions, chosen.empty() ? "main" : chosen))
        return {{named->function, hlsl_stage_of(*named, definitions)}};
    if (!chosen.empty()) // it may come from a macro or an included file
        return {{chosen}};
    std::set<std::string_view> taken; // names that are called, or already listed
    for (const Definition& definition : definitions)
        if (!definition.function.empty())
            std::ranges::copy(words_in(definition.body), std::inserter(taken, taken.end()));
    std::vector<HlslEntryPoint> found;
    for (const Definition& definition : definitions)
        if (!definition.function.empty() && !taken.contains(definition.function))
            if (const std::optional<Stage> stage = hlsl_stage_of(definition, definitions)) {
                found.push_back({definition.function, stage});
                taken.insert(definition.function);
            }
    return found;
}

} // namespace

bool has_hlsl_entry_point(const glsl::Source& source) {
    return !hlsl_entry_points(source.text, "").empty();
}

std::vector<glsl::Result> compile_hlsl_file(const DialectRequest& request) {
    const std::string& path = request.source.name;
    const std::optional<Stage> told = request.stage ? request.stage : hlsl_stage_in_name(path);
    std::vector<HlslEntryPoint> entries = hlsl_entry_points(request.source.text, request.entry);
    if (told && entries.size() > 1)
        std::erase_if(entries, [&](const HlslEntryPoint& entry) { return entry.stage != told; });
    if (entries.empty())
        entries.push_back({"main"});

    std::vector<std::string> names;
    std::map<Stage, std::string, PipelineOrder> by_stage;
    for (const HlslEntryPoint& entry : entries) {
        const std::optional<Stage> stage = told ? told : entry.stage;
        if (!stage)
            fail_at({path}, ErrorKind::InvalidInput, "the stage of {}() is not known: give --stage, or --entry",
                    entry.name);
        names.push_back(entry.name);
        by_stage[*stage] = entry.name;
    }
    if (by_stage.size() < entries.size() || (by_stage.size() > 1 && by_stage.contains(Stage::Compute)))
        fail_at({path}, ErrorKind::InvalidInput, "choose an entry point with --entry; there are: {}",
                join(names, ", "));

    std::vector<glsl::Result> results;
    glsl::Options options = request.options;
    for (const auto& [stage, name] : by_stage) {
        options.entry = name;
        results.push_back(glsl::compile_hlsl(stage, request.source, options));
    }
    return results;
}

} // namespace tepui::tools
