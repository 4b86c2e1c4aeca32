// The caller's half of a compile: it hands the request to the child process, and rethrows the child's error.
#include <filesystem>

#include "compiler/glsl/child_process.h"
#include "compiler/glsl/glsl.h"
#include "compiler/glsl/translate.h"
#include "util/archive.h"
#include "util/input_guard.h"

namespace tepui::glsl {
namespace {

struct Request {
    std::string folder; // the working directory, which may have changed since the child started
    Stage stage = Stage::Compute;
    std::vector<Source> sources;
    Options options;
    std::vector<Rules> rules;

    void fields(auto& archive) { archive(folder, stage, sources, options, rules); }
};

struct Reply {
    Result result;
    bool failed = false;
    ErrorKind kind = ErrorKind::Internal;
    std::string message;
    Place place;
    std::vector<std::string> files_read; // also by a compile that failed

    void fields(auto& archive) { archive(result, failed, kind, message, place.file, place.line, files_read); }
};

ChildProcess::Message answer(std::span<const uint8_t> message) {
    const auto request = from_archive<Request>(message);
    std::error_code ignored;
    std::filesystem::current_path(request.folder, ignored);
    const InputGuard inputs;
    Reply reply;
    try {
        reply.result = translate(request.stage, request.sources, request.options, request.rules);
    } catch (const Error& error) {
        reply = {{}, true, error.kind(), error.what(), error.place()};
    }
    reply.files_read = inputs.paths();
    return to_archive(reply);
}

Result translate_in_child(Stage stage, std::span<const Source> sources, const Options& options,
                          const std::vector<Rules>& rules) {
    thread_local ChildProcess child(answer);
    TEPUI_CHECK(!sources.empty());
    for (const Source& source : sources)
        if (source.text.size() > max_source_bytes)
            fail_at({source.name}, ErrorKind::Limit, "the source is over the limit of {} bytes", max_source_bytes);
    std::error_code ignored;
    const Request request{
        std::filesystem::current_path(ignored), stage, {sources.begin(), sources.end()}, options, rules};
    Reply reply;
    try {
        reply = from_archive<Reply>(child.call(to_archive(request)));
    } catch (const Error& error) {
        throw error.in_file(sources.front().name);
    }
    for (const std::string& path : reply.files_read)
        InputGuard::note(path);
    if (reply.failed)
        throw Error(reply.kind, reply.message, reply.place);
    return std::move(reply.result);
}

} // namespace

Result compile(Stage stage, const Source& source, const Options& options) {
    if (options.target_env.starts_with("opengl"))
        return compile_opengl(stage, {&source, 1}, options);
    if (!options.target_env.empty())
        return translate_in_child(stage, {&source, 1}, options, {Rules::Vulkan});
    return translate_in_child(stage, {&source, 1}, options, {Rules::Vulkan, Rules::OpenGl});
}

Result compile_opengl(Stage stage, std::span<const Source> sources, const Options& options) {
    return translate_in_child(stage, sources, options, {Rules::OpenGl});
}

Result compile_hlsl(Stage stage, const Source& source, const Options& options) {
    return translate_in_child(stage, {&source, 1}, options, {Rules::Hlsl});
}

} // namespace tepui::glsl
