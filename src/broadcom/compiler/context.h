// What all passes of one compile share, and the two halves of the pass list in backend.cpp.
#pragma once

#include "broadcom/compiler/bindings.h"
#include "broadcom/qpu/device.h"
#include "compiler/chip.h"
#include "compiler/compiled.h"
#include "compiler/nir/scheduling/schedule.h"
#include "compiler/options.h"

namespace tepui::v3d {

struct CompileContext {
    const Chip& chip;
    const qpu::Device& device;
    const BindingAbi& abi;
    const VariantKey& key;
    const CompileOptions& options;
    const nir::ScheduleCallbacks& callbacks;
};

// One program for the hardware. Its caller tells the driver of it, in the terms of their ABI.
struct Variant {
    CompiledShader shader; // without the launch metadata
    std::vector<StreamWord> stream; // the uniform stream
    uint32_t requests = 0; // to the TMU, with spills and reloads
    bool writes_memory = false; // through the TMU, whose cache must then be flushed
};

// The passes that the rendering and the binning variant of a shader share.
void lower_shader(const CompileContext& context, nir::Shader& shader);
// The passes of one variant, whose outputs have been lowered. `launch` has what that put there, and gets the rest
// except for its uniforms.
Variant compile_shader(const CompileContext& context, nir::Shader& shader, Launch& launch);

} // namespace tepui::v3d
