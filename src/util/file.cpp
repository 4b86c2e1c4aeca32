// A file is written under no name, or a temporary one, and renamed into place once every output is complete. So neither
// a full disk nor a killed process leaves a file half written.
#include "util/file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <list>
#include <memory>
#include <set>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"
#include "util/input_guard.h"
#include "util/text.h"

namespace tepui {
namespace {

namespace fs = std::filesystem;

using OpenFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail_on_file(const std::string& path, const char* action, int code) {
    fail_at({path}, ErrorKind::InvalidInput, "cannot {}: {}", action, std::generic_category().message(code));
}

[[noreturn]] void fail_on_size(const std::string& path) {
    fail_at({path}, ErrorKind::Limit, "the file is larger than the limit of {} MiB", max_file_bytes >> 20);
}

// New content that waits to take a file's place.
class StagedFile {
public:
    explicit StagedFile(const std::string& path) : path_(path) {}
    StagedFile(const StagedFile&) = delete;
    StagedFile& operator=(const StagedFile&) = delete;
    ~StagedFile() {
        if (has_temporary_name_)
            std::remove(temporary_.c_str());
    }

    const fs::path& target() const { return target_; }

    void write(std::span<const uint8_t> bytes) {
        InputGuard::check_output(path_);
        std::error_code ignored;
        const fs::file_status earlier = fs::status(path_, ignored);
        // Renaming over a pipe or a device would replace it instead of writing to it.
        if (fs::exists(earlier) && !fs::is_regular_file(earlier))
            file_.reset(std::fopen(path_.c_str(), "wb"));
        else
            open_temporary(earlier);
        require(file_ && (bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) == 1) &&
                std::fflush(file_.get()) == 0);
    }

    void commit() {
        if (target_.empty())
            return;
        if (!has_temporary_name_) {
            const std::string nameless = fmt::format("/proc/self/fd/{}", fileno(file_.get()));
            std::remove(temporary_.c_str());
            require(linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) == 0);
            has_temporary_name_ = true;
        }
        require(std::fclose(file_.release()) == 0 && std::rename(temporary_.c_str(), target_.c_str()) == 0);
        has_temporary_name_ = false;
    }

private:
    void require(bool succeeded) const {
        if (!succeeded)
            fail_on_file(path_, "write", errno);
    }

    void open_temporary(const fs::file_status& earlier) {
        if (fs::exists(earlier) && (earlier.permissions() & fs::perms::owner_write) == fs::perms::none)
            fail_at({path_}, ErrorKind::InvalidInput, "cannot write: the file is read-only");
        require(!fs::exists(earlier) || access(path_.c_str(), W_OK) == 0);
        std::error_code error;
        target_ = fs::weakly_canonical(fs::absolute(path_, error), error);
        if (error)
            fail_on_file(path_, "write", error.value());
        temporary_ = fmt::format("{}.{}.tmp", target_.native(), gettid());
        // A file without a name leaves nothing behind if the process is killed. Not every file system has those.
        const int nameless = open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
        has_temporary_name_ = nameless < 0;
        file_.reset(has_temporary_name_ ? std::fopen(temporary_.c_str(), "wb") : fdopen(nameless, "wb"));
        require(file_ && (!fs::exists(earlier) || fchmod(fileno(file_.get()), mode_t(earlier.permissions())) == 0));
    }

    const std::string& path_;
    fs::path target_; // empty if the bytes went straight to the path
    std::string temporary_;
    bool has_temporary_name_ = false;
    OpenFile file_{nullptr, std::fclose};
};

} // namespace

std::vector<uint8_t> read_file(const std::string& path) {
    const OpenFile file(std::fopen(path.c_str(), "rb"), std::fclose);
    if (!file)
        fail_on_file(path, "read", errno);
    InputGuard::note(path);
    if (std::error_code no_size; fs::file_size(path, no_size) > max_file_bytes && !no_size)
        fail_on_size(path);
    std::vector<uint8_t> bytes;
    uint8_t chunk[1 << 15];
    while (const size_t count = std::fread(chunk, 1, sizeof chunk, file.get())) {
        if (bytes.size() + count > max_file_bytes)
            fail_on_size(path);
        bytes.insert(bytes.end(), chunk, chunk + count);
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

void write_files(std::span<const OutputFile> files) {
    std::list<StagedFile> staged;
    std::set<fs::path> targets;
    for (const OutputFile& file : files) {
        staged.emplace_back(file.path).write(file.bytes);
        if (!staged.back().target().empty() && !targets.insert(staged.back().target()).second)
            fail_at({file.path}, ErrorKind::Usage, "two outputs go to this file");
    }
    for (StagedFile& file : staged)
        file.commit();
}

void write_file(const std::string& path, std::span<const uint8_t> bytes) {
    write_files(std::array{OutputFile{path, bytes}});
}

void write_text_file(const std::string& path, std::string_view text) {
    write_file(path, bytes_of(text));
}

} // namespace tepui
