// The fragment stage of one draw: sets up the varyings of a primitive, fills the input registers that the launch names,
// makes the texture prefetches, and collects the outputs.
#pragma once

#include "driver/a6xx/stage.h"
#include "driver/fragments.h"

namespace tepui::driver {

class A6xxFragment {
public:
    // Describes the colour targets that the shader reads, and notes them in `added`.
    A6xxFragment(const Launch& launch, A6xxStage& stage, adreno::Wave& wave, adreno::DescriptorWriter& writer,
                 A6xxDrawMemory& added);

    void shade(const Fragments& fragments, runtime::FragmentOutputs& outputs);

private:
    // The components of one input, for each lane.
    using InputRows = std::array<adreno::Row, 4>;

    void describe_targets(adreno::DescriptorWriter& writer, A6xxDrawMemory& added);
    void update_targets(const Fragments& fragments) const;
    void set_up_varyings(const Fragments& fragments);
    void find_input(const Fragments& fragments, ir3::Semantic semantic, InputRows& rows) const;
    void collect(const Fragments& fragments, runtime::FragmentOutputs& outputs) const;

    const Launch& launch_;
    const Interface& interface_;
    A6xxStage& stage_;
    adreno::Wave& wave_;
    std::vector<adreno::Prefetch> prefetches_;
    std::vector<bool> is_flat_; // for each varying word
    std::vector<adreno::Varying> varyings_;
    std::vector<std::pair<unsigned, adreno::Image>> fetched_; // each target that is read, with its texture
};

} // namespace tepui::driver
