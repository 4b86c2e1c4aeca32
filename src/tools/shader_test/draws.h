// The commands that draw and dispatch, and those that set the fixed-function state for them.
#pragma once

#include "tools/shader_test/attributes.h"
#include "tools/shader_test/bindings.h"
#include "tools/shader_test/framebuffers.h"
#include "tools/shader_test/variants.h"

namespace tepui::shader_test {

class Draws {
public:
    Draws(const File& file, Variants& variants, GlBindings& bindings, Framebuffers& framebuffers);

    // Since all probes are known before the first draw, a draw to the window need only shade the quads that a later
    // one reads.
    void allow_short_cuts(std::span<const Command> commands) { planned_ = commands; }

    // Runs such a command, and says whether it was one. `now` is its place among all commands.
    bool run(const Command& command, uint32_t now);
    // The program as the present state has it compiled.
    const driver::Program& program();

    bool has_drawn() const { return has_drawn_; }
    // Of the last draw with transform feedback.
    const std::optional<driver::PrimitiveCounts>& counts() const { return counts_; }

private:
    bool set_state(const Command& command);
    void enable(const std::string& name, bool on);
    void set_polygon_mode(const Command& command);
    void set_viewport(const Command& command);
    runtime::DrawCall call_of(const Command& command) const;
    const driver::Program& program_for(const runtime::DrawCall& call);
    std::vector<driver::VertexAttribute> rectangle_attributes(const Command& command, const Interface& vertex_stage);
    void find_last_reads();
    void draw(const Command& command, uint32_t now);
    void dispatch(const Command& command);

    const File& file_;
    Variants& variants_;
    GlBindings& bindings_;
    Framebuffers& framebuffers_;
    Attributes attributes_;

    Variant variant_{{.clamp_vertex_color = true}};
    driver::RasterState raster_;
    bool depth_test_ = false, depth_clamp_ = false, program_point_size_;
    runtime::Compare depth_compare_ = runtime::Compare::Less;
    uint32_t patch_vertices_ = 3;

    std::span<const Command> planned_; // empty without short cuts
    std::vector<uint32_t> last_read_;
    bool has_drawn_ = false;
    std::optional<driver::PrimitiveCounts> counts_;
};

} // namespace tepui::shader_test
