// Loads the files of a command line one by one, and then groups the graphics stages into pipelines by their names.
#include "tools/compile/pipelines.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "compiler/spirv/read.h"
#include "tools/dialects/dialects.h"
#include "tools/explain/sources.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

struct LoadedFile {
    PipelineSource source;
    std::optional<Stage> graphics_stage; // of a file that can be linked with others
};

std::vector<std::string> shader_files_under(const std::string& folder) {
    std::vector<std::string> files = files_under(folder, is_shader_file);
    if (files.empty())
        fail_at({folder}, ErrorKind::InvalidInput, "there is no shader in this folder");
    return files;
}

LoadedFile load_one(const std::string& path, const SourceArguments& sources) {
    LoadedFile file;
    file.source = {{}, {path}, sources.include_dirs, sources.key()};
    file.source.modules = sources.load(path, &file.source.files);
    // A Shadertoy file has no inputs, and is not meant for the vertex shader that may lie beside it.
    const bool stands_alone = is_shader_test(path) || file.source.modules.size() > 1 ||
                              (may_be_in_dialect(path) && std::filesystem::is_regular_file(path) &&
                               dialect_of({path, read_text_file(path)}) == Dialect::Shadertoy);
    if (!stands_alone)
        if (const Stage stage = spirv::stage_of(file.source.modules.front()); stage != Stage::Compute)
            file.graphics_stage = stage;
    return file;
}

} // namespace

std::vector<std::string> files_under(const std::string& folder, bool (*is_wanted)(const std::string& path)) {
    std::vector<std::string> files;
    // Reading a pipe that happens to have a shader's name would wait for ever.
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder))
        if (std::error_code ignored;
            !entry.is_directory(ignored) && !entry.is_other(ignored) && is_wanted(entry.path().string()))
            files.push_back(entry.path().string());
    std::sort(files.begin(), files.end());
    return files;
}

std::string pipeline_name(const std::string& path) {
    std::filesystem::path name = path;
    const std::string ending = to_lower(name.extension().string());
    if (ending == ".spv" || ending == ".glsl" || ending == ".hlsl")
        name.replace_extension();
    return name.replace_extension().string() + (ending == ".spv" || ending == ".hlsl" ? ending : "");
}

void for_file(const std::string& file, const std::function<void()>& work,
              const std::function<void(const Error&)>& report) {
    try {
        work();
    } catch (const Error& error) {
        report(error.in_file(file));
    } catch (const std::bad_alloc&) {
        report({ErrorKind::Limit, "there is not enough memory for this shader", {file}});
    } catch (const std::exception& error) {
        report({ErrorKind::InvalidInput, error.what(), {file}});
    }
}

std::vector<PipelineSource> load_pipelines(const std::vector<std::string>& paths, const SourceArguments& sources,
                                           const std::function<void(const Error&)>& report) {
    std::vector<LoadedFile> files;
    bool link_all = true;
    unsigned stages_seen = 0;
    for (const std::string& path : paths) {
        std::vector<std::string> found{path};
        if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
            link_all = false;
            found.clear();
            for_file(
                path, [&] { found = shader_files_under(path); }, report);
        }
        for (const std::string& file : found) {
            const size_t loaded = files.size();
            for_file(
                file, [&] { files.push_back(load_one(file, sources)); },
                [&](const Error& error) {
                    report(with_column(error, {{}, {file}, sources.include_dirs}));
                });
            if (files.size() == loaded)
                continue;
            const unsigned stage_bit = files.back().graphics_stage ? 1U << unsigned(*files.back().graphics_stage) : 0;
            link_all = link_all && (stages_seen & stage_bit) == 0;
            stages_seen |= stage_bit;
        }
    }

    std::vector<PipelineSource> pipelines;
    std::map<std::string, size_t> by_name;
    for (LoadedFile& file : files) {
        const size_t position =
            file.graphics_stage
                ? by_name.emplace(link_all ? "" : pipeline_name(file.source.files.front()), pipelines.size())
                      .first->second
                : pipelines.size();
        if (position == pipelines.size()) {
            pipelines.push_back(std::move(file.source));
            continue;
        }
        PipelineSource& pipeline = pipelines[position];
        pipeline.modules.push_back(std::move(file.source.modules.front()));
        pipeline.files.insert(pipeline.files.end(), file.source.files.begin(), file.source.files.end());
    }
    return pipelines;
}

} // namespace tepui::tools
