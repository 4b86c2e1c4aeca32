// The texture formatting unit. A job copies one image into a tiled layout, and can then fill the levels below it.
//
// No public source describes the unit's filter. Here each level is the bilinear reduction of the one before, which is
// the mean of four texels wherever the sizes are even.
#include <vector>

#include "broadcom/device/gpu.h"
#include "broadcom/device/texture/mip_tree.h"
#include "broadcom/device/texture/texture_types.h"
#include "runtime/texture_lanes.h"
#include "runtime/worker_pool.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

struct TfuWork {
    TextureType type;
    uint32_t width = 0, height = 0;
    TiledImage input, output;
    bool writes_level_0 = true;
    unsigned mipmaps = 0;
};

// The rows that one host thread takes at a time: whole UIF blocks, whatever the size of a texel.
constexpr uint32_t tfu_band_rows = 32;

void check_tfu_register(const char* name, uint32_t value, uint32_t known_bits) {
    if ((value & ~known_bits) != 0)
        fail(ErrorKind::Fault, "the simulator does not model bits 0x{:x} of register {}", value & ~known_bits, name);
}

// Both of a job's format fields list the five tiled layouts in order, from `first`.
Tiling tfu_tiling(uint32_t code, uint32_t first, const char* side) {
    if (code - first > uint32_t(Tiling::UifXor) - uint32_t(Tiling::LinearTile))
        fail(ErrorKind::Fault, "the simulator does not model {} format {}", side, code);
    return Tiling(code - first + uint32_t(Tiling::LinearTile));
}

// Otherwise two of its texels would share their bytes.
bool has_room(const TiledImage& image, uint32_t width, uint32_t height) {
    const uint32_t across = divide_up(width, utile_width(image.texel_bytes));
    const uint32_t down = divide_up(height, utile_height(image.texel_bytes));
    switch (image.tiling) {
    case Tiling::LinearTile: return across == 1 || down == 1;
    case Tiling::UbLinear1: return across <= 2;
    case Tiling::UbLinear2: return across <= 4;
    // XOR needs whole cycles of DRAM's banks.
    default: return down <= 2 * image.pitch && (image.tiling == Tiling::Uif || image.pitch % 32 == 0);
    }
}

TfuWork decode_tfu_job(const TfuJob& job, bool is_71) {
    // Bit 0 of ICFG asks for an interrupt. The chroma addresses and the coefficients serve only YUV input.
    check_tfu_register("ICFG", job.icfg, is_71 ? 0x07ff0001 : 0xfffcffe1);
    check_tfu_register("IOA", job.ioa, is_71 ? ~0x3fU : ~0x6U);
    if (is_71)
        check_tfu_register("IOC", job.ioc, 0xffff70f1);
    TfuWork work{texture_type(get_field(job.icfg, is_71 ? 16 : 9, 7)), job.ios & 0xffff, job.ios >> 16};
    const uint32_t bytes = work.type.format.bytes(), input_format = get_field(job.icfg, is_71 ? 23 : 18, 4);
    work.input = input_format == 0 ? TiledImage{job.iia, Tiling::Raster, bytes, job.iis * bytes}
                                   : TiledImage{job.iia, tfu_tiling(input_format, 11, "input"), bytes, job.iis};
    // 7.1 is told the output's height in UIF blocks, and 4.2 only how many of them are padding.
    const uint32_t rows = divide_up(work.height, 2 * utile_height(bytes));
    work.output = {job.ioa & ~0x3fU,
                   tfu_tiling(is_71 ? get_field(job.ioc, 12, 3) : get_field(job.ioa, 3, 3), 3, "output"), bytes,
                   is_71 ? job.ioc >> 16 : rows + (job.icfg >> 22)};
    work.writes_level_0 = ((is_71 ? job.ioc : job.ioa) & 1) == 0;
    work.mipmaps = is_71 ? get_field(job.ioc, 4, 4) : get_field(job.icfg, 5, 4);

    if (work.width == 0 || work.height == 0)
        fail(ErrorKind::Fault, "register IOS gives an empty image, of {} by {} texels", work.width, work.height);
    if (work.writes_level_0 && !has_room(work.output, work.width, work.height))
        fail(ErrorKind::Fault, "the output's layout has no room for {} by {} texels", work.width, work.height);
    if (work.type.format.is_compressed() || work.type.format.is_integer() || work.type.is_depth)
        fail(ErrorKind::Fault, "the TFU takes no compressed, integer or depth texture type");
    if (work.mipmaps > 0 && (!work.type.can_filter() || work.type.format.layout == runtime::Layout::RGB9E5))
        fail(ErrorKind::Fault, "the TFU cannot make mipmaps of 32-bit floats or of a shared exponent");
    return work;
}

