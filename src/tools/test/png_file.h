// Pictures as PNG files.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tepui::tools {

enum class RowOrder : uint8_t { TopDown, BottomUp };

std::vector<uint8_t> encode_png(uint32_t width, uint32_t height, std::span<const uint8_t> rgba, RowOrder order);

} // namespace tepui::tools
