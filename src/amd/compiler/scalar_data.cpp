#include "amd/compiler/scalar_data.h"

#include <algorithm>

#include "util/bits.h"

namespace tepui::rdna {
namespace {

using Kind = TableEntry::Kind;

// The SGPRs for user data and windows together. The rest are for masks and scalar arithmetic.
constexpr uint32_t data_sgprs = 78;
constexpr uint32_t max_buffer_offset = 1 << 19;

uint32_t descriptor_words(Kind kind) {
    return kind == Kind::Images ? 8 : 4;
}

uint32_t entry_words(const Interface& interface, Kind kind, uint32_t row) {
    if (kind == Kind::Uniforms)
        return align_up(interface.uniform_bytes, 16) / 4;
    const bool array = kind == Kind::Buffers || kind == Kind::Images || kind == Kind::Samplers;
    return descriptor_words(kind) * (array ? std::max(interface.resources[row].array_size, 1U) : 1);
}

bool uses_sampler(nir::Op op) {
    return op >= nir::Op::tex && op <= nir::Op::tex_query_lod && op != nir::Op::tex_fetch &&
           op != nir::Op::tex_fetch_sample;
}

} // namespace

ScalarData::ScalarData(Emitter& emitter, ShaderLaunch& launch)
    : e_(emitter), launch_(launch), table_(emitter.b.input(Sgpr, 2, 0)) {
    launch.table = {TableEntry{}};
    launch.table_words = 4;
}

uint32_t ScalarData::entry(const nir::Shader& shader, Kind kind, uint32_t row) {
    const uint64_t key = uint64_t{row} << 16 | unsigned(kind) << 8 | unsigned(shader.stage());
    const auto found = std::lower_bound(entries_.begin(), entries_.end(), std::pair{key, 0U});
    if (found != entries_.end() && found->first == key)
        return found->second;
    const uint32_t first = launch_.table_words;
    const uint64_t end = uint64_t{first} + entry_words(shader.interface, kind, row);
    if (end > max_buffer_offset / 2)
        fail(ErrorKind::Limit, "uniforms and descriptors take more than the 1 MiB that a scalar load reaches");
    entries_.insert(found, {key, first});
    launch_.table.push_back({kind, shader.stage(), row, first});
    launch_.table_words = end;
    return first;
}

ScalarData::Atom ScalarData::descriptor_atom(const nir::Shader& shader, Kind kind, uint32_t row, uint32_t index) {
    const uint32_t size = descriptor_words(kind), last = entry_words(shader.interface, kind, row) / size - 1;
    return {0, entry(shader, kind, row) + size * std::min(index, last), size};
}

bool ScalarData::serves(const nir::Shader& shader, const nir::Instr& instr) {
    switch (instr.op) {
    case nir::Op::load_uniform:
        return instr.bit_size == 32 && shader.constant(shader.source(instr, 0)).value_or(~0U) + 4 * instr.components <=
                                           align_up(shader.interface.uniform_bytes, 16);
    case nir::Op::load_ubo:
        return instr.bit_size == 32 && (!shader.source(instr, 0) || shader.constant(shader.source(instr, 0))) &&
               shader.constant(shader.source(instr, 1)).value_or(~0U) < max_buffer_offset;
    case nir::Op::load_num_workgroups:
    case nir::Op::load_base_vertex:
    case nir::Op::load_base_instance:
    case nir::Op::load_draw_id: return true;
    default: return false;
    }
}

ScalarData::Atom ScalarData::word_atom(const nir::Shader& shader, const nir::Instr& instr, unsigned component) {
    auto constant = [&](unsigned source) {
        return uint32_t(shader.constant(shader.source(instr, source)).value_or(0));
    };
    switch (instr.op) {
    case nir::Op::load_uniform: return {0, entry(shader, Kind::Uniforms, 0) + constant(0) / 4 + component};
    case nir::Op::load_ubo:
        return {descriptor_atom(shader, Kind::Buffers, instr.resource(), constant(0)).word,
                constant(1) / 4 + component};
    case nir::Op::load_num_workgroups: return {0, entry(shader, Kind::Workgroups, 0) + component};
    default:
        return {0, entry(shader, Kind::DrawParameters, 0) + (unsigned(instr.op) - unsigned(nir::Op::load_base_vertex))};
    }
}

template <typename Visit>
void ScalarData::for_each_atom(const nir::Shader& shader, const nir::Instr& instr, Visit visit) {
    if (instr.op == nir::Op::vec || serves(shader, instr))
        return;
    for (const nir::Value source : shader.sources(instr)) {
        for (unsigned i = 0; source && i < source.components(); ++i) {
            const nir::Value part = shader.scalar(source, i);
            if (const nir::Instr& def = shader.def(part); !def.has(nir::trait::alu) && serves(shader, def)) {
                const Atom atom = word_atom(shader, def, part.swizzle());
                if (atom.source != 0)
                    visit(Atom{0, atom.source, 4});
                visit(atom);
            }
        }
    }
    if (instr.has(nir::trait::alu | nir::trait::control))
        return;
    auto visit_descriptor = [&](Kind kind, uint32_t row, unsigned source) {
        const nir::Value index = shader.source(instr, source);
        if (const std::optional<uint64_t> constant = index ? shader.constant(index) : 0)
            visit(descriptor_atom(shader, kind, row, *constant));
    };
    switch (instr.op) {
    case nir::Op::load_uniform: return visit(descriptor_atom(shader, Kind::UniformsBuffer, 0));
    case nir::Op::load_constant: return visit(descriptor_atom(shader, Kind::ConstantsBuffer, 0));
    case nir::Op::load_ubo:
    case nir::Op::load_ssbo:
    case nir::Op::store_ssbo:
    case nir::Op::ssbo_size:
    case nir::Op::atomic_ssbo: return visit_descriptor(Kind::Buffers, instr.resource(), 0);
    case nir::Op::image_load:
    case nir::Op::image_store:
    case nir::Op::image_atomic:
    case nir::Op::image_size: return visit_descriptor(Kind::Images, instr.resource(), 0);
    case nir::Op::load_input:
        if (shader.stage() != Stage::Vertex)
            return;
        visit(descriptor_atom(shader, Kind::VertexBuffer, instr.location()));
        return visit(Atom{0, entry(shader, Kind::DrawParameters, 0) + launch_.is_per_instance(instr.location())});
    case nir::Op::load_vertex_id: return visit(Atom{0, entry(shader, Kind::DrawParameters, 0)});
    case nir::Op::load_instance_id: return visit(Atom{0, entry(shader, Kind::DrawParameters, 0) + 1});
    default: break;
    }
    if (instr.has(nir::trait::texture))
        visit_descriptor(Kind::Images, instr.resource(), nir::tex_source::index);
    if (uses_sampler(instr.op) && shader.interface.resources[instr.resource()].dim != tepui::ImageDim::Buffer)
        visit_descriptor(Kind::Samplers, instr.sampler(),
                         shader.source(instr, nir::tex_source::sampler_index) || instr.sampler() != instr.resource()
                             ? nir::tex_source::sampler_index
                             : nir::tex_source::index);
}

void ScalarData::plan(std::span<const nir::Shader> shaders, Reg first, unsigned count) {
    for (const nir::Shader& shader : shaders)
        for (const nir::Instr& instr : shader.instrs)
            for_each_atom(shader, instr, [&](const Atom& atom) { atoms_.push_back(atom); });
    std::sort(atoms_.begin(), atoms_.end());
    atoms_.erase(std::unique(atoms_.begin(), atoms_.end()), atoms_.end());
    states_.resize(atoms_.size());
    fill_user_sgprs(first, count);
    budget_ = data_sgprs - launch_.user_words.size();
}

// What spares the most loads goes first: the descriptors that other scalar loads wait for, then all single words if
// they fit, then other descriptors, then the last single words.
void ScalarData::fill_user_sgprs(Reg first, unsigned count) {
    const auto in_table =
        uint32_t(std::partition_point(atoms_.begin(), atoms_.end(), [](const Atom& a) { return a.source == 0; }) -
                 atoms_.begin());
    const Reg aligned = align_up(first, 4);
    uint32_t room = count, descriptor_room = (first + count - aligned) & ~3U;
    auto take = [&](uint32_t id) {
        const uint32_t size = atoms_[id].size;
        if (states_[id].in_user_sgprs || size > (size == 1 ? room : std::min(room, descriptor_room)))
            return;
        states_[id].in_user_sgprs = states_[id].resident = true;
        room -= size;
        descriptor_room -= size == 1 ? 0 : size;
    };
    for (uint32_t id = in_table; id < atoms_.size(); ++id)
        take(find({0, atoms_[id].source, 4}));
    const auto singles =
        std::count_if(atoms_.begin(), atoms_.begin() + in_table, [](const Atom& a) { return a.size == 1; });
    const bool singles_fit = singles <= room;
    for (const bool single : {singles_fit, !singles_fit})
        for (uint32_t id = 0; id < in_table; ++id)
            if (const uint32_t which = single ? in_table - 1 - id : id; (atoms_[which].size == 1) == single)
                take(which);

    Reg next_descriptor = aligned, next_single = first;
    for (const bool single : {false, true}) {
        for (uint32_t id = 0; id < in_table; ++id) {
            const Atom& atom = atoms_[id];
            if (!states_[id].in_user_sgprs || (atom.size == 1) != single)
                continue;
            if (single && next_single == aligned)
                next_single = next_descriptor;
            Reg& next = single ? next_single : next_descriptor;
            states_[id].value = e_.b.input(Sgpr, atom.size, next);
            std::vector<uint32_t>& words = launch_.user_words;
            words.resize(std::max<size_t>(words.size(), next + atom.size - first), ShaderLaunch::unused_sgpr);
            for (uint32_t i = 0; i < atom.size; ++i)
                words[next++ - first] = atom.word + i;
        }
    }
}

uint32_t ScalarData::find(const Atom& atom) const {
    const auto found = std::lower_bound(atoms_.begin(), atoms_.end(), atom);
    return found != atoms_.end() && *found == atom ? uint32_t(found - atoms_.begin()) : mir::kNone;
}

// Gives the index at which the window ends. It leaves no region, and ends before a loop that it cannot hold whole.
uint32_t ScalarData::scan_window(const nir::Shader& shader, uint32_t index, std::vector<uint32_t>& wanted) {
    uint32_t words = 0, nesting = 0, loop_start = 0, loop_end = 0;
    size_t wanted_before_loop = 0;
    for (uint32_t at = index; at < shader.size(); ++at) {
        const nir::Instr& instr = shader[at];
        if (instr.op == nir::Op::loop && at > loop_end) {
            loop_start = at;
            loop_end = instr.partner();
            wanted_before_loop = wanted.size();
        }
        const size_t wanted_before = wanted.size();
        for_each_atom(shader, instr, [&](const Atom& atom) {
            const uint32_t id = find(atom);
            if (states_[id].in_user_sgprs || states_[id].window == window_)
                return;
            states_[id].window = window_;
            wanted.push_back(id);
            words += atom.size;
        });
        if (words > budget_) {
            const bool in_loop = at <= loop_end;
            for (const size_t keep = in_loop ? wanted_before_loop : wanted_before; wanted.size() > keep;
                 wanted.pop_back())
                states_[wanted.back()].window = 0;
            return in_loop ? loop_start : at;
        }
        const bool closes = instr.op == nir::Op::endif || instr.op == nir::Op::endloop;
        if (nesting == 0 && (closes || instr.op == nir::Op::else_))
            return at + 1;
        nesting += (instr.op == nir::Op::if_ || instr.op == nir::Op::loop) - closes;
    }
    return shader.size();
}

void ScalarData::open_window(const nir::Shader& shader, uint32_t index) {
    ++window_;
    std::vector<uint32_t> wanted;
    const uint32_t end = scan_window(shader, index, wanted);
    window_end_ = std::max(end, index + 1);
    std::erase_if(wanted, [&](uint32_t id) { return states_[id].resident; });
    uint32_t words = 0;
    for (const uint32_t id : wanted)
        words += atoms_[id].size;
    // What a loop takes from outside stays live all through it, so a loop with windows of its own takes nothing.
    evict(words, end == index);
    std::sort(wanted.begin(), wanted.end());
    load(wanted);
}

void ScalarData::evict(uint32_t room, bool everything) {
    uint32_t total = room;
    for (const uint32_t id : resident_)
        total += atoms_[id].size;
    std::erase_if(resident_, [&](uint32_t id) {
        if (!everything && (total <= budget_ || states_[id].window == window_))
            return false;
        total -= atoms_[id].size;
        states_[id].resident = false;
        return true;
    });
}

void ScalarData::end_region() {
    --depth_;
    for (; !resident_.empty() && states_[resident_.back()].depth > depth_; resident_.pop_back())
        states_[resident_.back()].resident = false;
}

Operand ScalarData::emit_load(Operand base, uint32_t words, Operand offset, uint32_t constant) {
    const auto first = unsigned(base.count == 2 ? Op::s_load_dword : Op::s_buffer_load_dword);
    const Operand result = e_.b.value(Sgpr, words);
    e_.emit(Op(first + std::countr_zero(words)), {result}, {base, offset},
            {.imm = int32_t(constant), .reorderable = 1});
    return result;
}

// `ids` ascend. Each load takes as many of them as lie within 16 words, and keeps descriptors aligned.
void ScalarData::load(std::span<const uint32_t> ids) {
    while (!ids.empty()) {
        const Atom first = atoms_[ids[0]];
        size_t count = 0;
        uint32_t words = 0;
        for (; count < ids.size(); ++count) {
            const Atom& atom = atoms_[ids[count]];
            const uint32_t start = atom.word - first.word;
            if (atom.source != first.source || start + atom.size > 16 || (atom.size > 1 && start % 4 != 0))
                break;
            words = start + atom.size;
        }
        const Operand base = first.source == 0 ? table_ : fetch({0, first.source, 4});
        const Operand loaded = emit_load(base, std::bit_ceil(words), special(null_reg), 4 * first.word);
        for (const uint32_t id : ids.first(count)) {
            states_[id].value = e_.b.split(loaded, atoms_[id].word - first.word, atoms_[id].size);
            states_[id].resident = true;
            states_[id].depth = depth_;
            resident_.push_back(id);
        }
        ids = ids.subspan(count);
    }
}

// Folding can ask for a word that the window did not foresee.
Operand ScalarData::fetch(const Atom& atom) {
    const uint32_t id = find(atom);
    TEPUI_CHECK(id != mir::kNone);
    if (!states_[id].resident)
        load({&id, 1});
    return states_[id].value;
}

Operand ScalarData::word(const nir::Shader& shader, const nir::Instr& instr, unsigned component) {
    return fetch(word_atom(shader, instr, component));
}

Operand ScalarData::draw_parameter(const nir::Shader& shader, unsigned which) {
    return fetch({0, entry(shader, Kind::DrawParameters, 0) + which});
}

Operand ScalarData::descriptor(const nir::Shader& shader, Kind kind, uint32_t row, Operand index) {
    const Atom atom = descriptor_atom(shader, kind, row, index.is_register() ? 0 : uint32_t(index.value));
    if (!index.is_register() && find(atom) != mir::kNone)
        return fetch(atom);
    Operand offset = special(null_reg);
    if (index.is_register()) {
        const Operand clamped =
            e_.shared(Op::s_min_u32, index, imm(entry_words(shader.interface, kind, row) / atom.size - 1));
        offset = e_.shared(Op::s_lshl_b32, clamped, imm(std::countr_zero(4 * atom.size)));
    }
    return emit_load(table_, atom.size, offset, 4 * atom.word);
}

} // namespace tepui::rdna
