// A control list has no conditions, so one that takes the same branch twice in one call would go round for ever. That
// is found at once, before the loop's draws have cost anything more. A count of packets bounds what is left: sub-lists
// that call each other millions of times.
#include "broadcom/device/packets/control_list.h"

#include <array>
#include <set>
#include <vector>

#include "util/error.h"

namespace tepui::v3d_device::cle {
namespace {

constexpr uint64_t max_list_packets = 100'000'000;
// The drivers call one level deep.
constexpr size_t max_sub_list_depth = 2;

// The packets that have each code.
using PacketsByCode = std::array<std::vector<PacketKind>, 256>;

PacketsByCode index_packets(Version version) {
    PacketsByCode index;
    for (size_t kind = 0; kind < packet_descriptions().size(); ++kind)
        if (const Description& description = *packet_descriptions()[kind]; description.layout(version).exists)
            index[description.code].push_back(PacketKind(kind));
    return index;
}

class ListWalker {
public:
    ListWalker(Version version, runtime::Memory& memory, ListKind kind, const ControlList& list)
        : version_(version), memory_(memory), kind_(kind), list_(list), next_(list.start), calls_(1) {}

    void run(const std::function<void(const Packet&)>& visit) {
        for (uint64_t count = 0; !calls_.empty() && (calls_.size() > 1 || next_ != list_.end); ++count) {
            const uint32_t address = next_;
            description_ = nullptr;
            try {
                if (count == max_list_packets)
                    fail(ErrorKind::Fault, "the list has not ended after {} packets", count);
                if (const Packet packet = fetch(); !follow(packet))
                    visit(packet);
            } catch (const Error& error) {
                fail(error.kind(), "{} list: {} at 0x{:08x}: {}", list_name(),
                     description_ ? fmt::format("\"{}\"", description_->title) : "the packet", address, error.what());
            }
        }
    }

private:
    struct Call {
        uint32_t return_address = 0;
        std::set<uint32_t> branches_taken;
    };

    const char* list_name() const { return kind_ == ListKind::Binning ? "binning" : "rendering"; }

    std::span<const uint8_t> bytes_at(uint32_t address, size_t size) const {
        const runtime::Region& region = memory_.readable(address, size);
        return region.bytes().subspan(address - region.address(), size);
    }

    PacketKind identify() const {
        // Never freed, because a program may still flush its GL context while it exits.
        static const auto* const packets = new PacketsByCode[]{index_packets(42), index_packets(71)};
        const uint8_t code = bytes_at(next_, 1)[0];
        const std::vector<PacketKind>& kinds = packets[version_ == 71][code];
        if (kinds.empty())
            fail(ErrorKind::Fault, "no packet has the code {}", code);
        if (kinds.size() == 1)
            return kinds[0];
        const uint8_t first_byte = bytes_at(next_, 2)[1];
        for (const PacketKind kind : kinds)
            if (const Layout& layout = packet_descriptions()[unsigned(kind)]->layout(version_);
                (first_byte & layout.id_mask) == layout.id)
                return kind;
        fail(ErrorKind::Fault, "no packet has the code {} and the sub-id {}", code, first_byte & 0xf);
    }

    Packet fetch() {
        Packet packet{identify(), version_, next_};
        description_ = packet_descriptions()[unsigned(packet.kind)];
        if (!(kind_ == ListKind::Binning ? description_->in_binning_lists : description_->in_rendering_lists))
            fail(ErrorKind::Fault, "the packet does not belong in a {} list", list_name());
        uint32_t size = 1 + description_->layout(version_).bytes;
        packet.body = bytes_at(next_, size).subspan(1);
        if (packet.kind == PacketKind::TransformFeedbackSpecs) {
            size += packet.as<TransformFeedbackSpecs>().number_of_16_bit_output_data_specs_following *
                    size_of<TransformFeedbackOutputDataSpec>(version_);
            packet.body = bytes_at(next_, size).subspan(1);
        }
        if (calls_.size() == 1 && list_.end - next_ < size)
            fail(ErrorKind::Fault, "the list ends inside the packet, at 0x{:08x}", list_.end);
        next_ += size;
        return packet;
    }

    // Says whether the packet was one that only steers the list.
    bool follow(const Packet& packet) {
        switch (packet.kind) {
        case PacketKind::Nop: return true;
        case PacketKind::Branch:
            if (!calls_.back().branches_taken.insert(packet.address).second)
                fail(ErrorKind::Fault, "the list never ends: it has taken this branch before");
            next_ = packet.as<Branch>().address;
            return true;
        case PacketKind::BranchToSubList:
            if (calls_.size() > max_sub_list_depth)
                fail(ErrorKind::Fault, "sub-lists are nested more than {} deep", max_sub_list_depth);
            calls_.push_back({next_});
            next_ = packet.as<BranchToSubList>().address;
            return true;
        case PacketKind::ReturnFromSubList:
            next_ = calls_.back().return_address;
            calls_.pop_back();
            return true;
        default: return false;
        }
    }

    Version version_;
    runtime::Memory& memory_;
    ListKind kind_;
    ControlList list_;
    uint32_t next_;
    // The list itself, then the sub-lists that it is in.
    std::vector<Call> calls_;
    // Of the packet at hand, once that is known.
    const Description* description_ = nullptr;
};

} // namespace

void Packet::reject() const {
    fail(ErrorKind::Fault, "the simulated GPU does not run this packet here");
}

void Packet::check_is(const Description& description) const {
    TEPUI_CHECK(packet_descriptions()[unsigned(kind)] == &description);
}

void walk(Version version, runtime::Memory& memory, ListKind kind, const ControlList& list,
          const std::function<void(const Packet&)>& visit) {
    ListWalker(version, memory, kind, list).run(visit);
}

} // namespace tepui::v3d_device::cle
