// The packets that start draws and dispatches, and the state that only they use.
#include <algorithm>

#include "amd/device/commands/queue.h"
#include "amd/device/compute/dispatch.h"
#include "amd/device/draw/draw_engine.h"
#include "amd/device/registers/fields.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::amd_device {
namespace {

// Whether a draw's initiator has its indices read from memory.
bool is_indexed(uint32_t initiator) {
    const uint32_t source = std::bit_cast<reg::VGT_DRAW_INITIATOR>(initiator).source_select;
    if (source != reg::VGT_DI_SOURCE_SELECT::DI_SRC_SEL_DMA &&
        source != reg::VGT_DI_SOURCE_SELECT::DI_SRC_SEL_AUTO_INDEX)
        fail(ErrorKind::Unsupported, "source {} of indices is not simulated", source);
    return source == reg::VGT_DI_SOURCE_SELECT::DI_SRC_SEL_DMA;
}

void check_source(uint32_t initiator, bool indexed) {
    if (is_indexed(initiator) != indexed)
        fail(ErrorKind::Fault, "its initiator names the wrong source of indices");
}

// A packet names a user SGPR by its register, or by 0 if the shader has no use for the value.
void set_draw_parameter(Registers& registers, uint32_t field, uint32_t value) {
    if (const uint32_t offset = get_field(field, 0, 16); offset != 0)
        registers.write(shader_space + offset, value);
}

void run_launch(const Gpu& gpu, const Registers& registers, const DrawCall* call, const std::function<void()>& launch) {
    if (gpu.around_launch)
        gpu.around_launch(registers, call, launch);
    else
        launch();
}

} // namespace

void Queue::set_base(Packet packet) {
    constexpr uint32_t of_indirect_arguments = 1;
    if (packet[0] != of_indirect_arguments)
        fail(ErrorKind::Unsupported, "base {} is not simulated", packet[0]);
    arguments_base_ = packet.address_at(1);
}

void Queue::index_base(Packet packet) {
    index_base_ = packet.address_at(0);
}

void Queue::index_buffer_size(Packet packet) {
    buffer_indices_ = packet[0];
}

void Queue::index_type(Packet packet) {
    registers_.write(reg::VGT_INDEX_TYPE::address, packet[0]);
}

void Queue::num_instances(Packet packet) {
    instances_ = std::max(packet[0], 1U);
}

DrawCall Queue::indexed_call(uint32_t first_index, uint32_t count, uint32_t buffer_indices) const {
    constexpr uint64_t index_bytes[] = {2, 4, 1};
    const uint32_t type = registers_.get<reg::VGT_INDEX_TYPE>().index_type;
    if (type >= std::size(index_bytes))
        fail(ErrorKind::Fault, "index type {} is unknown", type);
    return {count, instances_, true, index_base_ + first_index * index_bytes[type],
            buffer_indices - std::min(buffer_indices, first_index)};
}

void Queue::draw(const DrawCall& call) {
    if (call.count == 0 || call.instances == 0)
        return;
    // Packets see the counters of RDNA3's streamout as registers.
    constexpr uint32_t first_counter = reg::rdna3::GDS_STRMOUT_DWORDS_WRITTEN_0::address;
    const std::span counters = std::span(gpu_.streamout.counters).first(registers_.are_rdna3() ? 8 : 0);
    run_launch(gpu_, registers_, &call, [&] {
        std::ranges::copy(registers_.words(first_counter, counters.size()), counters.begin());
        gpu_.draw_engine().draw(registers_, call);
    });
    for (uint32_t i = 0; i < counters.size(); ++i)
        registers_.write(first_counter + i, counters[i]);
}

void Queue::draw_auto(Packet packet) {
    check_source(packet[1], false);
    uint32_t count = packet[0];
    if (std::bit_cast<reg::VGT_DRAW_INITIATOR>(packet[1]).use_opaque) {
        const uint32_t filled = registers_.word<reg::VGT_STRMOUT_DRAW_OPAQUE_BUFFER_FILLED_SIZE>();
        const uint32_t offset = registers_.word<reg::VGT_STRMOUT_DRAW_OPAQUE_OFFSET>();
        const uint32_t stride = registers_.word<reg::VGT_STRMOUT_DRAW_OPAQUE_VERTEX_STRIDE>();
        count = stride == 0 ? 0 : (filled - std::min(filled, offset)) / stride;
    }
    draw({count, instances_});
}

// It replaces the base that INDEX_BASE set.
void Queue::draw_index(Packet packet) {
    check_source(packet[4], true);
    index_base_ = packet.address_at(1);
    draw(indexed_call(0, packet[3], packet[0]));
}

void Queue::draw_index_offset(Packet packet) {
    check_source(packet[3], true);
    draw(indexed_call(packet[1], packet[2], packet[0]));
}

// The arguments are laid out as Vulkan's are.
void Queue::draw_from_arguments(uint64_t address, Packet packet, bool indexed) {
    std::array<uint32_t, 5> arguments{};
    const size_t count = indexed ? 5 : 4;
    gpu_.memory.read(address, arguments.data(), 4 * count);
    instances_ = arguments[1];
    set_draw_parameter(registers_, packet[1], arguments[count - 2]);
    set_draw_parameter(registers_, packet[2], arguments[count - 1]);
    draw(indexed ? indexed_call(arguments[2], arguments[0], buffer_indices_) : DrawCall{arguments[0], instances_});
}

void Queue::draw_indirect(Packet packet) {
    draw_from_arguments(arguments_base_ + packet[0], packet, is_indexed(packet[3]));
}

void Queue::draw_indirect_multi(Packet packet) {
    const bool has_draw_index = packet[3] >> 31 != 0, has_count_in_memory = get_field(packet[3], 30, 1) != 0;
    const uint32_t draws =
        has_count_in_memory ? std::min(packet[4], gpu_.memory.load(packet.address_at(5))) : packet[4];
    for (uint32_t i = 0; i < draws; ++i) {
        if (has_draw_index)
            set_draw_parameter(registers_, packet[3], i);
        draw_from_arguments(arguments_base_ + packet[0] + uint64_t{i} * packet[7], packet, is_indexed(packet[8]));
    }
}

void Queue::dispatch(const std::array<uint32_t, 3>& size, uint32_t initiator) {
    uint64_t invocations = 0;
    run_launch(gpu_, registers_, nullptr, [&] { invocations = run_dispatch(gpu_, registers_, size, initiator); });
    // A compute queue has a register in place of the events that start and stop the counting.
    if (engine_ == Engine::Graphics)
        gpu_.queries.add(ComputeInvocations, invocations);
    else if (registers_.get<reg::COMPUTE_PIPELINESTAT_ENABLE>().pipelinestat_enable)
        gpu_.queries.statistics[ComputeInvocations] += invocations;
}

void Queue::dispatch_direct(Packet packet) {
    dispatch({packet[0], packet[1], packet[2]}, packet[3]);
}

// On a compute queue the packet has a whole address, and on the graphics queue an offset from the base.
void Queue::dispatch_indirect(Packet packet) {
    if (packet.size() != (engine_ == Engine::Compute ? 3 : 2))
        fail(ErrorKind::Fault, "it has the form for the other kind of queue");
    const uint64_t address = engine_ == Engine::Compute ? packet.address_at(0) : arguments_base_ + packet[0];
    dispatch(gpu_.memory.load<std::array<uint32_t, 3>>(address), packet.back());
}

} // namespace tepui::amd_device
