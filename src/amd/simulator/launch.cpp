#include "amd/simulator/launch.h"

#include "util/error.h"
#include "util/half.h"

namespace tepui::rdna {
namespace {

// One primitive in the wave, whose parameters start at some place in LDS that the shader cannot know.
constexpr uint32_t pixel_primitive_mask = 0x180;

template <typename Value>
void load_vgpr(Wave& wave, unsigned index, uint32_t lanes, Value value) {
    if (index >= wave.config().vgpr_count)
        fail(ErrorKind::Fault, "the wave has fewer VGPRs than the hardware fills at its start");
    Lanes& values = wave.write_lanes(vgpr(index), low_mask(lanes));
    for (unsigned lane = 0; lane < lanes; ++lane)
        values[lane] = value(lane);
}

// How many of `total` threads fall to the wave.
uint32_t share_of(const Wave& wave, size_t total) {
    return std::min<size_t>(total - std::min<size_t>(total, wave.index() * wave.size()), wave.size());
}

uint32_t pixel_input(const PixelWork& work, PixelInput input, unsigned part, unsigned lane) {
    const runtime::Quad& quad = work.quads[lane / 4];
    if (input < PixelInput::PositionX) {
        const runtime::Barycentric at = (input < PixelInput::LinearCenter ? quad.perspective : quad.linear)[lane % 4];
        return as_bits(part == 0 ? at.i : at.j);
    }
    switch (input) {
    case PixelInput::FrontFace: return as_bits(work.front_facing ? 1 : -1);
    case PixelInput::Ancillary: return 0;
    case PixelInput::SampleCoverage: return quad.coverage >> lane % 4 & 1;
    default: return as_bits(work.positions[lane][unsigned(input) - unsigned(PixelInput::PositionX)]);
    }
}

} // namespace

Launcher::Launcher(const Executable& executable, runtime::Memory& memory, runtime::Counters& counters,
                   runtime::Region* scratch)
    : executable_(executable), environment_{memory, counters},
      lds_("LDS", 0, executable.config().lds_bytes, runtime::Fill::Undefined), scratch_(scratch) {
    environment_.lds = &lds_;
    environment_.sink = this;
}

void Launcher::receive(const Wave&, const Instr&, const std::array<const Lanes*, 4>&) {
    fail(ErrorKind::Fault, "this stage cannot export");
}

void Launcher::allocate(const Wave&, uint32_t, uint32_t) {
    fail(ErrorKind::Fault, "only a primitive shader can ask for export space");
}

std::span<Wave> Launcher::start_waves(uint32_t threads) {
    const ProgramConfig& config = executable_.config();
    const uint32_t count = divide_up(threads, config.wave_size);
    while (waves_.size() < count)
        waves_.emplace_back(executable_, environment_);
    for (uint32_t i = 0; i < count; ++i)
        waves_[i].start(i);
    const bool undefined = environment_.counters.trap_undefined;
    lds_.reuse(undefined);
    if (const uint64_t bytes = uint64_t{count} * config.scratch_bytes_per_wave; bytes != 0) {
        if (scratch_ == nullptr || scratch_->size() < bytes)
            fail(ErrorKind::Fault, "there is too little scratch memory for a workgroup's waves");
        scratch_->set_defined(scratch_->address(), bytes, !undefined);
    }
    return std::span(waves_).first(count);
}

Reg Launcher::load_user_sgprs(Wave& wave, Reg first, size_t skipped) const {
    if (user_sgprs.size() > skipped + 32)
        fail(ErrorKind::Fault, "there are more user SGPRs than the hardware loads");
    for (size_t i = skipped; i < user_sgprs.size(); ++i, ++first)
        if (const std::optional<uint32_t> value = user_sgprs[i])
            wave.set_sgpr(first, *value);
    return first;
}

void Launcher::load_scratch_offset(Wave& wave, Reg reg) const {
    if (const uint32_t bytes = wave.config().scratch_bytes_per_wave; bytes != 0)
        wave.set_sgpr(reg, wave.index() * bytes);
}

void ComputeLauncher::dispatch(const ComputeState& state, const std::array<uint32_t, 3>& count,
                               const std::array<uint32_t, 3>& base) {
    const auto& size = state.workgroup_size;
    if (std::max({size[0], size[1], size[2]}) > 1024 || size[0] * size[1] * size[2] - 1 >= 1024 ||
        user_sgprs.size() > 16)
        fail(ErrorKind::Fault, "a workgroup has 1 to 1024 threads, and at most 16 user SGPRs");
    for (uint32_t z = 0; z < count[2]; ++z)
        for (uint32_t y = 0; y < count[1]; ++y)
            for (uint32_t x = 0; x < count[0]; ++x)
                run_workgroup_at(state, {base[0] + x, base[1] + y, base[2] + z});
}

void ComputeLauncher::run_workgroup_at(const ComputeState& state, const std::array<uint32_t, 3>& id) {
    const auto& size = state.workgroup_size;
    const uint32_t threads = size[0] * size[1] * size[2];
    const std::span<Wave> waves = start_waves(threads);
    for (Wave& wave : waves) {
        Reg next = load_user_sgprs(wave, 0);
        for (unsigned axis = 0; axis < 3; ++axis)
            if (state.has_workgroup_id[axis])
                wave.set_sgpr(next++, id[axis]);
        if (state.has_group_info)
            wave.set_sgpr(next++, waves.size() | wave.index() << 20 | uint32_t{wave.index() == 0} << 31);
        load_scratch_offset(wave, next);
        const uint32_t lanes = share_of(wave, threads), first = wave.index() * wave.size();
        wave.set_exec(low_mask(lanes));
        for (uint32_t axis = 0, stride = 1; axis < state.local_id_components; stride *= size[axis++])
            load_vgpr(wave, axis, lanes, [&](unsigned lane) { return (first + lane) / stride % size[axis]; });
    }
    run_workgroup(waves);
}

void PrimitiveLauncher::run(const PrimitiveShaderState& state, const Subgroup& subgroup,
                            runtime::ShadedVertices& vertices, std::vector<runtime::Primitive>& primitives) {
    state_ = state;
    vertices_ = &vertices;
    first_vertex_ = vertices.size();
    allocated_ = false;
    const size_t threads = std::max(subgroup.vertex_ids.size(), subgroup.primitives.size() * state.amplification);
    if (threads > 256 || user_sgprs.size() < 2)
        fail(ErrorKind::Fault, "a subgroup has at most 256 threads, and an address in s[0:1]");
    const std::span<Wave> waves = start_waves(threads);
    for (Wave& wave : waves)
        load_registers(wave, subgroup, waves.size());
    run_workgroup(waves);
    if (!allocated_ || std::find(positioned_.begin(), positioned_.end(), false) != positioned_.end())
        fail(ErrorKind::Fault,
             "the subgroup ends without GS_ALLOC_REQ, or without the positions that it asked room for");
    append_primitives(primitives);
}

// EXEC stays undefined: the shader must set it from the counts in s3.
void PrimitiveLauncher::load_registers(Wave& wave, const Subgroup& subgroup, uint32_t waves) const {
    const uint32_t vertices = share_of(wave, subgroup.vertex_ids.size()),
                   inputs = share_of(wave, subgroup.primitives.size());
    wave.set_sgpr(0, user_sgprs[0].value_or(0));
    wave.set_sgpr(1, user_sgprs[1].value_or(0));
    wave.set_sgpr(2, subgroup.vertex_ids.size() << 12 | subgroup.primitives.size() << 22);
    wave.set_sgpr(3, vertices | inputs << 8 | wave.index() << 24 | waves << 28);
    load_scratch_offset(wave, 5);
    load_user_sgprs(wave, 8, 2);

    const uint32_t first = wave.index() * wave.size();
    auto input = [&](unsigned lane) -> const Subgroup::Input& { return subgroup.primitives[first + lane]; };
    auto pair = [&](unsigned lane, unsigned i) { return input(lane).vertices[i] | input(lane).vertices[i + 1] << 16; };
    load_vgpr(wave, 0, inputs, [&](unsigned lane) {
        const auto& v = input(lane).vertices;
        return state_.passthrough ? v[0] | v[1] << 10 | v[2] << 20 : pair(lane, 0);
    });
    load_vgpr(wave, 1, inputs, [&](unsigned lane) { return pair(lane, 2); });
    load_vgpr(wave, 2, inputs, [&](unsigned lane) { return input(lane).primitive_id; });
    load_vgpr(wave, 3, inputs, [&](unsigned lane) { return input(lane).invocation | 0x700; }); // with the edge flags
    load_vgpr(wave, 4, inputs, [&](unsigned lane) { return pair(lane, 4); });
    load_vgpr(wave, 5, vertices, [&](unsigned lane) { return subgroup.vertex_ids[first + lane]; });
    if (wave.config().vgpr_count > 8)
        load_vgpr(wave, 8, vertices, [&](unsigned) { return subgroup.instance_id; });
}

void PrimitiveLauncher::allocate(const Wave& wave, uint32_t vertices, uint32_t primitives) {
    if (allocated_ || wave.index() != 0 || vertices > 256 || primitives > 256 || (vertices == 0) != (primitives == 0))
        fail(ErrorKind::Fault, "wave 0 asks once, for up to 256 vertices and primitives, and for both or neither");
    allocated_ = true;
    vertices_->resize(first_vertex_ + vertices);
    positioned_.assign(vertices, false);
    exported_primitives_.assign(primitives, std::nullopt);
}

void PrimitiveLauncher::receive(const Wave& wave, const Instr& instr, const std::array<const Lanes*, 4>& channels) {
    const unsigned positions = 1 + state_.has_misc_export + state_.distance_exports;
    const bool is_position = instr.target >= Pos0 && instr.target < Pos0 + positions;
    const bool is_parameter = instr.target >= Param0 && instr.target < Param0 + state_.parameters;
    const bool is_primitive = instr.target == PrimitiveTarget && channels[0] != nullptr;
    if (!allocated_ || instr.compr || !(is_position || is_parameter || is_primitive))
        fail(ErrorKind::Fault, "no room has been allocated for this export");
    if ((instr.done != 0) != (is_primitive || instr.target == Pos0 + positions - 1))
        fail(ErrorKind::Fault, "`done` belongs on the primitive and on the last position");
    for_each_bit(wave.active(), [&](unsigned lane) {
        const uint32_t thread = wave.index() * wave.size() + lane;
        if (thread >= (is_primitive ? exported_primitives_.size() : positioned_.size()))
            fail(ErrorKind::Fault, "thread %u is past the room that GS_ALLOC_REQ asked for", thread);
        if (is_primitive)
            exported_primitives_[thread] = (*channels[0])[lane];
        else if (instr.done)
            positioned_[thread] = true;
        for (unsigned i = 0; i < 4 && !is_primitive; ++i)
            if (channels[i] != nullptr)
                store_vertex(thread, instr.target, i, (*channels[i])[lane]);
    });
}

void PrimitiveLauncher::store_vertex(uint32_t thread, unsigned target, unsigned channel, uint32_t bits) {
    runtime::Vertex& vertex = (*vertices_)[first_vertex_ + thread];
    if (target >= Param0)
        vertices_->varyings(first_vertex_ + thread)[4 * (target - Param0) + channel] = bits;
    else if (target == Pos0)
        vertex.position[channel] = as_float(bits);
    else if (target > Pos0 + unsigned{state_.has_misc_export})
        vertex.distances[4 * (target - Pos0 - 1 - state_.has_misc_export) + channel] = as_float(bits);
    else if (channel == 0)
        vertex.point_size = as_float(bits);
}

void PrimitiveLauncher::append_primitives(std::vector<runtime::Primitive>& primitives) const {
    for (const std::optional<uint32_t>& word : exported_primitives_) {
        if (!word)
            fail(ErrorKind::Fault, "the subgroup ends without all the primitives that it asked room for");
        if (*word >> 31 != 0)
            continue;
        runtime::Primitive& primitive = primitives.emplace_back();
        primitive.count = state_.output_vertices;
        primitive.provoking = state_.output_vertices - 1;
        for (unsigned i = 0; i < primitive.count; ++i) {
            if (get_field(*word, 10 * i, 9) >= positioned_.size())
                fail(ErrorKind::Fault, "a primitive names a vertex that was not exported");
            primitive.vertices[i] = first_vertex_ + get_field(*word, 10 * i, 9);
        }
    }
}

void PixelLauncher::run(const PixelWork& work, std::span<runtime::QuadOutput> outputs) {
    if ((work.inputs & 0x7f) == 0)
        fail(ErrorKind::Fault, "a pixel shader must enable at least one pair of barycentrics");
    const uint32_t lanes = 4 * work.quads.size();
    Wave& wave = start_waves(lanes)[0];
    const Reg next = load_user_sgprs(wave, 0);
    wave.set_sgpr(next, environment_.primitive_mask = pixel_primitive_mask);
    load_scratch_offset(wave, next + 1);
    environment_.parameters = work.parameters;

    LaneMask covered = 0;
    for (size_t i = 0; i < work.quads.size(); ++i)
        covered |= LaneMask{work.quads[i].coverage} << 4 * i;
    wave.set_exec(covered);
    unsigned index = 0;
    for_each_bit(work.inputs, [&](unsigned bit) {
        for (unsigned part = 0; part < vgprs_of(PixelInput(bit)); ++part)
            load_vgpr(wave, index++, lanes,
                      [&](unsigned lane) { return pixel_input(work, PixelInput(bit), part, lane); });
    });
    outputs_ = outputs;
    done_ = false;
    masked_out_ = 0;
    run_workgroup({&wave, 1});
    if (!done_)
        fail(ErrorKind::Fault, "the pixel shader ends without an export that is marked `done`");
}

void PixelLauncher::receive(const Wave& wave, const Instr& instr, const std::array<const Lanes*, 4>& channels) {
    if (done_ || instr.target > NullTarget || (instr.done && !instr.vm))
        fail(ErrorKind::Fault, "a pixel shader exports colours and depth, and the last of them with `done vm`");
    done_ = instr.done != 0;
    const LaneMask lanes = wave.active();
    for_each_bit(lanes, [&](unsigned lane) {
        if (lane / 4 >= outputs_.size() || (outputs_[lane / 4].alive >> lane % 4 & 1) == 0)
            fail(ErrorKind::Fault, "helper lane %u takes part in the export", lane);
        runtime::QuadOutput& output = outputs_[lane / 4];
        for (unsigned i = 0; i < 4 && instr.target < MrtZ; ++i)
            if (const Lanes* values = channels[instr.compr ? i / 2 : i])
                output.color[instr.target][lane % 4][i] =
                    instr.compr ? as_bits(half_to_float((*values)[lane] >> 16 * (i % 2))) : (*values)[lane];
        if (instr.target == MrtZ && channels[0] != nullptr)
            output.depth[lane % 4] = as_float((*channels[0])[lane]);
        if (instr.target == MrtZ && channels[2] != nullptr && ((*channels[2])[lane] & 1) == 0)
            masked_out_ |= LaneMask{1} << lane;
    });
    for (size_t i = 0; i < outputs_.size() && done_; ++i)
        outputs_[i].alive &= get_field(lanes & ~masked_out_, 4 * i, 4);
}

} // namespace tepui::rdna
