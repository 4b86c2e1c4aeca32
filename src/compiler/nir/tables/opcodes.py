"""Every nir opcode. Enums, properties, builder methods and constant folding are generated from this table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Opcode:
    name: str
    sources: tuple[str, ...] = ()
    immediates: tuple[str, ...] = ()
    # ALU: a type. Others: "" for none, "any" if the caller chooses, "value" for that source's shape, or
    # "BITSxCOMPONENTS".
    result: str = ""
    traits: tuple[str, ...] = ()
    memory: str = "None"
    fold: str = ""
    identity: str = ""


OPCODES: list[Opcode] = []

# Where each named immediate lives in Instr::imm, and its C++ type.
IMMEDIATES = {
    "resource": (0, "uint32_t"), "variable": (0, "VariableId"), "location": (0, "uint32_t"), "kind": (0, "uint32_t"),
    "memory": (0, "uint32_t"), "reduction": (0, "Op"), "component": (1, "uint32_t"), "sampler": (1, "uint32_t"),
    "slot": (1, "uint32_t"), "write_mask": (1, "uint32_t"), "cluster_size": (1, "uint32_t"),
    "scope": (1, "Scope"), "atomic": (2, "AtomicOp"), "interpolation": (2, "Interpolation"),
    "channel": (2, "uint32_t"), "argument": (0, "uint32_t"), "target": (0, "uint32_t"),
    "addend": (2, "uint32_t"), "maximum": (1, "uint32_t"), "from_zero": (0, "uint32_t"),
    "stream": (0, "uint32_t"), "sample_index": (2, "uint32_t"), "variant": (2, "uint32_t"),
    "descriptor_set": (0, "uint32_t"), "rows": (2, "uint32_t"),
}


def alu(name: str, signature: str, fold: str, traits: str = "", identity: str = "") -> None:
    """An operation on each component.

    A type is f, i, u or b, with a size if it is fixed; the unsized types of one operation share a size, except
    that a result marked * has its own. `fold` is the C++ expression for the result. In it the sources are a to d,
    `bits` is their size, and `Real` is the type that floats are computed in. An operation that a subgroup can reduce
    with has an `identity`: the bit pattern, of size `bits`, that leaves the other operand unchanged.
    """
    sources, result = signature.split(" -> ")
    all_traits = ("alu", "pure", *traits.split(), *(["reduction"] if identity else []))
    OPCODES.append(Opcode(name, tuple(sources.split()), (), result, all_traits, fold=fold, identity=identity))


def intrinsic(name: str, sources: str = "", immediates: str = "", result: str = "", traits: str = "",
              memory: str = "None") -> None:
    OPCODES.append(Opcode(name, tuple(sources.split()), tuple(immediates.split()), result, tuple(traits.split()),
                          memory))


# Structure, which form/shader.h describes. The builder has a hand-written method for each.
intrinsic("nop", traits="custom")
for _name in ("constant", "undef", "vec"):
    intrinsic(_name, result="any", traits="custom pure")
intrinsic("phi", result="any", traits="custom")
for _name in ("if", "else", "endif", "loop", "endloop", "break", "block", "endblock", "leave"):
    intrinsic(_name, traits="custom control")
# The only arithmetic across components. It is expanded when the shader is scalar.
intrinsic("fdot", "a b", result="any", traits="custom pure")

alu("fneg", "f -> f", "-a")
alu("fabs", "f -> f", "std::fabs(a)")
alu("fsat", "f -> f", "a > 0 ? std::fmin(a, Real(1)) : 0")
alu("fsign", "f -> f", "a > 0 ? 1 : a < 0 ? -1 : 0")
alu("ffloor", "f -> f", "std::floor(a)")
alu("fceil", "f -> f", "std::ceil(a)")
alu("ftrunc", "f -> f", "std::trunc(a)")
alu("fround_even", "f -> f", "std::nearbyint(a)")
alu("ffract", "f -> f", "a - std::floor(a)")
alu("fadd", "f f -> f", "a + b", "commutative", identity="0")
alu("fsub", "f f -> f", "a - b")  # the builder turns it into fadd and fneg
alu("fmul", "f f -> f", "a * b", "commutative", identity="float_to_bits(1, bits)")
alu("ffma", "f f f -> f", "std::fma(a, b, c)", "commutative")
alu("fdiv", "f f -> f", "a / b", "slow")
alu("fmod", "f f -> f", "a - b * std::floor(a / b)", "slow")
alu("frem", "f f -> f", "a - b * std::trunc(a / b)", "slow")
alu("fmin", "f f -> f", "float_min(a, b)", "commutative", identity="float_to_bits(INFINITY, bits)")
alu("fmax", "f f -> f", "float_max(a, b)", "commutative", identity="float_to_bits(-INFINITY, bits)")
alu("flrp", "f f f -> f", "flush_denormal(a * (1 - c)) + flush_denormal(b * c)")
alu("frcp", "f -> f", "1 / a", "slow")
alu("frsq", "f -> f", "1 / std::sqrt(a)", "slow")
alu("fsqrt", "f -> f", "std::sqrt(a)", "slow")
alu("fexp2", "f -> f", "std::exp2(a)", "slow")
alu("flog2", "f -> f", "std::log2(a)", "slow")
alu("fpow", "f f -> f", "std::pow(a, b)", "slow")
alu("fsin", "f -> f", "std::sin(a)", "slow")
alu("fcos", "f -> f", "std::cos(a)", "slow")
alu("fldexp", "f i32 -> f", "std::ldexp(a, int(b))")
alu("frexp_mantissa", "f -> f", "split_float(a).mantissa")
alu("frexp_exponent", "f -> i32", "split_float(a).exponent")
alu("fquantize16", "f32 -> f32", "std::fabs(a) < 0x1p-14F ? std::copysign(0.0F, a) : half_to_float(float_to_half(a))")

# All are false for a NaN, except fneu.
alu("flt", "f f -> b", "a < b")
alu("fge", "f f -> b", "a >= b")
alu("feq", "f f -> b", "a == b", "commutative")
alu("fneu", "f f -> b", "a != b", "commutative")

alu("ineg", "u -> u", "0 - a")
alu("iabs", "i -> u", "a < 0 ? 0 - uint64_t(a) : uint64_t(a)")
alu("isign", "i -> i", "(a > 0) - (a < 0)")
alu("iadd", "u u -> u", "a + b", "commutative", identity="0")
alu("isub", "u u -> u", "a - b")
alu("imul", "u u -> u", "a * b", "commutative", identity="1")
alu("imul_high", "i i -> i", "int64_t((__int128(a) * b) >> bits)", "commutative slow")
alu("umul_high", "u u -> u", "uint64_t((static_cast<unsigned __int128>(a) * b) >> bits)", "commutative slow")
alu("umul24", "u32 u32 -> u32", "(a & 0xffffff) * (b & 0xffffff)", "commutative")
alu("imul24", "u32 u32 -> i32", "sign_extend(a, 24) * sign_extend(b, 24)", "commutative")
# The third source plus the products of the bytes of the first two. In sudot only the first's are signed.
alu("udot_4x8", "u32 u32 u32 -> u32", "c + dot_bytes(a, false, b, false)", "commutative")
alu("sdot_4x8", "u32 u32 u32 -> u32", "c + dot_bytes(a, true, b, true)", "commutative")
alu("sudot_4x8", "u32 u32 u32 -> u32", "c + dot_bytes(a, true, b, false)")
alu("uadd_carry", "u u -> u", "((a + b) & low_mask(bits)) < a", "commutative")
alu("usub_borrow", "u u -> u", "a < b")
# Division by zero gives an unspecified value, and never traps. irem takes a's sign, and imod takes b's.
alu("udiv", "u u -> u", "b == 0 ? ~uint64_t{0} : a / b", "slow division")
alu("umod", "u u -> u", "b == 0 ? a : a % b", "slow division")
alu("idiv", "i i -> i", "b == 0 ? -1 : int64_t(__int128(a) / b)", "slow division")
alu("irem", "i i -> i", "b == 0 ? a : int64_t(__int128(a) % b)", "slow division")
alu("imod", "i i -> i", "b == 0 ? a : int64_t((__int128(a) % b + b) % b)", "slow division")
alu("imin", "i i -> i", "std::min(a, b)", "commutative", identity="low_mask(bits - 1)")
alu("imax", "i i -> i", "std::max(a, b)", "commutative", identity="uint64_t{1} << (bits - 1)")
alu("umin", "u u -> u", "std::min(a, b)", "commutative", identity="low_mask(bits)")
alu("umax", "u u -> u", "std::max(a, b)", "commutative", identity="0")

alu("inot", "u -> u", "~a", "logical")
alu("iand", "u u -> u", "a & b", "commutative logical", identity="low_mask(bits)")
alu("ior", "u u -> u", "a | b", "commutative logical", identity="0")
alu("ixor", "u u -> u", "a ^ b", "commutative logical", identity="0")
# Counts are taken modulo the size.
alu("ishl", "u u32 -> u", "a << (b & (bits - 1))", "shift")
alu("ishr", "i u32 -> i", "a >> (b & (bits - 1))", "shift")
alu("ushr", "u u32 -> u", "a >> (b & (bits - 1))", "shift")
alu("uror", "u32 u32 -> u32", "std::rotr(uint32_t(a), int(b & 31))")
alu("bit_count", "u -> u32", "std::popcount(a)")
alu("bit_reverse", "u32 -> u32", "reverse_bits(uint32_t(a))")
alu("clz", "u32 -> u32", "std::countl_zero(uint32_t(a))")
alu("find_lsb", "u -> i32", "a == 0 ? -1 : std::countr_zero(a)")
alu("ufind_msb", "u -> i32", "63 - std::countl_zero(a)")
alu("ifind_msb", "i -> i32", "63 - std::countl_zero(uint64_t(a < 0 ? ~a : a))")
# GLSL's (value, offset, count) and (base, insert, offset, count): the count is 0 to 32.
alu("bitfield_uextract", "u32 u32 u32 -> u32", "(a >> (b & 31)) & low_mask(unsigned(c))")
alu("bitfield_iextract", "u32 u32 u32 -> i32", "c == 0 || c > 32 ? 0 : sign_extend(a >> (b & 31), unsigned(c))")
alu("bitfield_insert", "u32 u32 u32 u32 -> u32", "a ^ ((a ^ (b << (c & 31))) & (low_mask(unsigned(d)) << (c & 31)))")

alu("ilt", "i i -> b", "a < b")
alu("ige", "i i -> b", "a >= b")
alu("ult", "u u -> b", "a < b")
alu("uge", "u u -> b", "a >= b")
alu("ieq", "u u -> b", "a == b", "commutative logical")
alu("ine", "u u -> b", "a != b", "commutative logical")
alu("bcsel", "b u u -> u", "a ? b : c")

# A float out of the integer's range gives an unspecified value.
alu("f2i", "f -> i*", "float_to_int(a, result_bits)")
alu("f2u", "f -> u*", "float_to_uint(a, result_bits)")
alu("i2f", "i -> f*", "Real(a)")
alu("u2f", "u -> f*", "Real(a)")
alu("f2f", "f -> f*", "a")
alu("i2i", "i -> i*", "a")
alu("u2u", "u -> u*", "a")
alu("b2f", "b -> f*", "a ? 1 : 0")
alu("b2i", "b -> u*", "a")

# The first source goes into the low half.
alu("pack_half", "f32 f32 -> u32", "float_to_half(a) | uint32_t(float_to_half(b)) << 16")
alu("unpack_half_low", "u32 -> f32", "half_to_float(uint16_t(a))")
alu("unpack_half_high", "u32 -> f32", "half_to_float(uint16_t(a >> 16))")
alu("pack_64", "u32 u32 -> u64", "a | b << 32")
alu("unpack_64_low", "u64 -> u32", "a")
alu("unpack_64_high", "u64 -> u32", "a >> 32")

# Private variables: arrays of scalars or vectors. store_var's value has all of the element's components.
intrinsic("load_var", "index", "variable", "any", "custom reads", "Variable")
intrinsic("store_var", "index value", "variable write_mask", "", "custom writes", "Variable")

# Memory. Offsets are in bytes and multiples of the component's size. `index` picks from an array of descriptors.
intrinsic("load_uniform", "offset", "", "any", "pure", "Uniform")
intrinsic("load_constant", "offset", "", "any", "pure", "Constant")
intrinsic("load_ubo", "index offset", "resource", "any", "pure", "UniformBuffer")
intrinsic("load_ssbo", "index offset", "resource", "any", "reads", "Buffer")
intrinsic("store_ssbo", "index offset value", "resource", "", "writes", "Buffer")
intrinsic("ssbo_size", "index", "resource", "32x1", "pure")
intrinsic("ubo_size", "index", "resource", "32x1", "pure")
intrinsic("load_global", "offset", "", "any", "reads", "Buffer")  # the offset is a 64-bit address
intrinsic("store_global", "offset value", "", "", "writes", "Buffer")
intrinsic("load_shared", "offset", "", "any", "reads", "Shared")
intrinsic("store_shared", "offset value", "", "", "writes", "Shared")
intrinsic("load_scratch", "offset", "", "any", "reads divergent", "Scratch")
intrinsic("store_scratch", "offset value", "", "", "writes", "Scratch")
# Atomics return the old value, which has 32 or 64 bits. Only AtomicOp::CompareExchange has `compare`.
intrinsic("atomic_ssbo", "index offset value compare", "resource atomic", "value", "reads writes divergent", "Buffer")
intrinsic("atomic_global", "offset value compare", "atomic", "value", "reads writes divergent", "Buffer")
intrinsic("atomic_shared", "offset value compare", "atomic", "value", "reads writes divergent", "Shared")
# `memory` is a mask of memory_bit(); `scope` says who must see the writes, and for control_barrier who waits.
intrinsic("memory_barrier", "", "memory scope", "", "writes barrier")
intrinsic("control_barrier", "", "memory scope", "", "writes barrier convergent")

# Storage images. A coordinate has Resource::coordinates() integers, a cube's third being 6 * layer + face.
# On an image that is not multisampled, `sample` is absent or is the level. A 64-bit texel is the first two words.
intrinsic("image_load", "index coord sample", "resource", "32x4", "image reads", "Image")
intrinsic("image_store", "index coord sample value", "resource", "", "image writes", "Image")
intrinsic("image_atomic", "index coord sample value compare", "resource atomic", "value",
          "image reads writes divergent", "Image")
intrinsic("image_size", "index", "resource", "any", "image pure")
intrinsic("image_samples", "index", "resource", "32x1", "image pure")

# Textures share one list of sources (tex_source in form/shader.h); those that do not apply are absent. The result has
# four components, or one if there is a comparator and it is no gather. `lod` is the bias, the level or the sample.
# A gather reads the base level unless it has one; tex_gather_bias finds its level as tex_bias does.
_TEXTURE_SOURCES = "index sampler_index coord projector comparator lod ddx ddy texel_offset min_lod"
for _name, _traits in (("tex", "sampler quad"), ("tex_bias", "sampler quad"), ("tex_lod", "sampler"),
                       ("tex_grad", "sampler"), ("tex_gather", "sampler"), ("tex_fetch", ""), ("tex_fetch_sample", ""),
                       ("tex_query_lod", "sampler query quad"), ("tex_size", "query"), ("tex_levels", "query"),
                       ("tex_samples", "query"), ("tex_gather_bias", "sampler quad")):
    intrinsic(_name, _TEXTURE_SOURCES, "resource sampler channel", "any", f"custom pure texture {_traits}")
# The status word of the sparse lookup or image load whose result is `texel`: 0 if all that it read is resident.
intrinsic("texel_residency", "texel", result="32x1", traits="pure divergent")
# The DepthMode of a sampler, for shadow2D(). Lowering for the key makes it a constant, so no back end sees it.
intrinsic("load_depth_mode", "", "resource", "32x1", "pure")

# Inputs and outputs are 32-bit, and never cross a location. A fragment shader's flat inputs are load_varying too.
intrinsic("load_input", "", "location component", "any", "pure divergent")
intrinsic("load_vertex_input", "vertex", "location component", "any", "pure divergent")
intrinsic("load_varying", "", "location component interpolation", "any", "pure divergent")
intrinsic("load_varying_centroid", "", "location component interpolation", "any", "pure divergent")
intrinsic("load_varying_sample", "", "location component interpolation", "any", "pure divergent")
intrinsic("load_varying_at_offset", "pixel_offset", "location component interpolation", "any", "pure divergent quad")
intrinsic("load_varying_at_sample", "sample", "location component interpolation", "any", "pure divergent")
intrinsic("store_output", "value", "location component", "", "writes", "Output")
intrinsic("store_output_row", "row value", "", "", "writes", "Output")  # for back ends: location * 4 + component
intrinsic("emit_vertex", "", "stream", "", "reads writes", "Output")
intrinsic("end_primitive", "", "stream", "", "reads writes", "Output")
# For targets that index their inputs and outputs. `row` is added to the location, and either source may be absent.
# `rows` is how many locations the row can reach, or 0 if that is not known or there is no row.
# load_output sees what this invocation has stored, and after a barrier what the others of its patch have.
intrinsic("load_indexed_input", "vertex row", "location component rows", "any", "pure divergent")
intrinsic("load_output", "vertex row", "location component rows", "any", "reads divergent", "Output")
intrinsic("store_indexed_output", "vertex row value", "location component rows", "", "writes", "Output")
# The weights of the primitive's second and third vertex. `kind` is the SamplePoint, unless a source gives the place.
intrinsic("load_barycentrics", "pixel_offset sample", "kind interpolation", "32x2", "pure divergent quad")
# `kind` is a PipelineState. Lowering for the key replaces it, so no back end sees it.
intrinsic("load_pipeline_state", "", "kind", "32x1", "pure")
# Between these, no other invocation for the same pixel or sample runs; see FragmentInfo::interlock.
for _name in ("begin_interlock", "end_interlock"):
    intrinsic(_name, traits="writes barrier convergent")
# One sample of a colour target: what it held before this fragment, and a colour for that sample alone.
intrinsic("load_framebuffer", "", "location component sample_index", "any", "pure divergent")
intrinsic("store_output_sample", "value", "location component sample_index", "", "writes", "Output")
# The mask of samples that an alpha value covers.
intrinsic("alpha_to_coverage", "value", result="32x1", traits="pure divergent")

# A terminated lane does nothing more. It is no jump, so a target that keeps such lanes running must silence their
# writes and let them out of every loop. A demoted lane goes on as a helper.
intrinsic("terminate_if", "condition", traits="writes discard")
intrinsic("demote_if", "condition", traits="writes discard")
intrinsic("is_helper", result="1x1", traits="divergent convergent")
for _name in ("ddx", "ddy", "ddx_fine", "ddy_fine"):
    intrinsic(_name, "value", result="any", traits="custom pure quad derivative")

# System values. vertex_id and instance_id include their bases, but `from_zero` asks for OpenGL's gl_InstanceID, which
# does not. frag_coord.w is 1 / w. line_coord runs from 0 to 1 across a line.
intrinsic("load_instance_id", "", "from_zero", "32x1", "pure divergent")
for _name, _result in (("vertex_id", "32x1"), ("primitive_id", "32x1"),
                       ("invocation_id", "32x1"), ("frag_coord", "32x4"), ("front_facing", "1x1"),
                       ("point_coord", "32x2"), ("sample_id", "32x1"), ("sample_mask_in", "32x1"),
                       ("local_invocation_id", "32x3"), ("local_invocation_index", "32x1"),
                       ("subgroup_invocation", "32x1"), ("sample_pos", "32x2"), ("line_coord", "32x1"),
                       ("tess_coord", "32x2"), ("shading_rate", "32x1"), ("fully_covered", "1x1")):
    intrinsic(f"load_{_name}", result=_result, traits="pure divergent")
for _name, _result in (("base_vertex", "32x1"), ("base_instance", "32x1"), ("draw_id", "32x1"),
                       ("workgroup_id", "32x3"), ("num_workgroups", "32x3"), ("subgroup_size", "32x1"),
                       ("subgroup_id", "32x1"), ("num_subgroups", "32x1")):
    intrinsic(f"load_{_name}", result=_result, traits="pure")
# The low word comes first. With Scope::Device it is a real-time clock, and otherwise it counts the subgroup's cycles.
intrinsic("read_clock", "", "scope", "32x2", "reads writes divergent")

# What the hardware has. The reader never makes these: a back end's own lowering does.
# An operation on up to three values that only the target knows, by its own number.
intrinsic("target_alu", "a b c", "kind", "any", "pure")
# A register that is filled at launch, as the target numbers them. It is shared by all lanes, or each has its own.
# `maximum` bounds its unsigned value, and is 0 if no bound is known.
intrinsic("load_scalar_argument", "", "argument maximum", "any", "pure")
intrinsic("load_vector_argument", "", "argument maximum", "any", "pure divergent")
# Read-only memory at an address plus a 32-bit displacement in bytes, both of which the active lanes agree on.
intrinsic("load_global_constant", "address displacement", "", "any", "pure uniform")
# The low word of the address of Interface::constant_data, for a target that puts it behind the code.
intrinsic("constant_data_address", result="32x1", traits="pure")
# A buffer access with each part of its address in a place of its own, since a ring or a vertex buffer gives each its
# own meaning. A part may be absent. `kind` is the target's description of the format and the caching.
_BUFFER_ADDRESS = "descriptor element displacement scalar_displacement"
intrinsic("load_buffer", _BUFFER_ADDRESS, "kind addend", "any", "reads divergent", "Buffer")
intrinsic("store_buffer", f"{_BUFFER_ADDRESS} value", "kind addend", "", "writes", "Buffer")
# The same value, but computed here and kept for the whole quad until the lookups that use it, which only some of the
# quad's lanes may reach.
intrinsic("keep_for_quad", "value", result="32x1", traits="convergent divergent")
# True in the first lanes. Their number is in the 7 bits of a uniform word that start at bit `slot`.
intrinsic("lowest_lanes", "word", "slot", "1x1", "pure divergent")
# True in the lanes whose bit is set in a uniform mask.
intrinsic("inverse_ballot", "low high", result="1x1", traits="pure divergent")
# Adds to `base` the number of bits below this lane's own in word `slot` of a mask of lanes.
intrinsic("count_lanes_below", "word base", "slot", "32x1", "pure divergent")
# An exchange between lanes, an effect on the wave or the chip, and a register of the wave's state, each of which only
# the target knows. `slot` is the instruction's immediate operand.
intrinsic("target_shuffle", "value a b", "kind slot variant", "32x1", "subgroup convergent divergent")
intrinsic("target_effect", "a b c", "kind slot", "", "writes barrier convergent")
intrinsic("target_state", "", "kind slot", "any", "reads writes")
# A shader may end by jumping to another program, which takes its arguments in registers.
intrinsic("pass_argument", "value", "argument", "", "writes", "Output")
intrinsic("continue_at", "address", "", "", "writes", "Output")
# A fragment input at the point that the barycentric coordinates give. Without them it is flat.
intrinsic("load_interpolated", "barycentrics", "location component variant", "any", "pure divergent")
# Sends up to four words to a target of the export unit. A channel whose source is absent is off. `slot` has the
# target's flags.
intrinsic("export_channels", "x y z w", "target slot", "", "writes", "Output")
# One word of the driver's description of a bound image whose format the shader does not declare.
intrinsic("image_format", "index", "resource component", "32x1", "pure")
# Marks the number of a descriptor as that of an entry in a bindless set.
intrinsic("bindless_handle", "index", "descriptor_set", "32x1", "pure")
# A word that the driver supplies, the same in all lanes.
intrinsic("load_driver_constant", "", "kind slot addend", "32x1", "pure")
# For a target with a file of constant words, which one lane can add to before the others start. `index` may be absent.
intrinsic("load_const_file", "index", "slot", "32x1", "pure")
intrinsic("store_const_file", "value", "slot", "", "writes")
# Fills it with rows of 16 bytes from a numbered uniform buffer, before anything else in the preamble.
intrinsic("copy_to_const_file", "index row", "slot rows", "", "writes")
intrinsic("preamble_lane", result="1x1", traits="convergent divergent")
# A load_ubo whose index is the hardware's number for the descriptor.
intrinsic("load_numbered_ubo", "index offset", "", "any", "pure", "UniformBuffer")
# The hardware's word that tells a lane which primitive, vertex and invocation it serves.
intrinsic("load_geometry_header", result="32x1", traits="pure divergent")

# Subgroups. Values are scalars. `reduction` is an opcode with an identity; a cluster size of 0 is the subgroup.
intrinsic("elect", result="1x1", traits="subgroup convergent divergent")
intrinsic("vote_any", "condition", result="1x1", traits="subgroup convergent uniform")
intrinsic("vote_all", "condition", result="1x1", traits="subgroup convergent uniform")
intrinsic("ballot", "condition", result="32x4", traits="subgroup convergent uniform")
intrinsic("read_first_lane", "value", result="any", traits="subgroup convergent uniform")
intrinsic("read_lane", "value lane", result="any", traits="subgroup convergent uniform")
intrinsic("shuffle", "value lane", result="any", traits="subgroup convergent divergent")
# For back ends: shuffles by a distance that all lanes share. shuffle_rotate reads a higher lane, and wraps round.
intrinsic("shuffle_xor", "value distance", result="any", traits="subgroup convergent divergent")
intrinsic("shuffle_rotate", "value distance", result="any", traits="subgroup convergent divergent")
intrinsic("reduce", "value", "reduction cluster_size", "any", "subgroup convergent divergent")
intrinsic("inclusive_scan", "value", "reduction", "any", "subgroup convergent divergent")
intrinsic("exclusive_scan", "value", "reduction", "any", "subgroup convergent divergent")

TRAITS = {
    "alu": "works on each component, and can be folded",
    "pure": "depends on its sources alone, so it may be merged, moved or removed",
    "commutative": "its first two sources may be swapped",
    "slow": "takes a special function or a long sequence on most targets",
    "logical": "an ALU operation that also works on booleans, which are 1 bit wide",
    "reduction": "a subgroup can reduce or scan with it",
    "shift": "its second source is a count of bits to shift by",
    "division": "an integer quotient or remainder",
    "control": "a control-flow marker or a jump",
    "reads": "reads memory that can change",
    "writes": "has a side effect",
    "barrier": "no memory access moves across it",
    "discard": "ends or demotes lanes",
    "texture": "has the sources that tex_source lists",
    "sampler": "a texture instruction that needs a sampler",
    "query": "a texture instruction that asks about the texture and reads no texel",
    "image": "works on a storage image",
    "derivative": "the difference between a value in neighbouring pixels",
    "subgroup": "a vote, an exchange or a reduction among the lanes of a subgroup",
    "quad": "reads its neighbours in the quad, so it must not move into divergent control flow",
    "convergent": "depends on which lanes are active, so it stays in its block",
    "divergent": "differs between lanes even if its sources do not",
    "uniform": "is the same in all lanes even if its sources are not",
}

BY_NAME = {opcode.name: opcode for opcode in OPCODES}


def camel(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def enumerator(name: str) -> str:
    """The opcode's name in C++, where a few are keywords."""
    return f"{name}_" if name in ("if", "else", "break") else name


def fixed_bits(alu_type: str) -> int:
    """The size of an ALU type, or 0 if it has none."""
    return 1 if alu_type == "b" else int(alu_type[1:].rstrip("*") or 0)
