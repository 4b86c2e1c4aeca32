// What a wave sees beyond its own registers. The waves of a workgroup share one, and run on one thread of the host.
#pragma once

#include <span>
#include <vector>

#include "amd/isa/instr.h"
#include "amd/simulator/image_layout.h"
#include "amd/simulator/lanes.h"
#include "runtime/counters.h"
#include "runtime/memory.h"

namespace tepui::rdna {

class ProgramCache;
class Wave;

// One channel of an interpolated attribute: the provoking vertex, and the differences of the other two from it. For
// 16-bit interpolation, each holds two halves.
struct Parameter {
    uint32_t p0 = 0, p10 = 0, p20 = 0;
};

// The fixed-function hardware at the other end of `exp` and `s_sendmsg`.
class ExportSink {
public:
    virtual ~ExportSink() = default;
    // `channels` is null where the export has none. Packed ones hold two 16-bit values each.
    virtual void receive(const Wave& wave, const Instr& instr, const std::array<const Lanes*, 4>& channels) = 0;
    virtual void allocate(const Wave& wave, uint32_t vertices, uint32_t primitives) = 0;
    // Any message but GS_ALLOC_REQ, ORDERED_PS_DONE and DEALLOC_VGPRS. Unless a stage expects it, it is a fault.
    virtual void message(const Wave& wave, uint32_t simm16);
};

// The bytes that one instruction reads or writes, in LDS or in memory.
struct Footprint {
    static constexpr uint32_t lds = ~0U;

    Lanes addresses; // their lower halves
    LaneMask lanes;
    uint32_t space; // their upper half, or `lds`
    uint32_t bytes;
    bool writes;
    // The wave fills these in: its index, and the instruction's place among those that its counter counts.
    uint32_t wave = 0;
    uint64_t number = 0;
};

// What RDNA3's streamout keeps beside the GDS. The first four counters are GDS_STRMOUT_DWORDS_WRITTEN.
struct StreamoutCounters {
    std::array<uint32_t, 8> counters{};
    uint32_t ordered_count = 0;
};

struct Environment {
    runtime::Memory& memory;
    runtime::Counters& counters;
    runtime::Region* lds = nullptr;
    runtime::Region* gds = nullptr; // the waves of other threads may use it at the same time
    StreamoutCounters* streamout = nullptr; // subgroups that use them must run one after the other
    ProgramCache* programs = nullptr; // where s_setpc finds the next part of a shader
    uint64_t border_colors = 0; // the address of the table that samplers index
    ImageSupport images{};
    ExportSink* sink = nullptr;
    std::span<const Parameter> parameters; // four for each attribute
    std::array<uint32_t, 16> quad_parameters{}; // where those of each quad's primitive start
    uint32_t primitive_mask = 0; // what m0 must hold for an interpolation
    LaneMask helpers = 0; // the lanes of a pixel wave that cover no sample
    // Set once a wave has entered code that has a store, an atomic or a GDS access, whether or not that ran.
    bool may_write_memory = false;

    // Kept by run_workgroup(): whether it has several waves, and what they had not waited for at the last barrier.
    bool has_several_waves = false;
    std::vector<Footprint> unfinished;
};

} // namespace tepui::rdna
