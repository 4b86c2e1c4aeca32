// Events travel down the pipeline behind the draws. Some make a unit store its counters, and those whose names end in
// TS store a word or the time when they reach the end. In the seventh generation the packet says what to store.
#include "freedreno/device/commands/command_processor.h"

#include <algorithm>

#include "util/error.h"

namespace tepui::adreno {
namespace {

constexpr uint32_t bit_of(Statistic statistic) {
    return 1U << unsigned(statistic);
}

// The START and STOP events come in pairs, one for each of these groups.
constexpr uint32_t statistics_of_group[] = {bit_of(Statistic::FragmentInvocations) - 1,
                                            bit_of(Statistic::FragmentInvocations),
                                            bit_of(Statistic::ComputeInvocations)};

void switch_statistics(Gpu& gpu, uint32_t event) {
    const uint32_t place = event - reg::START_PRIMITIVE_CTRS, group = statistics_of_group[place / 2];
    gpu.running_statistics = place % 2 == 0 ? gpu.running_statistics | group : gpu.running_statistics & ~group;
}

void write_stamp(Gpu& gpu, const Packet& packet) {
    const uint64_t address = packet.need(4).pair(1);
    if (packet.is_set(reg::CP_EVENT_WRITE_0_TIMESTAMP))
        gpu.memory.store(address, always_on_ticks());
    else
        gpu.memory.store(address, packet[3]);
}

// The count can go to the end of a query's three words, and be added to the middle one as a difference.
void write_sample_count(Gpu& gpu, const Packet& packet) {
    if (gpu.registers.generation() < 7 || !packet.is_set(reg::CP_EVENT_WRITE7_0_WRITE_SAMPLE_COUNT)) {
        if (gpu.registers.is_set(reg::RB_SAMPLE_COUNT_CONTROL_COPY))
            gpu.memory.store(gpu.registers.address(reg::RB_SAMPLE_COUNT_ADDR), gpu.samples_passed);
        return;
    }
    const uint64_t start = packet.need(3).pair(1), sum = start + 8, end = start + 16;
    gpu.memory.store(packet.is_set(reg::CP_EVENT_WRITE7_0_SAMPLE_COUNT_END_OFFSET) ? end : start, gpu.samples_passed);
    const auto count_at = [&](uint64_t address) { return gpu.memory.load<uint64_t>(address); };
    if (packet.is_set(reg::CP_EVENT_WRITE7_0_WRITE_ACCUM_SAMPLE_COUNT_DIFF))
        gpu.memory.store(sum, count_at(sum) + count_at(end) - count_at(start));
}

void write_as_asked(Gpu& gpu, const Packet& packet) {
    if (packet.get(reg::CP_EVENT_WRITE7_0_WRITE_DST) != reg::EV_DST_RAM)
        fail(ErrorKind::Unsupported, "the command processor's own memory is not simulated");
    const uint64_t address = packet.need(3).pair(1);
    switch (const auto source = reg::event_write_src(packet.get(reg::CP_EVENT_WRITE7_0_WRITE_SRC))) {
    case reg::EV_WRITE_USER_32B: return gpu.memory.store(address, packet.need(4)[3]);
    case reg::EV_WRITE_USER_64B: return gpu.memory.store(address, packet.need(5).pair(3));
    case reg::EV_WRITE_ALWAYSON: return gpu.memory.store(address, always_on_ticks());
    default: fail(ErrorKind::Unsupported, "{} is not simulated", reg::name_of(source));
    }
}

// There are no caches, and the low-resolution depth buffer only ever spares work. So these two only tell whether the
// event is of such a kind, and store its stamp.
bool passes_in_sixth_generation(Gpu& gpu, const Packet& packet, reg::vgt_event_type event) {
    switch (event) {
    case reg::CACHE_FLUSH_TS:
    case reg::RB_DONE_TS:
    case reg::PC_CCU_RESOLVE_TS:
    case reg::PC_CCU_FLUSH_DEPTH_TS:
    case reg::PC_CCU_FLUSH_COLOR_TS: write_stamp(gpu, packet); return true;
    case reg::CACHE_INVALIDATE:
    case reg::PC_CCU_INVALIDATE_DEPTH:
    case reg::PC_CCU_INVALIDATE_COLOR: return true;
    default: return false;
    }
}

bool passes_in_seventh_generation(Gpu& gpu, const Packet& packet, reg::vgt_event_type event) {
    constexpr reg::vgt_event_type events[] = {reg::RB_DONE_TS,
                                              reg::CACHE_FLUSH_TS,
                                              reg::CACHE_CLEAN,
                                              reg::CACHE_FLUSH7,
                                              reg::CACHE_INVALIDATE7,
                                              reg::CCU_CLEAN_COLOR,
                                              reg::CCU_CLEAN_DEPTH,
                                              reg::CCU_INVALIDATE_COLOR,
                                              reg::CCU_INVALIDATE_DEPTH,
                                              reg::CCU_RESOLVE_CLEAN,
                                              reg::CCU_FLUSH_COLOR,
                                              reg::CCU_FLUSH_DEPTH,
                                              reg::CCU_END_RESOLVE_GROUP,
                                              reg::LRZ_Q_CACHE_INVALIDATE,
                                              reg::UNK_40,
                                              reg::DUMMY_EVENT};
    if (std::ranges::count(events, event) == 0)
        return false;
    if (packet.is_set(reg::CP_EVENT_WRITE7_0_WRITE_ENABLED))
        write_as_asked(gpu, packet);
    return true;
}

} // namespace

void write_event(Gpu& gpu, const Packet& packet) {
    const RegisterFile& registers = gpu.registers;
    const bool is_seventh = registers.generation() >= 7;
    const auto event = reg::vgt_event_type(packet.get(reg::CP_EVENT_WRITE_0_EVENT));
    if (is_seventh ? passes_in_seventh_generation(gpu, packet, event) : passes_in_sixth_generation(gpu, packet, event))
        return;
    switch (event) {
    case reg::LRZ_CLEAR:
    case reg::LRZ_FLUSH:
    case reg::LABEL: break;
    case reg::BLIT: run_event_clear(gpu); break;

    case reg::START_PRIMITIVE_CTRS:
    case reg::STOP_PRIMITIVE_CTRS:
    case reg::START_FRAGMENT_CTRS:
    case reg::STOP_FRAGMENT_CTRS:
    case reg::START_COMPUTE_CTRS:
    case reg::STOP_COMPUTE_CTRS: switch_statistics(gpu, event); break;

    case reg::ZPASS_DONE: write_sample_count(gpu, packet); break;
    case reg::WRITE_PRIMITIVE_COUNTS:
        gpu.memory.store(registers.address(reg::VPC_SO_STREAM_COUNTS), gpu.streamout.counts);
        break;
    case reg::FLUSH_SO_0:
    case reg::FLUSH_SO_1:
    case reg::FLUSH_SO_2:
    case reg::FLUSH_SO_3: {
        // The register counts bytes, and the sixth generation's copy in memory words.
        const unsigned buffer = event - reg::FLUSH_SO_0;
        gpu.memory.store(registers.address(reg::VPC_SO_FLUSH_BASE, buffer),
                         registers.get(reg::VPC_SO_BUFFER_OFFSET, buffer) / (is_seventh ? 1 : 4));
        break;
    }
    default:
        fail(ErrorKind::Unsupported, "event {} is unknown, or Mesa's drivers do not use it in direct rendering",
             reg::name_of(event));
    }
}

} // namespace tepui::adreno
