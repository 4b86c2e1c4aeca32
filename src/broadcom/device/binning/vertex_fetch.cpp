// Works an attribute at a time: it finds every lane's element, then converts one component for all lanes, so that the
// choice of format stays out of the inner loops.
#include "broadcom/device/binning/vertex_fetch.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "util/bits.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::v3d_device {
namespace {

using AttributeRecord = cle::GlShaderStateAttributeRecord;
// Where each lane's element of an array is.
using Elements = std::span<const uint8_t* const>;

uint32_t bytes_of_components(const AttributeRecord& record, unsigned components) {
    switch (record.type) {
    case AttributeRecord::AttributeInt2101010: return 4;
    case AttributeRecord::AttributeByte: return components;
    case AttributeRecord::AttributeShort:
    case AttributeRecord::AttributeHalfFloat: return 2 * components;
    default: return 4 * components;
    }
}

template <typename Stored, typename Convert>
void convert_lanes(Elements elements, unsigned component, qpu::Lanes& row, Convert convert) {
    for (size_t lane = 0; lane < elements.size(); ++lane) {
        Stored stored;
        std::memcpy(&stored, elements[lane] + component * sizeof(Stored), sizeof(Stored));
        row[lane] = convert(stored);
    }
}

// The number stands in `bits` bits of a Stored, from bit `lowest`.
template <typename Stored>
void convert_integers(const AttributeRecord& record, Elements elements, unsigned component, qpu::Lanes& row,
                      unsigned lowest = 0, unsigned bits = 8 * sizeof(Stored)) {
    const auto largest = double(record.normalized_int_type ? low_mask(bits - record.signed_int_type) : 1);
    const double least = record.normalized_int_type ? -1 : std::numeric_limits<double>::lowest();
    convert_lanes<Stored>(elements, component, row, [&](Stored stored) {
        const uint32_t field = get_field(stored, lowest, bits);
        const int64_t number = record.signed_int_type ? sign_extend(field, bits) : field;
        return record.read_as_int_uint ? uint32_t(number) : as_bits(float(std::max(double(number) / largest, least)));
    });
}

void convert_component(const AttributeRecord& record, Elements elements, unsigned component, qpu::Lanes& row) {
    switch (record.type) {
    case AttributeRecord::AttributeFloat:
        return convert_lanes<uint32_t>(elements, component, row, [](uint32_t bits) { return bits; });
    case AttributeRecord::AttributeHalfFloat:
        return convert_lanes<uint16_t>(elements, component, row,
                                       [](uint16_t half) { return as_bits(half_to_float(half)); });
    case AttributeRecord::AttributeFixed:
        return convert_lanes<int32_t>(elements, component, row,
                                      [](int32_t fixed) { return as_bits(float(fixed) / 65536); });
    case AttributeRecord::AttributeByte: return convert_integers<uint8_t>(record, elements, component, row);
    case AttributeRecord::AttributeShort: return convert_integers<uint16_t>(record, elements, component, row);
    case AttributeRecord::AttributeInt: return convert_integers<uint32_t>(record, elements, component, row);
    default: return convert_integers<uint32_t>(record, elements, 0, row, 10 * component, component == 3 ? 2 : 10);
    }
}

class VertexFetcher {
public:
    VertexFetcher(runtime::Memory& memory, const DrawCall& call, std::span<const InputVertex> vertices, qpu::Vpm& vpm)
        : memory_(memory), call_(call), vertices_(vertices), vpm_(vpm) {}

    template <typename Word>
    void add_row(Word word) {
        qpu::Lanes& row = next_row();
        std::transform(vertices_.begin(), vertices_.end(), row.begin(), word);
    }

    void add_attribute(unsigned number, const VertexAttribute& attribute, unsigned values) {
        const AttributeRecord& record = attribute.record;
        const unsigned stored = std::min(values, record.vec_size == 0 ? 4 : record.vec_size);
        std::array<const uint8_t*, qpu::lane_count> elements;
        find_elements(number, record, bytes_of_components(record, stored), elements.data());
        for (unsigned component = 0; component < stored; ++component)
            convert_component(record, {elements.data(), vertices_.size()}, component, next_row());
        for (unsigned component = stored; component < values; ++component)
            next_row().fill(attribute.defaults[component]);
    }

private:
    qpu::Lanes& next_row() {
        qpu::Value& row = vpm_.rows[rows_filled_++];
        row.undefined &= ~qpu::first_lanes(vertices_.size());
        return row.lanes;
    }

    // The address wraps at 32 bits. Drivers rely on that: an array may start before its buffer.
    void find_elements(unsigned number, const AttributeRecord& record, uint32_t bytes, const uint8_t** elements) const {
        const runtime::Region* buffer = nullptr;
        for (const InputVertex& vertex : vertices_) {
            const uint32_t index = record.instance_divisor == 0
                                       ? vertex.index
                                       : call_.base_instance + vertex.instance / record.instance_divisor;
            const uint32_t address = record.address + std::min(index, record.maximum_index) * record.stride;
            if (buffer == nullptr || !buffer->contains(address, bytes))
                buffer = &find_buffer(number, index, address, bytes);
            *elements++ = buffer->at(address, bytes).data();
        }
    }

    const runtime::Region& find_buffer(unsigned number, uint32_t index, uint32_t address, uint32_t bytes) const {
        try {
            return memory_.readable(address, bytes);
        } catch (const Error& error) {
            fail(error.kind(), "element {} of attribute {}: {}", index, number, error.what());
        }
    }

    runtime::Memory& memory_;
    const DrawCall& call_;
    std::span<const InputVertex> vertices_;
    qpu::Vpm& vpm_;
    uint32_t rows_filled_ = 0;
};

} // namespace

void fetch_vertices(runtime::Memory& memory, const Draw& draw, const ShaderPass& pass,
                    std::span<const InputVertex> vertices, qpu::Vpm& vpm) {
    VertexFetcher fetcher(memory, draw.call, vertices, vpm);
    if (pass.reads_instance_id)
        fetcher.add_row([](const InputVertex& vertex) { return vertex.instance; });
    if (pass.reads_base_instance)
        fetcher.add_row([&](const InputVertex&) { return draw.call.base_instance; });
    if (pass.reads_vertex_id)
        fetcher.add_row([](const InputVertex& vertex) { return vertex.index; });
    const std::vector<VertexAttribute>& attributes = draw.pipeline->attributes;
    for (unsigned number = 0; number < attributes.size(); ++number)
        if (const unsigned values = pass.values_read(attributes[number]))
            fetcher.add_attribute(number, attributes[number], values);
}

} // namespace tepui::v3d_device
