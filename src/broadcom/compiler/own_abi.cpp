#include "broadcom/compiler/own_abi.h"

#include "broadcom/compiler/machine.h"
#include "util/bits.h"

namespace tepui::v3d {
namespace {

struct UniformKindInfo {
    const char* name;
    bool has_resource = false;
};

// A row for each UniformKind.
constexpr UniformKindInfo uniform_kinds[] = {
    {"constant"},
    {"uniform"},
    {"buffer", true},
    {"buffer size", true},
    {"texture", true},
    {"sampler", true},
    {"texture size", true},
    {"texture levels", true},
    {"texture samples", true},
    {"viewport scale"},
    {"viewport depth offset"},
    {"workgroup count"},
    {"shared memory"},
    {"scratch memory"},
    {"framebuffer layers"},
    {"draw parameter"},
    {"wrap modes", true},
    {"inverse texture size", true},
    {"constant data"},
    {"uniform block"},
    {"texel format", true},
    {"16-bit texture", true},
    {"all samples"},
    {"workgroup base"},
    {"texture is wide", true},
    {"base level", true},
};
static_assert(std::size(uniform_kinds) == size_t(UniformKind::Count));

} // namespace

// A StreamWord's `kind` holds the UniformKind in its low byte. If that has a resource, `slot` holds the resource and
// the descriptor, and Uniform::data lies above the low byte of `kind`. Otherwise `slot` is Uniform::data.
StreamWord OwnAbi::word_for(const Uniform& wanted) const {
    if (!uniform_kinds[unsigned(wanted.kind)].has_resource)
        return {uint32_t(wanted.kind), wanted.data};
    return {uint32_t(wanted.kind) | wanted.data << 8, wanted.resource | uint32_t{wanted.element} << 16};
}

// Each shader has scratch memory of its own, so the stride is a constant.
StreamWord OwnAbi::scratch_stride() const {
    return UniformTable::scratch_bytes_per_thread;
}

bool OwnAbi::returns_halves(nir::Op lookup, const Resource& texture, const Uniform&) const {
    return narrow_textures_ && lookup != nir::Op::tex_query_lod && texture.texel_type == BaseType::Float;
}

Uniform OwnAbi::to_launch_uniform(StreamWord word) {
    const auto kind = UniformKind(word.kind & 0xff);
    if (!uniform_kinds[unsigned(kind)].has_resource)
        return {kind, 0, word.slot + word.addend};
    return {kind, uint16_t(word.slot), (word.kind >> 8) + word.addend, uint16_t(word.slot >> 16)};
}

std::string OwnAbi::describe(StreamWord word) const {
    if (word == scratch_stride())
        return "scratch bytes";
    const Uniform uniform = to_launch_uniform(word);
    const UniformKindInfo& kind = uniform_kinds[unsigned(uniform.kind)];
    if (uniform.kind == UniformKind::Constant)
        return fmt::format("0x{:08x} / {:g}", uniform.data, as_float(uniform.data));
    if (kind.has_resource)
        return fmt::format("{} {}[{}], {}", kind.name, uniform.resource, uniform.element, uniform.data);
    return fmt::format("{}, {}", kind.name, uniform.data);
}

} // namespace tepui::v3d
