// The binding ABI of Mesa's v3d and v3dv drivers. A StreamWord's `kind` is a quniform_contents, and the sum of its
// `slot` and its addend is the data that goes with that in the driver's uniform list.
#pragma once

#include "broadcom/compiler/bindings.h"
#include "mesa/v3d/request.h"

namespace tepui::mesa {

class V3dDriverAbi final : public v3d::BindingAbi {
public:
    // `interface` is that of the imported shader. Its resources are as import_for_v3d() leaves them.
    V3dDriverAbi(const V3dRequest& request, const Interface& interface) : request_(request), interface_(interface) {}

    v3d::StreamWord word_for(const v3d::Uniform& wanted) const override;
    v3d::StreamWord scratch_stride() const override;
    std::string describe(v3d::StreamWord word) const override;
    bool returns_halves(nir::Op lookup, const Resource& texture, const v3d::Uniform& sampler) const override;
    bool takes_halves(uint32_t target) const override;
    std::optional<v3d::StreamWord> inline_word(const v3d::Uniform& buffer, uint32_t offset) const override;
    bool can_add(v3d::StreamWord address, uint32_t more) const override;
    bool may_repeat(v3d::StreamWord word) const override;
    uint32_t storage_buffer_alignment() const override;
    bool fetches_base_instance() const override { return request_.is_vulkan(); }

private:
    v3d::StreamWord resource_word(const v3d::Uniform& wanted) const;

    const V3dRequest& request_;
    const Interface& interface_;
};

// Refuses a word that the request's driver does not know, since the driver would abort on it.
v3d::StreamWord driver_word(const V3dRequest& request, quniform_contents contents, uint32_t data = 0);

} // namespace tepui::mesa
