// The transform feedback unit, which copies rows of the binning shaders' output to buffers, and the primitive counters.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "broadcom/device/binning/batch.h"
#include "broadcom/device/packets/control_list.h"

namespace tepui::v3d_device {

class TransformFeedback {
public:
    explicit TransformFeedback(runtime::Memory& memory) : memory_(memory) {}

    // For the packets, in the list's order.
    void set_specs(const cle::Packet& packet);
    void set_buffer(const cle::TransformFeedbackBuffer& buffer);
    void attach_to(Draw& draw);
    void flush() { needs_flush_ = false; }
    void store_counts(const cle::PrimitiveCountsFeedback& request);
    void check_finished() const;

    // For every batch, in the order of the draws.
    void add(const Draw& draw, const BatchResult& result);

private:
    struct Buffer {
        uint32_t address = 0, words_left = 0;
    };
    static constexpr unsigned buffer_count = 4;

    uint32_t& count(cle::PrimitiveCounters counter, unsigned offset = 0) { return counts_[unsigned(counter) + offset]; }
    void write_vertex(const Draw& draw, const uint32_t* rows);

    runtime::Memory& memory_;
    bool enabled_ = false, needs_flush_ = false;
    std::vector<cle::TransformFeedbackOutputDataSpec> specs_;
    std::array<Buffer, buffer_count> buffers_;
    // As they are stored. Each binning list starts them at zero.
    std::array<uint32_t, 8> counts_{};
};

} // namespace tepui::v3d_device
