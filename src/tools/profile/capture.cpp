// A capture goes only into an empty folder, so that it neither replaces a user's file nor mixes with an earlier one.
#include "tools/profile/capture.h"

#include <cerrno>
#include <cstring>
#include <filesystem>

#include <unistd.h>

#include "util/file.h"
#include "util/print.h"

namespace tepui::tools {
namespace {

// Applications link programs that fail, to find out what the driver takes.
bool is_valid_program(const AppProgram& program) {
    try {
        program.load(FeatureSet::all());
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::InvalidInput)
            return true;
        print_to(stderr, "tepui: {} is not captured: {}\n", program.name, error.describe());
        return false;
    }
    return true;
}

} // namespace

void check_capture_folder(const std::string& folder) {
    std::filesystem::path path = std::filesystem::absolute(folder);
    std::error_code ignored;
    if (exists(symlink_status(path, ignored)) && !(is_directory(path, ignored) && is_empty(path, ignored)))
        fail_at({folder}, ErrorKind::InvalidInput, "--capture needs a new or empty folder");
    while (!exists(path, ignored) && path.has_relative_path())
        path = path.parent_path();
    errno = ENOTDIR;
    if (!is_directory(path, ignored) || access(path.c_str(), W_OK) != 0)
        fail_at({folder}, ErrorKind::InvalidInput, "cannot write: {}", std::strerror(errno));
}

void write_capture(const std::string& folder, std::string_view target, std::span<const AppProgram> programs) {
    std::map<std::string, std::string> contents;
    for (const AppProgram& program : programs)
        if (is_valid_program(program))
            contents.merge(program.files());
    if (contents.empty())
        print_to(stderr, "tepui: the command made no shader to capture\n");
    contents[capture_target_file] = fmt::format("{}\n", target);

    std::filesystem::create_directories(folder);
    std::vector<OutputFile> files;
    for (const auto& [name, content] : contents) {
        files.push_back({std::filesystem::path(folder) / name, bytes_of(content)});
        if (exists(std::filesystem::symlink_status(files.back().path)))
            fail_at({files.back().path}, ErrorKind::InvalidInput, "this file appeared during the run, and is kept");
    }
    write_files(files);
}

} // namespace tepui::tools
