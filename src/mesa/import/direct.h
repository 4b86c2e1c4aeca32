// The direct way for a Vulkan compute shader: tepui reads the SPIR-V itself, and so spares spirv_to_nir() and the
// driver's passes, which take longer than the back end.
//
// The binding ABI stays the driver's. In place of the shader it gets a few instructions of NIR, which probe each
// descriptor, push constant and system value that the shader uses. It lays out its arguments for those and lowers them,
// whatever the pipeline layout holds. The adapter imports the result, and copies what each probe has become to the
// places in the real shader that need it.
#pragma once

#include <functional>
#include <map>

#include "compiler/chip.h"
#include "compiler/nir/optimization/optimize.h"
#include "tepui_vulkan.h"

namespace tepui::mesa {

// What the direct way must know of a driver.
struct DirectDriver {
    const Chip& chip;
    nir::Tuning tuning;
    // Of load_uniform and the system values, those that the driver lowers. The back end gets the others as they are.
    nir::OpSet probed;
    // The components that name a buffer in the driver's address format. An offset follows them.
    unsigned buffer_components = 1;
    bool indexes_descriptors = false; // at run time
    // Whether it lets one lane do an atomic on an address that all share. A shader with one is left to the driver.
    bool merges_uniform_atomics = false;
    // Whether it takes SPIR-V at its word that buffers do not overlap. tepui alone does not; see nir's aliasing.h.
    bool trusts_aliasing_rules = false;
};

// The probe shader, or null for a module that must go Mesa's way: one with images, samplers or descriptor indexing, or
// one that tepui's reader refuses. It is null too if tepui is not selected, or if `describe_driver` throws.
nir_shader* read_directly(const tepui_spirv& spirv, const std::function<DirectDriver()>& describe_driver) noexcept;

bool is_probe_shader(const nir_shader& source);

// The real shader, optimised and under the driver's ABI. `imported` is what the adapter's importer has made of the
// lowered probe shader, which gives up the real one.
nir::Shader bind_directly(const nir_shader& probe_shader, nir::Shader imported);

// The rest is for the two files that implement this.

// One thing that is asked of the driver.
struct Probe {
    // The element or word is the probe's parameter, since it is not known until the shader runs.
    static constexpr uint32_t at_run_time = ~0U;

    nir::Op op; // load_ubo or load_ssbo for a descriptor, load_uniform, or a system value
    uint32_t part = 0; // the element of an array of descriptors, the word of the push constants, or the component
    uint32_t resource = 0;

    auto operator<=>(const Probe&) const = default; // NOLINT(modernize-use-nullptr): a false alarm on <=>
};

struct DirectShader {
    nir::Shader shader;
    nir::Tuning tuning;
    nir::OpSet probed;
    std::map<Probe, uint32_t> probes; // the slot to which the probe shader stores each one's value
};

// Null unless it is a probe shader.
DirectShader* direct_shader_of(const nir_shader& source);

bool accesses_buffer(const nir::Instr& instr);
// The probe for the descriptor of such an access.
Probe descriptor_probe(const nir::Code& code, const nir::Instr& access);

} // namespace tepui::mesa
