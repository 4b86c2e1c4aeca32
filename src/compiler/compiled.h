// What comes out of a compile. It is stored as it is, so members are only ever appended (see util/archive.h).
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/interface.h"
#include "compiler/source_line.h"

namespace tepui {

struct Explanation;

// Which of its strategies nir's scheduler used; see nir/scheduling/schedule.h.
enum class ScheduleMode : uint8_t { Latency, Pressure, Fallback };

constexpr const char* schedule_mode_name(ScheduleMode mode) {
    constexpr const char* names[] = {"latency", "pressure", "fallback"};
    return names[unsigned(mode)];
}

// A figure that only some targets have. Its name is its key in JSON, in snake_case.
struct Counter {
    std::string name;
    uint32_t value = 0;

    void fields(auto& archive) { archive(name, value); }
};

// Instructions, occupancy and scratch are in the units that Mesa reports for the target (docs/testing.md).
struct Statistics {
    uint32_t instructions = 0;
    uint32_t occupancy = 0;
    uint32_t scratch_bytes = 0;
    uint32_t registers = 0; // the peak of live 32-bit values for each lane; vec4 temporaries in TGSI
    uint32_t loops = 0;
    uint32_t spills = 0;
    uint32_t fills = 0;
    uint32_t allocator_moves = 0;
    ScheduleMode schedule_mode = ScheduleMode::Latency;
    std::vector<Counter> counters;
    // Mesa's line for this shader, after "PATH - ". Empty if Mesa reports none for it.
    std::string shader_db_line;

    void fields(auto& archive) {
        archive(instructions, occupancy, scratch_bytes, registers, loops, spills, fills, allocator_moves, schedule_mode,
                counters, shader_db_line);
    }
};

// One program for the hardware. `fields` lists the members that are stored, in their stored order.
struct CompiledShader {
    Stage stage = Stage::Compute;
    bool binning = false; // the variant that is cut down to position
    std::vector<uint8_t> code; // encoded words, or TGSI text
    std::vector<uint8_t> launch; // the back end's own launch struct, through to_archive()
    Statistics statistics;
    std::vector<SourceLine> source_lines; // one for each machine instruction
    std::string listing; // not stored
    std::shared_ptr<Explanation> explanation; // not stored

    void fields(auto& archive) { archive(stage, binning, code, launch, statistics, source_lines); }
};

// What belongs to a stage of the source, however many programs were made of it.
struct CompiledStage {
    Interface interface;
    std::vector<std::string> source_files; // by SourceLine::file()

    void fields(auto& archive) { archive(interface, source_files); }
};

struct CompiledPipeline {
    std::string target; // Chip::name
    std::vector<CompiledStage> stages; // in pipeline order
    std::vector<CompiledShader> shaders; // more than the stages with binning variants, fewer if stages are merged
    std::string nir; // the linked stages as text; not stored

    const Interface* interface(Stage stage) const {
        for (const CompiledStage& entry : stages)
            if (entry.interface.stage == stage)
                return &entry.interface;
        return nullptr;
    }

    const CompiledShader* shader(Stage stage, bool binning = false) const {
        for (const CompiledShader& entry : shaders)
            if (entry.stage == stage && entry.binning == binning)
                return &entry;
        return nullptr;
    }

    void fields(auto& archive) { archive(target, stages, shaders); }
};

} // namespace tepui
