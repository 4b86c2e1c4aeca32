// The window and the framebuffer objects, with the commands that bind, clear and blit them.
#pragma once

#include "tools/shader_test/run.h"
#include "tools/shader_test/textures.h"

namespace tepui::shader_test {

class Framebuffers {
public:
    Framebuffers(const File& file, runtime::Memory& memory, const Textures& textures);

    // Runs such a command, and says whether it was one.
    bool run(const Command& command);
    // Few cases need one, so the window starts without.
    void add_depth_buffer();

    const driver::Framebuffer& for_drawing() const { return draw_ ? *draw_ : window_; }
    // What a probe reads.
    driver::Surface probed(const Command& command);
    // Puts a picture of the framebuffer that probes read into the result.
    void capture(RunResult& result);

private:
    const driver::Framebuffer& for_reading() const { return read_ ? *read_ : window_; }
    driver::Attachment make_renderbuffer(const Command& command);
    std::optional<driver::Framebuffer> make_framebuffer(const Command& command);
    void clear();
    void blit(const Command& command);
    driver::Surface resolved_colors();

    runtime::Memory& memory_;
    const Textures& textures_;
    driver::Framebuffer window_;
    std::optional<driver::Framebuffer> draw_, read_; // the window, if there is none
    std::optional<runtime::Texel> clear_color_;
    std::optional<float> clear_depth_;
};

} // namespace tepui::shader_test
