// Why a shader came out as it did. A back end fills this in if CompileOptions::explain is set, and emits the same code
// either way. It holds facts alone: `tepui explain` draws the conclusions. Its lines may be inlined ones,
// which its SourceTrace resolves.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/source_trace.h"

namespace tepui {

// A choice that a pass made, in words for the shader's author.
struct Decision {
    enum class Topic : uint8_t { Unrolling, Array, Schedule, Occupancy };

    Topic topic;
    std::string text;
    SourceLine line;
};

// What the passes over one stage have decided so far.
struct DecisionLog {
    std::vector<Decision> entries;
    std::shared_ptr<SourceTrace> trace = std::make_shared<SourceTrace>(); // one for all stages that are read together
};

// How a value that is live at the peak relates to the loops around it.
enum class LiveRole : uint8_t {
    Local,
    Invariant, // made before the innermost loop, and read in it
    Waiting, // made before the innermost loop, and only read after it
    Carried, // changed from one iteration to the next
};

// A value that is live at the peak of register pressure.
struct LiveValue {
    std::string name; // empty for an intermediate result
    double registers = 1;
    LiveRole role = LiveRole::Local;
    SourceLine loop; // the one that the role speaks of
    std::vector<SourceLine> defined_at; // none for an input of the stage
    SourceLine next_use;
};

// The registers that are live at one instruction.
struct PressurePoint {
    SourceLine line;
    uint32_t registers = 0;
};

// Before allocation, in the order of instructions that settled the occupancy.
struct PressureReport {
    const char* unit = "registers";
    std::vector<PressurePoint> profile;
    uint32_t peak_at = 0; // in the profile
    bool is_lower_bound = false; // the program is so large that values which only pass through were not counted
    std::vector<SourceLine> loops; // around the peak, outermost first
    std::vector<LiveValue> live;
    std::vector<SourceLine> all_loops; // in the order in which they begin

    PressurePoint peak() const { return profile.empty() ? PressurePoint{} : profile[peak_at]; }
};

// Occupancy falls in steps as a shader takes more registers.
struct OccupancyStep {
    uint32_t registers = 0; // the most that allow it
    uint32_t occupancy = 0;
};

// Something other than registers that caps occupancy.
struct OccupancyCap {
    std::string name;
    uint32_t occupancy = 0;
    // How much of it the shader has, and the most that would give a higher occupancy. The unit is null if it has none.
    const char* unit = nullptr;
    uint32_t amount = 0;
    uint32_t amount_for_more = 0;
    bool frees_registers = false; // the schedule has spent those that it leaves, so their number is no second cause
};

// In the units of Statistics::occupancy.
struct OccupancyReport {
    const char* unit = "";
    std::vector<OccupancyStep> steps; // highest occupancy first; past the last one, values spill
    uint32_t registers_needed = 0; // the peak, and what the back end adds to it
    uint32_t registers_taken = 0;
    uint32_t resident = 1; // threads or waves that can hide one another's waits
    std::vector<OccupancyCap> caps;
    uint32_t words_in_flight = ~0U; // the most results of lookups and loads that a thread can wait for at once
};

struct SpilledVariable {
    std::string name;
    std::vector<SourceLine> defined_at;
    uint32_t stores = 0;
    uint32_t reloads = 0;
    bool in_memory = true; // or else in the lanes of another register
};

// The cycles that an instruction takes to issue.
struct UnitCost {
    const char* unit = "";
    uint32_t busy = 0;
};

// The result of an earlier instruction, which may still be on its way.
struct PendingResult {
    static constexpr uint32_t from_launch = ~0U;

    const char* unit = "";
    uint32_t producer = from_launch; // in Explanation::code
    uint32_t latency = 0; // from the cycle in which that begins to issue
};

enum class SpillRole : uint8_t { None, Store, Reload };

struct SpillCode {
    SourceLine line;
    SpillRole role = SpillRole::None;
};

// One instruction of the finished code, with enough of its control flow to find the loops.
struct MachineInstruction {
    std::string text;
    SourceLine line;
    std::vector<UnitCost> costs;
    std::vector<PendingResult> waits; // before it can issue
    std::optional<uint32_t> target; // of a branch
    uint8_t delay_slots = 0;
    bool falls_through = true;
    bool yields = false; // after it, each of the other resident threads takes a turn
    SpillRole spill = SpillRole::None;
};

// One hard limit of a chip without scratch memory.
struct LimitUse {
    const char* name = "";
    uint32_t used = 0;
    uint32_t limit = 0;
};

struct Explanation {
    std::optional<OccupancyReport> occupancy;
    PressureReport pressure;
    std::vector<SpilledVariable> spills;
    std::vector<Decision> decisions;
    std::vector<MachineInstruction> code;
    std::shared_ptr<const SourceTrace> trace;
    // Until the compile ends, the line of a spill store or a reload is a row of this, in SourceTrace::spill_file.
    std::vector<SpillCode> spill_code;

    std::vector<LimitUse> limits;
    std::vector<uint32_t> lookup_chain; // in `code`: the longest run of lookups that each need the one before
    // Why the chip cannot run the code. Without CompileOptions::explain this is an Error.
    std::string refusal;
    SourceLine refusal_line;

    void decide(Decision::Topic topic, std::string text) { decisions.push_back({topic, std::move(text), {}}); }
};

} // namespace tepui
