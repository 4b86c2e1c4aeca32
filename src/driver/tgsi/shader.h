// One TGSI shader as a Gallium driver holds it: the parsed text, and the state bound to its slots.
#pragma once

#include "compiler/compiled.h"
#include "driver/launch.h"
#include "gallium/auxiliary/ntt/launch.h"
#include "gallium/auxiliary/tgsi/machine.h"

namespace tepui::driver {

class TgsiShader {
public:
    TgsiShader(const CompiledShader& compiled, const tgsi::Driver& driver);

    void bind(const Launch& state);
    const tgsi::Program& program() const { return executable.program; }
    // The declarations of a file, in order.
    std::vector<const tgsi::Declaration*> declared(tgsi::File file) const;

    const tgsi::Executable executable;
    const ntt::Launch launch;
    tgsi::Bindings bindings;

private:
    void upload_constants(const Launch& whole);

    std::vector<uint32_t> constants_;
};

} // namespace tepui::driver
