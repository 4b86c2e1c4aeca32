// The names of stages in file extensions and in --stage. A stage that tepui lacks is recognised too, so that the error
// can say so.
#include <algorithm>

#include "compiler/glsl/glsl.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

struct StageName {
    std::string_view short_name, long_name;
    Stage stage;
};

constexpr StageName stage_names[] = {
    {"vert", "vertex", Stage::Vertex},           {"tesc", "tesscontrol", Stage::TessControl},
    {"tese", "tesseval", Stage::TessEvaluation}, {"geom", "geometry", Stage::Geometry},
    {"frag", "fragment", Stage::Fragment},       {"comp", "compute", Stage::Compute},
};

struct RefusedStage {
    std::string_view name;
    const char* kind;
};

constexpr RefusedStage refused_stages[] = {
    {"mesh", "mesh"},         {"task", "mesh"},         {"rgen", "ray-tracing"},  {"rint", "ray-tracing"},
    {"rahit", "ray-tracing"}, {"rchit", "ray-tracing"}, {"rmiss", "ray-tracing"}, {"rcall", "ray-tracing"},
};

} // namespace

std::optional<Stage> stage_from_name(std::string_view name) {
    const std::string lower = to_lower(name);
    for (const StageName& known : stage_names)
        if (lower == known.short_name || lower == known.long_name)
            return known.stage;
    for (const RefusedStage& refused : refused_stages)
        if (lower == refused.name)
            fail(ErrorKind::Unsupported, "{} shaders are not supported", refused.kind);
    return std::nullopt;
}

std::optional<Stage> stage_from_path(std::string_view path) {
    std::vector<std::string_view> parts = split(split(path, '/').back(), '.');
    if (to_lower(parts.back()) == "glsl")
        parts.pop_back();
    return parts.size() < 2 ? std::nullopt : stage_from_name(parts.back());
}

} // namespace tepui::glsl
