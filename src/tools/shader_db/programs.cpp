// Each program compiles in a worker process, so that a crash or a hang costs only that one.
#include "tools/shader_db/programs.h"

#include <filesystem>
#include <map>

#include "api/compile.h"
#include "compiler/glsl/offered_extensions.h"
#include "tools/compile/pipelines.h"
#include "tools/shader_test/file.h"
#include "util/print.h"
#include "util/progress.h"

namespace tepui::tools {
namespace {

// The state that Mesa's shader-db figures assume, so that the two can be compared.
const VariantKey shader_db_key{.narrow_color_targets = true, .narrow_textures = true, .position_as_varyings = true};

// A .shader_test file, or the modules whose paths differ only in their stages.
using ProgramFiles = std::vector<std::string>;

std::vector<ProgramFiles> find_programs(const std::vector<std::string>& paths) {
    const auto is_wanted = [](const std::string& path) { return is_shader_test(path) || is_spirv_file(path); };
    std::vector<ProgramFiles> programs;
    std::map<std::string, size_t> pipelines;
    for (const std::string& place : paths) {
        if (!std::filesystem::exists(place))
            fail_at({place}, ErrorKind::InvalidInput, "no such file or folder");
        const ProgramFiles files =
            std::filesystem::is_directory(place) ? files_under(place, is_wanted) : ProgramFiles{place};
        if (files.empty())
            fail_at({place}, ErrorKind::InvalidInput, "this folder holds no .shader_test file and no SPIR-V");
        for (const std::string& file : files) {
            const size_t row = is_spirv_file(file)
                                   ? pipelines.emplace(pipeline_name(file), programs.size()).first->second
                                   : programs.size();
            programs.resize(std::max(programs.size(), row + 1));
            programs[row].push_back(file);
        }
    }
    return programs;
}

// A refusal goes to stderr, which the pool hands back with the empty reply.
std::string shader_db_lines(const Backend& backend, const ProgramFiles& files, CompileOptions options) {
    options.shader_db_line = true;
    std::string lines;
    const auto add = [&](const std::string& name, const std::vector<Module>& modules) {
        for (const CompiledShader& shader : compile(backend, modules, shader_db_key, options).shaders)
            if (!shader.statistics.shader_db_line.empty())
                lines += name + " - " + shader.statistics.shader_db_line + "\n";
    };
    const std::string& path = files.front();
    try {
        if (is_spirv_file(path))
            for (const PipelineSource& pipeline : load_pipelines(files, {}, [](const Error& error) { throw error; }))
                add(pipeline.files.size() == 1 ? pipeline.files.front() : pipeline_name(path), pipeline.modules);
        else
            add(path,
                shader_test::compile_modules(shader_test::read(path),
                                             {.hidden_extensions = glsl::extensions_beyond(backend.chip().compiles)}));
        return lines;
    } catch (const Error& error) {
        print_to(stderr, "{}\n", error.in_file(path).describe());
        return {};
    }
}

} // namespace

bool gather_statistics(const Backend& backend, const std::vector<std::string>& paths, const CompileOptions& options,
                       const PoolOptions& pool, const std::function<void(const std::string&)>& take) {
    const std::vector<ProgramFiles> programs = find_programs(paths);
    std::map<size_t, JobResult> waiting;
    size_t printed = 0, failed = 0;
    Progress progress("Compiling", programs.size());
    const auto work = [&](size_t index) { return shader_db_lines(backend, programs[index], options); };
    run_in_workers(programs.size(), pool, work, [&](size_t index, JobResult finished) {
        waiting.emplace(index, std::move(finished));
        for (; waiting.contains(printed); waiting.erase(printed++)) {
            const JobResult& result = waiting.at(printed);
            progress.clear();
            print_to(stderr, "{}", result.printed);
            if (result.end == JobEnd::Returned)
                take(result.reply);
            else
                print_to(stderr, "{}: the compiler stopped: {}\n", programs[printed].front(), result.reply);
            failed += result.end != JobEnd::Returned || (result.reply.empty() && !result.printed.empty());
        }
        progress.advance();
    });
    progress.clear();
    if (failed != 0)
        print_to(stderr, "tepui: {} of {} programs did not compile\n", failed, programs.size());
    return failed == 0;
}

} // namespace tepui::tools
