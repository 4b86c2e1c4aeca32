#include "util/file.h"

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <unistd.h>

#include "util/error.h"
#include "util/text.h"

namespace tepui {
namespace {

using OpenFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail_on_file(const std::string& path, const char* action, int code) {
    fail_at({path}, ErrorKind::InvalidInput, "cannot %s: %s", action, std::generic_category().message(code).c_str());
}

bool write_bytes(const std::string& path, std::span<const uint8_t> bytes) {
    const OpenFile file(std::fopen(path.c_str(), "wb"), std::fclose);
    return file && (bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file.get()) == 1) &&
           std::fflush(file.get()) == 0;
}

} // namespace

std::vector<uint8_t> read_file(const std::string& path) {
    const OpenFile file(std::fopen(path.c_str(), "rb"), std::fclose);
    if (!file)
        fail_on_file(path, "read", errno);
    std::vector<uint8_t> bytes;
    uint8_t chunk[1 << 15];
    while (const size_t count = std::fread(chunk, 1, sizeof chunk, file.get())) {
        bytes.insert(bytes.end(), chunk, chunk + count);
        if (bytes.size() > max_file_bytes)
            fail_at({path}, ErrorKind::Limit, "the file is larger than the limit of %zu MiB", max_file_bytes >> 20);
    }
    if (std::ferror(file.get()))
        fail_on_file(path, "read", errno);
    return bytes;
}

std::string read_text_file(const std::string& path) {
    const std::vector<uint8_t> bytes = read_file(path);
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    if (text.find('\0') != std::string_view::npos)
        fail_at({path}, ErrorKind::InvalidInput, "this is a binary or UTF-16 file; expected UTF-8 text");
    return normalize_text(text);
}

void write_file(const std::string& path, std::span<const uint8_t> bytes) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    // Renaming over a link, a pipe or a device would replace it instead of writing to it.
    const bool in_place = fs::exists(path, ignored) && !fs::is_regular_file(path, ignored);
    const std::string target = fs::is_symlink(path, ignored) ? fs::weakly_canonical(path, ignored).string() : path;
    const std::string written = in_place ? path : format("%s.%d.tmp", target.c_str(), int(gettid()));
    if (write_bytes(written, bytes) && (in_place || std::rename(written.c_str(), target.c_str()) == 0))
        return;
    const int code = errno;
    if (!in_place)
        std::remove(written.c_str());
    fail_on_file(path, "write", code);
}

void write_text_file(const std::string& path, std::string_view text) {
    write_file(path, {reinterpret_cast<const uint8_t*>(text.data()), text.size()});
}

} // namespace tepui
