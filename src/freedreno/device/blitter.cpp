// The 2D engine, which CP_BLIT starts. It fills a rectangle, or reads one through the texture unit, so it can scale,
// mirror, filter, convert and resolve. Its destination has one sample for each pixel.
#include <algorithm>

#include "freedreno/device/gpu.h"
#include "freedreno/device/pixel_rows.h"
#include "freedreno/device/registers.h"
#include "freedreno/simulator/formats.h"
#include "freedreno/simulator/image.h"
#include "runtime/texture_lanes.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::adreno {
namespace {

using runtime::batch_lanes;
using runtime::Numeric;
using TexelBatch = runtime::TexelLanes<batch_lanes>;

// One axis of a blit: the pixels of the destination, and the texels that are stretched over them.
struct BlitAxis {
    PixelRange to, from;
    bool is_mirrored;

    bool is_plain(uint32_t texels) const {
        return !is_mirrored && to.size() == from.size() && from.first >= 0 && from.end <= int32_t(texels);
    }
    float centre_of(int32_t pixel) const {
        const double along = (pixel - to.first + 0.5) * from.size() / to.size();
        return float(is_mirrored ? from.end - along : from.first + along);
    }
};

// Mesa knows only these values of the register, which keep one part of a pixel with depth and stencil.
uint32_t kept_bits_of(uint32_t value) {
    switch (value) {
    case 0: return 0;
    case 0x08000041: return 0xff000000;
    case 0x00084001: return 0x00ffffff;
    default: fail(ErrorKind::Unsupported, "the meaning of {:#x} in RB_2D_UNKNOWN_8C01 is unknown", value);
    }
}

class Blit {
public:
    explicit Blit(Gpu& gpu) : gpu_(gpu), registers_(gpu.registers) {
        const auto range = [&](Field first, Field last) {
            return PixelRange{int32_t(registers_.get(first)), int32_t(registers_.get(last)) + 1};
        };
        const auto rotation = reg::a6xx_rotation(registers_.get(reg::GRAS_2D_BLIT_CNTL_ROTATE));
        const bool mirrors_x = rotation == reg::ROTATE_HFLIP || rotation == reg::ROTATE_180;
        const bool mirrors_y = rotation == reg::ROTATE_VFLIP || rotation == reg::ROTATE_180;
        if (!mirrors_x && !mirrors_y && rotation != reg::ROTATE_0)
            fail(ErrorKind::Unsupported, "{} is not simulated", reg::name_of(rotation));
        across_ = {range(reg::GRAS_2D_DST_TL_X, reg::GRAS_2D_DST_BR_X),
                   range(reg::GRAS_2D_SRC_TL_X, reg::GRAS_2D_SRC_BR_X), mirrors_x};
        down_ = {range(reg::GRAS_2D_DST_TL_Y, reg::GRAS_2D_DST_BR_Y),
                 range(reg::GRAS_2D_SRC_TL_Y, reg::GRAS_2D_SRC_BR_Y), mirrors_y};
        x_ = across_.to;
        y_ = down_.to;
        if (registers_.is_set(reg::GRAS_2D_BLIT_CNTL_SCISSOR)) {
            const auto cut = [](PixelRange a, PixelRange b) {
                return PixelRange{std::max(a.first, b.first), std::min(a.end, b.end)};
            };
            x_ = cut(x_, range(reg::GRAS_2D_RESOLVE_CNTL_1_X, reg::GRAS_2D_RESOLVE_CNTL_2_X));
            y_ = cut(y_, range(reg::GRAS_2D_RESOLVE_CNTL_1_Y, reg::GRAS_2D_RESOLVE_CNTL_2_Y));
        }
    }