// Writes an image in bands, on all workers. fill(band, rows, stride) supplies the texels of each.
template <typename Fill>
void write_in_bands(Gpu& gpu, const TiledImage& image, uint32_t width, uint32_t height, Fill fill) {
    const bool is_large = width * height >= 1 << 16;
    gpu.workers().for_each(
        divide_up(height, tfu_band_rows),
        [&](size_t index, unsigned) {
            const auto y = uint32_t(index * tfu_band_rows);
            const TexelRect band{0, y, width, std::min(tfu_band_rows, height - y)};
            const size_t stride = size_t{align_up(width, runtime::batch_lanes)} * image.texel_bytes;
            std::vector<uint8_t> rows(stride * band.height);
            fill(band, rows.data(), stride);
            image.write(gpu.memory, band, rows.data(), stride);
        },
        is_large ? gpu.workers().size() : 1);
}

// Fills a band of the level after the texture's base level. Each row has room for a whole number of batches.
void reduce_band(runtime::Memory& memory, const runtime::Texture& texture, const TexelRect& band, uint8_t* rows,
                 size_t stride) {
    using runtime::batch_lanes;
    const runtime::Sampler sampler{.mag_filter = runtime::Filter::Linear,
                                   .min_filter = runtime::Filter::Linear,
                                   .wrap = {runtime::Wrap::ClampToEdge, runtime::Wrap::ClampToEdge},
                                   .unnormalized = true};
    const std::array<uint32_t, 3> from = texture.level_size(texture.base_level);
    const std::array<uint32_t, 3> to = texture.level_size(texture.base_level + 1);
    const auto centre = [&](unsigned axis, uint32_t i) {
        return (float(i) + 0.5F) * (float(from[axis]) / float(to[axis]));
    };
    runtime::Lookups<batch_lanes> lookups{};
    std::array<runtime::Texel, batch_lanes> texels;
    for (uint32_t y = 0; y < band.height; ++y)
        for (uint32_t x = 0; x < band.width; x += batch_lanes) {
            for (unsigned lane = 0; lane < batch_lanes; ++lane)
                lookups.coord[0][lane] = centre(0, x + lane);
            lookups.coord[1].fill(centre(1, band.y + y));
            const auto channels = runtime::sample(memory, texture, sampler, lookups, low_mask(batch_lanes));
            for (unsigned lane = 0; lane < batch_lanes; ++lane)
                texels[lane] = runtime::texel_of_lane<batch_lanes>(channels, lane);
            texture.format.encode(texels, rows + y * stride + x * texture.format.bytes());
        }
}

void make_mipmaps(Gpu& gpu, const TfuWork& work) {
    runtime::Texture texture{.address = work.output.address,
                             .format = work.type.format,
                             .size = {work.width, work.height, 1},
                             .levels = uint8_t(work.mipmaps + 1)};
    MipTree tree(texture, {});
    tree.move_level_0(work.input);
    texture.address = work.input.address;
    texture.placement = &tree;
    // A texture at address 0 would read as unbound.
    gpu.memory.readable(texture.address, 1);
    for (; texture.base_level < work.mipmaps; ++texture.base_level) {
        const std::array<uint32_t, 3> size = texture.level_size(texture.base_level + 1);
        write_in_bands(gpu, tree.level(texture.base_level + 1), size[0], size[1],
                       [&](const TexelRect& band, uint8_t* rows, size_t stride) {
                           reduce_band(gpu.memory, texture, band, rows, stride);
                       });
    }
}

} // namespace

void run_tfu(Gpu& gpu, const TfuJob& job) {
    const TfuWork work = decode_tfu_job(job, gpu.model.version == 71);
    if (work.writes_level_0)
        write_in_bands(gpu, work.output, work.width, work.height,
                       [&](const TexelRect& band, uint8_t* rows, size_t stride) {
                           work.input.read(gpu.memory, band, rows, stride);
                       });
    if (work.mipmaps > 0)
        make_mipmaps(gpu, work);
}

} // namespace tepui::v3d_device
