// The binding ABI: how a shader reaches its buffers, textures and uniforms, and the values that its driver supplies.
//
// V3D has no descriptors in memory for a shader to load. Everything from the outside comes as a word of the *uniform
// stream*, which the driver writes for each draw, so an ABI is a choice of what those words are. The back end says what
// it wants in the terms of launch.h, and a BindingAbi answers with a StreamWord, which is then passed around without a
// look inside. own_abi.h has tepui's own choice, and src/mesa/v3d has that of Mesa's drivers.
#pragma once

#include <optional>
#include <string>

#include "broadcom/compiler/launch.h"
#include "broadcom/compiler/stream_word.h"
#include "broadcom/qpu/device.h"

namespace tepui::v3d {

class BindingAbi {
public:
    virtual ~BindingAbi() = default;

    // Throws an Error if the driver cannot supply it.
    virtual StreamWord word_for(const Uniform& wanted) const = 0;
    // The distance between the scratch memory of two threads.
    virtual StreamWord scratch_stride() const = 0;
    // As a listing shows it.
    virtual std::string describe(StreamWord word) const = 0;

    // Whether a lookup returns two channels to a word. `sampler` names its sampler, or its texture if it has none.
    virtual bool returns_halves(nir::Op lookup, const Resource& texture, const Uniform& sampler) const = 0;
    // Whether the tile buffer takes a float colour for that target as pairs of 16-bit floats.
    virtual bool takes_halves(uint32_t target) const = 0;

    // The word at a fixed offset of a uniform buffer, if the driver can copy it into the stream.
    virtual std::optional<StreamWord> inline_word(const Uniform& /*buffer*/, uint32_t /*offset*/) const { return {}; }
    // Whether the driver can add this much more to an address. If not, the shader does.
    virtual bool can_add(StreamWord /*address*/, uint32_t /*more*/) const { return true; }
    // Whether the word may stand at several places in the stream. If not, each load of it is kept in a register.
    virtual bool may_repeat(StreamWord /*word*/) const { return true; }
    // In bytes, of the address at which a storage buffer is bound.
    virtual uint32_t storage_buffer_alignment() const { return 16; }
    // Whether the vertex fetcher supplies the base instance. If not, it is a UniformKind::DrawParameter.
    virtual bool fetches_base_instance() const { return false; }

    // For the kinds that belong to no resource.
    StreamWord global_word(UniformKind kind, uint32_t data = 0) const { return word_for({kind, 0, data}); }
};

struct CompileContext;

// Replaces every reference to Interface::resources, to the default uniform block and to a driver-supplied system value.
// It needs constant descriptor indices and lower_textures(). What it leaves is what the selector takes:
//
// - load_driver_constant stands for a StreamWord.
// - A buffer access is flag::bindless, and its `index` is the word that holds the buffer's 32-bit address.
// - A texture or image access is flag::bindless, and its `resource` is a TextureShape. Its `index` is the word that
//   holds the texture state's address. Its `sampler_index` is the word that holds the sampler state's address, or
//   on 3.3 the wrap modes; a fetch from 4.1 on has none. The selector adds the lookup's own configuration bits to these
//   words, which every ABI must allow.
// - Where the TMU cannot filter 32-bit results, `index` may be three words: the states for 32-bit and for 16-bit
//   results, and a word that is zero if the second is to be used.
// - load_instance_id and load_workgroup_id give what the hardware counts, without a base that the driver supplies.
void lower_bindings(nir::Shader& shader, const CompileContext& context);

} // namespace tepui::v3d
