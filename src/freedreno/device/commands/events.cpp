// Events travel down the pipeline behind the draws. Some make a unit store its counters, and those whose names end in
// TS store a word or the time when they reach the end.
#include "freedreno/device/commands/command_processor.h"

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

} // namespace

void write_event(Gpu& gpu, const Packet& packet) {
    const RegisterFile& registers = gpu.registers;
    switch (const auto event = reg::vgt_event_type(packet.get(reg::CP_EVENT_WRITE_0_EVENT))) {
    // There are no caches, and the low-resolution depth buffer only ever spares work.
    case reg::CACHE_INVALIDATE:
    case reg::PC_CCU_INVALIDATE_DEPTH:
    case reg::PC_CCU_INVALIDATE_COLOR:
    case reg::LRZ_CLEAR:
    case reg::LRZ_FLUSH:
    case reg::LABEL: break;

    case reg::CACHE_FLUSH_TS:
    case reg::RB_DONE_TS:
    case reg::PC_CCU_RESOLVE_TS:
    case reg::PC_CCU_FLUSH_DEPTH_TS:
    case reg::PC_CCU_FLUSH_COLOR_TS: write_stamp(gpu, packet); break;

    case reg::START_PRIMITIVE_CTRS:
    case reg::STOP_PRIMITIVE_CTRS:
    case reg::START_FRAGMENT_CTRS:
    case reg::STOP_FRAGMENT_CTRS:
    case reg::START_COMPUTE_CTRS:
    case reg::STOP_COMPUTE_CTRS: switch_statistics(gpu, event); break;

    case reg::ZPASS_DONE:
        if (registers.is_set(reg::RB_SAMPLE_COUNT_CONTROL_COPY))
            gpu.memory.store(registers.address(reg::RB_SAMPLE_COUNT_ADDR), gpu.samples_passed);
        break;
    case reg::WRITE_PRIMITIVE_COUNTS:
        gpu.memory.store(registers.address(reg::VPC_SO_STREAM_COUNTS), gpu.streamout.counts);
        break;
    case reg::FLUSH_SO_0:
    case reg::FLUSH_SO_1:
    case reg::FLUSH_SO_2:
    case reg::FLUSH_SO_3: {
        // The register counts bytes, and the copy in memory words.
        const unsigned buffer = event - reg::FLUSH_SO_0;
        gpu.memory.store(registers.address(reg::VPC_SO_FLUSH_BASE, buffer),
                         registers.get(reg::VPC_SO_BUFFER_OFFSET, buffer) / 4);
        break;
    }
    default:
        fail(ErrorKind::Unsupported, "event {} is unknown, or Mesa's drivers do not use it in direct rendering",
             reg::name_of(event));
    }
}

} // namespace tepui::adreno
