#include "amd/compiler/explain.h"

#include <deque>

#include "amd/compiler/statistics.h"
#include "amd/compiler/target.h"
#include "amd/isa/text.h"
#include "amd/isa/timing.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::rdna {
namespace {

const char* unit_name(Unit unit) {
    constexpr const char* names[] = {"control",       "control",       "scalar ALU", "vector ALU", "slow vector ALU",
                                     "scalar memory", "vector memory", "LDS",        "export"};
    return names[unsigned(unit)];
}

// The operations that one of s_waitcnt's counters counts, oldest first.
class CountedResults {
public:
    void add(Unit unit, uint64_t now) { results_.push_back({unit, now + result_latency(unit)}); }

    void wait_until_left(size_t count, uint64_t& now, MachineInstruction& entry) {
        for (; results_.size() > count; results_.pop_front()) {
            const auto [unit, ready] = results_.front();
            if (ready > now)
                entry.costs.push_back({unit_name(unit), 0, uint32_t(ready - now)});
            now = std::max(now, ready);
        }
    }

private:
    std::deque<std::pair<Unit, uint64_t>> results_;
};

} // namespace

std::vector<MachineInstruction> explain_code(std::span<const uint8_t> code, std::span<const SourceLine> lines,
                                             unsigned wave_size) {
    const Program program = decode_program(words_from_bytes(code));
    std::vector<MachineInstruction> out;
    uint64_t now = 0;
    CountedResults vm, lgkm;
    for (uint32_t i = 0; i < lines.size(); ++i) { // the padding has no line
        const Instr& instr = program.instrs[i];
        const OpInfo& op = info(instr.op);
        MachineInstruction& entry = out.emplace_back();
        entry.target = op.unit == Unit::Branch ? program.branch_target(i) : std::nullopt;
        entry.text = entry.target ? fmt::format("{} {}", op.name, *entry.target) : print(instr, wave_size);
        entry.line = lines[i];
        entry.falls_through = instr.op != Op::s_branch && instr.op != Op::s_endpgm;
        entry.costs = {{unit_name(op.unit), issue_cycles(op.unit, wave_size)}};
        if (instr.op == Op::s_waitcnt) {
            const WaitCounts counts = WaitCounts::unpack(instr.imm);
            vm.wait_until_left(counts.vm, now, entry);
            lgkm.wait_until_left(counts.lgkm, now, entry);
        }
        if (op.unit == Unit::Smem || op.unit == Unit::Lds)
            lgkm.add(op.unit, now);
        else if (op.unit == Unit::Vmem && op.has(OpFlag::Loads))
            vm.add(op.unit, now);
        now += issue_cycles(op.unit, wave_size);
    }
    return out;
}

OccupancyReport explain_waves(const ShaderLaunch& launch, const Interface& interface, uint32_t vgprs_needed) {
    const unsigned wave_size = launch.wave_size;
    const auto reported = [&](uint32_t waves) { return reported_occupancy(waves, launch, interface); };
    OccupancyReport report{.unit = interface.stage == Stage::Fragment ? "waves" : "subgroups",
                           .registers_needed = vgprs_needed,
                           .registers_taken = launch.vgprs,
                           .resident = resident_waves(launch, interface)};
    for (uint32_t vgprs = 0; vgprs < 256;) {
        vgprs = vgpr_budget(vgprs + 1, wave_size);
        report.steps.push_back({vgprs, reported(waves_per_simd(vgprs, wave_size))});
    }
    if (const uint32_t bytes = launch.lds_bytes; bytes != 0) {
        const auto with = [&](uint32_t size) { return reported(waves_by_lds(size, launch, interface)); };
        OccupancyCap cap{interface.stage == Stage::Compute ? "shared memory" : "the LDS that holds its vertices",
                         with(bytes), "bytes", bytes, align_up(bytes, 1024)};
        while (cap.amount_for_more > 1024 && with(cap.amount_for_more) == cap.occupancy)
            cap.amount_for_more -= 1024;
        report.caps.push_back(cap);
    }
    return report;
}

} // namespace tepui::rdna
