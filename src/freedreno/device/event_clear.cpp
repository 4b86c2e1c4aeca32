// The event BLIT, which moves tiles to and from GMEM. From the seventh generation on it can also clear a rectangle of
// an image in memory, with all its samples, and that is all of it that direct rendering uses.
#include "freedreno/device/gpu.h"
#include "freedreno/device/pixel_rows.h"
#include "freedreno/device/registers.h"
#include "freedreno/simulator/formats.h"
#include "freedreno/simulator/image.h"

namespace tepui::adreno {
namespace {

// The mask has a bit for depth and one for stencil. Any other format is cleared whole.
uint32_t bits_kept_by_clear(runtime::Format format, uint32_t mask) {
    constexpr uint32_t depth_bits = 0x00ffffff;
    if (format.layout == runtime::Layout::R24X8)
        return ((mask & 1) != 0 ? 0 : depth_bits) | ((mask & 2) != 0 ? 0 : ~depth_bits);
    if (mask != 0xf)
        fail(ErrorKind::Unsupported, "a clear of only the channels {:#x} is not simulated", mask);
    return 0;
}

// The registers hold the bits of one sample, with red lowest whatever order the image has.
runtime::Texel cleared_sample(const RegisterFile& registers, runtime::Format format) {
    runtime::Texel words;
    for (unsigned i = 0; i < 4; ++i)
        words[i] = registers.read(reg::RB_BLIT_CLEAR_COLOR_DW0.word + i);
    runtime::Format given = format_of(registers.get(reg::RB_BLIT_DST_INFO_COLOR_FORMAT));
    if (given.layout == runtime::Layout::A1RGB5)
        given.layout = runtime::Layout::RGB5A1;
    auto* bytes = reinterpret_cast<uint8_t*>(words.data());
    if (given != format)
        format.encode(given.decode(bytes), bytes);
    return words;
}

} // namespace

void run_event_clear(Gpu& gpu) {
    const RegisterFile& registers = gpu.registers;
    if (registers.generation() < 7 || registers.get(reg::RB_BLIT_INFO_TYPE) != reg::BLIT_EVENT_CLEAR ||
        registers.get(reg::RB_BLIT_CLEAR_MODE_CLEAR_MODE) != reg::CLEAR_MODE_SYSMEM)
        fail(ErrorKind::Unsupported,
             "event BLIT is simulated only where it clears an image in memory, and not in GMEM");
    if (registers.is_set(reg::RB_BLIT_DST_INFO_FLAGS))
        fail_compression();
    const auto range = [&](Field first, Field last) {
        return PixelRange{int32_t(registers.get(first)), int32_t(registers.get(last)) + 1};
    };
    const PixelRange x = range(reg::RB_BLIT_SCISSOR_TL_X, reg::RB_BLIT_SCISSOR_BR_X);
    const PixelRange y = range(reg::RB_BLIT_SCISSOR_TL_Y, reg::RB_BLIT_SCISSOR_BR_Y);
    if (x.size() <= 0 || y.size() <= 0)
        return;

    const uint32_t tile_mode = registers.get(reg::RB_BLIT_DST_INFO_TILE_MODE);
    const runtime::Format format = written_format_of(
        registers.get(reg::RB_BLIT_DST_INFO_COLOR_FORMAT), registers.get(reg::RB_BLIT_DST_INFO_COLOR_SWAP), false,
        tile_mode != reg::TILE6_LINEAR, registers.is_set(reg::RB_BLIT_DST_INFO_MUTABLEEN));
    if (format.is_compressed())
        fail(ErrorKind::Fault, "the destination's format does not suit a clear");
    const uint32_t samples = 1U << registers.get(reg::RB_BLIT_DST_INFO_SAMPLES);
    const Surface surface(tile_mode, registers.get(reg::RB_BLIT_DST_PITCH), format.bytes(), samples);
    const uint32_t kept_bits = bits_kept_by_clear(format, registers.get(reg::RB_BLIT_INFO_CLEAR_MASK));
    const runtime::Texel value = cleared_sample(registers, format);
    for (uint64_t sample = 0; sample < samples; ++sample) {
        const PixelRows rows(gpu.memory, registers.address(reg::RB_BLIT_DST) + sample * format.bytes(), surface,
                             format.bytes(), x, y, true);
        for (int32_t row = y.first; row < y.end; ++row)
            rows.write_row(
                row, 0, x.size(), [&](size_t) { return value.data(); }, kept_bits);
    }
}

} // namespace tepui::adreno
