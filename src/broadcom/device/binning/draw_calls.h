// The six packets that draw, brought to one form, and the two that set up the next of them.
#pragma once

#include <functional>

#include "broadcom/device/binning/draw.h"
#include "broadcom/device/packets/control_list.h"

namespace tepui::v3d_device {

class DrawCallReader {
public:
    using Sink = std::function<void(const cle::Packet&, const DrawCall&)>;

    // `sink` gets each call that has any vertices.
    DrawCallReader(runtime::Memory& memory, Sink sink) : memory_(memory), sink_(std::move(sink)) {}

    // Says whether the packet was one of those eight.
    bool read(const cle::Packet& packet);

private:
    template <typename DrawPacket>
    DrawCall indexed_call(const DrawPacket& draw, uint32_t count, uint64_t first_index_byte) const;
    void read_indirect_arrays(const cle::Packet& packet);
    void read_indirect_indexed(const cle::Packet& packet);
    void issue(const cle::Packet& packet, DrawCall call, uint32_t instances);

    runtime::Memory& memory_;
    Sink sink_;
    cle::IndexBufferSetup index_buffer_;
    // For the next draw only.
    cle::BaseVertexBaseInstance bases_;
    uint64_t work_ = 0;
};

} // namespace tepui::v3d_device
