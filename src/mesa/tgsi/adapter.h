// The adapter that stands in for Mesa's translation from NIR to TGSI, in softpipe, virgl, i915, r300 and the draw
// module.
//
//     NIR -> lower its inputs and outputs -> import -> optimise -> ntt::translate_bound() -> tokens
//                                              \-> Declarations --------------------------------^
//
// Gallium fixes every register that a driver binds state to, so the back end's binding pass does not run. Instead the
// import declares each register through Mesa's ureg as it meets it, and names it in nir by its number. The declarations
// are those that Mesa's translator would make, since drivers match stages by them.
#pragma once

#include <memory>

#include "compiler/nir/optimization/optimize.h"
#include "gallium/auxiliary/tgsi/chip_limits.h"

#include "compiler/nir/nir.h"
#include "pipe/p_screen.h"
#include "pipe/p_state.h"
#include "tgsi/tgsi_from_mesa.h"
#include "tgsi/tgsi_ureg.h"
extern "C" {
#include "nir/nir_to_tgsi.h"
}

namespace tepui::mesa {

// Who takes the TGSI, and what it asks of the translator.
struct Consumer {
    pipe_screen& screen;
    struct nir_to_tgsi_options options {};
    bool is_r300 = false; // it came by nir_to_rc()
};

// What the consumer can take in this shader's stage, and how the optimiser should shape it. In screen_limits.cpp.
tgsi::Limits limits_of(const Consumer& consumer, const nir_shader& source);
nir::Tuning tuning_within(const tgsi::Limits& limits);

// A TGSI shader in the making, with its properties and everything but its temporaries and immediates declared.
class Declarations {
public:
    // Declares what the shader's variables and its shader_info describe.
    Declarations(nir_shader& source, const Consumer& consumer);

    ureg_program* ureg() const { return ureg_.get(); }

    // These declare the register that an intrinsic names, and return its number. `channels` is the mask that it uses.
    uint32_t input(const nir_intrinsic_instr& load, unsigned channels);
    uint32_t output(const nir_intrinsic_instr& access, unsigned channels);
    uint32_t system_value(gl_system_value value);
    uint32_t primitive_id_input();
    // The same for each location of a variable; it returns the first.
    uint32_t output(const nir_variable& variable);

    bool is_centroid(uint32_t input) const { return input < centroid_.size() && centroid_[input]; }
    // The slots from which a computed index counts. virglrenderer needs an operand's base to be just these.
    uint32_t first_uniform_buffer() const { return first_uniform_buffer_; }
    uint32_t first_storage_buffer() const { return first_storage_buffer_; }
    // In vec4s; 0 for a buffer that no variable describes.
    uint32_t constants_in(uint32_t buffer) const { return buffer < constants_.size() ? constants_[buffer] : 0; }
    tgsi_return_type return_type(uint32_t sampler) const;
    pipe_format image_format(uint32_t image) const;

private:
    struct Semantic {
        tgsi_semantic name;
        unsigned index;
    };
    Semantic varying_semantic(unsigned slot) const;
    uint32_t fragment_output(unsigned result, unsigned source_index);

    void declare_fragment_inputs();
    void declare_fragment_outputs();
    void declare_samplers_and_counters();
    void declare_images();
    void declare_buffers();

    nir_shader& source_;
    const Consumer& consumer_;
    std::unique_ptr<ureg_program, decltype(&ureg_destroy)> ureg_;
    std::vector<bool> centroid_;
    uint32_t first_uniform_buffer_ = PIPE_MAX_CONSTANT_BUFFERS;
    uint32_t first_storage_buffer_ = 0;
    std::array<uint32_t, PIPE_MAX_CONSTANT_BUFFERS> constants_{};
    std::array<tgsi_return_type, PIPE_MAX_SAMPLERS> return_types_;
    std::array<pipe_format, PIPE_MAX_SHADER_IMAGES> image_formats_{};
};

// Reads NIR whose inputs and outputs are intrinsics, into the form that ntt::translate_bound() takes. In import.cpp.
nir::Shader import_for_tgsi(const nir_shader& source, const tgsi::Limits& limits, Declarations& declarations);

// For Mesa's interpreter: makes selects of each store to an array that it would misplace. In indexed_stores.cpp.
void lower_divergent_stores(nir::Shader& shader);

// The finished shader, which the caller frees with ureg_free_tokens(). Both are in tokens.cpp.
const tgsi_token* write_tokens(const tgsi::Program& program, const tgsi::Limits& limits, Declarations& declarations);
// A shader with the same outputs as `source`, with which a draw leaves the framebuffer as it is.
const tgsi_token* write_skipping_shader(nir_shader& source, const Consumer& consumer);

} // namespace tepui::mesa
