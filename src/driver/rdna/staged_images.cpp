#include "driver/rdna/staged_images.h"

#include <algorithm>
#include <cstring>

#include "util/bits.h"

namespace tepui::driver {
namespace {

// A multisampled image cannot be linear. This is SW_64KB_Z_X.
constexpr uint8_t multisampled_swizzle_mode = 24;
constexpr unsigned z_block_bits = 16;

// The order within a block of that mode depends on how a board's memory is wired, and no descriptor or shader can tell
// it. Without Mesa's address library to give a real board's, this takes the plainest: samples, then x and y in turn.
class PlainZOrder final : public rdna::Tiler {
public:
    PlainZOrder() {
        for (unsigned element_bits = 0; element_bits < tables_.size(); ++element_bits)
            for (unsigned sample_bits = 0; sample_bits < tables_[0].size(); ++sample_bits) {
                rdna::SwizzleTables& tables = tables_[element_bits][sample_bits];
                tables.fill({0});
                for (unsigned bit = element_bits; bit < z_block_bits; ++bit) {
                    const unsigned position = bit - element_bits;
                    std::vector<uint32_t>& table = tables[position < sample_bits ? 3 : (position - sample_bits) % 2];
                    for (size_t i = 0, known = table.size(); i < known; ++i)
                        table.push_back(table[i] | 1 << bit);
                }
            }
    }

