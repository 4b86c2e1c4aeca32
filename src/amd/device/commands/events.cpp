// Events: the flushes, for which there is nothing to do, and the writes of counters, timestamps and fences.
#include <utility>

#include "amd/device/commands/queue.h"
#include "amd/device/registers/fields.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::amd_device {
namespace {

using Event = reg::VGT_EVENT_TYPE;

// Tells the driver that a count has arrived.
constexpr uint64_t count_is_valid = uint64_t{1} << 63;

uint64_t event_address(Packet packet) {
    if (packet.size() != 3 || packet[1] % 8 != 0)
        fail(ErrorKind::Fault, "event {} needs an address that is a multiple of 8", get_field(packet[0], 0, 6));
    return packet.address_at(1);
}

// Each render back end has a pair of counts, for the start and the end of a query. The first gets all the samples.
void write_occlusion_counts(Gpu& gpu, uint64_t address) {
    uint64_t samples = gpu.queries.samples_passed;
    for_each_bit(gpu.model.render_backend_mask, [&](uint64_t backend) {
        gpu.memory.store(address + 16 * backend, std::exchange(samples, 0) | count_is_valid);
    });
}

// RDNA3 is told which counter to write, how far apart, and for which back ends.
void check_occlusion_layout(const Model& model, Packet packet) {
    constexpr uint32_t pairs_of_first_counter = 2 << 9;
    if (packet.size() != 3 ||
        packet.value_at(1) != (pairs_of_first_counter | uint64_t{model.render_backend_mask} << 11))
        fail(ErrorKind::Unsupported,
             "another layout of occlusion counts than a pair for each back end is not simulated");
}

void write_stream_counts(Gpu& gpu, uint64_t address, unsigned stream) {
    gpu.memory.store(address, gpu.queries.streams[stream].primitives_needed | count_is_valid);
    gpu.memory.store(address + 8, gpu.queries.streams[stream].primitives_written | count_is_valid);
}

} // namespace

void Queue::event_write(Packet packet) {
    const uint32_t event = get_field(packet[0], 0, 6);
    if (event == (registers_.are_rdna3() ? Event::PIXEL_PIPE_STAT_DUMP : Event::ZPASS_DONE))
        return write_occlusion_counts(gpu_, event_address(packet));
    switch (event) {
    case Event::PIXEL_PIPE_STAT_CONTROL: return check_occlusion_layout(gpu_.model, packet);
    case Event::SAMPLE_STREAMOUTSTATS: return write_stream_counts(gpu_, event_address(packet), 0);
    case Event::SAMPLE_STREAMOUTSTATS1:
    case Event::SAMPLE_STREAMOUTSTATS2:
    case Event::SAMPLE_STREAMOUTSTATS3: return write_stream_counts(gpu_, event_address(packet), event);
    case Event::SAMPLE_PIPELINESTAT:
        if (engine_ == Engine::Compute)
            return gpu_.memory.store(event_address(packet), gpu_.queries.statistics[ComputeInvocations]);
        return gpu_.memory.store(event_address(packet), gpu_.queries.statistics);
    case Event::PIPELINESTAT_START:
    case Event::PIPELINESTAT_STOP: gpu_.queries.counts_statistics = event == Event::PIPELINESTAT_START; return;
    case Event::SO_VGTSTREAMOUT_FLUSH: return registers_.set(reg::CP_STRMOUT_CNTL{.offset_update_done = 1});
    case Event::CS_PARTIAL_FLUSH:
    case Event::VS_PARTIAL_FLUSH:
    case Event::PS_PARTIAL_FLUSH:
    case Event::VGT_FLUSH:
    case Event::VGT_STREAMOUT_SYNC:
    case Event::FLUSH_AND_INV_CB_META:
    case Event::FLUSH_AND_INV_DB_META:
    case Event::BREAK_BATCH:
    case Event::FLUSH_DFSM:
    case Event::SQ_NON_EVENT:
    case Event::THREAD_TRACE_MARKER: return;
    default: fail(ErrorKind::Unsupported, "event {} is not simulated", event);
    }
}

void Queue::write_zpass(Packet packet) {
    if (packet[0] % 8 != 0)
        fail(ErrorKind::Fault, "it needs an address that is a multiple of 8");
    write_occlusion_counts(gpu_, packet.address_at(0));
}

void Queue::release_mem(Packet packet) {
    switch (const uint32_t event = get_field(packet[0], 0, 6)) {
    case Event::BOTTOM_OF_PIPE_TS:
    case Event::CACHE_FLUSH_AND_INV_TS_EVENT:
    case Event::FLUSH_AND_INV_CB_DATA_TS:
    case Event::FLUSH_AND_INV_DB_DATA_TS:
    case Event::CS_DONE:
    case Event::PS_DONE: break;
    default: fail(ErrorKind::Fault, "event {} does not mark the end of the pipeline", event);
    }
    acquire_mem(packet);
    enum Data : uint8_t { Nothing, Word, TwoWords, Timestamp };
    switch (const uint32_t data = packet[1] >> 29) {
    case Nothing: return;
    case Word: return gpu_.memory.store(packet.address_at(2), packet[4]);
    case TwoWords: return gpu_.memory.store(packet.address_at(2), packet.value_at(4));
    case Timestamp: return gpu_.memory.store(packet.address_at(2), gpu_.timestamp());
    default: fail(ErrorKind::Unsupported, "data of kind {} is not simulated", data);
    }
}

void Queue::acquire_mem(Packet) {
    if (gpu_.on_cache_flush)
        gpu_.on_cache_flush();
}

void Queue::update_streamout_buffer(Packet packet) {
    enum Source : uint8_t { FromPacket, FromFilledSize, FromMemory, Unchanged };
    if (get_field(packet[0], 7, 1) == 0)
        fail(ErrorKind::Unsupported, "offsets that count words are not simulated");
    uint32_t& offset = gpu_.queries.streamout_offsets[get_field(packet[0], 8, 2)];
    if ((packet[0] & 1) != 0)
        gpu_.memory.store(packet.address_at(1), offset);
    const uint32_t source = get_field(packet[0], 1, 2);
    if (source == FromPacket || source == FromMemory)
        offset = source == FromPacket ? packet[3] : gpu_.memory.load(packet.address_at(3));
}

} // namespace tepui::amd_device
