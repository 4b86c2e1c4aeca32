// Clip and cull distances. The hardware knows neither, so they become varyings and the fragment shader discards.
//
// A pixel is clipped if one of its interpolated clip distances is negative. A primitive is culled if a cull distance is
// negative at all its vertices, which no single pixel can see. So each cull distance gets a *marker* varying, 0 at a
// vertex where the distance is negative and 1 elsewhere. Only in a primitive that is to be culled is the marker zero
// with no slope.
//
// The pass changes both stages, and must run before either is lowered further.
#include <algorithm>

#include "broadcom/compiler/lower.h"
#include "compiler/nir/form/rewriter.h"

namespace tepui::v3d {
namespace {

// The first of two locations that the stage leaves free.
uint32_t find_marker_location(const std::vector<Slot>& outputs, const Chip& chip) {
    for (uint32_t first = location::first_builtin - 1; first-- > 0;)
        if (std::none_of(outputs.begin(), outputs.end(), [&](Slot slot) { return slot.location - first < 2; }))
            return first;
    fail(ErrorKind::Limit, "on {}, cull distances need two neighbouring varying locations that are free", chip.name);
}

void store_cull_markers(nir::Shader& producer, uint32_t first_marker) {
    nir::lower_instructions(
        producer, {nir::Op::store_output}, [&](nir::Builder& b, const nir::Instr& store, nir::Values sources) {
            const nir::Value distance = sources[0];
            if (const uint32_t row = store.location() - location::cull_distance; row < 2)
                b.store_output(b.b2f(b.inot(b.flt(distance, b.f32(0)))), first_marker + row, store.component());
            return std::optional<nir::Value>();
        });
}

// Puts the tests at the start of the fragment shader. The Rewriter then copies the rest unchanged.
class DistanceTests : public nir::Rewriter {
public:
    DistanceTests(nir::Shader& fragment, const std::vector<Slot>& distances, uint32_t first_marker)
        : Rewriter(fragment) {
        nir::Value least;
        for (const Slot slot : distances) {
            if (const uint32_t row = slot.location - location::cull_distance; row < 2) {
                const nir::Value marker =
                    b.load_varying(1, 32, first_marker + row, slot.component, Interpolation::Smooth);
                const nir::Value along_y = b.fabs(b.derivative(nir::Op::ddy, marker));
                const nir::Value slope = b.fadd(b.fabs(b.derivative(nir::Op::ddx, marker)), along_y);
                b.demote_if(b.feq(b.fadd(b.fabs(marker), slope), b.f32(0)));
            } else {
                const nir::Value distance = b.load_varying(1, 32, slot.location, slot.component, Interpolation::Smooth);
                least = least ? b.fmin(least, distance) : distance;
            }
        }
        if (least)
            b.demote_if(b.flt(least, b.f32(0)));
    }
};

// What tells an early test from a late one: stores, and whatever changes the coverage.
bool shows_when_it_is_tested(const nir::Instr& instr) {
    const nir::Memory memory = instr.info().memory;
    return (instr.has(nir::trait::writes) && (memory == nir::Memory::Buffer || memory == nir::Memory::Image)) ||
           instr.has(nir::trait::discard) ||
           (instr.op == nir::Op::store_output && instr.location() == location::sample_mask);
}

// An early test would store the depth of pixels that the shader then clips, so the test comes late where that gives
// the same result.
void try_to_test_late(nir::Shader& fragment) {
    bool& tests_early = fragment.interface.fragment.early_fragment_tests;
    if (!tests_early || std::ranges::any_of(fragment.instrs, shows_when_it_is_tested))
        return;
    tests_early = false;
    // An early test ignores the depth that the shader computes.
    nir::lower_instructions(fragment, {nir::Op::store_output}, [](nir::Builder&, const nir::Instr& store, nir::Values) {
        return store.location() == location::depth ? std::optional(nir::Value()) : std::nullopt;
    });
    std::erase_if(fragment.interface.outputs,
                  [](const tepui::Varying& row) { return row.location == location::depth; });
}

} // namespace

bool lower_distances(nir::Shader& producer, nir::Shader& fragment, const CompileContext& context) {
    const auto clips = [&](Slot slot) {
        const uint32_t row = slot.location - location::clip_distance;
        return row < 2 && (context.key.clip_planes >> (row * 4 + slot.component) & 1) != 0;
    };
    const auto culls = [](Slot slot) { return slot.location - location::cull_distance < 2; };
    const std::vector<Slot> outputs = stored_outputs(producer);
    std::vector<Slot> distances;
    std::copy_if(outputs.begin(), outputs.end(), std::back_inserter(distances),
                 [&](Slot slot) { return culls(slot) || clips(slot); });
    if (distances.empty())
        return false;
    try_to_test_late(fragment);
    uint32_t first_marker = 0;
    if (std::any_of(distances.begin(), distances.end(), culls)) {
        first_marker = find_marker_location(outputs, context.chip);
        store_cull_markers(producer, first_marker);
    }
    DistanceTests(fragment, distances, first_marker).run();
    return true;
}

} // namespace tepui::v3d
