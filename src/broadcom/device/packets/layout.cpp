// Decodes and encodes a packet or record field by field, as its layout says.
#include "broadcom/device/packets/layout.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "util/bits.h"
#include "util/error.h"

namespace tepui::v3d_device::cle {
namespace {

// A field is reached with one 64-bit access, which may run past the record's end.
using PaddedRecord = std::array<uint8_t, max_record_bytes + sizeof(uint64_t)>;

template <typename T>
T load_unaligned(const uint8_t* from) {
    T value;
    std::memcpy(&value, from, sizeof(T));
    return value;
}

template <typename T>
void store_unaligned(uint8_t* to, T value) {
    std::memcpy(to, &value, sizeof(T));
}

const Layout& existing_layout(const Description& description, Version version) {
    const Layout& layout = description.layout(version);
    if (!layout.exists)
        fail(ErrorKind::Fault, "this version of V3D has no \"{}\"", description.title);
    return layout;
}

void set_member(const Field& field, uint64_t bits, uint8_t* member) {
    const auto scaled = [&](int64_t number) { return float(number) / float(1U << field.low_bits); };
    switch (field.type) {
    case FieldType::Byte: return store_unaligned(member, uint8_t(bits));
    case FieldType::Word: return store_unaligned(member, uint32_t(bits + field.minus_one));
    case FieldType::Long: return store_unaligned(member, bits);
    case FieldType::Signed: return store_unaligned(member, int32_t(sign_extend(bits, field.bits)));
    case FieldType::Address:
    case FieldType::Float:
        return store_unaligned(member, uint32_t(bits << (32 - field.bits) & ~low_mask(field.low_bits)));
    case FieldType::Fixed: return store_unaligned(member, scaled(int64_t(bits)));
    case FieldType::SignedFixed: return store_unaligned(member, scaled(sign_extend(bits, field.bits)));
    }
}

uint64_t bits_of_member(const Field& field, const uint8_t* member) {
    switch (field.type) {
    case FieldType::Byte: return *member;
    case FieldType::Word:
    case FieldType::Signed: return load_unaligned<uint32_t>(member) - field.minus_one;
    case FieldType::Long: return load_unaligned<uint64_t>(member);
    case FieldType::Address:
    case FieldType::Float: return load_unaligned<uint32_t>(member) >> (32 - field.bits);
    case FieldType::Fixed:
    case FieldType::SignedFixed: break;
    }
    return std::llround(std::ldexp(load_unaligned<float>(member), field.low_bits));
}

} // namespace

void decode_fields(const Description& description, Version version, const uint8_t* bytes, void* record) {
    const Layout& layout = existing_layout(description, version);
    PaddedRecord padded{};
    for (unsigned i = 0; i < layout.bytes; ++i) {
        padded[i] = bytes[i];
        if (const unsigned stray = bytes[i] & layout.unused_bits[i])
            fail(ErrorKind::Fault, "bit {} of \"{}\" is set, but belongs to no known field",
                 8 * i + std::countr_zero(stray), description.title);
    }
    for (const Field& field : layout.fields) {
        const uint64_t bits =
            load_unaligned<uint64_t>(&padded[field.start / 8]) >> field.start % 8 & low_mask(field.bits);
        if (field.legal_values != 0 && (bits >= 64 || (field.legal_values >> bits & 1) == 0))
            fail(ErrorKind::Fault, "the field \"{}\" of \"{}\" has the unknown value {}", field.title,
                 description.title, bits);
        set_member(field, bits, static_cast<uint8_t*>(record) + field.member_offset);
    }
}

void encode_fields(const Description& description, Version version, const void* record, uint8_t* bytes) {
    const Layout& layout = existing_layout(description, version);
    PaddedRecord padded{layout.id};
    for (const Field& field : layout.fields) {
        const uint64_t bits =
            bits_of_member(field, static_cast<const uint8_t*>(record) + field.member_offset) & low_mask(field.bits);
        uint8_t* place = &padded[field.start / 8];
        store_unaligned(place, load_unaligned<uint64_t>(place) | bits << field.start % 8);
    }
    std::copy_n(padded.begin(), layout.bytes, bytes);
}

} // namespace tepui::v3d_device::cle
