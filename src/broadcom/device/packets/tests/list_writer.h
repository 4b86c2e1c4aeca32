// Writes control lists and records into simulated memory, as a driver would.
#pragma once

#include <vector>

#include "broadcom/device/packets/control_list.h"

namespace tepui::v3d_device::cle {

class ListWriter {
public:
    ListWriter(Version version, runtime::Memory& memory, uint32_t bytes = 4096)
        : version_(version), memory_(memory), start_(uint32_t(memory.allocate("a list", bytes).address())),
          end_(start_) {}

    uint32_t start() const { return start_; }
    uint32_t end() const { return end_; }
    ControlList list() const { return {start_, end_}; }

    ListWriter& add_bytes(const std::vector<uint8_t>& bytes) {
        if (!bytes.empty())
            memory_.write(end_, bytes.data(), bytes.size());
        end_ += bytes.size();
        return *this;
    }

    // A packet with its code, or a record.
    template <typename Record>
    ListWriter& add(const Record& record) {
        if (Record::description.code >= 0)
            add_bytes({uint8_t(Record::description.code)});
        std::vector<uint8_t> bytes(size_of<Record>(version_));
        encode(version_, record, bytes.data());
        return add_bytes(bytes);
    }

private:
    Version version_;
    runtime::Memory& memory_;
    uint32_t start_, end_;
};

} // namespace tepui::v3d_device::cle
