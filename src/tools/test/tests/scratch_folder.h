// A temporary folder for tests of the tools.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>

#include "util/error.h"
#include "util/file.h"

namespace tepui::tools {

class ScratchFolder {
public:
    ScratchFolder() { TEPUI_CHECK(mkdtemp(path_.data())); }
    ~ScratchFolder() { std::filesystem::remove_all(path_); }

    std::string path(const std::string& name = {}) const { return name.empty() ? path_ : path_ + "/" + name; }
    std::string read(const std::string& name) const { return read_text_file(path(name)); }
    bool has(const std::string& name) const { return std::filesystem::exists(path(name)); }
    std::string write(const std::string& name, const std::string& text = {}) const {
        std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
        write_text_file(path(name), text);
        return path(name);
    }

    // The error that `action` throws, with paths relative to this folder.
    std::string error_of(const std::function<void()>& action) const {
        try {
            action();
        } catch (const Error& error) {
            std::string text = error.describe();
            for (size_t at = 0; (at = text.find(path_ + "/")) != std::string::npos;)
                text.erase(at, path_.size() + 1);
            return text;
        }
        return "no error";
    }

private:
    std::string path_ = (std::filesystem::temp_directory_path() / "tepui-XXXXXX").string();
};

} // namespace tepui::tools
