// The library gives the place of each level. What it does within a block is linear in the bits of the coordinates, so
// asking it for one element for each bit is enough to fill the tables.
#include "mesa/formats/address_library.h"

#include <bit>
#include <cstdlib>

#include "amd/addrlib/inc/addrinterface.h"
#include "util/error.h"

namespace tepui::mesa {
namespace {

constexpr uint32_t addrlib_gfx9_engine = 0xd; // and all later chips
constexpr uint32_t most_texels = 16384, most_slices = 8192;

// The library's two requests name the parts of a shape alike.
template <typename Request>
Request request_for(const rdna::ImageShape& shape) {
    Request request{};
    request.size = sizeof request;
    request.swizzleMode = AddrSwizzleMode(shape.swizzle_mode);
    request.resourceType = shape.is_3d ? ADDR_RSRC_TEX_3D : ADDR_RSRC_TEX_2D;
    request.bpp = 8 * shape.element_bytes;
    request.numSlices = most_slices;
    request.numMipLevels = shape.levels;
    request.numSamples = request.numFrags = shape.samples;
    return request;
}

void check_shape(bool is_valid, const rdna::ImageShape& shape) {
    if (!is_valid)
        fail(ErrorKind::Fault,
             "swizzle mode {} does not suit a {}D image with {}-byte elements, {} samples and {} levels",
             shape.swizzle_mode, shape.is_3d ? 3 : 2, shape.element_bytes, shape.samples, shape.levels);
}

} // namespace

AddressLibrary::AddressLibrary(uint32_t family, uint32_t revision, uint32_t address_config) {
    ADDR_CREATE_INPUT input{};
    input.size = sizeof input;
    input.chipEngine = addrlib_gfx9_engine;
    input.chipFamily = family;
    input.chipRevision = revision;
    input.regValue.gbAddrConfig = address_config;
    input.callbacks.allocSysMem = [](const ADDR_ALLOCSYSMEM_INPUT* request) {
        return std::malloc(request->sizeInBytes);
    };
    input.callbacks.freeSysMem = [](const ADDR_FREESYSMEM_INPUT* request) {
        std::free(request->pVirtAddr);
        return ADDR_OK;
    };
    ADDR_CREATE_OUTPUT output{};
    output.size = sizeof output;
    if (AddrCreate(&input, &output) != ADDR_OK)
        fail(ErrorKind::Internal, "the address library does not know revision {} of family {}", revision, family);
    handle_ = output.hLib;
}

AddressLibrary::~AddressLibrary() {
    AddrDestroy(handle_);
}

uint64_t AddressLibrary::offset_of(const rdna::ImageShape& shape, unsigned level,
                                   const std::array<uint32_t, 4>& at) const {
    auto input = request_for<ADDR2_COMPUTE_SURFACE_ADDRFROMCOORD_INPUT>(shape);
    input.unalignedWidth = shape.width;
    input.unalignedHeight = shape.height;
    input.mipId = level;
    input.x = at[0];
    input.y = at[1];
    input.slice = at[2];
    input.sample = at[3];
    ADDR2_COMPUTE_SURFACE_ADDRFROMCOORD_OUTPUT output{};
    output.size = sizeof output;
    check_shape(Addr2ComputeSurfaceAddrFromCoord(handle_, &input, &output) == ADDR_OK, shape);
    return output.addr;
}

// The library gives no addresses in some 3D layouts of wide elements, but it can copy from them. So this has it copy
// one element, on one axis, from a block whose elements hold their own offsets.
uint16_t AddressLibrary::offset_by_copying(const rdna::ImageShape& shape, const rdna::ImageLayout& layout,
                                           unsigned axis, uint32_t coordinate) const {
    static const std::vector<uint16_t> block = [] {
        std::vector<uint16_t> offsets(1 << 15);
        for (size_t i = 0; i < offsets.size(); ++i)
            offsets[i] = 2 * i;
        return offsets;
    }();
    std::array<uint32_t, 3> at{};
    at[axis] = coordinate;
    ADDR2_COPY_MEMSURFACE_INPUT image{};
    image.size = sizeof image;
    image.swizzleMode = AddrSwizzleMode(shape.swizzle_mode);
    image.resourceType = ADDR_RSRC_TEX_3D;
    image.bpp = 8 * shape.element_bytes;
    image.unAlignedDims = {at[0] + 1, at[1] + 1, at[2] + 1};
    // The image is one row of blocks, of which only the last is read.
    const uintptr_t blocks_before = coordinate >> layout.block_shifts[axis];
    const uintptr_t start = reinterpret_cast<uintptr_t>(block.data()) - blocks_before * layout.block_bytes;
    image.pMappedSurface = reinterpret_cast<void*>(start); // NOLINT(performance-no-int-to-ptr)
    std::array<uint16_t, 8> element{};
    const ADDR2_COPY_MEMSURFACE_REGION region{sizeof region, at[0],          at[1],          at[2],         0,
                                              {1, 1, 1},     element.data(), sizeof element, sizeof element};
    check_shape(Addr2CopySurfaceToMem(handle_, &image, &region, 1) == ADDR_OK, shape);
    return element[0];
}

const rdna::SwizzleTables& AddressLibrary::tables_of(const rdna::ImageShape& shape,
                                                     const rdna::ImageLayout& layout) const {
    const std::array<uint8_t, 4> key{shape.swizzle_mode, uint8_t(shape.is_3d), shape.element_bytes, shape.samples};
    const std::lock_guard lock(mutex_);
    if (const auto found = tables_.find(key); found != tables_.end())
        return found->second;
    const rdna::ImageShape largest{shape.swizzle_mode, shape.is_3d, shape.element_bytes, shape.samples, 1,
                                   most_texels,        most_texels};
    const std::array<uint32_t, 4> ends{most_texels, most_texels, most_slices, shape.samples};
    // The library cannot copy from blocks of 256 KiB, but it has all their addresses.
    const bool copies = shape.is_3d && shape.element_bytes > 1 && layout.block_bytes <= 1 << 16;
    rdna::SwizzleTables tables;
    for (unsigned axis = 0; axis < 4; ++axis) {
        std::vector<uint32_t> flips; // for each bit of the coordinate
        for (std::array<uint32_t, 4> at{}; (at[axis] = 1U << flips.size()) < ends[axis];)
            flips.push_back(copies ? offset_by_copying(shape, layout, axis, at[axis])
                                   : offset_of(largest, 0, at) % layout.block_bytes);
        while (!flips.empty() && flips.back() == 0)
            flips.pop_back();
        tables[axis].resize(size_t{1} << flips.size());
        for (size_t i = 1; i < tables[axis].size(); ++i)
            tables[axis][i] = tables[axis][i & (i - 1)] ^ flips[std::countr_zero(i)];
    }
    return tables_.emplace(key, std::move(tables)).first->second;
}

rdna::ImageLayout AddressLibrary::lay_out(const rdna::ImageShape& shape) const {
    rdna::ImageLayout layout;
    auto input = request_for<ADDR2_COMPUTE_SURFACE_INFO_INPUT>(shape);
    input.width = shape.width;
    input.height = shape.height;
    ADDR2_MIP_INFO levels[std::tuple_size_v<decltype(layout.levels)>] = {};
    ADDR2_COMPUTE_SURFACE_INFO_OUTPUT output{};
    output.size = sizeof output;
    output.pMipInfo = levels;
    check_shape(std::has_single_bit(shape.element_bytes) && shape.levels <= std::size(levels) &&
                    Addr2ComputeSurfaceInfo(handle_, &input, &output) == ADDR_OK,
                shape);
    layout.block_shifts = {uint8_t(std::countr_zero(output.blockWidth)), uint8_t(std::countr_zero(output.blockHeight)),
                           uint8_t(std::countr_zero(output.blockSlices))};
    layout.block_bytes =
        output.blockWidth * output.blockHeight * output.blockSlices * shape.element_bytes * shape.samples;
    layout.slice_bytes = output.sliceSize * output.blockSlices;
    for (unsigned i = 0; i < shape.levels; ++i)
        layout.levels[i] = {uint32_t(levels[i].macroBlockOffset),
                            levels[i].pitch / output.blockWidth * layout.block_bytes, levels[i].mipTailCoordX,
                            levels[i].mipTailCoordY};
    layout.swizzle = &tables_of(shape, layout);
    return layout;
}

} // namespace tepui::mesa
