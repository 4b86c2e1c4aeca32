// How packets and records lie in memory, and their decoding into the structs of packets.h, which is generated from
// Mesa's v3d_packet.xml. The layouts are tables, so one small function decodes everything for both versions.
// The namespace is named after the hardware that reads them, the control list executor.
#pragma once

#include <cstdint>
#include <span>

namespace tepui::v3d_device::cle {

// 42 or 71, as in Model::version.
using Version = uint8_t;

inline constexpr unsigned max_record_bytes = 36;

enum class FieldType : uint8_t {
    Byte, // a flag or an enum
    Word,
    Long,
    Signed,
    Address, // the field holds its top bits
    Float, // likewise
    Fixed,
    SignedFixed,
};

struct Field {
    const char* title;
    FieldType type;
    uint16_t start;
    uint8_t bits;
    // Of a fixed-point number, the bits after the point. Of an address, the low bits that other fields take.
    uint8_t low_bits;
    bool minus_one;
    uint16_t member_offset;
    // A bit for each value that the field may hold, or 0 if it may hold any.
    uint64_t legal_values;
};

// One version's form of a packet, without its code, or of a record.
struct Layout {
    bool exists = false;
    uint8_t bytes = 0;
    // Packets that share a code are told apart by these bits of their first byte.
    uint8_t id_mask = 0, id = 0;
    std::span<const Field> fields;
    uint8_t unused_bits[max_record_bytes] = {};
};

struct Description {
    const char* title;
    int16_t code; // -1 for a record
    bool in_binning_lists, in_rendering_lists;
    Layout layouts[2];

    const Layout& layout(Version version) const { return layouts[version == 71]; }
};

// In the order of PacketKind.
std::span<const Description* const> packet_descriptions();

void decode_fields(const Description& description, Version version, const uint8_t* bytes, void* record);
void encode_fields(const Description& description, Version version, const void* record, uint8_t* bytes);

template <typename Record>
unsigned size_of(Version version) {
    return Record::description.layout(version).bytes;
}

// Reads size_of<Record>() bytes. A value that its field does not list, or a set bit that no field covers, is a fault.
template <typename Record>
Record decode(Version version, const uint8_t* bytes) {
    Record record;
    decode_fields(Record::description, version, bytes, &record);
    return record;
}

// Writes size_of<Record>() bytes.
template <typename Record>
void encode(Version version, const Record& record, uint8_t* bytes) {
    encode_fields(Record::description, version, &record, bytes);
}

} // namespace tepui::v3d_device::cle
