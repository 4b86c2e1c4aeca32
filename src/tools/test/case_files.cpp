// A case's name comes from a file or a list, so it is quoted for the shell and made safe as a file name before it is
// used as either.
#include "tools/test/case_files.h"

#include <algorithm>
#include <filesystem>

#include "tools/test/png_file.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

// File systems allow 255 bytes, and the ending and a temporary suffix need some.
constexpr size_t max_case_file_name = 200;

std::string shell_word(const std::string& word) {
    constexpr const char* plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-";
    if (!word.empty() && word.find_first_not_of(plain) == std::string::npos)
        return word;
    std::string quoted = "'";
    for (const char c : word) {
        if (c == '\'')
            quoted += "'\\''";
        else if (static_cast<unsigned char>(c) < ' ')
            append_format(quoted, "'$'\\{:03o}''", c);
        else
            quoted += c;
    }
    return quoted + "'";
}

} // namespace

std::string shell_command(const std::vector<std::string>& words) {
    std::vector<std::string> quoted(words.size());
    std::transform(words.begin(), words.end(), quoted.begin(), shell_word);
    return join(quoted, " ");
}

std::string case_file_stem(const std::string& output, const std::string& name) {
    std::string file = name.substr(0, max_case_file_name);
    std::replace(file.begin(), file.end(), '/', '_');
    if (file != name)
        append_format(file, "-{:016x}", hash_case_name(name));
    return (std::filesystem::path(output) / "logs" / file).string();
}

void update_case_files(const std::string& output, const std::string& name, const CaseOutcome& outcome,
                       std::vector<std::string> repeat_command, const std::string& path) {
    namespace fs = std::filesystem;
    const std::string stem = case_file_stem(output, name);
    fs::remove(stem + ".png");
    if (!is_failing(outcome.status)) {
        fs::remove(stem + ".log");
        return;
    }
    fs::create_directories(fs::path(stem).parent_path());
    repeat_command.insert(repeat_command.end(), {"--output", fs::absolute(fs::path(output) / "repeat").string(),
                                                 fs::absolute(path).string()});
    write_text_file(stem + ".log", fmt::format("{}: {}: {}\nRepeat with: {}\n\n", name, status_name(outcome.status),
                                               outcome.message, shell_command(repeat_command)) +
                                       outcome.log);
    if (!outcome.rgba.empty())
        write_file(stem + ".png", encode_png(outcome.width, outcome.height, outcome.rgba, RowOrder::BottomUp));
}

} // namespace tepui::tools
