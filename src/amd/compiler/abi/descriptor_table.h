// The table of uniforms and descriptors that the driver writes for each launch, and that s[0:1] points to.
//
// It has an entry for each thing that the shader uses, in the order of first use. The driver also copies some of its
// words into user SGPRs, which spares their loads. So all uses are noted first, then the SGPRs are chosen, and only
// then is code built to read the table.
#pragma once

#include <map>

#include "amd/compiler/launch.h"
#include "compiler/chip.h"
#include "compiler/nir/form/builder.h"

namespace tepui::rdna {

class DescriptorTable {
public:
    using Kind = TableEntry::Kind;

    struct Descriptor {
        Kind kind;
        uint32_t row = 0; // the resource, or the location of a vertex attribute
        nir::Value index; // in an array of descriptors; absent for 0
    };

    DescriptorTable(const Chip& chip, ShaderLaunch& launch);

    // The word at which an entry starts. It is added if it is new.
    uint32_t entry(const Interface& interface, Kind kind, uint32_t row = 0);

    void note_word(uint32_t word) { slices_.push_back({word}); }
    // `feeds_scalar_load` says that another scalar load would have to wait for the load of this descriptor.
    void note_descriptor(const nir::Shader& shader, const Descriptor& descriptor, bool feeds_scalar_load = false);
    void choose_user_sgprs(uint32_t first, uint32_t count);

    // `maximum` bounds the word's value, if it is not 0.
    nir::Value read_word(nir::Builder& b, uint32_t word, uint32_t maximum = 0) const;
    nir::Value read_descriptor(nir::Builder& b, const Descriptor& descriptor);

private:
    // Words that are read together: one of data, or a descriptor.
    struct Slice {
        uint32_t word = 0;
        uint32_t size = 1;
        bool feeds_scalar_load = false;
        bool chosen = false;
    };

    std::optional<Slice> fixed_slice(const nir::Shader& shader, const Descriptor& descriptor);
    void place_chosen_slices(uint32_t first);
    nir::Value read(nir::Builder& b, Slice slice, uint32_t maximum) const;

    const Chip& chip_;
    ShaderLaunch& launch_;
    std::map<std::tuple<unsigned, Kind, uint32_t>, uint32_t> entries_; // the first word, by stage, kind and row
    std::vector<Slice> slices_;
    uint32_t first_user_sgpr_ = 0;
};

} // namespace tepui::rdna
