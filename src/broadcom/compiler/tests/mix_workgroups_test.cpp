// Which kernels may share a thread among workgroups. Only Mesa's drivers ask, so no text test reaches the pass.
#include <gtest/gtest.h>

#include "broadcom/compiler/lower.h"
#include "compiler/nir/form/text.h"

namespace tepui::v3d {
namespace {

nir::Shader kernel_with_workgroup_id(unsigned size, std::string_view more = "") {
    return nir::parse(fmt::format("shader stage=compute size_x={}\nresource kind=storage_buffer\n"
                                  "%id:32x3 = load_workgroup_id\nstore_ssbo 0, 0, %id.y resource=0\n{}",
                                  size, more));
}

TEST(V3dMixWorkgroups, EachLaneGetsItsOwnWorkgroupId) {
    nir::Shader shader = kernel_with_workgroup_id(5);
    EXPECT_TRUE(mix_workgroups(shader, qpu::v3d42));
    const std::string text = nir::print(shader);
    EXPECT_EQ(text.find("load_workgroup_id"), std::string::npos) << text;
    EXPECT_NE(text.find("load_vector_argument"), std::string::npos) << text;
}

TEST(V3dMixWorkgroups, WorkgroupsThatFillTheirThreadsOrCooperateStayApart) {
    nir::Shader full = kernel_with_workgroup_id(32), sharing = kernel_with_workgroup_id(5);
    nir::Shader voting = kernel_with_workgroup_id(5, "%first:1 = elect\n");
    sharing.interface.shared_bytes = 4;
    for (nir::Shader* shader : {&full, &sharing, &voting})
        EXPECT_FALSE(mix_workgroups(*shader, qpu::v3d42));
}

} // namespace
} // namespace tepui::v3d
