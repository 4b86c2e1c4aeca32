// The images of one launch, laid out as the hardware wants them.
//
// The driver keeps images in the runtime's packed arrangement for every target, but an RDNA descriptor cannot describe
// that: its rows start at multiples of 256 bytes, and its smallest level comes first. So a launch works on copies, and
// what its shaders store is copied back.
#pragma once

#include "amd/simulator/image_descriptor.h"
#include "driver/fragments.h"

namespace tepui::driver {

class StagedImages {
public:
    explicit StagedImages(rdna::Generation generation) : generation_(generation) {}

    // For the waves that use the descriptors.
    static rdna::ImageSupport support();

    void copy_in(const Launch& launch);
    // Of a texture that the launch has bound, perhaps with another swizzle.
    rdna::ImageDescriptor descriptor_of(runtime::Texture texture) const;
    // Of a colour target that the fragment shader reads. It is null if nothing is attached.
    rdna::ImageDescriptor descriptor_of_target(const Launch& launch, unsigned target) const;
    // Brings the copy of such a target up to date under a wave, since blending has written only the original.
    void refresh(const Launch& launch, unsigned target, const Fragments& fragments);
    void copy_out(runtime::Memory& memory);

private:
    struct Copy {
        bool holds(const runtime::Texture& view) const;
        // Calls visit(offset when packed, offset in the copy, bytes) for runs of texels that lie side by side in both.
        template <typename Visit>
        void for_each_run(Visit visit) const;

        runtime::Texture original;
        rdna::ImageLayout layout;
        runtime::ScopedRegion region;
        // Of a storage image: its packed bytes at the start.
        std::vector<uint8_t> before;
    };

    void add(runtime::Memory& memory, const runtime::Texture& texture, bool is_storage);

    rdna::Generation generation_;
    std::vector<Copy> copies_;
};

} // namespace tepui::driver
