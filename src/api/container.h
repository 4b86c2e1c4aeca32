// The file that holds a compiled pipeline (docs/formats.md).
#pragma once

#include <span>

#include "compiler/compiled.h"

namespace tepui {

inline constexpr uint32_t container_version = 1;
inline constexpr size_t container_header_bytes = 24;

std::vector<uint8_t> to_container(const CompiledPipeline& pipeline);
std::vector<uint8_t> wrap_in_container(std::span<const uint8_t> payload);
// Whether the bytes begin as a container does.
bool is_container(std::span<const uint8_t> bytes);
// Throws an Error that names `path`, and says whether the file is foreign, damaged or from a later release.
CompiledPipeline from_container(std::span<const uint8_t> bytes, const std::string& path);

} // namespace tepui
