// Whole-file input and output. Failures throw an Error that names the file and the cause.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tepui {

inline constexpr size_t max_file_bytes = size_t{256} << 20;

std::vector<uint8_t> read_file(const std::string& path);
// UTF-8 text, passed through normalize_text(). UTF-16 and binary files are refused by name.
std::string read_text_file(const std::string& path);

inline std::span<const uint8_t> bytes_of(std::string_view text) {
    return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

struct OutputFile {
    std::string path;
    std::span<const uint8_t> bytes;
};

// Each file is replaced in one step and keeps its permissions, and none is replaced until all have been written. So a
// failure leaves the earlier files as they were. A read-only file is refused, and so is an input: see InputGuard.
void write_files(std::span<const OutputFile> files);
void write_file(const std::string& path, std::span<const uint8_t> bytes);
void write_text_file(const std::string& path, std::string_view text);

} // namespace tepui
