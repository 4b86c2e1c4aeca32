// The binding ABI: how a shader reaches its buffers, textures and uniforms, and the values that its driver supplies.
//
// V3D has no descriptors in memory for a shader to load. Everything from the outside comes as a word of the *uniform
// stream*, which the driver writes for each draw, so an ABI is a choice of what those words are. This header is the
// whole of tepui's own choice; launch.h states it for drivers. To run under another driver, the back end needs other
// versions of these functions and nothing else: the rest of it passes StreamWords around without looking inside.
#pragma once

#include <string>

#include "broadcom/compiler/launch.h"
#include "broadcom/compiler/stream_word.h"
#include "broadcom/qpu/device.h"
#include "compiler/options.h"

namespace tepui::v3d {

// Replaces every reference to Interface::resources, to the default uniform block and to a driver-supplied system value.
// It needs constant descriptor indices and lower_textures(). What it leaves is what the selector takes:
//
// - load_driver_constant stands for a StreamWord.
// - A buffer access is flag::bindless, and its `index` is the word that holds the buffer's 32-bit address.
// - A texture or image access is flag::bindless, and its `resource` is a TextureShape. Its `index` is the word that
//   holds the texture state's address. Its `sampler_index` is the word that holds the sampler state's address, or
//   on 3.3 the wrap modes; a fetch from 4.1 on has none. The selector adds the lookup's own configuration bits to these
//   words.
// - Where the TMU cannot filter 32-bit results, `index` may be three words: the states for 32-bit and for 16-bit
//   results, and a word that is zero if the second is to be used.
// - load_instance_id and load_workgroup_id give what the hardware counts, without a base that the driver supplies.
void lower_bindings(nir::Shader& shader, const qpu::Device& device, const VariantKey& key);

// What the back end itself needs from the driver, to do the work of fixed-function hardware that V3D lacks.
enum class DriverState : uint8_t {
    ViewportScale, // a float for each of the three axes; x and y are in subpixels
    ViewportDepthOffset, // a float
    FramebufferLayers,
    AllSamples, // a bit for each sample of a pixel
    SharedAddress,
    ScratchAddress,
};
StreamWord word_for(DriverState state, uint32_t axis = 0);

// The word as the launch metadata stores it, and as a listing shows it.
Uniform to_launch_uniform(StreamWord word);
std::string describe(StreamWord word);

} // namespace tepui::v3d
