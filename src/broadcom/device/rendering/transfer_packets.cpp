// Decodes the load and store packets. The tile buffer converts only between an image format and the one internal type
// that belongs to it, so any other pair is a fault.
#include <algorithm>

#include "broadcom/device/rendering/transfer.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

using ImageFormat = cle::OutputImageFormat;
using runtime::DepthFormat;
using runtime::Layout;
using runtime::Numeric;

struct ColorImageFormat {
    ImageFormat name;
    runtime::Format format;
};

constexpr ColorImageFormat color_image_formats[] = {
    {ImageFormat::Srgb8Alpha8, {Layout::RGBA8, Numeric::Srgb}},
    {ImageFormat::Srgb, {Layout::RGB8, Numeric::Srgb}},
    {ImageFormat::Rgb10A2ui, {Layout::RGB10A2, Numeric::Uint}},
    {ImageFormat::Rgb10A2, {Layout::RGB10A2, Numeric::Unorm}},
    {ImageFormat::Abgr1555, {Layout::A1BGR5, Numeric::Unorm}},
    {ImageFormat::Rgba5551, {Layout::RGB5A1, Numeric::Unorm}},
    {ImageFormat::Abgr4444, {Layout::ABGR4, Numeric::Unorm}},
    {ImageFormat::Bgr565, {Layout::B5G6R5, Numeric::Unorm}},
    {ImageFormat::R11fG11fB10f, {Layout::RG11B10, Numeric::Float}},
    {ImageFormat::Rgba32f, {Layout::RGBA32, Numeric::Float}},
    {ImageFormat::Rg32f, {Layout::RG32, Numeric::Float}},
    {ImageFormat::R32f, {Layout::R32, Numeric::Float}},
    {ImageFormat::Rgba32i, {Layout::RGBA32, Numeric::Sint}},
    {ImageFormat::Rg32i, {Layout::RG32, Numeric::Sint}},
    {ImageFormat::R32i, {Layout::R32, Numeric::Sint}},
    {ImageFormat::Rgba32ui, {Layout::RGBA32, Numeric::Uint}},
    {ImageFormat::Rg32ui, {Layout::RG32, Numeric::Uint}},
    {ImageFormat::R32ui, {Layout::R32, Numeric::Uint}},
    {ImageFormat::Rgba16f, {Layout::RGBA16, Numeric::Float}},
    {ImageFormat::Rg16f, {Layout::RG16, Numeric::Float}},
    {ImageFormat::R16f, {Layout::R16, Numeric::Float}},
    {ImageFormat::Rgba16i, {Layout::RGBA16, Numeric::Sint}},
    {ImageFormat::Rg16i, {Layout::RG16, Numeric::Sint}},
    {ImageFormat::R16i, {Layout::R16, Numeric::Sint}},
    {ImageFormat::Rgba16ui, {Layout::RGBA16, Numeric::Uint}},
    {ImageFormat::Rg16ui, {Layout::RG16, Numeric::Uint}},
    {ImageFormat::R16ui, {Layout::R16, Numeric::Uint}},
    {ImageFormat::Rgba8, {Layout::RGBA8, Numeric::Unorm}},
    {ImageFormat::Rgb8, {Layout::RGB8, Numeric::Unorm}},
    {ImageFormat::Rg8, {Layout::RG8, Numeric::Unorm}},
    {ImageFormat::R8, {Layout::R8, Numeric::Unorm}},
    {ImageFormat::Rgba8i, {Layout::RGBA8, Numeric::Sint}},
    {ImageFormat::Rg8i, {Layout::RG8, Numeric::Sint}},
    {ImageFormat::R8i, {Layout::R8, Numeric::Sint}},
    {ImageFormat::Rgba8ui, {Layout::RGBA8, Numeric::Uint}},
    {ImageFormat::Rg8ui, {Layout::RG8, Numeric::Uint}},
    {ImageFormat::R8ui, {Layout::R8, Numeric::Uint}},
};

// Normalised channels of more than 8 bits, sRGB and small floats are all kept as halves.
bool is_kept_as(runtime::Format image, runtime::Format internal) {
    const unsigned bits = image.info().bits[0];
    const bool needs_halves = image.numeric == Numeric::Srgb || (image.numeric == Numeric::Unorm && bits > 8);
    const Numeric numeric = needs_halves ? Numeric::Float : image.numeric;
    const unsigned internal_bits = needs_halves ? 16 : std::max(std::bit_ceil(bits), 8U);
    return internal.numeric == numeric && internal.info().bits[0] == internal_bits &&
           internal.channels() >= image.channels();
}

void set_color_format(Transfer& transfer, const FrameConfig& config, unsigned target, ImageFormat name) {
    const auto* row = std::find_if(std::begin(color_image_formats), std::end(color_image_formats),
                                   [name](const ColorImageFormat& format) { return format.name == name; });
    if (row == std::end(color_image_formats))
        fail(ErrorKind::Fault, "the simulator does not model image format {} for a render target", unsigned(name));
    const std::optional<runtime::ColorWrite>& internal = config.targets[target];
    if (!internal)
        fail(ErrorKind::Fault, "the frame has no render target {}", target);
    if (!is_kept_as(row->format, internal->format))
        fail(ErrorKind::Fault, "image format {} does not go with the internal type of render target {}", unsigned(name),
             target);
    const bool can_average = !internal->format.is_integer() && internal->format.info().bits[0] < 32;
    if (transfer.decimate == cle::DecimateMode::Mode4x && !can_average)
        fail(ErrorKind::Fault, "the samples of integers and 32-bit floats cannot be averaged");
    transfer.buffers = 1U << target;
    transfer.format = row->format;
}

