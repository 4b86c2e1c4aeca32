// One compiled Adreno shader, and the state that a launch gives it. This is the driver's side of the binding ABI; see
// ir3/lower_bindings.cpp for the compiler's.
#pragma once

#include "compiler/compiled.h"
#include "driver/launch.h"
#include "freedreno/ir3/launch.h"
#include "freedreno/simulator/descriptor_writer.h"
#include "freedreno/simulator/wave.h"

namespace tepui::driver {

// What the executor adds to the application's state for a draw.
struct A6xxDrawMemory {
    uint64_t tess_factors = 0, tess_parameters = 0;
    std::vector<adreno::TextureDescriptor> targets; // the colour targets that the fragment shader reads
};

struct A6xxStage {
    A6xxStage(const adreno::Core& core, const CompiledShader& shader);
    // Loads the constant file and the descriptor tables.
    void bind(const Launch& launch, adreno::DescriptorWriter& writer, const A6xxDrawMemory& added);

    // Gives each input component the value(binding, component, lane) of each of `lanes`.
    template <typename Value>
    void set_inputs(adreno::Wave& wave, adreno::LaneMask lanes, Value value) const {
        for (const ir3::RegisterBinding& input : info.inputs)
            for_each_bit(input.mask, [&](unsigned i) {
                adreno::Row row{};
                adreno::for_each_lane(lanes, [&](unsigned lane) { row[lane] = value(input, i, lane); });
                wave.set_input({uint8_t(input.first_register + i), input.half, 0}, row);
            });
    }

    // Calls visit(binding, component, values) for each output component. `values` is indexed by lane.
    template <typename Visit>
    void read_outputs(const adreno::Wave& wave, adreno::LaneMask lanes, Visit visit) const {
        adreno::Row buffer;
        for (const ir3::RegisterBinding& output : info.outputs)
            for_each_bit(output.mask, [&](unsigned i) {
                const adreno::RegisterUse where{uint8_t(output.first_register + i), output.half, 0};
                visit(output, i, wave.output(where, lanes, buffer, adreno::Widen::Float));
            });
    }

    Stage stage;
    ir3::ShaderLaunch info;
    adreno::ShaderState state;
};

// By Stage. Those that the pipeline lacks are null.
using A6xxStages = std::array<std::unique_ptr<A6xxStage>, stage_count>;

} // namespace tepui::driver
