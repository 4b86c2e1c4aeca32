// A tile's list has one entry for each batch that touches it, not for each primitive. So the lists stay small, and
// what takes memory is the batches' geometry. Once that passes a budget, later batches keep only their place in their
// draw, and each tile that needs one shades it again, as the hardware always does.
#include "broadcom/device/binning/bins.h"

#include <algorithm>

#include "broadcom/device/binning/batch.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

// On a board, too, the kernel runs out of memory for the binner in the end.
constexpr size_t max_bin_bytes = size_t{2} << 30;

// Shading it again must give the same, and must need no scratch memory, which the fragment shaders are using by then.
bool is_repeatable(const Draw& draw) {
    return !draw.captures && !draw.pipeline->writes_memory && !draw.pipeline->spills;
}

} // namespace

// The tile is halved, in height first, until the tile buffer can hold all that each of its pixels needs.
std::array<uint32_t, 2> implied_tile_size(uint32_t render_targets, cle::InternalBpp largest_bpp, bool multisampled,
                                          bool double_buffered) {
    if (multisampled && double_buffered)
        fail(ErrorKind::Fault, "a multisampled frame cannot be double-buffered");
    if (render_targets > qpu::v3d42.color_targets)
        fail(ErrorKind::Fault, "the chip has {} render targets, not {}", qpu::v3d42.color_targets, render_targets);
    const unsigned halvings =
        std::bit_width(render_targets - 1) + unsigned(largest_bpp) + 2 * multisampled + double_buffered;
    return {64U >> halvings / 2, 64U >> (halvings + 1) / 2};
}

Bins::Bins() = default;
Bins::~Bins() = default;

void Bins::clear() {
    grid_ = {};
    draws_.clear();
    batches_.clear();
    lists_.clear();
    bytes_ = 0;
}

void Bins::start(Gpu& gpu, const TileGrid& grid) {
    gpu_ = &gpu;
    grid_ = grid;
    lists_.resize(size_t{grid.layers} * grid.rows * grid.columns);
}

void Bins::add(std::unique_ptr<Batch> batch) {
    const std::vector<TileBox>& boxes = batch->geometry.boxes;
    if (boxes.empty())
        return;
    const auto number = uint32_t(batches_.size());
    const uint32_t group_size = std::bit_ceil(divide_up(boxes.size(), 64));
    const auto add_to_list = [&](std::vector<Entry>& list, uint32_t primitive) {
        if (list.empty() || list.back().batch != number) {
            list.push_back({number, group_size, 0});
            bytes_ += sizeof(Entry);
        }
        list.back().groups |= uint64_t{1} << (primitive >> std::countr_zero(group_size));
    };
    for (uint32_t primitive = 0; primitive < boxes.size(); ++primitive) {
        const TileBox& box = boxes[primitive];
        for (uint32_t row = box.first_row; row <= box.last_row; ++row)
            for (uint32_t column = box.first_column; column <= box.last_column; ++column)
                add_to_list(lists_[(box.layer * grid_.rows + row) * grid_.columns + column], primitive);
    }
    if (bytes_ > geometry_budget && is_repeatable(*batch->draw))
        batch->geometry = {};
    if (DrawState& state = batch->draw->state; draws_.empty() || draws_.back() != &state) {
        state.index = draws_.size();
        draws_.push_back(&state);
        bytes_ += sizeof(Draw);
    }
    bytes_ += sizeof(Batch) + batch->geometry.bytes();
    if (bytes_ > max_bin_bytes)
        fail(ErrorKind::Fault, "the binner is out of memory: the frame needs over {} MiB", max_bin_bytes >> 20);
    batches_.push_back(std::move(batch));
}

uint32_t Bins::tile_at(uint32_t list_address) const {
    const uint32_t offset = list_address - grid_.first_list;
    if (lists_.empty() || offset % grid_.list_bytes != 0 || offset / grid_.list_bytes >= lists_.size())
        fail(ErrorKind::Fault, "the binner has written no tile list at 0x{:08x}", list_address);
    return offset / grid_.list_bytes;
}

bool Bins::is_empty(uint32_t list_address) const {
    return lists_[tile_at(list_address)].empty();
}

void Bins::read(uint32_t list_address, runtime::Counters& counters,
                const std::function<void(const TileRun&)>& visit) const {
    const uint32_t tile = tile_at(list_address);
    const uint32_t column = tile % grid_.columns, row = tile / grid_.columns % grid_.rows;
    const uint32_t layer = tile / grid_.columns / grid_.rows;
    std::vector<ScreenPrimitive> touching;
    for (const Entry& entry : lists_[tile]) {
        const Batch& batch = *batches_[entry.batch];
        const bool was_dropped = batch.geometry.primitives.empty();
        const BatchResult again = was_dropped ? run_batch({*gpu_, counters, 0}, grid_, batch) : BatchResult{};
        const BatchGeometry& geometry = was_dropped ? again.geometry : batch.geometry;
        touching.clear();
        for_each_bit(entry.groups, [&](size_t group) {
            const size_t end = std::min((group + 1) * entry.group_size, geometry.boxes.size());
            for (size_t i = group * entry.group_size; i < end; ++i)
                if (geometry.boxes[i].contains(layer, column, row))
                    touching.push_back(geometry.primitives[i]);
        });
        visit({batch.draw->state, geometry.vertices, touching});
    }
}

} // namespace tepui::v3d_device
