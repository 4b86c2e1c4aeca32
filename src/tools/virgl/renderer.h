// Draws and dispatches through virglrenderer, in place of tepui's interpreter and rasteriser.
#pragma once

#include "driver/device.h"
#include "tools/virgl/context.h"

namespace tepui::tools::virgl {

// State that this check does not pass on, such as images and depth tests, is ErrorKind::Unsupported.
class Renderer final : public driver::OutsideRenderer {
public:
    void dispatch(const CompiledPipeline& pipeline, const driver::Launch& launch) override;
    void draw(const CompiledPipeline& pipeline, const driver::Launch& launch, const Geometry& geometry,
              const driver::Framebuffer& framebuffer) override;

private:
    Context& context_for(const CompiledPipeline& pipeline);

    Context context_;
    const CompiledPipeline* loaded_ = nullptr;
};

} // namespace tepui::tools::virgl
