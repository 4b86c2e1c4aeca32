#include "mesa/v3d/debug.h"

#include <cstdio>
#include <utility>

#include "broadcom/qpu/coding.h"
#include "compiler/pass_runner.h"
#include "util/text.h"

namespace tepui::mesa {
namespace {

// The flag for a stage, such as `fs`, asks for all forms.
bool is_asked_for(const V3dRequest& request, uint32_t flags) {
    return (v3d_mesa_debug & flags) != 0 || v3d_debug_flag_for_shader_stage(request.stage());
}

class V3dDebugObserver final : public PassObserver {
public:
    V3dDebugObserver(const V3dRequest& request, std::string title) : request_(request), title_(std::move(title)) {}

    // mir stands where Mesa has VIR.
    bool wants(std::string_view pass) override {
        if (pass == "import" || pass == "hoist")
            return is_asked_for(request_, V3D_DEBUG_NIR);
        if (pass == "construct-ssa")
            return is_asked_for(request_, V3D_DEBUG_VIR);
        return pass == "assign-registers" && is_asked_for(request_, V3D_DEBUG_VIR | V3D_DEBUG_RA);
    }

    void show(std::string_view pass, Stage, const std::string& program) override {
        fmt::print(stderr, "{} after {}:\n{}\n", title_, pass, program);
    }

private:
    const V3dRequest& request_;
    std::string title_;
};

} // namespace

void ask_for_listings(const V3dRequest& request, const std::string& title, CompileOptions& options) {
    options.listing = is_asked_for(request, V3D_DEBUG_QPU);
    if (is_asked_for(request, V3D_DEBUG_NIR | V3D_DEBUG_VIR | V3D_DEBUG_RA))
        options.observer = std::make_shared<V3dDebugObserver>(request, title);
}

void print_results(const V3dRequest& request, const std::string& title, const CompiledShader& shader) {
    if (!shader.listing.empty()) {
        // As in Mesa's listing, each line starts with its word instead of its number.
        const std::vector<uint64_t> words = qpu::words_from_bytes(shader.code);
        std::string text = title + " QPU:\n";
        size_t index = 0;
        for (const std::string_view line : split(shader.listing, '\n'))
            if (index < words.size())
                append_format(text, "0x{:016x}{}\n", words[index++],
                              line.substr(line.find_first_not_of(" 0123456789") - 1));
        fmt::print(stderr, "{}\n", text);
    }
    const Statistics& statistics = shader.statistics;
    if (V3D_DBG(PERF) && statistics.spills != 0)
        fmt::print(stderr, "Compiled {} with {} spills and {} fills\n", title, statistics.spills, statistics.fills);
    if (const char* const name = request.source.info.name; V3D_DBG(SHADERDB))
        fmt::print(stderr, "SHADER-DB-{} - {}\n", name != nullptr ? name : "(null)", statistics.shader_db_line);
}

} // namespace tepui::mesa