    void run() {
        if (x_.size() <= 0 || y_.size() <= 0)
            return;
        if (registers_.is_set(reg::RB_2D_DST_INFO_FLAGS))
            fail_compression();
        if (registers_.get(reg::RB_2D_BLIT_CNTL_MASK) != 0xf || registers_.is_set(reg::RB_2D_DST_INFO_SAMPLES))
            fail(ErrorKind::Unsupported, "a channel mask, or a destination with several samples, is not simulated");
        const uint32_t tile_mode = registers_.get(reg::RB_2D_DST_INFO_TILE_MODE);
        format_ = written_format_of(registers_.get(reg::RB_2D_DST_INFO_COLOR_FORMAT),
                                    registers_.get(reg::RB_2D_DST_INFO_COLOR_SWAP),
                                    registers_.is_set(reg::RB_2D_DST_INFO_SRGB), tile_mode != reg::TILE6_LINEAR,
                                    registers_.is_set(reg::RB_2D_DST_INFO_MUTABLEEN));
        kept_bits_ = kept_bits_of(registers_.get(reg::RB_2D_UNKNOWN_8C01));
        if (format_.is_compressed() || (kept_bits_ != 0 && format_.bytes() != 4))
            fail(ErrorKind::Fault, "the destination's format does not suit the blit");
        const Surface surface(tile_mode, registers_.get(reg::RB_2D_DST_PITCH), format_.bytes());
        const PixelRows to(gpu_.memory, registers_.address(reg::RB_2D_DST), surface, format_.bytes(), x_, y_, true);
        if (registers_.is_set(reg::RB_2D_BLIT_CNTL_SOLID_COLOR))
            return fill(to);

        const Image source = source_image();
        const runtime::Texture& texture = source.texture();
        if (texture.format == format_ && texture.samples == 1 && across_.is_plain(texture.size[0]) &&
            down_.is_plain(texture.size[1]))
            copy(to, source);
        else
            convert(to, texture);
    }

private:
    Image source_image() const {
        if (registers_.is_set(reg::SP_PS_2D_SRC_INFO_FLAGS))
            fail_compression();
        runtime::Texture texture{
            .address = registers_.address(reg::SP_PS_2D_SRC),
            .format = format_of(registers_.get(reg::SP_PS_2D_SRC_INFO_COLOR_FORMAT),
                                registers_.get(reg::SP_PS_2D_SRC_INFO_COLOR_SWAP),
                                registers_.is_set(reg::SP_PS_2D_SRC_INFO_SRGB)),
            .size = {registers_.get(reg::SP_PS_2D_SRC_SIZE_WIDTH), registers_.get(reg::SP_PS_2D_SRC_SIZE_HEIGHT), 1},
            .samples = uint8_t(1 << registers_.get(reg::SP_PS_2D_SRC_INFO_SAMPLES)),
            .block_decoder = gpu_.block_decoder};
        // The seventh generation can read a buffer that is aligned only to its texels.
        if (registers_.generation() >= 7) {
            if (registers_.is_set(reg::TPL1_2D_SRC_CNTL_RAW_COPY))
                fail(ErrorKind::Unsupported, "TPL1_2D_SRC_CNTL asks for a raw copy, which is not simulated");
            texture.address +=
                uint64_t{registers_.get(reg::TPL1_2D_SRC_CNTL_START_OFFSET_TEXELS)} * texture.format.bytes();
        }
        // The runtime would take an address of 0 for a texture that is not bound.
        gpu_.memory.readable(texture.address, 1);
        return {texture,
                {.tile_mode = registers_.get(reg::SP_PS_2D_SRC_INFO_TILE_MODE),
                 .pitch = registers_.get(reg::SP_PS_2D_SRC_PITCH_PITCH)}};
    }

    // The colour is in the engine's inner format, and already sRGB if the destination is.
    void fill(const PixelRows& to) const {
        const auto inner = reg::a6xx_2d_ifmt(registers_.get(reg::RB_2D_BLIT_CNTL_IFMT));
        runtime::Format format = format_;
        const bool is_signed = format.numeric == Numeric::Snorm || format.numeric == Numeric::Sint;
        const auto channel = [&](uint32_t word) -> uint32_t {
            const auto integer = [&](unsigned bits) {
                return is_signed ? int32_t(sign_extend(word, bits)) : int32_t(get_field(word, 0, bits));
            };
            switch (inner) {
            case reg::R2D_UNORM8:
            case reg::R2D_UNORM8_SRGB: return as_bits(float(integer(8)) / (is_signed ? 127.0F : 255.0F));
            case reg::R2D_FLOAT16: return as_bits(half_to_float(uint16_t(word)));
            case reg::R2D_INT8: return integer(8);
            case reg::R2D_INT16: return integer(16);
            case reg::R2D_INT32:
            case reg::R2D_FLOAT32: return word;
            default: fail(ErrorKind::Unsupported, "a fill with {} is not simulated", reg::name_of(inner));
            }
        };
        // freedreno gives depth and stencil as four integers, although their format as a colour is normalised.
        if (format.numeric == Numeric::Srgb || format.numeric == Numeric::Unorm)
            format.numeric = inner == reg::R2D_INT8 ? Numeric::Uint : Numeric::Unorm;
        runtime::Texel color;
        for (unsigned i = 0; i < 4; ++i)
            color[i] = channel(registers_.read(reg::RB_2D_SRC_SOLID_C0.word + i));
        uint8_t bytes[sizeof(runtime::Texel)];
        format.encode(color, bytes);
        for (int32_t y = y_.first; y < y_.end; ++y)
            to.write_row(
                y, 0, x_.size(), [&](size_t) { return bytes; }, kept_bits_);
    }

