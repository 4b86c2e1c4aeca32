// Asks the application's Bindings for everything that a pipeline's interfaces name.
#pragma once

#include "driver/device.h"

namespace tepui::driver {

// A launch, and the memory that its blocks take while it runs.
class BoundLaunch : public Launch {
public:
    BoundLaunch(Device& device, const CompiledPipeline& pipeline, Bindings& bindings, uint32_t view = 0);

private:
    runtime::Region& allocate_block(const char* name, uint32_t size);
    Descriptor with_whole_words(const Resource& resource, Descriptor buffer);
    void bind(const Interface& interface, Bindings& bindings, uint32_t view);

    std::vector<runtime::ScopedRegion> blocks_;
};

} // namespace tepui::driver
