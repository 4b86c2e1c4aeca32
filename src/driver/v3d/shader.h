// One compiled V3D shader with what the driver keeps in memory for it: uniform stream, scratch and texture states.
#pragma once

#include <optional>

#include "broadcom/compiler/launch.h"
#include "broadcom/simulator/thread.h"
#include "compiler/compiled.h"
#include "driver/launch.h"
#include "util/error.h"

namespace tepui::driver {

class V3dShader {
public:
    V3dShader(const qpu::Device& device, const CompiledShader& compiled);

    const v3d::Launch& info() const { return info_; }
    const qpu::Device& device() const { return program_.device(); }

    // Builds the uniform stream for a draw or dispatch.
    void bind(const Launch& launch);
    void dispatch(const Launch& launch);

    // A graphics thread: start it, set its payload, then finish it.
    qpu::Thread& start_thread(qpu::ThreadStart start);
    void finish_thread();

private:
    void allocate_working_memory(runtime::Memory& memory);
    uint32_t uniform_word(const Launch& launch, const v3d::Uniform& uniform);
    uint32_t resource_word(const Descriptor& descriptor, const v3d::Uniform& uniform);
    [[noreturn]] void fail_in_stage(const Error& error) const;

    const CompiledShader& compiled_;
    v3d::Launch info_;
    qpu::Program program_;
    qpu::ListedTextureStates states_;
    runtime::ScopedRegion uniforms_, scratch_, shared_;
    std::optional<qpu::Thread> thread_;
    uint32_t threads_started_ = 0;
};

} // namespace tepui::driver
