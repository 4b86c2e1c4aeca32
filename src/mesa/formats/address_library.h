// AMD's address library, as Mesa builds it, for the tiled layouts of the simulated Radeon.
#pragma once

#include <map>
#include <mutex>

#include "amd/simulator/image_layout.h"

namespace tepui::mesa {

class AddressLibrary final : public rdna::Tiler {
public:
    // The family and revision are the kernel's, and `address_config` is the register GB_ADDR_CONFIG.
    AddressLibrary(uint32_t family, uint32_t revision, uint32_t address_config);
    AddressLibrary(const AddressLibrary&) = delete;
    ~AddressLibrary();

    rdna::ImageLayout lay_out(const rdna::ImageShape& shape) const override;
    // The library's own answer for one element, at x, y, slice and sample. It is far too slow to use for each.
    uint64_t offset_of(const rdna::ImageShape& shape, unsigned level, const std::array<uint32_t, 4>& at) const;

private:
    uint16_t offset_by_copying(const rdna::ImageShape& shape, const rdna::ImageLayout& layout, unsigned axis,
                               uint32_t coordinate) const;
    const rdna::SwizzleTables& tables_of(const rdna::ImageShape& shape, const rdna::ImageLayout& layout) const;

    void* handle_;
    mutable std::mutex mutex_;
    mutable std::map<std::array<uint8_t, 4>, rdna::SwizzleTables> tables_;
};

} // namespace tepui::mesa