// A part that the format lacks is left out: the drivers ask for both whenever a clear named both.
void set_depth_stencil_format(Transfer& transfer, const FrameConfig& config, BufferSet buffers, ImageFormat name) {
    const auto set = [&](Layout layout, BufferSet present, DepthFormat depth) {
        transfer.format = {layout, Numeric::Uint};
        transfer.buffers = buffers & present;
        if ((transfer.buffers >> depth_buffer & 1) != 0 && depth != config.depth_format)
            fail(ErrorKind::Fault, "image format {} does not go with the internal depth type", unsigned(name));
    };
    if (transfer.decimate == cle::DecimateMode::Mode4x)
        fail(ErrorKind::Fault, "the samples of depth and stencil cannot be averaged");
    // v3dv calls D24S8 RGBA8UI when the attachment is a view of its stencil alone. It corrects that only when both
    // parts move together, so the hardware is taken to need the right name only then.
    if (name == ImageFormat::Rgba8ui && buffers != depth_and_stencil)
        name = ImageFormat::D24s8;
    switch (name) {
    case ImageFormat::D32f: return set(Layout::R32, 1U << depth_buffer, DepthFormat::Float32);
    case ImageFormat::D16: return set(Layout::R16, 1U << depth_buffer, DepthFormat::Unorm16);
    case ImageFormat::D24s8: return set(Layout::X8R24, depth_and_stencil, DepthFormat::Unorm24);
    case ImageFormat::S8: return set(Layout::R8, 1U << stencil_buffer, config.depth_format);
    default:
        fail(ErrorKind::Fault, "the simulator does not model image format {} for depth or stencil", unsigned(name));
    }
}

// The two packets name most of their fields alike.
template <typename Fields>
Transfer transfer_of(const FrameConfig& config, const cle::Packet& packet, const Fields& fields, uint32_t buffer,
                     ImageFormat format) {
    Transfer transfer{.title = packet.title(), .packet_address = packet.address, .decimate = fields.decimate_mode};
    if (buffer == Fields::None)
        return transfer;
    if (config.samples == 1 && fields.decimate_mode != cle::DecimateMode::Sample0)
        fail(ErrorKind::Fault, "it takes four samples, and the frame is not multisampled");
    if (buffer < max_render_targets)
        set_color_format(transfer, config, buffer, format);
    else if (buffer == Fields::Z || buffer == Fields::Stencil)
        set_depth_stencil_format(transfer, config, 1U << (buffer == Fields::Z ? depth_buffer : stencil_buffer), format);
    else if (buffer == Fields::ZStencil)
        set_depth_stencil_format(transfer, config, depth_and_stencil, format);
    else
        fail(ErrorKind::Fault, "there is no buffer {}", buffer);

    transfer.image = {fields.address, Tiling(fields.memory_format), transfer.format.bytes(),
                      fields.height_in_ub_or_stride};
    if (transfer.image.tiling != Tiling::Raster && !std::has_single_bit(transfer.format.bytes()))
        fail(ErrorKind::Fault, "the simulator does not model tiled images with texels of three bytes");
    if (fields.flip_y && fields.height < config.height)
        fail(ErrorKind::Fault, "it flips {} rows, and the frame has {}", fields.height, config.height);
    transfer.flipped_height = fields.flip_y ? fields.height : 0;
    // A load reverses and then swaps. A store undoes the two.
    if (fields.channel_reverse)
        transfer.image_channels = {3, 2, 1, 0};
    if (fields.r_b_swap)
        std::swap(transfer.image_channels[0], transfer.image_channels[2]);
    return transfer;
}

} // namespace

Transfer Transfer::of_load(const FrameConfig& config, const cle::Packet& packet) {
    const auto fields = packet.as<cle::LoadTileBufferGeneral>();
    if (fields.decimate_mode == cle::DecimateMode::Mode4x)
        fail(ErrorKind::Fault, "a load cannot average samples");
    Transfer load = transfer_of(config, packet, fields, fields.buffer_to_load, fields.input_image_format);
    load.forces_alpha = fields.force_alpha_1;
    return load;
}

Transfer Transfer::of_store(const FrameConfig& config, const cle::Packet& packet) {
    const auto fields = packet.as<cle::StoreTileBufferGeneral>();
    // Neither driver dithers, so nothing shows the hardware's pattern.
    if (fields.dither_mode != cle::DitherMode::None)
        fail(ErrorKind::Fault, "the simulator does not model dithering");
    Transfer store = transfer_of(config, packet, fields, fields.buffer_to_store, fields.output_image_format);
    store.clears = fields.clear_buffer_being_stored;
    if (store.clears && (store.buffers & depth_and_stencil) != 0)
        fail(ErrorKind::Fault, "a store cannot clear depth or stencil (GFXH-1689)");
    return store;
}

} // namespace tepui::v3d_device
