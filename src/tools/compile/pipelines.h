// Which of the files on a command line belong together.
#pragma once

#include <functional>
#include <map>

#include "tools/cli/source_arguments.h"
#include "util/error.h"

namespace tepui::tools {

struct PipelineSource {
    std::vector<Module> modules;
    std::vector<std::string> files; // all that was read, for a depfile
    std::vector<std::string> include_dirs;
    VariantKey key;
    std::map<std::string, std::string> texts; // by name, the sources that are in no file
};

// Calls `work`, and hands whatever it throws to `report` as an error of `file`. So one file's trouble, even a lack of
// memory, does not cost the others their results.
void for_file(const std::string& file, const std::function<void()>& work,
              const std::function<void(const Error&)>& report);

// In order, and from its subfolders too.
std::vector<std::string> files_under(const std::string& folder, bool (*is_wanted)(const std::string& path));
// "a/blur.frag.spv" gives "a/blur.spv", so that a shader's GLSL and its SPIR-V stay apart.
std::string pipeline_name(const std::string& path);

// Folders are searched for shaders. A compute shader or a file with several stages is a pipeline of its own. Graphics
// files are linked into one if they were all named and no two have the same stage; otherwise those are linked whose
// paths differ only in their endings. A file that cannot be loaded goes to `report`, and is left out.
std::vector<PipelineSource> load_pipelines(const std::vector<std::string>& paths, const SourceArguments& sources,
                                           const std::function<void(const Error&)>& report);

} // namespace tepui::tools