    // Nothing is scaled or converted.
    void copy(const PixelRows& to, const Image& source) const {
        const int32_t right = across_.from.first - across_.to.first, down = down_.from.first - down_.to.first;
        const PixelRows from(gpu_.memory, source.texture().address, source.surface(), format_.bytes(),
                             {x_.first + right, x_.end + right}, {y_.first + down, y_.end + down}, false);
        for (int32_t y = y_.first; y < y_.end; ++y) {
            if (to.is_tiled() || from.is_tiled() || kept_bits_ != 0)
                to.write_row(y, 0, x_.size(), from.row(y + down), kept_bits_);
            else
                std::memmove(to.row(y)(0), from.row(y + down)(0), size_t(x_.size()) * format_.bytes());
        }
    }

    // The first sample of the nearest pixel, or the mean of all.
    TexelBatch resolve(const runtime::Texture& texture, const runtime::Lookups<batch_lanes>& at, uint32_t lanes) const {
        runtime::TexelIndices<batch_lanes> indices;
        for (unsigned axis = 0; axis < 2; ++axis)
            for (unsigned lane = 0; lane < batch_lanes; ++lane)
                indices.coord[axis][lane] = std::min(int32_t(at.coord[axis][lane]), int32_t(texture.size[axis]) - 1);
        if (!registers_.is_set(reg::SP_PS_2D_SRC_INFO_SAMPLES_AVERAGE) || texture.format.is_integer())
            return runtime::fetch(gpu_.memory, texture, indices, lanes);
        TexelBatch mean{};
        for (int32_t sample = 0; sample < texture.samples; ++sample) {
            indices.sample.fill(sample);
            const TexelBatch texels = runtime::fetch(gpu_.memory, texture, indices, lanes);
            for (unsigned i = 0; i < 4; ++i)
                for (unsigned lane = 0; lane < batch_lanes; ++lane)
                    mean[i][lane] = as_bits(as_float(mean[i][lane]) + as_float(texels[i][lane]) / texture.samples);
        }
        return mean;
    }

    void convert(const PixelRows& to, const runtime::Texture& texture) const {
        using runtime::Wrap;
        const auto filter = runtime::Filter(registers_.get(reg::SP_PS_2D_SRC_INFO_FILTER));
        const runtime::Sampler sampler{.mag_filter = filter,
                                       .min_filter = filter,
                                       .wrap = {Wrap::ClampToEdge, Wrap::ClampToEdge, Wrap::ClampToEdge},
                                       .unnormalized = true};
        runtime::Lookups<batch_lanes> lookups{};
        TexelBatch stored;
        std::array<runtime::Texel, batch_lanes> pixels;
        for (int32_t y = y_.first; y < y_.end; ++y) {
            lookups.coord[1].fill(down_.centre_of(y));
            for (int32_t x = x_.first; x < x_.end; x += batch_lanes) {
                const unsigned count = std::min<unsigned>(x_.end - x, batch_lanes);
                for (unsigned lane = 0; lane < count; ++lane)
                    lookups.coord[0][lane] = across_.centre_of(x + int32_t(lane));
                const auto lanes = uint32_t(low_mask(count));
                runtime::encode_lanes<batch_lanes>(format_,
                                                   texture.samples > 1
                                                       ? resolve(texture, lookups, lanes)
                                                       : runtime::sample(gpu_.memory, texture, sampler, lookups, lanes),
                                                   stored);
                for (unsigned lane = 0; lane < count; ++lane)
                    pixels[lane] = runtime::texel_of_lane<batch_lanes>(stored, lane);
                to.write_row(
                    y, x - x_.first, count, [&](size_t i) { return pixels[i].data(); }, kept_bits_);
            }
        }
    }

    Gpu& gpu_;
    const RegisterFile& registers_;
    BlitAxis across_, down_;
    PixelRange x_, y_; // what the scissor leaves
    runtime::Format format_;
    uint32_t kept_bits_ = 0;
};

} // namespace

void run_blit(Gpu& gpu) {
    Blit(gpu).run();
}

} // namespace tepui::adreno
