// A libFuzzer target; ci/fuzz-spirv builds and runs it. Any input must give a valid shader or an Error about the input.
#include <cstdio>
#include <cstdlib>

#include "compiler/link/link.h"
#include "compiler/nir/lower_types.h"
#include "compiler/nir/validate.h"
#include "compiler/spirv/spirv.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    using namespace tepui;
    try {
        const Module module{spirv::words_from_bytes({bytes, size & ~size_t{3}}, "input"), "input"};
        const nir::Tuning tuning{.scalar = size % 8 < 4};
        spirv::inspect(module);
        nir::Shader shader = spirv::read(module, tuning);
        nir::validate(shader, "reading", nir::Strictness::AsRead);
        nir::optimize(shader, tuning);
        link::link({&shader, 1}, {&tuning, 1}, {.clip_planes = 5, .two_sided_color = true, .color_targets = 2});
        if (tuning.scalar) {
            nir::lower_int64(shader);
            nir::lower_small_types(shader);
        }
        nir::validate(shader, "lowering");
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::Internal) {
            std::fprintf(stderr, "%s\n", error.describe().c_str());
            std::abort();
        }
    }
    return 0;
}
