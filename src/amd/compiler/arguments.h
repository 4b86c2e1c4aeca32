// The contract between the lowering of a binding ABI and the rest of the back end.
//
// A binding ABI says how a shader reaches its descriptors, uniforms, vertex attributes and system values. tepui's own
// is in abi/, and RADV lowers the shader itself. Either way, selection is given one program in nir, in which:
//
// - A register that is filled at launch is read by load_scalar_argument or load_vector_argument, with its number.
// - Other read-only data comes from load_global_constant. An address of 32 bits has Arguments::address_high above it.
// - Every buffer, image and texture instruction is `bindless`: it has descriptors as sources. A descriptor has 64-bit
//   components, since nir has at most four. The `resource` of an image or texture instruction is an image_kind().
// - Texture operands are the hardware's: a cube's direction is projected, and the offsets are packed into a word.
// - Fragment inputs are load_interpolated, of an attribute as the hardware numbers them.
// - Outputs are export_channels, in the hardware's order. A fragment shader has them outside all control flow.
// - Merged stages and primitive shaders choose their own lanes, and send their own messages.
#pragma once

#include "amd/isa/instr.h"
#include "compiler/nir/form/op_info.h"

namespace tepui::rdna {

// The bits of an image_kind() above its dimension.
enum ImageFlag : uint32_t {
    ImageUnnormalized = 1 << 12, // its coordinates count texels
    ImageSparse = 1 << 13, // texel_residency may ask about the result
    ImageGathers = 1 << 15, // a tex or a tex_bias that is a gather
    ImageHasLevel = 1 << 16, // the `sample` of an image load or store is a level
};

// A texel buffer or a vertex buffer.
constexpr uint32_t buffer_kind = uint32_t(tepui::ImageDim::Buffer);

constexpr uint32_t image_kind(ImageDim dim, uint32_t flags = 0) {
    return uint32_t(tepui::ImageDim::D2) | uint32_t{dim} << 8 | flags;
}
constexpr bool is_buffer_kind(uint32_t kind) {
    return (kind & 0xff) == buffer_kind;
}
constexpr ImageDim dim_of_kind(uint32_t kind) {
    return ImageDim(kind >> 8 & 7);
}

// The `kind` of load_buffer and store_buffer.
enum BufferFlag : uint32_t {
    BufferFormatMask = 0x7f, // the instruction's own format, or 0 if it does not convert
    BufferUsesDescriptorFormat = 1 << 7,
    BufferCoherent = 1 << 8,
    BufferStreaming = 1 << 9, // it is used once, and need not stay in a cache
    BufferOneByte = 1 << 10, // this and the next are for the low bits of a single word
    BufferTwoBytes = 1 << 11,
};

// The `slot` of export_channels. A compressed export has two words, with two channels in each. `done` marks the last
// export of a pixel, the last position of a vertex, and a primitive.
enum ExportFlag : uint32_t { ExportCompressed = 1, ExportDone = 2 };

// The `variant` of a load_interpolated with barycentrics. Without them it is the vertex to read, from 0 to 2.
enum Interpolated : uint32_t { InterpolatedWord, InterpolatedLowHalf, InterpolatedHighHalf };

// The `kind` of target_alu, target_shuffle, target_effect and target_state is an Op. The first may have these bits too.
constexpr uint32_t saturates_bit = 1 << 16;
// Shifted by the number of a source: a packed operation takes that source's low half for both results.
constexpr uint32_t repeats_half_bit = 1 << 17;

// The `variant` of a target_shuffle. By default a lane that is off gives 0.
constexpr uint32_t reads_inactive_lanes = 1;

// A target_state whose `kind` is one of streamout's GDS instructions gives what the last such target_effect returned.
// Only one lane may be on for the two.

// The lanes' own stores must have reached memory before a barrier with this `memory`, but no cache is invalidated.
constexpr uint32_t finished_stores = nir::memory_bit(nir::Memory::Output);

// How a wave is launched, as far as the back end needs to know. Each stage has only some of the registers.
struct Arguments {
    Generation generation = Generation::Rdna2;
    uint32_t wave_size = 64;
    uint32_t workgroup_threads = 1; // that meet at a barrier
    Reg scratch_pointer{}; // a pair
    bool scratch_is_indirect = true; // the pair points to the address of scratch memory, rather than holding it
    uint32_t scratch_high_addend = 0; // turns the upper word of that into one of an address
    Reg scratch_offset{}; // of this wave's part
    Reg primitive_mask{}; // for m0, by which interpolation finds the attributes
    uint32_t address_high = 0;
    uint32_t user_sgprs = 0; // that the driver fills with uniforms and descriptors
    uint32_t sgprs = 0; // from s0 up, that are filled at launch
    uint32_t vgprs = 0; // the same from v0 up, whether or not the shader reads them
    uint32_t loading_vgprs = 0; // the last of those, for which a prolog has not waited
    bool starts_without_exec = false; // as merged stages and primitive shaders do
    // Scalar loads may read past what the shader asks for, and through descriptors that it might never use.
    bool has_whole_table = false;
    bool terminates_at_once = false; // a terminated lane never stays on as a helper
    bool has_shared_vgprs = false; // the driver allocates those that the halves of a wave64 share, if it is asked to
    bool zeroes_undefined = true; // if not, a phi's undefined source is whatever its register holds
    bool keeps_helpers = false; // helper lanes take part in every subgroup operation
};

} // namespace tepui::rdna
