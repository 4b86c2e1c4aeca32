// A rectangle of one surface, as blits and clears read and write it.
#pragma once

#include <algorithm>
#include <vector>

#include "freedreno/simulator/surface.h"
#include "runtime/memory.h"
#include "runtime/texture_lanes.h"
#include "util/error.h"

namespace tepui::adreno {

// From `first` up to `end`, on one axis.
struct PixelRange {
    int32_t first, end;

    int32_t size() const { return end - first; }
};

// The pixels of one surface in a range of columns, after one check that they lie in a buffer.
class PixelRows {
public:
    PixelRows(runtime::Memory& memory, uint64_t address, const Surface& surface, uint32_t bytes, PixelRange x,
              PixelRange y, bool is_written)
        : surface_(surface), bytes_(bytes), columns_(x.size()) {
        for (int32_t i = 0; i < x.size(); ++i)
            columns_[i] = surface.column(x.first + i);
        // In a tiled surface the last byte belongs to the last row of macrotiles, but not always to its last pixel.
        constexpr int32_t tallest_macrotile = 32;
        uint64_t end = 0;
        for (int32_t row = std::max(y.first, y.end - (surface.is_tiled() ? tallest_macrotile : 1)); row < y.end; ++row)
            for (const uint32_t column : columns_)
                end = std::max(end, uint64_t{column ^ surface.row_bits(row)} + surface.row_start(row) + bytes);
        if (uint64_t{surface.pitch()} * y.end > UINT32_MAX)
            fail(ErrorKind::Fault, "{} rows of {} bytes do not fit in a buffer", y.end, surface.pitch());
        start_ = (is_written ? memory.writable(address, end) : memory.readable(address, end)).at(address, end).data();
    }

    bool is_tiled() const { return surface_.is_tiled(); }
    // Gives a function from a column's place in the range to its pixel.
    auto row(int32_t y) const {
        return [start = start_ + surface_.row_start(y), bits = surface_.row_bits(y),
                columns = columns_.data()](size_t i) { return start + (columns[i] ^ bits); };
    }

    // Writes the pixel at source(i) to `count` columns from `first` on. Pixels of 32 bits can keep some of theirs.
    void write_row(int32_t y, size_t first, size_t count, const auto& source, uint32_t kept_bits = 0) const {
        const auto pixel = row(y);
        if (kept_bits == 0)
            return runtime::with_texel_size(bytes_, [&](auto bytes) {
                for (size_t i = 0; i < count; ++i)
                    std::memmove(pixel(first + i), source(i), bytes());
            });
        for (size_t i = 0; i < count; ++i) {
            uint32_t old = 0, given = 0;
            std::memcpy(&old, pixel(first + i), 4);
            std::memcpy(&given, source(i), 4);
            given = (old & kept_bits) | (given & ~kept_bits);
            std::memcpy(pixel(first + i), &given, 4);
        }
    }

private:
    Surface surface_;
    uint32_t bytes_;
    std::vector<uint32_t> columns_;
    uint8_t* start_;
};

} // namespace tepui::adreno