    rdna::ImageLayout lay_out(const rdna::ImageShape& shape) const override {
        rdna::ImageLayout layout;
        layout.swizzle = &tables_.at(std::bit_width(shape.element_bytes - 1U)).at(std::countr_zero(shape.samples));
        const uint32_t width = (*layout.swizzle)[0].size(), height = (*layout.swizzle)[1].size();
        layout.block_bytes = 1 << z_block_bits;
        layout.block_shifts = {uint8_t(std::countr_zero(width)), uint8_t(std::countr_zero(height)), 0};
        layout.levels[0].row_bytes = divide_up(shape.width, width) * layout.block_bytes;
        layout.slice_bytes = divide_up(shape.height, height) * layout.levels[0].row_bytes;
        return layout;
    }

private:
    std::array<std::array<rdna::SwizzleTables, 5>, 5> tables_;
};

uint8_t swizzle_mode_of(const runtime::Texture& texture) {
    return texture.samples > 1 ? multisampled_swizzle_mode : rdna::linear_swizzle_mode;
}

const runtime::Attachment* attachment_at(const Launch& launch, unsigned target) {
    const bool is_attached =
        launch.draw != nullptr && target < runtime::max_color_targets && launch.draw->colors[target];
    return is_attached ? &launch.draw->colors[target]->attachment : nullptr;
}

} // namespace

rdna::ImageSupport StagedImages::support() {
    static const PlainZOrder tiler;
    return {&tiler};
}

// Views of some of an image's layers share its copy, so that they see each other's stores.
bool StagedImages::Copy::holds(const runtime::Texture& view) const {
    const uint64_t start = view.address - original.address;
    return view.format.bytes() == original.format.bytes() && view.size == original.size &&
           view.levels == original.levels && view.samples == original.samples && start < original.total_bytes() &&
           start % original.layer_bytes() == 0 && start + view.total_bytes() <= original.total_bytes();
}

template <typename Visit>
void StagedImages::Copy::for_each_run(Visit visit) const {
    uint64_t packed = 0;
    for (uint32_t layer = 0; layer < original.layers; ++layer)
        for (unsigned level = 0; level < original.levels; ++level) {
            const auto [width, height, depth] = original.level_blocks(level);
            const uint32_t runs = original.samples > 1 ? width * original.samples : 1;
            const uint32_t bytes = original.format.bytes() * width * original.samples / runs;
            for (uint32_t row = 0; row < height * depth; ++row)
                for (uint32_t run = 0; run < runs; ++run, packed += bytes)
                    visit(packed,
                          layout.offset(level, run / original.samples, row % height, layer + row / height,
                                        run % original.samples),
                          bytes);
        }
}

void StagedImages::add(runtime::Memory& memory, const runtime::Texture& texture, bool is_storage) {
    auto copy = std::ranges::find_if(copies_, [&](const Copy& other) { return other.holds(texture); });
    if (copy == copies_.end()) {
        const std::array<uint32_t, 3> blocks = texture.level_blocks(0);
        const rdna::ImageShape shape{swizzle_mode_of(texture),
                                     texture.dimension == runtime::Dimension::D3,
                                     uint8_t(texture.format.bytes()),
                                     texture.samples,
                                     texture.levels,
                                     blocks[0],
                                     blocks[1]};
        copy = copies_.insert(copies_.end(), {texture, rdna::lay_out_image(0, shape, support())});
        // A tiled image starts at a multiple of its block.
        const uint64_t alignment = texture.samples > 1 ? copy->layout.block_bytes : 1;
        copy->region = {
            memory, memory.allocate("the copy of an image",
                                    uint64_t{copy->layout.slice_bytes} * texture.layers * blocks[2] + alignment - 1)};
        copy->layout.address = (copy->region->address() + alignment - 1) / alignment * alignment;
        const uint8_t* from = memory.view(texture.address, texture.total_bytes()).data();
        uint8_t* to = copy->region->at(copy->layout.address, 0).data();
        copy->for_each_run(
            [&](uint64_t packed, uint32_t staged, uint32_t bytes) { std::memcpy(to + staged, from + packed, bytes); });
    }
    if (is_storage && copy->before.empty()) {
        const std::span<const uint8_t> bytes = memory.view(copy->original.address, copy->original.total_bytes());
        copy->before.assign(bytes.begin(), bytes.end());
    }
}

void StagedImages::copy_in(const Launch& launch) {
    copies_.clear();
    std::vector<std::pair<const runtime::Texture*, bool>> bound;
    for (const StageState& stage : launch.stages)
        for (size_t row = 0; row < stage.resources.size(); ++row) {
            const Resource& resource = stage.interface->resources[row];
            for (const Descriptor& descriptor : stage.resources[row])
                if (resource.dim != ImageDim::Buffer && descriptor.texture.dimension != runtime::Dimension::Buffer &&
                    launch.memory.find(descriptor.texture.address, descriptor.texture.total_bytes()) != nullptr)
                    bound.emplace_back(&descriptor.texture, resource.kind == ResourceKind::StorageImage);
        }
    if (const Interface* fragment = launch.stage(Stage::Fragment).interface)
        for_each_bit(fragment->fragment.fetched_targets, [&](unsigned target) {
            if (const runtime::Attachment* attachment = attachment_at(launch, target))
                bound.emplace_back(&attachment->texture, false);
        });
    std::ranges::stable_sort(bound, std::greater{}, [](const auto& entry) { return entry.first->layers; });
    for (const auto& [texture, is_storage] : bound)
        add(launch.memory, *texture, is_storage);
}

// An image that is not in memory has no copy. It keeps its address, so that using it is a fault.
rdna::ImageDescriptor StagedImages::descriptor_of(runtime::Texture texture) const {
    const auto copy = std::ranges::find_if(copies_, [&](const Copy& other) { return other.holds(texture); });
    if (copy != copies_.end() && texture.dimension != runtime::Dimension::Buffer)
        texture.address = copy->layout.address + (texture.address - copy->original.address) /
                                                     copy->original.layer_bytes() * copy->layout.slice_bytes;
    return rdna::pack_descriptor(texture, swizzle_mode_of(texture), generation_);
}

rdna::ImageDescriptor StagedImages::descriptor_of_target(const Launch& launch, unsigned target) const {
    const runtime::Attachment* const attachment = attachment_at(launch, target);
    if (attachment == nullptr)
        return {};
    runtime::Texture view = attachment->texture;
    if (view.dimension == runtime::Dimension::D3)
        fail(ErrorKind::Unsupported, "framebuffer fetch from a slice of a 3D image is not supported");
    view.address += attachment->first_layer * view.layer_bytes();
    view.dimension = runtime::Dimension::D2;
    view.is_array = true;
    view.layers = attachment->layers;
    view.base_level = view.max_level = attachment->level;
    return descriptor_of(view);
}

void StagedImages::refresh(const Launch& launch, unsigned target, const Fragments& fragments) {
    const runtime::Attachment* const attachment = attachment_at(launch, target);
    if (attachment == nullptr)
        return;
    runtime::Texture texture = attachment->texture;
    texture.base_level = texture.max_level = attachment->level;
    const Copy& copy = *std::ranges::find_if(copies_, [&](const Copy& other) { return other.holds(texture); });
    const uint32_t layer = attachment->first_layer + std::min(fragments.primitive().layer, attachment->layers - 1);
    const uint32_t slice = layer + (texture.address - copy.original.address) / texture.layer_bytes();
    for (unsigned i = 0; i < fragments.lanes() * texture.samples; ++i) {
        const uint32_t x = fragments.x(i / texture.samples), y = fragments.y(i / texture.samples);
        const uint32_t sample = i % texture.samples, bytes = texture.format.bytes();
        const runtime::TexelIndex index{
            .coord = {int32_t(x), int32_t(y), 0}, .layer = int32_t(layer), .sample = int32_t(sample)};
        if (const std::optional<uint64_t> address = runtime::address_to_write(texture, index)) {
            const uint64_t staged = copy.layout.address + copy.layout.offset(attachment->level, x, y, slice, sample);
            launch.memory.read(*address, copy.region->at(staged, bytes).data(), bytes);
        }
    }
}

// Only changed bytes go back, because the launch may have written the others through a buffer or another view.
void StagedImages::copy_out(runtime::Memory& memory) {
    for (const Copy& copy : copies_) {
        if (copy.before.empty())
            continue;
        uint8_t* to = memory.writable_view(copy.original.address, copy.before.size()).data();
        const uint8_t* from = copy.region->at(copy.layout.address, 0).data();
        copy.for_each_run([&](uint64_t packed, uint32_t staged, uint32_t bytes) {
            for (uint32_t i = 0; i < bytes; ++i)
                if (from[staged + i] != copy.before[packed + i])
                    to[packed + i] = from[staged + i];
        });
    }
    copies_.clear();
}

} // namespace tepui::driver
