// Uniforms and descriptors at constant addresses: where they lie, which come in user SGPRs, and when the rest are
// loaded.
//
// Such data is never loaded where nir's load stands. The shader is cut into windows, each needing no more words than
// a budget of SGPRs, and a window's words are fetched at its start by as few wide loads as cover them: so one wait
// serves many uses. A window runs on through branches and whole loops. Cost: a sort of the words used, and two walks.
#pragma once

#include <tuple>

#include "amd/compiler/emitter.h"
#include "amd/compiler/launch.h"
#include "compiler/nir/form/shader.h"

namespace tepui::rdna {

class ScalarData {
public:
    using Kind = TableEntry::Kind;

    ScalarData(Emitter& emitter, ShaderLaunch& launch);

    // Lays out the table for these shaders, and fills up to `count` user SGPRs from `first` on.
    void plan(std::span<const nir::Shader> shaders, Reg first, unsigned count);
    Operand table_address() const { return table_; }

    // Comes before the selection of each instruction.
    void prefetch(const nir::Shader& shader, uint32_t index) {
        if (index >= window_end_)
            open_window(shader, index);
    }
    void begin_shader() { window_end_ = 0; }
    // What is loaded between the two is not visible afterwards.
    void begin_region() { ++depth_; }
    void end_region();

    // Whether the instruction's result is served by word(), and needs no code of its own.
    static bool serves(const nir::Shader& shader, const nir::Instr& instr);
    Operand word(const nir::Shader& shader, const nir::Instr& instr, unsigned component);
    // `index` is an SGPR or a constant.
    Operand descriptor(const nir::Shader& shader, Kind kind, uint32_t row = 0, Operand index = imm(0));
    Operand draw_parameter(const nir::Shader& shader, unsigned which);

private:
    // Words that are loaded together: one of data, or a descriptor.
    struct Atom {
        uint32_t source = 0; // 0 for the table, or the table's word that starts a buffer's descriptor
        uint32_t word = 0;
        uint32_t size = 1;

        bool operator==(const Atom&) const = default;
        bool operator<(const Atom& other) const {
            return std::tie(source, word, size) < std::tie(other.source, other.word, other.size);
        }
    };
    struct State {
        Operand value;
        bool resident = false, in_user_sgprs = false;
        uint32_t depth = 0, window = 0;
    };

    uint32_t entry(const nir::Shader& shader, Kind kind, uint32_t row);
    Atom descriptor_atom(const nir::Shader& shader, Kind kind, uint32_t row, uint32_t index = 0);
    Atom word_atom(const nir::Shader& shader, const nir::Instr& instr, unsigned component);
    template <typename Visit>
    void for_each_atom(const nir::Shader& shader, const nir::Instr& instr, Visit visit);
    uint32_t find(const Atom& atom) const;
    Operand fetch(const Atom& atom);

    void fill_user_sgprs(Reg first, unsigned count);
    void open_window(const nir::Shader& shader, uint32_t index);
    uint32_t scan_window(const nir::Shader& shader, uint32_t index, std::vector<uint32_t>& wanted);
    void evict(uint32_t room, bool everything);
    void load(std::span<const uint32_t> ids);
    Operand emit_load(Operand base, uint32_t words, Operand offset, uint32_t constant);

    Emitter& e_;
    ShaderLaunch& launch_;
    Operand table_;
    std::vector<std::pair<uint64_t, uint32_t>> entries_; // sorted: what an entry is, and its first word
    std::vector<Atom> atoms_; // sorted
    std::vector<State> states_;
    std::vector<uint32_t> resident_; // oldest first
    uint32_t budget_ = 0, depth_ = 0, window_ = 0, window_end_ = 0;
};

} // namespace tepui::rdna
