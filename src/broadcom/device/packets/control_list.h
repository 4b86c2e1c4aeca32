// Walks a binning or rendering control list as the control list executor does: it follows branches and sub-lists, and
// hands every other packet to its caller.
#pragma once

#include <cstdint>
#include <functional>

#include "broadcom/device/gpu.h"
#include "broadcom/device/packets/packets.h"

namespace tepui::v3d_device::cle {

struct Packet {
    PacketKind kind{};
    Version version{};
    uint32_t address = 0;
    // What follows the code. For Transform Feedback Specs, that includes the specs.
    std::span<const uint8_t> body;

    const char* title() const { return packet_descriptions()[unsigned(kind)]->title; }

    template <typename Record>
    Record as() const {
        check_is(Record::description);
        return decode<Record>(version, body.data());
    }
    // Throws the fault for a packet that the caller has no case for.
    [[noreturn]] void reject() const;

private:
    void check_is(const Description& description) const;
};

enum class ListKind : uint8_t { Binning, Rendering };

// Calls `visit` for each packet except NOP, Branch, Branch to Sub-list and Return from sub-list. It is a fault if a
// packet is unknown, belongs to the other kind of list or lies outside memory, or if the list would never end.
// The list ends when it gets to its end address, or returns without having been called, as a generic tile list does.
// An Error that `visit` throws comes out with the packet's name and address before its message.
void walk(Version version, runtime::Memory& memory, ListKind kind, const ControlList& list,
          const std::function<void(const Packet&)>& visit);

// Decodes the record that stands at `address`.
template <typename Record>
Record load(Version version, runtime::Memory& memory, uint32_t address) {
    uint8_t bytes[max_record_bytes];
    memory.read(address, bytes, size_of<Record>(version));
    return decode<Record>(version, bytes);
}

} // namespace tepui::v3d_device::cle
