#include "freedreno/device/draw/vertex_fetch.h"

#include "freedreno/device/draw/wave_registers.h"
#include "freedreno/device/registers.h"
#include "freedreno/simulator/formats.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

constexpr uint32_t max_attributes = 32;

// Only vertex buffers hold 16.16 fixed-point numbers, which are read as integers and then scaled.
std::optional<runtime::Layout> fixed_point_layout(uint32_t format) {
    switch (format) {
    case reg::FMT6_32_FIXED: return runtime::Layout::R32;
    case reg::FMT6_32_32_FIXED: return runtime::Layout::RG32;
    case reg::FMT6_32_32_32_FIXED: return runtime::Layout::RGB32;
    case reg::FMT6_32_32_32_32_FIXED: return runtime::Layout::RGBA32;
    default: return std::nullopt;
    }
}

} // namespace

VertexFetch::VertexFetch(const Words& registers, runtime::Memory& memory)
    : registers_(registers), memory_(memory), first_instance_(registers.get(reg::VFD_INSTANCE_START_OFFSET)) {
    const uint32_t count = registers.get(reg::VFD_CONTROL_0_DECODE_CNT);
    if (count > max_attributes)
        fail(ErrorKind::Fault, "VFD_CONTROL_0 asks for {} attributes, and the most is {}", count, max_attributes);
    for (unsigned index = 0; index < count; ++index)
        if (registers.get(reg::VFD_DEST_CNTL_INSTR_REGID, index) != no_register)
            attributes_.push_back(decode_attribute(index));
}

VertexFetch::Attribute VertexFetch::decode_attribute(unsigned index) const {
    const auto get = [&](Field field) { return registers_.get(field, index); };
    Attribute attribute{.first_register = get(reg::VFD_DEST_CNTL_INSTR_REGID),
                        .write_mask = get(reg::VFD_DEST_CNTL_INSTR_WRITEMASK)};
    // turnip gives the format 0 to an attribute that the application has not described.
    const uint32_t format = get(reg::VFD_DECODE_INSTR_FORMAT);
    if (format == 0)
        return attribute;

    const uint32_t buffer = get(reg::VFD_DECODE_INSTR_IDX), offset = get(reg::VFD_DECODE_INSTR_OFFSET);
    const uint32_t size = registers_.get(reg::VFD_FETCH_SIZE, buffer);
    attribute.address = registers_.address(reg::VFD_FETCH_BASE, buffer) + offset;
    attribute.stride = registers_.get(reg::VFD_FETCH_STRIDE, buffer);
    attribute.bytes_left = size - std::min(size, offset);
    if (get(reg::VFD_DECODE_INSTR_INSTANCED) != 0)
        attribute.instances_per_element = get(reg::VFD_DECODE_STEP_RATE);

    const std::optional<runtime::Layout> fixed = fixed_point_layout(format);
    attribute.is_fixed_point = fixed.has_value();
    attribute.format =
        fixed ? runtime::Format{*fixed, runtime::Numeric::Sint} : format_of(format, get(reg::VFD_DECODE_INSTR_SWAP));
    runtime::Numeric& numeric = attribute.format.numeric;
    if (!fixed && attribute.format.is_integer() && get(reg::VFD_DECODE_INSTR_FLOAT) != 0)
        numeric = numeric == runtime::Numeric::Uint ? runtime::Numeric::Uscaled : runtime::Numeric::Sscaled;
    return attribute;
}

// An element that does not lie wholly in its buffer reads as zeros.
runtime::Texel VertexFetch::fetch(const Attribute& attribute, runtime::InputVertex vertex) const {
    uint32_t element = vertex.index;
    if (const std::optional<uint32_t> divisor = attribute.instances_per_element)
        element = first_instance_ + (*divisor != 0 ? vertex.instance / *divisor : 0);
    const uint64_t offset = uint64_t{element} * attribute.stride;
    const unsigned bytes = attribute.format.bytes();
    static constexpr std::array<uint8_t, sizeof(runtime::Texel)> zeros{};
    runtime::Texel texel = attribute.format.decode(
        offset + bytes <= attribute.bytes_left ? memory_.view(attribute.address + offset, bytes).data() : zeros.data());
    for (unsigned i = 0; attribute.is_fixed_point && i < 4; ++i)
        texel[i] = as_bits(float(int32_t(texel[i])) * (i < bytes / 4 ? 0x1p-16F : 1));
    return texel;
}

void VertexFetch::load(Wave& wave, const WaveVertices& vertices, LaneMask lanes) const {
    for (const Attribute& attribute : attributes_) {
        std::array<runtime::Texel, single_wave_lanes> texels;
        for_each_lane(lanes, [&](unsigned lane) { texels[lane] = fetch(attribute, vertices[lane]); });
        for_each_bit(attribute.write_mask, [&](unsigned i) {
            set_input(wave, attribute.first_register + i, lanes, [&](unsigned lane) { return texels[lane][i]; });
        });
    }
    // The offsets always count for fetching, but for the shader only if VFD_ADD_OFFSET says so.
    const uint32_t hidden = registers_.is_set(reg::VFD_ADD_OFFSET_VERTEX) ? 0 : registers_.get(reg::VFD_INDEX_OFFSET);
    const uint32_t added = registers_.is_set(reg::VFD_ADD_OFFSET_INSTANCE) ? first_instance_ : 0;
    set_input(wave, registers_.get(reg::VFD_CONTROL_1_REGID4VTX), lanes,
              [&](unsigned lane) { return vertices[lane].index - hidden; });
    set_input(wave, registers_.get(reg::VFD_CONTROL_1_REGID4INST), lanes,
              [&](unsigned lane) { return vertices[lane].instance + added; });
}

} // namespace tepui::adreno
